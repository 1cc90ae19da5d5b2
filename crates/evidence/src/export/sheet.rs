//! The rows and figures that one part of an export gives, made on any core.

use std::collections::BTreeMap;

use counterfoil_governance::SystemRole;
use counterfoil_session::{Disclosed, Phase, time::format_ms};
use counterfoil_statement::SessionRef;
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    cast::Cast,
    events::{Event, Kind},
    scope::ExportScope,
    table::Table,
};
use crate::Logged;

/// Of each kind, in the report. The table has them all.
const EXAMPLES: usize = 15;

/// A system's name, version and role. `None` for an agent that had declared none.
pub(crate) type Version = Option<(String, String, SystemRole)>;

/// What sessions are counted by. Rulings alone give it, so it is the same with terms and without.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) struct SessionGroup {
    pub protocol: &'static str,
    pub state: String,
    pub phase: Phase,
    /// It has no deal, and the last message of its own protocol was refused.
    pub last_refused: bool,
}

/// Something that is counted.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Figure {
    Entries,
    /// Entries whose statements are left out.
    Withheld,
    /// Sessions erased since the period began.
    Erased,
    /// Sessions that only opened a deal, which went on as another.
    Superseded,
    Rows(Table),
    Events(Kind),
    /// By, or about, the agents that the export is of.
    OwnEvents(Kind),
    /// Those in the period that have this code.
    Findings(String),
    Sessions(SessionGroup),
    /// One of [`OUTCOMES`], for the deals of one version.
    Outcome(Version, &'static str),
}

/// The columns of the outcomes table that are sums, in its order.
pub(super) const OUTCOMES: [&str; 8] = [
    "sessions",
    "agreed",
    "not_agreed",
    "open",
    "disputed",
    "at_fault",
    "refused_statements",
    "went_on_unapproved",
];

#[derive(Default)]
pub(crate) struct Sheet {
    pub(super) rows: BTreeMap<Table, [Vec<u8>; 2]>,
    pub(super) figures: BTreeMap<Figure, u64>,
    /// The rows of the earliest events of each kind.
    pub(super) examples: BTreeMap<Kind, Vec<Value>>,
    pub(super) oldest_ms: Option<i64>,
}

impl Sheet {
    pub fn figure(&self, figure: Figure) -> u64 {
        self.figures.get(&figure).copied().unwrap_or_default()
    }

    /// A deal that went on as another session counts once.
    pub fn sessions(&self) -> u64 {
        self.figure(Figure::Rows(Table::Sessions)) - self.figure(Figure::Superseded)
    }

    pub(super) fn add(&mut self, figure: Figure, more: u64) {
        *self.figures.entry(figure).or_default() += more;
    }

    pub(super) fn row(&mut self, table: Table, row: Value) {
        table.write(row, self.rows.entry(table).or_default());
        self.add(Figure::Rows(table), 1);
    }

    pub(super) fn count(&mut self, scope: &ExportScope, logged: &Logged) {
        self.add(Figure::Entries, 1);
        self.add(Figure::Withheld, logged.parsed.is_none().into());
        if scope.spans(logged) {
            for finding in &logged.ruling.findings {
                self.add(Figure::Findings(finding.code.to_string()), 1);
            }
        }
    }

    /// One outside the period is left out.
    pub(super) fn event(&mut self, cast: Cast<'_>, event: Event<'_>, own: bool) {
        if cast.scope.spans(event.logged) {
            let (kind, row) = (event.kind, event.row(cast, own));
            self.add(Figure::Events(kind), 1);
            self.add(Figure::OwnEvents(kind), own.into());
            self.keep(kind, &row);
            self.row(Table::Events, row);
        }
    }

    fn keep(&mut self, kind: Kind, row: &Value) {
        let kept = self.examples.entry(kind).or_default();
        let at = kept.partition_point(|known| known["entry"].as_u64() <= row["entry"].as_u64());
        if at < EXAMPLES {
            kept.insert(at, row.clone());
            kept.truncate(EXAMPLES);
        }
    }

    /// AG-175's record of an attempt has a row for each step. `session` has the parties of the step's
    /// session and the entries before it. A step that is outside any was a stranger's.
    pub(super) fn handshake_step(
        &mut self,
        scope: &ExportScope,
        logged: &Logged,
        session: Option<(&SessionRef, &[Disclosed<'_>])>,
    ) {
        let (ruling, statement, (parties, before)) =
            (&logged.ruling, logged.statement(), session.unzip());
        let profile = logged.profile().filter(|_| scope.spans(logged));
        let Some(step) = profile
            .and_then(|it| (it.handshake_step)(logged.disclosed(), before.unwrap_or_default()))
        else {
            return;
        };
        let parties = parties.or(statement.and_then(|it| it.session()));
        let row = json!({
            "time_utc": format_ms(ruling.time_ms),
            "entry": logged.index,
            "step": ruling.kind,
            "verdict": ruling.verdict,
            "wire": step.wire,
            "classification": step.classification,
            "versions": step.versions,
            "capabilities": step.capabilities,
            "dropped": step.dropped,
            "findings": Vec::from_iter(ruling.findings.iter().map(|it| &it.code)),
            "alert": ruling.findings.iter().filter_map(|it| it.alert).max(),
            "initiator": parties.map(|it| &it.initiator),
            "responder": parties.map(|it| &it.responder),
            "signer": ruling.signer,
            "nonce": statement.map(|it| it.jti()),
            "signed_utc": statement.map(|it| format_ms(it.iat().saturating_mul(1000))),
            "policy_entry": ruling.policy,
            "session_id": parties.map(|it| &it.id),
            "session": session.map(|_| logged.leaf.stream),
        });
        self.row(Table::Handshakes, row);
    }

    pub(super) fn absorb(&mut self, other: Self) {
        for (figure, more) in other.figures {
            self.add(figure, more);
        }
        for (kind, rows) in &other.examples {
            rows.iter().for_each(|row| self.keep(*kind, row));
        }
        self.oldest_ms = self.oldest_ms.into_iter().chain(other.oldest_ms).min();
    }

    pub(super) fn session_groups(&self) -> impl Iterator<Item = (&SessionGroup, u64)> {
        let figures = self.figures.iter();
        figures.filter_map(|(figure, count)| match figure {
            Figure::Sessions(group) => Some((group, *count)),
            _ => None,
        })
    }
}
