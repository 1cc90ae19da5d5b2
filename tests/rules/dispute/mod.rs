mod a2cn_messages;
mod arbiters;
mod complaints;
mod dead;
mod grants;
mod history;
mod officers;
mod remedies;

use counterfoil_custody::{
    Allegation, ComplaintStatus, DealResult, DisputeView, Outcome, Scope, Sessions,
};
use counterfoil_rules::{Message, Observation};
use counterfoil_session::{DealRole, Side};
use counterfoil_statement::{Entry, Protocol, SessionRef, Signer, Voice};
use counterfoil_testkit::{a2cn, acnbp};
use serde_json::{Value, json};

use crate::harness::{self, START_MS, TestLedger, codes};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Who {
    Buyer,
    Seller,
    Arbiter,
    Stranger,
}

pub use Who::*;

impl Who {
    pub fn signer(self) -> Signer {
        harness::signer(self as u8 + 1)
    }

    pub fn did(self) -> counterfoil_statement::Did {
        self.signer().did().clone()
    }
}

pub fn against_seller(state: Allegation) -> DealResult {
    let against = DealRole::Provider;
    DealResult::Alleged { against, state }
}

pub const DELIVERED: DealResult = DealResult::Delivered {
    by: DealRole::Provider,
};

pub struct Story {
    pub ledger: TestLedger,
    pub protocol: Protocol,
    pub parties: SessionRef,
    /// In A2CN, each message with its author.
    pub transcript: Vec<(Who, Value)>,
}

impl Story {
    pub fn new(protocol: Protocol, parties: SessionRef) -> Self {
        Self::on(TestLedger::new(), protocol, parties)
    }

    pub fn on(mut ledger: TestLedger, protocol: Protocol, parties: SessionRef) -> Self {
        for who in [Buyer, Seller] {
            ledger.enrolled(who as u8 + 1);
        }
        let transcript = Vec::new();
        Self {
            ledger,
            protocol,
            parties,
            transcript,
        }
    }

    /// An A2CN deal that nobody has deposited. The seller opened it, so that no rule can pass by
    /// taking the initiator for the buyer.
    pub fn negotiated(custom_terms: Value) -> Self {
        let mut play = a2cn::play(&Seller.signer(), &Buyer.signer(), "deal", START_MS);
        let mut story = Self::new(Protocol::A2cn, play.parties());
        let mut terms = a2cn::terms(95_000);
        terms["custom_terms"] = custom_terms;
        story.transcript = vec![
            (Seller, play.init()),
            (Buyer, play.ack()),
            (Seller, play.by(Side::Initiator).offers(terms)),
            (Buyer, play.by(Side::Responder).accepts()),
        ];
        story
    }

    /// Each party has deposited its own messages.
    pub fn agreed(custom_terms: Value) -> Self {
        let mut story = Self::negotiated(custom_terms);
        for (author, message) in story.transcript.clone() {
            story.says(author, message);
        }
        story
    }

    /// The same, on a ledger that is still under an earlier version of the rules.
    pub fn agreed_under(rules: u32) -> Self {
        let later = Self::negotiated(json!({}));
        let mut story = Self::on(TestLedger::under(rules), later.protocol, later.parties);
        for (author, message) in later.transcript {
            story.says(author, message);
        }
        story
    }

    pub fn deposits_transcript(&mut self, who: Who) {
        for (_, message) in self.transcript.clone() {
            self.says(who, message);
        }
    }

    /// An ACNBP binding whose clauses name the arbiter.
    pub fn bound() -> (Self, acnbp::Play) {
        let mut play = acnbp::play(&Buyer.signer(), &Seller.signer(), "job", START_MS);
        play.terms["offeredClauses"] = json!({"arbiter": Arbiter.did()});
        let mut story = Self::new(Protocol::Acnbp, play.session().clone());
        story.says(Buyer, play.request().message);
        story.says(Seller, play.offer().message);
        story.says(Buyer, play.accept().message);
        story.says(Seller, play.confirm().message);
        (story, play)
    }

    pub fn disputed() -> Self {
        let mut story = Self::agreed(json!({}));
        story.complains(Buyer);
        story
    }

    pub fn try_say(
        &mut self,
        who: Who,
        message: &Value,
    ) -> Result<Entry, counterfoil_session::Unrecorded> {
        self.ledger
            .try_deposit(&who.signer(), self.protocol, Some(&self.parties), message)
    }

    #[track_caller]
    pub fn says(&mut self, who: Who, message: Value) -> Entry {
        let entry = self.try_say(who, &message).unwrap();
        assert!(entry.ruling.accepted(), "{:?}", entry.ruling.findings);
        entry
    }

