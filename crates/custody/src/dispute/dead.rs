//! The end of a dispute that nobody pursues, which would otherwise keep its session for ever.

use counterfoil_session::{Judged, Judgement, Side, World, refuse, time::format_ms};
use counterfoil_statement::{Entry, Finding, SessionKey, Severity};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    retention::checks::{check_ground, no_such_session},
    state::{
        dispute::ComplaintStatus,
        file::{SessionFile, Sessions},
        period::{NOTICE_MS, Period, PeriodKind},
    },
};

/// The operator gives notice that a dispute ends in 30 days, unless a party objects.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CloseDispute {
    pub session: SessionKey,
    /// Why. Both parties can read it.
    pub ground: String,
    /// Takes the notice back.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cancel: bool,
}

impl CloseDispute {
    pub fn judge(&self, world: &dyn World, time_ms: i64) -> Judged {
        world.check_open(self.session)?;
        check_ground(&self.ground)?;
        let session = world.session(self.session).ok_or_else(no_such_session)?;
        let dispute = session.dispute.as_ref().filter(|it| it.is_open());
        let finding = match (dispute.map(|it| it.closing), self.cancel) {
            (None, _) => {
                return refuse(
                    "NO_OPEN_DISPUTE",
                    "No complaint is pending in this session.",
                );
            }
            (Some(None), true) => return refuse("NO_CHANGE", "The dispute is not being closed."),
            (Some(Some((_, period))), false) => {
                let due = format_ms(period.due_ms);
                return refuse(
                    "NO_CHANGE",
                    format!("The dispute is already to be closed at {due}."),
                );
            }
            (Some(Some(_)), true) => kept_open(),
            (Some(None), false) => {
                let detail = format!(
                    "The operator will close this dispute at {}, and the session can then be erased. Either party's objection before then keeps it open.",
                    format_ms(time_ms + NOTICE_MS)
                );
                Finding::new("DISPUTE_CLOSING", detail).alerting(Severity::High)
            }
        };
        Ok(Judgement::accept(self.session)
            .leaving(session.state())
            .noting([finding]))
    }

    pub fn apply(&self, session: &mut SessionFile, entry: &Entry) -> Result<(), String> {
        session.base.entries += 1;
        session.pleadings.push(entry.index);
        session.reliance.note(entry, &session.base.parties);
        let period = Period::begin(PeriodKind::Closing, entry.into());
        let dispute = session
            .dispute
            .as_mut()
            .ok_or("its session has no dispute")?;
        dispute.closing = (!self.cancel).then_some((entry.into(), period));
        Ok(())
    }
}

pub(crate) fn kept_open() -> Finding {
    let detail = "This cancels the operator's notice that it would close the dispute.";
    Finding::new("CLOSING_CANCELLED", detail).alerting(Severity::Medium)
}

/// The ledger states that a period has run out, and with it a complaint or the whole dispute.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DisputeLapse {
    pub session: SessionKey,
    /// `proof` or `closing`.
    pub period: PeriodKind,
    pub deadline_ms: i64,
}

impl SessionFile {
    /// The first period at whose end a complaint ends.
    pub(crate) fn last_chance(&self) -> Option<Period> {
        let periods = self.periods().filter(|it| it.kind != PeriodKind::Answer);
        periods.min_by_key(|it| it.due_ms)
    }
}

impl DisputeLapse {
    pub fn due(world: &dyn World, session: SessionKey, now_ms: i64) -> Option<Self> {
        let period = world.session(session)?.last_chance()?;
        (period.due_ms <= now_ms && period.extended(world.config()).is_none()).then_some(Self {
            session,
            period: period.kind,
            deadline_ms: period.due_ms,
        })
    }

    pub fn judge(&self, world: &dyn World, time_ms: i64) -> Judged {
        let is_due = Self::due(world, self.session, time_ms).as_ref() == Some(self);
        let Some(session) = world.session(self.session).filter(|_| is_due) else {
            return refuse("SESSION_WRONG_STATE", "No such period has run out.");
        };
        let deadline = format_ms(self.deadline_ms);
        let finding = match self.period {
            PeriodKind::Closing => Finding::new(
                "DISPUTE_CLOSED",
                format!(
                    "Neither party objected by {deadline}, so the dispute is closed. That decides nothing."
                ),
            ),
            _ => Finding::new(
                "COMPLAINT_LAPSED",
                format!(
                    "By {deadline} the session held nothing that the accused had signed, so the complaint has lapsed."
                ),
            ),
        };
        let judgement = Judgement::accept(self.session).leaving(session.state());
        Ok(judgement.noting([finding.alerting(Severity::Medium)]))
    }

    pub fn apply(&self, session: &mut SessionFile, entry: &Entry) -> Result<(), String> {
        session.pleadings.push(entry.index);
        let dispute = session
            .dispute
            .as_mut()
            .ok_or("its session has no dispute")?;
        for (by, complaint) in Side::BOTH.into_iter().zip(&mut dispute.complaints) {
            let Some(complaint) = complaint.as_mut().filter(|it| it.status.is_pending()) else {
                continue;
            };
            complaint.status = match self.period {
                PeriodKind::Closing => ComplaintStatus::Closed,
                _ if !session.signed[by.other() as usize] => ComplaintStatus::Lapsed,
                _ => continue,
            };
            complaint.is_final = true;
        }
        dispute.closing = None;
        Ok(())
    }
}
