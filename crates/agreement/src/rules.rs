//! Who may sign which act, and when it counts.

use counterfoil_governance::{SecurityProfile, review_opening};
use counterfoil_session::{
    AgreedTerms, Claim, Description, Envelope, Keyring, Line, Meaning, Messages, NoNote, Place,
    Price, Profile, RuleContext, Rules, Session, Side, Signatory, SignatureChecks, SignedBy,
    SignedDeal, Step, Summary, Testimony, refuse,
};
use counterfoil_statement::{Digest, Effect, Finding, Severity, Statement};
use serde_json::Value;

use crate::{
    act::{Act, PROTOCOL},
    agreement::{Agreement, Answer, Proposal},
    describe, offline,
    payload::Payload,
    state::State,
};

/// Awaited, and never taken: proposals compete for no place.
const PROPOSAL: u8 = 0;
/// One act says what became of a proposal. Awaited, it must be an acceptance.
const ANSWER: u8 = 1;

/// A party's proposals that could still be accepted. The state holds each, for the record.
const OPEN_BYTES: usize = 4 << 20;

const ALREADY_AGREED: &str = "ALREADY_AGREED";

/// The version in the name of the A2A extension.
const VERSION: &str = "1";

impl Agreement {
    fn proposal(&self, hash: Digest) -> Option<&Proposal> {
        Some(&self.proposals[self.position(hash)?])
    }

    /// An acceptance competes with an ending. A decline and a withdrawal that cross do not compete,
    /// nor does an answer that its party signs again, as when it retries.
    fn place(&self, act: &Act, session: &Session) -> Option<Place> {
        let (answer, proposal) = (
            Answer::of(&act.payload)?,
            self.proposal(act.payload.follows()?)?,
        );
        let place = Place::of(ANSWER, proposal.hash);
        let competes = match session.testimony.at(place) {
            Some(said) if said.identity != act.hash => {
                proposal.is_accepted() != (answer == Answer::Accepted)
            }
            _ => true,
        };
        competes.then_some(place)
    }

    fn check_proposal(
        &self,
        ctx: &RuleContext<'_>,
        act: &Act,
        findings: &mut Vec<Finding>,
    ) -> Result<(), Finding> {
        let own = self
            .proposals
            .iter()
            .filter(|it| it.by == act.author && it.answer.is_none());
        if own.map(|it| it.jws.len()).sum::<usize>() + act.as_str().len() > OPEN_BYTES {
            let detail = format!(
                "A party's unanswered proposals may take {} MiB. Withdraw some first.",
                OPEN_BYTES >> 20
            );
            return refuse("TOO_MANY_PROPOSALS", detail);
        }
        if self.proposals.is_empty() {
            review_opening(ctx, PROTOCOL.as_str(), &SecurityProfile::at(VERSION), None)
                .enforce(findings)?;
        }
        Ok(())
    }

    fn check_acceptance(
        &self,
        ctx: &RuleContext<'_>,
        act: &Act,
        position: usize,
        findings: &mut Vec<Finding>,
    ) -> Result<(), Finding> {
        if self.proposals[position].has_expired_by(act.time_ms) {
            return refuse(
                "OFFER_EXPIRED",
                "The acceptance is dated after the proposal had expired.",
            );
        }
        let in_force = self.in_force.as_ref().map(|it| it.position);
        if in_force.is_some_and(|it| !self.descends(position, it) && !self.descends(it, position)) {
            let gap = [Some(position), in_force]
                .into_iter()
                .find_map(|it| self.gap(it?));
            if let Some(hash) = gap {
                let detail = "Another proposal is agreed in this session, and one that may join the two has not been deposited.";
                return Err(
                    Finding::new("INVALID_REFERENCE", detail).awaiting(Place::of(PROPOSAL, hash))
                );
            }
            let detail = "Another proposal is agreed in this session, and this one does not replace it. A second deal needs a session of its own.";
            return Err(Finding::new(ALREADY_AGREED, detail).alerting(Severity::Medium));
        }
        if self.proposals[position].is_overtaken(ctx.arrived.time_ms)
            && !ctx.is_owned_by(act.author.other())
        {
            let detail = "The acceptance is dated in time, but reached the ledger after the proposal had expired.";
            findings.push(Finding::new("ACCEPTANCE_ARRIVED_LATE", detail));
        }
        Ok(())
    }

