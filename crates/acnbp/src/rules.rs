//! ACNBP behind the seam.

use counterfoil_session::{
    AgreedTerms, Claim, Description, Envelope, Line, Meaning, Moment, Place, Profile, RuleContext,
    Rules, Session, Side, Signatory, SignedDeal, Step, Summary, Testimony,
};
use counterfoil_statement::{Attribution, Effect, EntryIndex, Finding, SessionKey, Statement};
use serde_json::Value;

use crate::{
    admission::Admission,
    claim::{A_REQUEST, binding_place, claim},
    commitment::{CommitmentUpdate, LedgerNote},
    describe,
    message::Message,
    negotiation::{Chain, Negotiation},
    slot::Heading,
    state::State,
};

/// The members of any message that can become part of a binding, or a claim under one.
const TERMS: [&str; 12] = [
    "negotiationContext",
    "offeredSkillSet",
    "offeredCosts",
    "offeredQoS",
    "offeredClauses",
    "acceptedSkillSet",
    "confirmedNegotiationContext",
    "confirmedSkillSet",
    "confirmedNegotiationContextSnapshot",
    "capabilityUpdates",
    "newTerms",
    "compensation",
];

impl Negotiation {
    /// The state that `evolve` would leave. The copy shares the messages that are held.
    fn state_after(&self, ctx: &RuleContext<'_>, message: &Message, entry: EntryIndex) -> State {
        let (mut next, signed) = (self.clone(), ctx.attribution == Attribution::Signed);
        let head = Heading::new(
            message,
            ctx.envelope,
            Moment {
                entry,
                ..ctx.arrived
            },
            signed,
        );
        next.take(head, message, &ctx.session.testimony, ctx.envelope.rules);
        next.state().0
    }
}

impl Rules for Negotiation {
    type Message = Message;
    type State = State;
    type Note = LedgerNote;

    const PROFILE: &'static Profile = &describe::PROFILE;

    fn may_round(_: &Message, member: &str) -> bool {
        !TERMS.contains(&member)
    }

    fn claim(
        &self,
        message: &Message,
        envelope: Envelope<'_>,
        session: &Session,
    ) -> Result<Claim, Finding> {
        claim(message, envelope, &session.parties)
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

    fn has(&self, session: &Session, awaited: Place) -> bool {
        let is_bound = |it: Chain<'_>| binding_place(it.tag()) == awaited;
        session.testimony.at(awaited).is_some()
            || awaited == A_REQUEST && self.request.latest().is_some()
            || awaited == binding_place(awaited.1) && self.chain().is_some_and(is_bound)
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
        let (ruling, signed) = (&step.entry.ruling, step.is_owned_by(step.author));
        let first = ruling
            .refers
            .filter(|_| ruling.effect == Effect::Corroborates);
        if first.is_none() || signed {
            let entry = first.unwrap_or(step.entry.index);
            let time_ms = ruling.time_ms;
            let head = Heading::new(message, step.envelope, Moment { entry, time_ms }, signed);
            self.take(head, message, testimony, step.envelope.rules);
        }
        if let (Message::Acceptance(_), None, Side::Initiator) = (message, first, step.depositor) {
            let late = self
                .agreement()
                .filter(|(offer, _)| offer.has_expired(step.arrived.time_ms));
            self.late = late.map(|_| message.author_and_place().1);
        }
        self.revise(step.parties, testimony);
    }

    fn deadline_ms(&self, session: &Session) -> Option<i64> {
        self.due_ms(State::of(session.reached))
    }

    fn turn(&self, _: &Session) -> Option<Side> {
        Some(match self.unanswered_offer() {
            Some(_) => Side::Initiator,
            None => Side::Responder,
        })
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
            price: self.deal_price().filter(|it| it.agreed).map(|it| it.price),
            arbiter: self.arbiter().cloned(),
            ledger: None,
            overtaken: None,
        })
    }

    /// A decision speaks once, when it and its binding are both signed, whichever came last.
    fn meaning(&self, _: &Session, _: &Message) -> Option<(Option<Signatory>, Meaning)> {
        let decision = self.signed_decision().filter(|_| !self.updated)?;
        Some((
            Some((decision.by.side(), decision.head.digest)),
            decision.meaning()?,
        ))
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