    #[track_caller]
    pub fn says_as(&mut self, voice: Voice, who: Who, message: Value) -> Entry {
        self.ledger.voice = Some(voice);
        let entry = self.says(who, message);
        self.ledger.voice = None;
        entry
    }

    #[track_caller]
    pub fn is_refused(&mut self, who: Who, message: Value, code: &str) {
        let entry = self.try_say(who, &message).unwrap();
        assert!(!entry.ruling.accepted());
        assert_eq!(codes(&entry)[0], code);
    }

    pub fn complains(&mut self, who: Who) -> Entry {
        self.says(who, complaint("Forty seats are missing."))
    }

    pub fn answers(&mut self, who: Who, plea: &str) {
        self.says(who, json!({"type": "complaint_answer", "plea": plea}));
    }

    pub fn both_refer(&mut self) {
        self.says(Buyer, json!({"type": "referral", "arbiter": Arbiter.did()}));
        self.says(
            Seller,
            json!({"type": "referral_acceptance", "arbiter": Arbiter.did()}),
        );
    }

    /// One of A2CN's four messages about this session's record.
    pub fn after_commitment(&self, kind: &str, mut message: Value) -> Value {
        let record = self.ledger.record(self.protocol, &self.parties).unwrap();
        message["message_type"] = kind.into();
        message["message_id"] = kind.into();
        message["session_id"] = record["session_id"].clone();
        message["transaction_record_hash"] = record["record_hash"].clone();
        for event in ["delivery", "acknowledgment", "dispute", "resolution"] {
            message[format!("{event}_timestamp")] = "2027-01-01T00:10:00Z".into();
        }
        message
    }

    pub fn delivery(&self) -> Value {
        self.after_commitment("delivery_notice", json!({}))
    }

    pub fn acknowledgement(&self, accepted: bool) -> Value {
        let members =
            json!({"delivery_notice_message_id": "delivery_notice", "accepted": accepted});
        self.after_commitment("delivery_acknowledged", members)
    }

    pub fn notice(&self, raised_by: &str, dispute_type: &str) -> Value {
        let members =
            json!({"raised_by": raised_by, "dispute_type": dispute_type, "description": "Slow."});
        self.after_commitment("dispute_notice", members)
    }

    /// A resolution of [`Self::notice`], which names [`Arbiter`] as its resolver.
    pub fn resolved(&self, outcome: &str) -> Value {
        let members = json!({"dispute_notice_message_id": "dispute_notice", "resolution_outcome": outcome, "resolver_did": Arbiter.did()});
        self.after_commitment("dispute_resolved", members)
    }

    pub fn key(&self) -> counterfoil_statement::SessionKey {
        self.ledger.key(self.protocol, &self.parties)
    }

    /// A command about the session, which may be refused.
    pub fn commands(&mut self, signer: &Signer, kind: &str) -> Entry {
        let message = json!({"type": kind, "session": self.key(), "ground": "Case 7"});
        self.ledger
            .try_deposit(signer, Protocol::Ledger, None, &message)
            .unwrap()
    }

    pub fn operator_orders(&mut self, kind: &str) -> Entry {
        self.commands(&self.ledger.operator.clone(), kind)
    }

    pub fn is_erased(&self) -> bool {
        self.ledger.session(self.key()).is_none()
    }

    pub fn dispute(&self) -> Option<DisputeView> {
        self.ledger.view(self.protocol, &self.parties).dispute
    }

    pub fn statuses(&self) -> Vec<ComplaintStatus> {
        self.dispute()
            .unwrap()
            .complaints
            .iter()
            .map(|it| it.status)
            .collect()
    }

    pub fn scope(&self, who: Who) -> Option<Scope> {
        let session = self
            .ledger
            .session(self.ledger.key(self.protocol, &self.parties));
        counterfoil_custody::scope(
            &self.ledger,
            &who.did(),
            &session.unwrap(),
            self.ledger.now_ms,
        )
    }

    pub fn outcomes(&self) -> Vec<Outcome> {
        let stated = self
            .ledger
            .log
            .iter()
            .filter_map(|(entry, reading)| match &reading.message {
                Ok(Message::Observation(Observation::Outcome(outcome))) => {
                    assert!(entry.ruling.accepted());
                    Some((**outcome).clone())
                }
                _ => None,
            });
        stated.collect()
    }

    pub fn standings(&self) -> Vec<DealResult> {
        self.outcomes().iter().map(|it| it.standing).collect()
    }
}

pub fn complaint(text: &str) -> Value {
    json!({"type": "complaint", "ground": "quality", "text": text})
}

pub fn resolution(prevailing: Who) -> Value {
    json!({"type": "resolution", "prevailing": prevailing.did()})
}
