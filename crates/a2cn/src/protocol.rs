//! A2CN behind the seam: the dispatch of each message to its rules.

use counterfoil_session::{
    AgreedTerms, Claim, Consequence, Description, Envelope, Keyring, Line, Meaning, NoNote, Place,
    Profile, RuleContext, Rules, Session, Side, Signatory, SignatureChecks, SignedDeal, Step,
    Summary, Testimony, World,
};
use counterfoil_statement::{Finding, SessionKey, Statement};
use serde_json::Value;

use crate::{
    describe,
    evidence::verify::check_evidence,
    meaning,
    message::{act::check_act, event::Message, invitation::Inviting, record::check_held},
    negotiation::{Negotiation, opening_place},
    profile,
    refusal::{SIGNATURE_UNCHECKED, check_session, side_of},
    rules::judge::Judge,
    state::State,
    verify,
};

impl Rules for Negotiation {
    type Message = Message;
    type State = State;
    type Note = NoNote;

    const PROFILE: &'static Profile = &profile::PROFILE;

    fn admit(message: &Message, raw: &Value, keys: &mut Keyring<'_>) -> SignatureChecks {
        let mut signatures = SignatureChecks::default();
        match message {
            Message::Act(act) => signatures.author = check_act(act, raw, keys),
            Message::Invitation(message, _) => {
                signatures.author = message.check_signature(raw, keys)
            }
            Message::Record(_) => {
                signatures.author = Some(check_held(keys, |it| verify::check_acts(raw, None, it)))
            }
            Message::Evidence(..) => {
                signatures.author = Some(check_held(keys, |it| check_evidence(raw, it)))
            }
            Message::Approval(receipt) => signatures
                .others
                .push(receipt.check_signature(raw, keys).map_err(Into::into)),
            Message::Opening(_) | Message::Timeout(_) | Message::Performance(_) => {}
        }
        signatures
    }

    fn names_sender(message: &Message) -> bool {
        !matches!(message, Message::Performance(_))
    }

    fn is_compact(message: &Message) -> bool {
        matches!(message, Message::Act(_) | Message::Record(_))
    }

    fn malformed_under(message: &Message, rules: u32) -> Option<Finding> {
        match message {
            Message::Approval(receipt) if rules < 2 => {
                let detail = "Version 1 of the rules reads no approval receipt of this form.";
                Some(Finding::new(receipt.once_refused?, detail))
            }
            _ => None,
        }
    }

    fn may_round(message: &Message, member: &str) -> bool {
        match message {
            Message::Act(act) => !act.kind.signed_members().any(|name| name == member),
            Message::Invitation(it, _) => matches!(it, Inviting::Decline(_)),
            Message::Opening(_) | Message::Timeout(_) | Message::Performance(_) => true,
            Message::Approval(_) | Message::Record(_) | Message::Evidence(..) => false,
        }
    }

    fn claim(
        &self,
        message: &Message,
        envelope: Envelope<'_>,
        session: &Session,
    ) -> Result<Claim, Finding> {
        // Known by the whole message, so that a forged copy of a receipt cannot corroborate a true one.
        let whole = |author, place| Claim {
            author,
            place,
            identity: envelope.digest,
        };
        match message {
            Message::Opening(opener) => {
                let author = opener.author(session)?;
                Ok(whole(author, Some(opening_place(author))))
            }
            Message::Act(act) => self.claim_act(act, envelope, session),
            Message::Timeout(notice) => {
                check_session(session, &notice.session_id)?;
                let author = side_of(session, &notice.sender_did, "sender_did")?;
                Ok(whole(author, None))
            }
            Message::Approval(receipt) => Ok(whole(receipt.paused_party(session)?, None)),
            Message::Invitation(message, identity) => {
                self.claim_invitation(message, *identity, session)
            }
            Message::Performance(message) => Ok(whole(message.author(envelope, session)?, None)),
            Message::Record(record) => self.claim_record(record, session),
            Message::Evidence(record, account) => Self::claim_evidence(record, account, session),
        }
    }

