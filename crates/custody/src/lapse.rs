//! What the ledger itself states in a session: that a deadline lapsed, or that it was superseded.

use counterfoil_session::{Judgement, Session, StateInfo, Supersede, World, time};
use counterfoil_statement::{Finding, SessionKey};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    dispute::{apply::take_silence, judge::unanswered},
    state::file::{SessionFile, Sessions},
};

/// Silence counts only this long after both the deadline and the last deposit. That covers a
/// protocol's own grace, and lets an old transcript go in without a lapse after each message.
pub const LAPSE_GRACE_MS: i64 = 60_000;

impl SessionFile {
    /// The deadline that the session is waiting on, and when silence past it is to be recorded.
    pub fn lapse_due(&self) -> Option<(i64, i64)> {
        let answer = self.answer_due_ms().map(|due_ms| (due_ms, due_ms));
        let lapses = answer.into_iter().chain(self.deal_lapse_due());
        lapses.min_by_key(|&(_, due_ms)| due_ms)
    }

    fn answer_due_ms(&self) -> Option<i64> {
        self.dispute.as_ref()?.answer_due_ms()
    }

    fn deal_lapse_due(&self) -> Option<(i64, i64)> {
        if self.lapsed || self.superseded_by.is_some() {
            return None;
        }
        let deadline_ms = self.deal.deadline_ms(self)?;
        Some((
            deadline_ms,
            deadline_ms
                .max(self.updated_ms)
                .saturating_add(LAPSE_GRACE_MS),
        ))
    }
}

fn not_due() -> Finding {
    Finding::new(
        "SESSION_WRONG_STATE",
        "The session is not in a state to which this applies.",
    )
}

pub fn judge_lapse(world: &dyn World, lapse: &Lapse, time_ms: i64) -> Result<Judgement, Finding> {
    let session = world.session(lapse.session).ok_or_else(not_due)?;
    let due = session.lapse_due();
    due.filter(|&(deadline_ms, due_ms)| deadline_ms == lapse.deadline_ms && due_ms <= time_ms)
        .ok_or_else(not_due)?;
    if session.answer_due_ms() == Some(lapse.deadline_ms) {
        let mut judgement = Judgement::accept(lapse.session).leaving(session.state());
        judgement.findings.push(unanswered(lapse.deadline_ms));
        return Ok(judgement);
    }
    let mut judgement = Judgement::accept(lapse.session).leaving(StateInfo::TIMED_OUT.name);
    let detail = format!(
        "Nothing had been deposited for the deadline of {}. A timely act can still be deposited.",
        time::format_ms(lapse.deadline_ms)
    );
    judgement
        .findings
        .push(Finding::new("DEADLINE_LAPSED", detail));
    Ok(judgement)
}

pub fn judge_supersede(world: &dyn World, order: &Supersede) -> Result<Judgement, Finding> {
    let pending = world
        .session(order.session)
        .filter(|first| first.info(first.reached).awaits_id);
    pending.ok_or_else(not_due)?;
    Ok(Judgement::accept(order.session).leaving(StateInfo::SUPERSEDED.name))
}

/// The ledger states that a deadline passed and nothing was deposited.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Lapse {
    pub session: SessionKey,
    pub deadline_ms: i64,
}

pub fn take_lapse(session: &mut SessionFile, lapse: &Lapse) {
    session.base.lapsed |= !take_silence(session, lapse.deadline_ms);
}

pub fn take_supersede(session: &mut Session, supersede: &Supersede) {
    (session.reached, session.lapsed) = (StateInfo::SUPERSEDED.name, false);
    session.superseded_by = Some(supersede.by);
}
