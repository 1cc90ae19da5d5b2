//! What an export is of, and which statements it shows. Both follow from two proven entries.

use std::ops::Range;

use counterfoil_governance::Export;
use counterfoil_rules::{Command, Observation};
use counterfoil_session::{LedgerConfig, World, time};
use counterfoil_statement::{Entry, Protocol, StreamId, Subject};
use counterfoil_tlog::Rotation;

use crate::{Ending, Logged, Refusal, founding::Founding, names::Names, streams::Streams};

/// The `ledger` messages that a term-free export shows, beside the policy's. None can hold terms.
const TERM_FREE: [&str; 16] = [
    "dispute_opened",
    "hold",
    "release_hold",
    "erasure",
    "join",
    "enrol",
    "pin",
    "fetched",
    "declare_system",
    "intervention",
    "incident",
    "incident_report",
    "incident_deadline",
    "export",
    "outcome",
    "claim",
];

pub(crate) struct ExportScope {
    /// As the genesis left it, but with each origin that the log has had since.
    pub config: LedgerConfig,
    pub request: Export,
    /// The cut-off of every stream.
    pub ending: Ending,
    pub period: Range<i64>,
    /// The policy's stream.
    pub policy: StreamId,
    pub founding: Founding,
    /// Of all but the sessions.
    pub ids: Streams,
    pub names: Names,
}

/// What the stream is about that an entry under `notices/` must be in. A release goes where its hold is.
pub(crate) fn subject_of_notice(logged: &Logged) -> Option<Subject<'_>> {
    let ruling = &logged.ruling;
    match (logged.shared_kind(), logged.command()) {
        (_, Some(Command::Hold(it))) => Some(Subject::Holds(it.session, &ruling.signer)),
        ("acknowledge", _) => Some(Subject::Acknowledgements(&ruling.signer)),
        ("erasure", _) => Some(Subject::Erasures),
        ("claim", _) => Some(Subject::Claims),
        _ => None,
    }
}

/// It has an address, a webhook's secret or whom an agent confides in. No export shows those, even
/// if it was refused.
fn is_private_setting(entry: &Entry, kind: &str) -> bool {
    let ruling = &entry.ruling;
    ruling.rules >= 2
        && ruling.protocol == Protocol::Ledger
        && matches!(kind, "notify" | "share_experience")
}

impl ExportScope {
    pub fn new(
        founding: Founding,
        ids: Streams,
        ending: Ending,
        rotations: &[Rotation],
        names: Names,
    ) -> Result<Self, Refusal> {
        let mut config = founding.world()?.config().clone();
        rotations.iter().for_each(|it| config.follow_origin(it));
        let Observation::Export(request) = &ending.request else {
            return Err(Refusal::NoCutOff);
        };
        let bound =
            |text: &Option<String>, open| text.as_deref().map_or(Some(open), time::parse_ms);
        let period = bound(&request.from, i64::MIN).zip(bound(&request.until, i64::MAX));
        let stream = ids.all(request.of.subject())?.pop();
        let is_sound = |entry: &Entry| {
            entry.ruling.signer == config.ledger && stream == Some(entry.leaf.stream)
        };
        let sound = ending.entry.as_ref().is_none_or(is_sound);
        let (from, until) = period.filter(|_| sound).ok_or(Refusal::NoCutOff)?;
        Ok(Self {
            policy: founding.policy(),
            founding,
            ids,
            names,
            config,
            request: request.clone(),
            ending,
            period: from..until,
        })
    }

    pub fn spans(&self, entry: &Entry) -> bool {
        self.period.contains(&entry.ruling.time_ms)
    }

    fn must_show(&self, entry: &Entry) -> bool {
        let ruling = &entry.ruling;
        let is_term_free = ruling.protocol == Protocol::Ledger
            && TERM_FREE.contains(&&*ruling.kind)
            || entry.leaf.stream == self.policy;
        // A refused statement outside any session may have been erased with what it told of.
        match self.request.terms {
            _ if self.founding.is_restated(entry) || is_private_setting(entry, &ruling.kind) => {
                false
            }
            true => ruling.accepted() || ruling.state.is_some(),
            false => ruling.accepted() && is_term_free,
        }
    }

    /// A protocol's own message is shown too, if none of its members can hold terms.
    fn may_show(&self, logged: &Logged) -> bool {
        let term_free = logged.profile().map_or(&[][..], |it| it.term_free);
        let mut members = logged.message().as_object().into_iter().flatten();
        // The ruling on a malformed message does not record its type.
        let kind = logged.message()["type"].as_str().unwrap_or_default();
        self.request.terms
            && !self.founding.is_restated(logged)
            && !is_private_setting(logged, kind)
            || self.must_show(&logged.entry)
            || logged.is_deal_message()
                && !term_free.is_empty()
                && members.all(|(name, _)| term_free.contains(&&**name))
    }

    pub fn disclose(&self, mut logged: Logged) -> Logged {
        if !self.may_show(&logged) {
            logged.parsed = None;
        }
        logged
    }

    /// What holds of every entry in an export.
    pub fn check(&self, logged: &Logged) -> Result<(), Refusal> {
        let index = logged.index;
        match &logged.parsed {
            _ if index > self.ending.last => Err(Refusal::OutOfScope(index)),
            // Only a bundle's replay can tell whether a dispute should have opened it.
            None if logged.may_be_confidential() => Ok(()),
            None if self.must_show(&logged.entry) => Err(Refusal::Withheld(index)),
            Some(_) if !self.may_show(logged) => Err(Refusal::Disclosed(index)),
            _ => Ok(()),
        }
    }
}
