//! A bundle's report, written for a lawyer.
//!
//! A verifier renders it again and compares bytes, so it reads no clock or locale, and any change
//! of its wording raises [`crate::manifest::RENDERER`].

mod cautions;
mod dispute;
mod keys;
mod names;
mod terms;
mod timeline;

use askama::Template;
use counterfoil_custody::{Exhibit, SessionFile};
use counterfoil_session::{AgreedTerms, Description, Said, Side};
use serde_json::Value;

use crate::{
    Refusal,
    archive::Members,
    exhibits::member_name,
    manifest::{self, CHECKPOINT, TIMESTAMP},
    replayed::ReplayedBundle,
    text::{Rows, WHOLE, plain, visible},
};

pub(crate) use self::{cautions::rounded_numbers, dispute::in_short as dispute_in_short};

/// The template passes whatever a party wrote through `plain` or `visible`.
#[derive(Template)]
#[template(path = "report.html", whitespace = "minimize")]
struct Report<'a> {
    bundle: &'a ReplayedBundle,
    session: &'a SessionFile,
    members: &'a Members,
    checkpoint: &'a str,
    deal: Description,
    /// Where the deal stands rests on an assertion.
    provisional: bool,
    agreement: Option<AgreedTerms>,
    dispute: Option<dispute::Dispute>,
    events: Vec<timeline::Event<'a>>,
    movement: terms::Movement<'a>,
    policy_changes: Vec<keys::Change>,
}

/// The checkpoint and the exhibits among `members` have been checked, or come from the ledger itself.
pub(crate) fn render(bundle: &ReplayedBundle, members: &Members) -> Result<String, Refusal> {
    let session = &*bundle.session;
    let report = Report {
        bundle,
        session,
        members,
        checkpoint: manifest::text(members, CHECKPOINT)?,
        deal: session.deal.describe(session),
        provisional: session.deal.is_provisional(session),
        agreement: session.deal.agreed_terms(session),
        dispute: dispute::of(bundle),
        events: timeline::events(bundle),
        movement: terms::movement(bundle),
        policy_changes: keys::changes(bundle, bundle.policy_entries()),
    };
    Ok(report.to_string())
}

impl Report<'_> {
    fn role(&self, side: &Side) -> &'static str {
        self.bundle.role(*side)
    }

    fn whole(&self, value: &Value) -> Rows {
        Rows::of(value, WHOLE, WHOLE)
    }

    /// Each party that deposited a message, in which entry, and whether it only filed it.
    fn deposits(&self, said: &Said) -> Vec<(&'static str, u64, bool)> {
        let deposit = |side| {
            Some((
                self.bundle.role(side),
                said.copy(side)?.1.0,
                !said.owned_by(side),
            ))
        };
        Side::BOTH.into_iter().filter_map(deposit).collect()
    }

    fn purpose(&self, exhibit: &Exhibit) -> Option<String> {
        dispute::own_words(self.bundle, exhibit.entry)
    }

    fn enclosed_as(&self, exhibit: &Exhibit) -> Option<String> {
        Some(member_name(exhibit)).filter(|name| self.members.contains_key(name))
    }

    fn cosigners(&self) -> Vec<String> {
        let lines = self.checkpoint.lines();
        let signers = lines.filter_map(|line| line.strip_prefix("— ")?.split(' ').next());
        let others = signers.filter(|name| *name != self.bundle.origin());
        others.map(plain).collect()
    }
}
