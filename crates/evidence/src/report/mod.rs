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

use std::io::{self, Write};

use askama::Template;
use counterfoil_custody::{Exhibit, SessionFile};
use counterfoil_session::{AgreedTerms, Description, Said, Side};
use serde_json::Value;

use crate::{
    NO_FRESH_CUT_OFF,
    exhibits::member_name,
    narrative::Narrator,
    replayed::ReplayedBundle,
    text::{Rows, WHOLE, plain, visible},
};

pub(crate) use self::{
    cautions::{erased_agents, rounded_numbers, withheld},
    dispute::in_short as dispute_in_short,
    names::in_short as names_in_short,
};

/// The template passes whatever a party wrote through `plain` or `visible`.
#[derive(Template)]
#[template(path = "report.html", whitespace = "minimize")]
struct Report<'a> {
    bundle: &'a ReplayedBundle,
    session: &'a SessionFile,
    enclosed: &'a Enclosed,
    checkpoint: &'a str,
    deal: Description,
    /// Where the deal stands rests on an assertion.
    provisional: bool,
    agreement: Option<AgreedTerms>,
    dispute: Option<dispute::Dispute>,
    timeline: timeline::Timeline<'a>,
    movement: terms::Movement<'a>,
    policy_changes: Vec<keys::Change>,
}

/// What a bundle has beside its entries. It has been checked, or comes from the ledger itself.
pub(crate) struct Enclosed {
    pub checkpoint: String,
    pub has_timestamp: bool,
    /// By their members' names.
    pub exhibits: Vec<String>,
}

pub(crate) fn write(
    bundle: &ReplayedBundle,
    enclosed: &Enclosed,
    out: &mut dyn Write,
) -> io::Result<()> {
    let session = &*bundle.session;
    let report = Report {
        bundle,
        session,
        enclosed,
        checkpoint: &enclosed.checkpoint,
        deal: session.deal.describe(session),
        provisional: session.deal.is_provisional(session),
        agreement: session.deal.agreed_terms(session),
        dispute: dispute::of(bundle),
        timeline: timeline::Timeline::of(bundle),
        movement: terms::Movement::of(bundle),
        policy_changes: keys::changes(bundle, bundle.policy_entries()),
    };
    report.write_into(out)?;
    bundle.entries.check()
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
        Some(member_name(exhibit)).filter(|name| self.enclosed.exhibits.contains(name))
    }

    fn cosigners(&self) -> Vec<String> {
        let lines = self.checkpoint.lines();
        let signers = lines.filter_map(|line| line.strip_prefix("— ")?.split(' ').next());
        let others = signers.filter(|name| *name != self.bundle.origin());
        others.map(plain).collect()
    }
}