    fn decide(
        &self,
        ctx: &RuleContext<'_>,
        message: &Message,
        findings: &mut Vec<Finding>,
    ) -> Result<State, Finding> {
        let mut judge = Judge {
            deal: self,
            ctx,
            findings,
        };
        let state = match message {
            Message::Opening(opener) => judge.of_opening(opener),
            Message::Act(act) => judge.of_act(act),
            Message::Timeout(notice) => judge.of_timeout(notice),
            Message::Approval(receipt) => judge.of_approval(receipt),
            Message::Invitation(message, _) => judge.of_invitation(message),
            Message::Performance(message) => judge.of_performance(message),
            Message::Record(record) => judge.of_record(record),
            Message::Evidence(_, account) => judge.of_evidence(account),
        }?;
        // A transcript may follow its record, and cannot reopen the deal.
        Ok(if self.custody.is_some() {
            State::Completed
        } else {
            state
        })
    }

    fn has(&self, session: &Session, awaited: Place) -> bool {
        self.has_arrived(session, awaited)
    }

    fn on_corroboration(&self, ctx: &RuleContext<'_>, message: &Message) -> Vec<Finding> {
        let mut findings = match message {
            Message::Record(record) => self.compare_record(ctx, record),
            _ => Vec::new(),
        };
        if matches!(ctx.signatures.author, Some(Err(_))) {
            let detail = "The key was revoked after the first copy arrived, so this copy's signature is not checked.";
            findings.push(Finding::new(SIGNATURE_UNCHECKED, detail));
        }
        findings
    }

    fn evolve(&mut self, step: &Step<'_>, message: &Message, testimony: &mut Testimony) {
        match message {
            Message::Opening(opener) => self.take_opening(step, opener),
            Message::Act(act) => self.take_act(step, act, testimony),
            Message::Timeout(notice) => self.take_timeout(step, notice),
            Message::Approval(receipt) => self.take_approval(step, receipt, testimony),
            Message::Invitation(message, _) => self.take_invitation(step, message),
            Message::Performance(message) => self.take_performance(step, message),
            Message::Record(record) => self.take_record(step, record, testimony),
            Message::Evidence(_, account) => self.take_evidence(step, account),
        }
    }

    fn deadline_ms(&self, session: &Session) -> Option<i64> {
        self.next_deadline_ms(session)
    }

    fn turn(&self, _: &Session) -> Option<Side> {
        // An act that is paused waits for its own side's approval.
        let paused = self.paused.and(self.moves.last());
        Some(paused.map_or_else(|| crate::moves::turn(&self.moves), |it| it.by))
    }

    fn observe(
        &self,
        world: &dyn World,
        key: SessionKey,
        session: &Session,
        message: &Message,
    ) -> Vec<Consequence> {
        match message {
            // A copy of the init too, since it may follow the ack and its own first deposit.
            Message::Opening(_) if self.ack.is_some() => {
                self.supersession(world, key, session).into_iter().collect()
            }
            _ => Vec::new(),
        }
    }

    fn signed_deal(&self, session: &Session) -> Option<SignedDeal> {
        self.as_signed_deal(session)
    }

    fn meaning(
        &self,
        session: &Session,
        message: &Message,
    ) -> Option<(Option<Signatory>, Meaning)> {
        Some((None, meaning::meaning(self, session, message)?))
    }

    fn record(&self, session: &Session) -> Option<Value> {
        (session.reached == State::Completed).then_some(())?;
        self.derive_record(&session.parties)
            .or_else(|| Some(self.custody.as_ref()?.copies().next()?.1))
    }

    fn describe(&self, session: &Session) -> Description {
        self.description(session)
    }

    fn describe_record(&self, session: &Session, record: Value) -> Option<AgreedTerms> {
        self.terms_of(session, record)
    }

    fn describe_message(message: &Message, _: &Statement) -> Line {
        describe::line(message)
    }

    fn is_provisional(&self, session: &Session) -> bool {
        self.is_unproved(session)
    }

    fn summary(&self, session: &Session) -> Summary {
        self.summarise(session)
    }
}
