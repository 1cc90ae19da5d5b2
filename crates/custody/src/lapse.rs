//! What the ledger itself states in a session: that a deadline lapsed, or that it was superseded.

use counterfoil_session::{Judged, Judgement, Session, StateInfo, Supersede, World, time};
use counterfoil_statement::{Entry, Finding, SessionKey};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    dispute::{apply::take_silence, extension::Extension},
    state::{
        file::{SessionFile, Sessions},
        period::PeriodKind,
    },
};

/// Silence counts only this long after both the deadline and the last deposit. That covers a
/// protocol's own grace, and lets an old transcript go in without a lapse after each message.
const LAPSE_GRACE_MS: i64 = 60_000;

impl SessionFile {
    /// The deadline that the session is waiting on, and when silence past it is to be recorded.
    pub fn lapse_due(&self) -> Option<(i64, i64)> {
        let answer = self.answer_due_ms().map(|due_ms| (due_ms, due_ms));
        let lapses = answer.into_iter().chain(self.deal_lapse_due());
        lapses.min_by_key(|&(_, due_ms)| due_ms)
    }

    /// When the ledger next has a lapse of any kind to state.
    pub fn next_due_ms(&self) -> Option<i64> {
        let silence = self.lapse_due().map(|(_, due_ms)| due_ms);
        silence
            .into_iter()
            .chain(self.last_chance().map(|it| it.due_ms))
            .min()
    }

    fn answer_due_ms(&self) -> Option<i64> {
        let answers = self.periods().filter(|it| it.kind == PeriodKind::Answer);
        answers.map(|it| it.due_ms).min()
    }

    fn deal_lapse_due(&self) -> Option<(i64, i64)> {
        if self.lapsed || self.superseded_by.is_some() {
            return None;
        }
        let deadline_ms = self.deal.deadline_ms(self)?;
        let silent_ms = deadline_ms.max(self.updated_ms);
        Some((deadline_ms, silent_ms.saturating_add(LAPSE_GRACE_MS)))
    }
}

fn not_due() -> Finding {
    let detail = "The session is not in a state to which this applies.";
    Finding::new("SESSION_WRONG_STATE", detail)
}

/// The ledger states that a deadline passed and nothing was deposited.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Lapse {
    pub session: SessionKey,
    pub deadline_ms: i64,
}

impl Lapse {
    pub fn due(world: &dyn World, session: SessionKey, now_ms: i64) -> Option<Self> {
        let (deadline_ms, due_ms) = world.session(session)?.lapse_due()?;
        let is_extended = world.config().rules >= 2 && Extension::due(world, session).is_some();
        (due_ms <= now_ms && !is_extended).then_some(Self {
            session,
            deadline_ms,
        })
    }

    pub fn judge(&self, world: &dyn World, time_ms: i64) -> Judged {
        let session = world.session(self.session).ok_or_else(not_due)?;
        let due = Self::due(world, self.session, time_ms);
        due.filter(|it| it.deadline_ms == self.deadline_ms)
            .ok_or_else(not_due)?;
        let deadline = time::format_ms(self.deadline_ms);
        let (state, code, detail) = if session.answer_due_ms() == Some(self.deadline_ms) {
            let detail = format!(
                "The complaint had no answer by {deadline}. A late answer can still be deposited."
            );
            (session.state(), "COMPLAINT_UNANSWERED", detail)
        } else {
            let mut detail = format!(
                "Nothing had been deposited for the deadline of {deadline}. A timely act can still be deposited."
            );
            let spans = world.config().interruptions.iter();
            let mut downtimes = spans.filter_map(|it| Some(it.from_ms?..it.ended.time_ms));
            if downtimes.any(|it| it.contains(&self.deadline_ms)) {
                detail += " The ledger counts as having been down at that time.";
            }
            (StateInfo::TIMED_OUT.name, "DEADLINE_LAPSED", detail)
        };
        let judgement = Judgement::accept(self.session).leaving(state);
        Ok(judgement.noting([Finding::new(code, detail)]))
    }

    pub fn apply(&self, session: &mut SessionFile, entry: &Entry) {
        match take_silence(session, self.deadline_ms) {
            true => session.pleadings.push(entry.index),
            false => session.base.lapsed = true,
        }
    }
}

pub fn judge_supersede(world: &dyn World, supersede: &Supersede) -> Judged {
    let first = world.session(supersede.session);
    first
        .filter(|it| it.info(it.reached).awaits_id)
        .ok_or_else(not_due)?;
    Ok(Judgement::accept(supersede.session).leaving(StateInfo::SUPERSEDED.name))
}

pub fn take_supersede(session: &mut Session, supersede: &Supersede) {
    (session.reached, session.lapsed) = (StateInfo::SUPERSEDED.name, false);
    session.superseded_by = Some(supersede.by);
}
