//! The state of an A2CN session, and the dispatch of each message to its rules.

use counterfoil_statement::{Digest, Finding, SessionKey, Statement};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    act::{Kept, Move},
    approval::Approved,
    custody::Custody,
    evidence::Account,
    hearing::{Hearing, SIGNATURE_UNCHECKED, check_session, side_of},
    invitation::Invited,
    message::{Approval, Held, Message, Opener, Timeout},
    opening::Opening,
    performance::Word,
    signing,
};
use crate::{
    Keyring, Seals, World,
    ledger::Order,
    session::{
        AgreedTerms, Bargain, Case, Claim, Deal, Description, Line, Meaning, Place, Profile, Rules,
        Session, SessionState, Side, Step, Summary, Testimony,
    },
};

pub(super) const INIT: Place = Place(0, 0);
/// An ack or a reject.
pub(super) const ANSWER: Place = Place(0, 1);
pub(super) const INVITATION: Place = Place(2, 0);
pub(super) const INVITATION_ANSWER: Place = Place(2, 1);
pub(super) const RECORD: Place = Place(3, 0);

pub(super) fn act_place(sequence: u64) -> Place {
    Place(1, sequence)
}

pub(super) fn opening_place(side: Side) -> Place {
    [INIT, ANSWER][side as usize]
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Negotiation {
    pub(super) init: Option<Opening>,
    pub(super) ack: Option<Opening>,
    /// The acts that stand, in the order of their sequence numbers.
    pub(super) moves: Vec<Move>,
    pub(super) first_offer_at: String,
    /// The latest offer.
    pub(super) offer: Option<Kept>,
    /// The offer before each that is only asserted, which is the latest again if that one goes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) earlier_offers: Vec<Kept>,
    pub(super) acceptance: Option<Kept>,
    /// The sequence number of the act that waits for a human's approval.
    pub(super) paused: Option<u64>,
    /// How many acts the latest notice of timeout followed, and whether its sender deposited it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) timeout: Option<(usize, bool)>,
    /// The acceptance first arrived after its offer had expired.
    pub(super) late: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) approvals: Vec<Approved>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) invitation: Option<Invited>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) custody: Option<Custody>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) accounts: Vec<Account>,
    /// Hashes that the record had before a party's own word changed an unsigned member of it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) former_records: Vec<Digest>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) performance: Vec<Word>,
}

impl Negotiation {
    pub fn of(session: &Session) -> Option<&Self> {
        match &session.deal {
            Deal::A2cn(deal) => Some(deal),
            _ => None,
        }
    }

    pub(super) fn opening(&self, side: Side) -> Option<&Opening> {
        [&self.init, &self.ack][side as usize].as_ref()
    }
}

impl Rules for Negotiation {
    type Message = Message;

    const PROFILE: &'static Profile = &super::profile::PROFILE;

    fn examine(message: &Message, statement: &Statement, keys: &mut Keyring<'_>) -> Seals {
        let raw = statement.message();
        let mut seals = Seals::default();
        match message {
            Message::Act(act) => seals.author = signing::seal(act, raw, keys),
            Message::Invitation(message) => seals.author = message.seal(raw, keys),
            Message::Record(held) => seals.author = Some(held.seal(raw, keys)),
            Message::Approval(Approval::Receipt(receipt)) => {
                seals.others.push(receipt.seal(raw, keys))
            }
            Message::Opening(_) | Message::Timeout(_) | Message::Performance(_) => {}
        }
        seals
    }

    fn claim(
        &self,
        message: &Message,
        statement: &Statement,
        session: &Session,
    ) -> Result<Claim, Finding> {
        match message {
            Message::Opening(opener) => opener.claim(statement, session),
            Message::Act(act) => self.claim_act(act, statement, session),
            Message::Timeout(Timeout::Notification(notice)) => {
                check_session(session, &notice.session_id)?;
                Ok(Claim {
                    author: side_of(session, &notice.sender_did, "sender_did")?,
                    place: None,
                    identity: statement.message_digest(),
                })
            }
            Message::Approval(Approval::Receipt(receipt)) => receipt.claim(statement, session),
            Message::Invitation(message) => self.claim_invitation(message, statement, session),
            Message::Performance(message) => message.claim(statement, session),
            Message::Record(Held::Transaction(record)) => {
                self.claim_record(record, statement, session)
            }
            Message::Record(Held::Evidence(record)) => record.claim(statement, session),
        }
    }

