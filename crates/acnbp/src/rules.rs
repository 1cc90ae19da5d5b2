//! ACNBP behind the seam.

use counterfoil_session::{
    AgreedTerms, Claim, Description, Envelope, Line, Meaning, Profile, RuleContext, Rules, Session,
    Side, SignedDeal, Step, Summary, Testimony,
};
use counterfoil_statement::{Attribution, Effect, EntryIndex, Finding, SessionKey, Statement};
use serde_json::Value;

use crate::{
    admission::Admission,
    claim,
    commitment::{CommitmentUpdate, LedgerNote},
    describe,
    message::Message,
    negotiation::Negotiation,
    slot::Heading,
    state::State,
};

impl Negotiation {
    /// The state that `evolve` would leave. The copy shares the messages that are held.
    fn state_after(&self, ctx: &RuleContext<'_>, message: &Message, entry: EntryIndex) -> State {
        let (mut next, signed) = (self.clone(), ctx.attribution == Attribution::Signed);
        let head = Heading::new(message, ctx.envelope, entry, signed);
        next.take(head, message, &ctx.session.testimony);
        next.state().0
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
            time_ms: message.time_ms(),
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
            let entry = first.unwrap_or(step.entry.index);
            let head = Heading::new(message, step.envelope, entry, signed);
            self.take(head, message, testimony);
        }
        if let (Message::Acceptance(_), None, Side::Initiator) = (message, first, step.depositor) {
            let late = self
                .agreement()
                .filter(|(offer, _)| offer.has_expired(ruling.time_ms));
            self.late = late.map(|_| message.author_and_place().1);
        }
        self.revise(step.parties, testimony);
    }

    fn deadline_ms(&self, session: &Session) -> Option<i64> {
        self.due_ms(State::of(session.reached))
    }

    fn note_due(&self, key: SessionKey) -> Option<LedgerNote> {
        Some(LedgerNote::CommitmentUpdate(CommitmentUpdate {
            session: key,
            binding: self.binding_hash().filter(|_| !self.updated)?,
            decision: self.conclusion()?,
        }))
    }

    fn take_note(&mut self) {
        self.updated = true;
    }

    fn signed_deal(&self, _: &Session) -> Option<SignedDeal> {
        let confirmation = self.binding()?.confirmation;
        Some(SignedDeal {
            identity: confirmation.head.digest,
            provider: Some(Side::Responder),
            capability: Some(confirmation.capability.clone()),
            arbiter: self.arbiter().cloned(),
            overtaken: None,
        })
    }

    /// A decision speaks once, when it and its binding are both signed, whichever came last.
    fn meaning(&self, _: &Session, _: &Message) -> Option<(Option<Side>, Meaning)> {
        let decision = self.signed_decision().filter(|_| !self.updated)?;
        Some((Some(decision.by.side()), decision.meaning()?))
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

    fn is_provisional(&self, _: &Session) -> bool {
        !self.state().1
    }

    fn summary(&self, session: &Session) -> Summary {
        self.summarise(session)
    }
}
