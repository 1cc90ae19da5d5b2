//! Downtime and a succession do not count against a party that had to act.
//!
//! Both are entries of the policy stream, which every bundle has. So a verifier can tell which
//! extensions were due, and refuses a lapse that came in place of one.

use counterfoil_session::{Judged, Judgement, World, refuse, time::format_ms};
use counterfoil_statement::{Entry, Finding, SessionKey, Severity};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::state::{
    file::{SessionFile, Sessions},
    period::PeriodKind,
};

/// The ledger states that a period of a dispute ends later, because the ledger was interrupted.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Extension {
    pub session: SessionKey,
    pub period: PeriodKind,
    /// Its end so far.
    pub deadline_ms: i64,
    pub until_ms: i64,
}

impl Extension {
    pub fn due(world: &dyn World, session: SessionKey) -> Option<Self> {
        world.session(session)?.periods().find_map(|it| {
            Some(Self {
                session,
                period: it.kind,
                deadline_ms: it.due_ms,
                until_ms: it.extended(world.config())?,
            })
        })
    }

    pub fn judge(&self, world: &dyn World) -> Judged {
        let is_due = Self::due(world, self.session).as_ref() == Some(self);
        let Some(session) = world.session(self.session).filter(|_| is_due) else {
            return refuse("SESSION_WRONG_STATE", "No such extension is due.");
        };
        let (what, severity) = match self.period {
            PeriodKind::Answer => ("answer the complaint", Severity::Low),
            PeriodKind::Proof => (
                "deposit something that the accused has signed",
                Severity::Low,
            ),
            PeriodKind::Closing => ("object to the closing of the dispute", Severity::High),
        };
        let detail = format!(
            "The ledger was down, restored or upgraded, so the time to {what} now ends at {}. What is not in the session must be deposited again.",
            format_ms(self.until_ms)
        );
        let judgement = Judgement::accept(self.session).leaving(session.state());
        Ok(judgement.noting([Finding::new("TIME_EXTENDED", detail).alerting(severity)]))
    }

    pub fn apply(&self, session: &mut SessionFile, entry: &Entry) -> Result<(), String> {
        session.base.entries += 1;
        let dispute = session
            .dispute
            .as_mut()
            .ok_or("its session has no dispute")?;
        let complaints = dispute.complaints.iter_mut().flatten();
        let periods = complaints
            .flat_map(|it| it.answer_by.iter_mut().chain([&mut it.proof_by]))
            .chain(dispute.closing.as_mut().map(|(_, it)| it));
        for period in periods.filter(|it| (it.kind, it.due_ms) == (self.period, self.deadline_ms)) {
            (period.set, period.due_ms) = (entry.index, self.until_ms);
        }
        Ok(())
    }
}
