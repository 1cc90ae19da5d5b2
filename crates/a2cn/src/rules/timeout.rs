//! Deadlines, and the times that acts state (A2CN section 8.6).

use counterfoil_session::{Session, Step, invalid, time};
use counterfoil_statement::{Finding, limits};

use crate::{
    message::{
        act::{Act, Offer},
        opening::Opening,
        timeout::{TimeoutNotification, TimeoutType},
    },
    negotiation::{ANSWER, Move, Negotiation},
    refusal::too_early,
    rules::judge::{Judge, Outcome},
    signing::ActKind,
    state::State,
};

/// A responder has this long to answer an init.
const ACK_MS: i64 = 30_000;

/// What A2CN allows for messages in flight, and for clocks that differ.
const GRACE_MS: i64 = 30_000;

impl Negotiation {
    /// The time a human takes to approve an act does not count against the answer to it.
    fn round_deadline_ms(&self, opening: &Opening, moves: &[Move]) -> Option<i64> {
        let runs = self.paused.is_none() && !self.is_approved(moves.len() as u64);
        Some(moves.last()?.time_ms.filter(|_| runs)? + opening.round_ms())
    }

    /// The earlier of the round's and the session's deadlines, by `opening`'s timeouts.
    fn due_ms(&self, opening: &Opening) -> Option<i64> {
        let end = self.ack.as_ref()?.created_ms()? + opening.session_ms();
        let round = self.round_deadline_ms(opening, &self.moves);
        Some(round.map_or(end, |round| round.min(end)))
    }

    pub(crate) fn take_timeout(&mut self, step: &Step<'_>, notice: &TimeoutNotification) {
        if step.state == State::TimedOut && notice.timeout_type != TimeoutType::Dispute {
            let notified = self.timeout.filter(|(after, _)| *after == self.moves.len());
            let signed =
                step.is_owned_by(step.author) || notified.is_some_and(|(_, signed)| signed);
            self.timeout = Some((self.moves.len(), signed));
        }
    }

    pub(crate) fn next_deadline_ms(&self, session: &Session) -> Option<i64> {
        match State::of(session.reached) {
            // An init states no time, so its arrival is all there is to go by.
            State::Pending => Some(session.opened_ms + ACK_MS),
            State::Active | State::Negotiating | State::AwaitingHumanApproval => {
                self.due_ms(self.ack.as_ref()?)
            }
            _ => None,
        }
    }
}

impl Judge<'_> {
    pub(crate) fn of_timeout(&mut self, notice: &TimeoutNotification) -> Outcome {
        let Some(stated_ms) = time::parse_ms(&notice.timestamp) else {
            return invalid("The notification's timestamp is not an RFC 3339 time.");
        };
        if notice.timeout_type == TimeoutType::Dispute || self.reached() == State::TimedOut {
            return Ok(self.reached());
        }
        // A notice dated ahead must not end a session early.
        let due_ms = self.deal.next_deadline_ms(self.ctx.session);
        if due_ms.is_some_and(|due| due <= stated_ms.min(self.ctx.arrived.time_ms)) {
            return Ok(State::TimedOut);
        }
        // The deadline that it speaks of may run from a message of its sender's that is still waiting.
        let waiting = &self.ctx.session.waiting;
        if let Some(earlier) = waiting.earlier(self.ctx.depositor, self.ctx.arrived) {
            return too_early(
                earlier,
                "An earlier message of its sender's is still waiting.",
            );
        }
        self.note(
            "TIMEOUT_NOT_DUE",
            "No deadline of the session had passed, so the notice changes nothing.",
        );
        Ok(self.reached())
    }

    /// After a notice of timeout, an act that was signed in time still goes through.
    pub(crate) fn notified_timeout(&mut self, act: &Act) -> Option<(bool, &'static str)> {
        let deal = self.deal;
        let late = |opening: &Opening| {
            deal.due_ms(opening)
                .zip(act.time_ms)
                .is_none_or(|(due, time)| time > due + GRACE_MS)
        };
        let Some(firm) = self.breach(late) else {
            self.note(
                "TIMEOUT_OVERTAKEN",
                "A party had given notice of a timeout, but this act was signed in time.",
            );
            return None;
        };
        Some((
            firm && deal.timeout.is_some_and(|(_, signed)| signed),
            "A party has given notice of a timeout, and the act was signed after it.",
        ))
    }

    pub(crate) fn check_session_time(&mut self, time_ms: i64, detail: &str) -> Result<(), Finding> {
        let created_ms = self
            .deal
            .ack
            .as_deref()
            .and_then(Opening::created_ms)
            .unwrap_or(time_ms);
        let over = |opening: &Opening| time_ms > created_ms + opening.session_ms() + GRACE_MS;
        self.breach(over).map_or(Ok(()), |firm| {
            // Only the ack says when the session began.
            self.limit(
                firm && self.testimony().is_signed(ANSWER),
                "SESSION_WRONG_STATE",
                detail,
            )
        })
    }

    pub(crate) fn check_times(
        &mut self,
        act: &Act,
        ack: &Opening,
        before: &[Move],
    ) -> Result<(), Finding> {
        let Some(time_ms) = act.time_ms else {
            self.note(
                "TIME_UNREADABLE",
                "The act's timestamp is missing, or is not an RFC 3339 time.",
            );
            return Ok(());
        };
        let created_ms = ack.created_ms().unwrap_or(time_ms);
        self.check_session_time(time_ms, "The act was signed after the session's timeout.")?;
        let due_ms = self.deal.round_deadline_ms(ack, before);
        if act.kind != ActKind::Withdrawal && due_ms.is_some_and(|due| time_ms > due + GRACE_MS) {
            self.note(
                "ROUND_TIMEOUT_EXCEEDED",
                "The act was signed after the round's timeout.",
            );
        }
        let last_ms = before.last().and_then(|last| last.time_ms);
        if time_ms + GRACE_MS < last_ms.unwrap_or(created_ms) {
            self.note(
                "TIME_REVERSED",
                "The act is dated before the message that it follows.",
            );
        }
        if time_ms > self.ctx.arrived.time_ms + limits::CLOCK_SKEW_SECONDS * 1000 {
            self.note(
                "TIME_AHEAD",
                "The act is dated later than it reached the ledger.",
            );
        }
        Ok(())
    }

    pub(crate) fn note_expiry(&mut self, act: &Act, offer: &Offer, ack: &Opening) {
        let fault = match (time::parse_ms(&offer.expires_at), act.time_ms) {
            (None, _) => "is missing or is not an RFC 3339 time, so the offer never expires",
            (Some(expires), Some(made)) if expires <= made => "is not after its timestamp",
            (Some(expires), Some(made)) if expires > made + ack.round_ms() + GRACE_MS => {
                "is further off than the round timeout allows"
            }
            _ => return,
        };
        self.note(
            "EXPIRY_OUT_OF_RANGE",
            format!("The offer's expires_at {fault}."),
        );
    }
}
