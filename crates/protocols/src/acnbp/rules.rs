//! ACNBP as the session model asks for it.

use counterfoil_statement::{Attribution, Effect, EntryIndex, Finding, SessionKey, Statement};
use serde_json::Value;

use super::{Message, Negotiation, admission::Admission, claim, slot::Heading};
use crate::{
    World,
    ledger::Order,
    session::{
        AgreedTerms, Bargain, Case, Claim, Description, Line, Meaning, Profile, Rules, Session,
        SessionState, Side, Step, Summary, Testimony,
    },
};

impl Negotiation {
    fn take_from(
        &mut self,
        statement: &Statement,
        message: &Message,
        (entry, signed): (EntryIndex, bool),
        testimony: &Testimony,
    ) {
        let head = Heading {
            place: message.seat().1,
            digest: statement.message_digest(),
            time_ms: message.time_ms(),
            entry,
            signed,
        };
        self.take(head, message, statement.jws().as_str().len(), testimony);
    }

    /// The state that `evolve` would leave. The copy shares the messages that are held.
    fn state_after(&self, case: &Case<'_>, message: &Message, entry: EntryIndex) -> SessionState {
        let (mut next, signed) = (self.clone(), case.attribution == Attribution::Signed);
        next.take_from(
            case.statement,
            message,
            (entry, signed),
            &case.session.testimony,
        );
        next.standing().0
    }
}

impl Rules for Negotiation {
    type Message = Message;

    const PROFILE: &'static Profile = &super::describe::PROFILE;

    fn claim(
        &self,
        message: &Message,
        statement: &Statement,
        session: &Session,
    ) -> Result<Claim, Finding> {
        claim::claim(message, statement, &session.parties)
    }

    fn decide(
        &self,
        case: &Case<'_>,
        message: &Message,
        findings: &mut Vec<Finding>,
    ) -> Result<SessionState, Finding> {
        self.govern(case, message, findings)?;
        Admission {
            deal: self,
            case,
            findings,
        }
        .admit(message)?;
        Ok(self.state_after(case, message, EntryIndex(u64::MAX)))
    }

    fn state_on_corroboration(
        &self,
        case: &Case<'_>,
        message: &Message,
        first: EntryIndex,
    ) -> Option<SessionState> {
        (case.attribution == Attribution::Signed).then(|| self.state_after(case, message, first))
    }

    fn evolve(&mut self, step: &Step<'_>, message: &Message, testimony: &mut Testimony) {
        let (ruling, signed) = (&step.entry.ruling, step.author == step.depositor);
        let first = ruling
            .refers
            .filter(|_| ruling.effect == Effect::Corroborates);
        if first.is_none() || signed {
            self.take_from(
                step.statement,
                message,
                (first.unwrap_or(step.entry.index), signed),
                testimony,
            );
        }
        if let (Message::Acceptance(_), None, Side::Initiator) = (message, first, step.depositor) {
            let expiry = self.agreement().and_then(|(offer, _)| offer.valid_until_ms);
            self.late = expiry
                .filter(|until| ruling.time_ms > *until)
                .map(|_| message.seat().1);
        }
        self.revise(step.parties, testimony);
    }

    fn deadline_ms(&self, session: &Session) -> Option<i64> {
        self.due_ms(session.reached)
    }

    fn follow_ups(&self, _: &dyn World, key: SessionKey, _: &Session, _: &Message) -> Vec<Order> {
        Vec::from_iter(self.update_due(key).map(Order::CommitmentUpdate))
    }

    fn bargain(&self, _: &Session) -> Option<Bargain> {
        self.signed_deal()
    }

    fn meaning(&self, _: &Session, _: &Message) -> Option<(Option<Side>, Meaning)> {
        let (by, meaning) = self.decision_meaning()?;
        Some((Some(by), meaning))
    }

    fn record(&self, session: &Session) -> Option<Value> {
        self.binding_record(session)
    }

    fn describe(&self, session: &Session) -> Description {
        self.description(session)
    }

    fn describe_record(&self, _: &Session, record: Value) -> Option<AgreedTerms> {
        Some(super::describe::terms_of(record))
    }

    fn describe_message(message: &Message, statement: &Statement) -> Line {
        super::describe::line(message, statement.message())
    }

    fn summary(&self, session: &Session) -> Summary {
        self.summarise(session)
    }
}
