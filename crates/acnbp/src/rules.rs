//! ACNBP as the session model asks for it.

use counterfoil_session::{
    AgreedTerms, Claim, Description, Envelope, Line, Meaning, Profile, RuleContext, Rules, Session,
    Side, SignedDeal, Step, Summary, Testimony,
};
use counterfoil_statement::{Attribution, Effect, EntryIndex, Finding, SessionKey, Statement};
use serde_json::Value;

use crate::{
    admission::Admission, claim, commitment::LedgerNote, describe, message::Message,
    negotiation::Negotiation, slot::Heading, state::State,
};

impl Negotiation {
    fn take_from(
        &mut self,
        envelope: Envelope<'_>,
        message: &Message,
        (entry, signed): (EntryIndex, bool),
        testimony: &Testimony,
    ) {
        let head = Heading {
            place: message.author_and_place().1,
            digest: envelope.digest,
            time_ms: message.time_ms(),
            entry,
            signed,
        };
        self.take(head, message, envelope.bytes, testimony);
    }

    /// The state that `evolve` would leave. The copy shares the messages that are held.
    fn state_after(&self, ctx: &RuleContext<'_>, message: &Message, entry: EntryIndex) -> State {
        let (mut next, signed) = (self.clone(), ctx.attribution == Attribution::Signed);
        next.take_from(
            ctx.envelope,
            message,
            (entry, signed),
            &ctx.session.testimony,
        );
        next.standing().0
    }
}

impl Rules for Negotiation {
    type Message = Message;
    type State = State;
    type Note = LedgerNote;

    const PROFILE: &'static Profile = &describe::PROFILE;

    fn claim(
        &self,
        message: &Message,
        envelope: Envelope<'_>,
        session: &Session,
    ) -> Result<Claim, Finding> {
        claim::claim(message, envelope, &session.parties)
    }

    fn decide(
        &self,
        ctx: &RuleContext<'_>,
        message: &Message,
        findings: &mut Vec<Finding>,
    ) -> Result<State, Finding> {
        self.govern(ctx, message, findings)?;
        Admission {
            deal: self,
            ctx,
            findings,
        }
        .admit(message)?;
        Ok(self.state_after(ctx, message, EntryIndex(u64::MAX)))
    }

    fn state_on_corroboration(
        &self,
        ctx: &RuleContext<'_>,
        message: &Message,
        first: EntryIndex,
    ) -> Option<State> {
        (ctx.attribution == Attribution::Signed).then(|| self.state_after(ctx, message, first))
    }

    fn evolve(&mut self, step: &Step<'_>, message: &Message, testimony: &mut Testimony) {
        let (ruling, signed) = (&step.entry.ruling, step.author == step.depositor);
        let first = ruling
            .refers
            .filter(|_| ruling.effect == Effect::Corroborates);
        if first.is_none() || signed {
            self.take_from(
                step.envelope,
                message,
                (first.unwrap_or(step.entry.index), signed),
                testimony,
            );
        }
        if let (Message::Acceptance(_), None, Side::Initiator) = (message, first, step.depositor) {
            let expiry = self.agreement().and_then(|(offer, _)| offer.valid_until_ms);
            self.late = expiry
                .filter(|until| ruling.time_ms > *until)
                .map(|_| message.author_and_place().1);
        }
        self.revise(step.parties, testimony);
    }

    fn deadline_ms(&self, session: &Session) -> Option<i64> {
        self.due_ms(State::of(session.reached))
    }

    fn note_due(&self, key: SessionKey) -> Option<LedgerNote> {
        self.update_due(key).map(LedgerNote::CommitmentUpdate)
    }

    fn take_note(&mut self) {
        self.updated = true;
    }

    fn signed_deal(&self, _: &Session) -> Option<SignedDeal> {
        self.as_signed_deal()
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
        Some(describe::terms_of(record))
    }

    fn describe_message(message: &Message, statement: &Statement) -> Line {
        describe::line(message, statement.message())
    }

    fn summary(&self, session: &Session) -> Summary {
        self.summarise(session)
    }
}