    fn check_performance(
        &self,
        position: usize,
        findings: &mut Vec<Finding>,
    ) -> Result<(), Finding> {
        let proposal = &self.proposals[position];
        if !proposal.is_accepted() {
            let awaits = proposal
                .answer
                .is_none()
                .then(|| Place::of(ANSWER, proposal.hash));
            let detail = "The proposal that it names has not been accepted.";
            return Err(Finding::new("SESSION_WRONG_STATE", detail).awaiting(awaits));
        }
        if self
            .in_force
            .as_ref()
            .is_some_and(|it| it.position != position)
        {
            let detail =
                "It names terms that have since been amended, so it does not move the deal on.";
            findings.push(Finding::new("EARLIER_TERMS", detail));
        }
        Ok(())
    }
}

/// The side that alone may sign `payload` about `proposal`, and its name.
fn entitled(payload: &Payload, proposal: &Proposal) -> Option<(Side, &'static str)> {
    Some(match payload {
        Payload::Propose(_) => return None,
        Payload::Accept(_) | Payload::Decline(_) => {
            (proposal.by.other(), "party to whom it was made")
        }
        Payload::Withdraw(_) => (proposal.by, "party that made it"),
        Payload::Deliver(_) => (proposal.buyer.other(), "seller"),
        Payload::Confirm(_) => (proposal.buyer, "buyer"),
    })
}

impl Rules for Agreement {
    type Message = Act;
    type State = State;
    type Note = NoNote;