    fn decide(
        &self,
        case: &Case<'_>,
        message: &Message,
        findings: &mut Vec<Finding>,
    ) -> Result<SessionState, Finding> {
        let mut hearing = Hearing {
            deal: self,
            case,
            findings,
        };
        let state = match message {
            Message::Opening(opener) => hearing.of_opening(opener),
            Message::Act(act) => hearing.of_act(act),
            Message::Timeout(Timeout::Notification(notice)) => hearing.of_timeout(notice),
            Message::Approval(Approval::Receipt(receipt)) => hearing.of_approval(receipt),
            Message::Invitation(message) => hearing.of_invitation(message),
            Message::Performance(message) => hearing.of_performance(message),
            Message::Record(Held::Transaction(record)) => hearing.of_record(record),
            Message::Record(Held::Evidence(_)) => {
                findings.extend(self.compare_evidence(
                    case.session,
                    case.claim.author,
                    case.statement.message(),
                ));
                Ok(case.session.reached)
            }
        }?;
        // A transcript may follow its record, and cannot reopen the deal.
        Ok(if self.custody.is_some() {
            SessionState::Completed
        } else {
            state
        })
    }

    fn on_corroboration(&self, case: &Case<'_>, message: &Message) -> Vec<Finding> {
        let mut findings = match message {
            Message::Record(Held::Transaction(_)) => self.compare_record(case),
            _ => Vec::new(),
        };
        if matches!(case.seals.author, Some(Err(_))) {
            let detail = "The key was revoked after the first copy arrived, so this copy's signature is not checked.";
            findings.push(Finding::new(SIGNATURE_UNCHECKED, detail));
        }
        findings
    }

    fn evolve(&mut self, step: &Step<'_>, message: &Message, testimony: &mut Testimony) {
        match message {
            Message::Opening(opener) => self.take_opening(step, opener),
            Message::Act(act) => self.take_act(step, act, testimony),
            Message::Timeout(Timeout::Notification(notice)) => self.take_timeout(step, notice),
            Message::Approval(Approval::Receipt(receipt)) => {
                self.take_approval(step, receipt, testimony)
            }
            Message::Invitation(message) => self.take_invitation(step, message),
            Message::Performance(message) => self.take_performance(step, message),
            Message::Record(Held::Transaction(record)) => self.take_record(step, record, testimony),
            Message::Record(Held::Evidence(_)) => self.take_evidence(step),
        }
    }

    fn deadline_ms(&self, session: &Session) -> Option<i64> {
        self.next_deadline_ms(session)
    }

    fn follow_ups(
        &self,
        world: &dyn World,
        key: SessionKey,
        session: &Session,
        message: &Message,
    ) -> Vec<Order> {
        match message {
            Message::Opening(Opener::Ack(_)) => {
                self.supersession(world, key, session).into_iter().collect()
            }
            _ => Vec::new(),
        }
    }

    fn bargain(&self, session: &Session) -> Option<Bargain> {
        self.signed_deal(session)
    }

    fn meaning(&self, session: &Session, message: &Message) -> Option<(Option<Side>, Meaning)> {
        Some((None, super::bargain::meaning(session, message)?))
    }

    fn record(&self, session: &Session) -> Option<Value> {
        (session.reached == SessionState::Completed).then_some(())?;
        self.derive_record(&session.parties)
            .or_else(|| self.custody.as_ref()?.record())
    }

    fn describe(&self, session: &Session) -> Description {
        self.description(session)
    }

    fn describe_record(&self, session: &Session, record: Value) -> Option<AgreedTerms> {
        self.terms_of(session, record)
    }

    fn describe_message(message: &Message, _: &Statement) -> Line {
        super::describe::line(message)
    }

    fn summary(&self, session: &Session) -> Summary {
        self.summarise(session)
    }
}