    const PROFILE: &'static Profile = &Profile {
        roles: ["Buyer", "Seller"],
        names_parties: true,
        moves: &["act"],
        check_record: offline::check_record,
        sorter: Some(offline::SORTER),
        ..Profile::new(PROTOCOL, State::ALL, "Agreement", "Agreement")
    };

    fn malformed_under(_: &Act, rules: u32) -> Option<Finding> {
        (rules < 2).then(|| {
            Finding::new(
                "WRONG_MESSAGE_TYPE",
                "Version 1 of the rules has no agreements.",
            )
        })
    }

    fn admit(act: &Act, _: &Value, keys: &mut Keyring<'_>) -> SignatureChecks {
        let mut check = || {
            let (kid, key) = (act.kid.clone(), keys.key(&act.kid)?);
            act.verify(&key)?;
            Ok(SignedBy { kid, key })
        };
        SignatureChecks {
            author: Some(check()),
            others: Vec::new(),
        }
    }

    fn is_compact(_: &Act) -> bool {
        true
    }

    fn claim(&self, act: &Act, _: Envelope<'_>, session: &Session) -> Result<Claim, Finding> {
        if act.session != session.parties {
            return refuse(
                "OTHER_SESSION",
                "The act names another session, or other parties.",
            );
        }
        let named = act.payload.follows().and_then(|it| self.proposal(it));
        if let Some((side, name)) = named.and_then(|it| entitled(&act.payload, it))
            && side != act.author
        {
            return refuse(
                "NOT_AUTHOR",
                format!("Only the {name} may {} a proposal.", act.payload.kind()),
            );
        }
        Ok(Claim {
            author: act.author,
            place: self.place(act, session),
            identity: act.hash,
        })
    }

    fn decide(
        &self,
        ctx: &RuleContext<'_>,
        act: &Act,
        findings: &mut Vec<Finding>,
    ) -> Result<State, Finding> {
        let find = |hash| {
            let detail = "The proposal that it names has not been deposited.";
            let missing =
                || Finding::new("INVALID_REFERENCE", detail).awaiting(Place::of(PROPOSAL, hash));
            self.position(hash).ok_or_else(missing)
        };
        let position = match (act.payload.follows().map(find).transpose(), &act.payload) {
            // Or its proposer could name one that it never shows, and keep the deal off the record.
            (Err(_), Payload::Propose(_)) if self.in_force.is_none() => {
                let detail =
                    "The proposal that it replaces has not been deposited, so it stands by itself.";
                findings.push(Finding::new("REPLACES_UNKNOWN", detail));
                None
            }
            (found, _) => found?,
        };
        match (&act.payload, position) {
            (Payload::Propose(_), _) => self.check_proposal(ctx, act, findings)?,
            (Payload::Accept(_), Some(at)) => self.check_acceptance(ctx, act, at, findings)?,
            (Payload::Deliver(_) | Payload::Confirm(_), Some(at)) => {
                self.check_performance(at, findings)?
            }
            _ => {}
        }
        let mut next = self.clone();
        next.take(act, ctx.arrived.time_ms);
        Ok(next.state())
    }

    fn has(&self, session: &Session, awaited: Place) -> bool {
        match awaited.0 {
            PROPOSAL => self
                .proposals
                .iter()
                .any(|it| Place::of(PROPOSAL, it.hash) == awaited),
            _ => session.testimony.at(awaited).is_some(),
        }
    }

    fn evolve(&mut self, step: &Step<'_>, act: &Act, _: &mut Testimony) {
        if step.entry.ruling.effect != Effect::Corroborates {
            self.take(act, step.arrived.time_ms);
        }
    }

    fn on_refusal(&mut self, step: &Step<'_>, _: &Act) {
        self.has_rival |= step
            .entry
            .ruling
            .findings
            .iter()
            .any(|it| it.code == ALREADY_AGREED);
    }

    fn deadline_ms(&self, _: &Session) -> Option<i64> {
        match self.state() {
            State::Agreed => self.current()?.terms.due_ms,
            State::Proposed => self
                .open()
                .try_fold(i64::MIN, |last, it| Some(last.max(it.terms.expires_ms?))),
            _ => None,
        }
    }

    fn turn(&self, _: &Session) -> Option<Side> {
        let proposer = self.open().next()?.by;
        (self.open().all(|it| it.by == proposer)).then_some(proposer.other())
    }

    fn roles(&self) -> [&'static str; 2] {
        let [buyer, seller] = Self::PROFILE.roles;
        match self.current().map(|it| it.buyer) {
            Some(Side::Responder) => [seller, buyer],
            _ => [buyer, seller],
        }
    }

    fn signed_deal(&self, session: &Session) -> Option<SignedDeal> {
        let (in_force, proposal) = (self.in_force.as_ref()?, self.current()?);
        let acceptance = session.testimony.at(Place::of(ANSWER, proposal.hash));
        // A late amendment does not free its proposer of what it had agreed before.
        let is_late = in_force.came_late && self.agreed().nth(1).is_none();
        Some(SignedDeal {
            identity: self.agreed().last()?.hash,
            provider: Some(proposal.buyer.other()),
            capability: proposal.terms.capability.clone(),
            price: proposal.terms.amount.clone().map(Price::fixed),
            arbiter: proposal.terms.arbiter.clone(),
            ledger: self.agreed().find_map(|it| it.terms.ledger.clone()),
            overtaken: (is_late && !acceptance?.owned_by(proposal.by)).then_some(proposal.by),
        })
    }

    fn meaning(&self, _: &Session, act: &Act) -> Option<(Option<Signatory>, Meaning)> {
        let meaning = match act.payload {
            // A confirmation of earlier terms says nothing of the deal as it now is.
            _ if act.payload.follows() != Some(self.agreed().next()?.hash) => return None,
            Payload::Deliver(_) => Meaning::Delivery,
            Payload::Confirm(_) => Meaning::Commit,
            _ => return None,
        };
        Some((Some((act.author, act.hash)), meaning))
    }

    fn record(&self, _: &Session) -> Option<Value> {
        Some(offline::record(
            &self.current()?.jws,
            &self.in_force.as_ref()?.acceptance,
        ))
    }

    fn summary(&self, session: &Session) -> Summary {
        describe::summary(self, session)
    }

    fn describe(&self, session: &Session) -> Description {
        describe::deal(self, session)
    }

    fn describe_record(&self, _: &Session, _: Value) -> Option<AgreedTerms> {
        describe::agreed(self)
    }

    fn describe_message(act: &Act, _: &Statement) -> Line {
        describe::line(act)
    }
}
