//! What is kept of an A2CN session: as much as later rules and the record need.

use counterfoil_session::{Place, Session, Side, StreamState};
use counterfoil_statement::{Digest, EntryIndex, KeyId, List, Memo, Part};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    message::{
        opening::Opening,
        record::{Account, FinalActs, RecordCopy},
    },
    signing::ActKind,
    terms::Terms,
};

pub(crate) const INIT: Place = Place(0, 0);

/// An ack or a reject.
pub(crate) const ANSWER: Place = Place(0, 1);

pub(crate) const INVITATION: Place = Place(2, 0);

pub(crate) const INVITATION_ANSWER: Place = Place(2, 1);

pub(crate) const RECORD: Place = Place(3, 0);

pub(crate) fn act_place(sequence: u64) -> Place {
    Place(1, sequence)
}

pub(crate) fn opening_place(side: Side) -> Place {
    [INIT, ANSWER][side as usize]
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Negotiation {
    pub(crate) init: Option<Part<Opening>>,
    pub(crate) ack: Option<Part<Opening>>,
    /// The acts that stand, in the order of their sequence numbers.
    pub(crate) moves: List<Move>,
    pub(crate) first_offer_at: Part<String>,
    /// The latest offer.
    pub(crate) offer: Option<Part<KeptAct>>,
    /// The offer before each that is only asserted, which is the latest again if that one goes.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub(crate) earlier_offers: List<Part<KeptAct>>,
    pub(crate) acceptance: Option<Part<KeptAct>>,
    /// The sequence number of the act that waits for a human's approval.
    pub(crate) paused: Option<u64>,
    /// How many acts the latest notice of timeout followed, and whether its sender deposited it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) timeout: Option<(usize, bool)>,
    /// The acceptance first arrived after its offer had expired.
    pub(crate) late: bool,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub(crate) approvals: List<Approved>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) invitation: Option<Invited>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) custody: Option<Part<HeldRecord>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub(crate) accounts: Vec<(Side, Part<Account>)>,
    /// Hashes that the record had before a party's own word changed an unsigned member of it.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub(crate) former_records: List<Digest>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub(crate) performance: List<PerformanceReport>,
    /// Of the record that the transcript yields.
    #[serde(skip)]
    pub(crate) derived_hash: Memo<Option<Digest>>,
}

impl Negotiation {
    /// The negotiation in a session's state, if that is an A2CN session's.
    pub(crate) fn of(state: &dyn StreamState) -> Option<(&Self, &Session)> {
        state.part().zip(state.part())
    }

    pub(crate) fn opening(&self, side: Side) -> Option<&Opening> {
        [&self.init, &self.ack][side as usize].as_deref()
    }

    pub(crate) fn is_approved(&self, sequence: u64) -> bool {
        self.approvals.iter().any(|it| it.sequence == sequence)
    }
}

/// What is kept of every act.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Move {
    pub kind: ActKind,
    pub by: Side,
    pub hash: Digest,
    pub time_ms: Option<i64>,
    /// The total value of an offer.
    pub total: Option<i64>,
    /// It carries no signature of its own.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub bare: bool,
}

/// What the record needs of the latest offer, or of the acceptance.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct KeptAct {
    pub sequence: u64,
    pub round: u64,
    pub version: String,
    pub timestamp: String,
    pub message_id: String,
    pub method: KeyId,
    pub signature: String,
    /// Only an offer has these two.
    pub expires_at: String,
    pub terms: Terms,
    /// Only an acceptance has it.
    pub accepted_offer_id: String,
}

/// A receipt that has been used.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Approved {
    pub(crate) name: Option<Digest>,
    /// The act that it approves.
    pub sequence: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Invited {
    pub by: Side,
    pub(crate) id: Digest,
    pub(crate) expires_ms: Option<i64>,
    pub accepted: Option<bool>,
}

/// The status beside `COMPLETED`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub(crate) enum PostCommitment {
    DeliveryNoticeRecorded,
    Closed,
    Disputed,
    /// A party says that the dispute was resolved. Whether that counts is not judged here.
    Resolved,
}

/// What is kept of a message about delivery or a dispute.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct PerformanceReport {
    pub says: PostCommitment,
    /// Its first deposit.
    pub entry: EntryIndex,
    pub message: Digest,
    /// Whose word it is: those that have deposited it, and not only filed it.
    pub by: Vec<Side>,
    /// The hash of a notice's `message_id`, or of the one that an answer names.
    pub notice: Digest,
    pub answers: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct HeldRecord {
    pub deal: FinalActs,
    pub offeror: Side,
    /// As the first copy has them.
    pub terms: Terms,
    pub deal_type: Option<String>,
    /// Each depositor's copy, the first to arrive first.
    pub copies: Vec<(Side, Part<RecordCopy>)>,
}

impl HeldRecord {
    /// Each copy as it is compared.
    pub fn outlines(&self) -> impl Iterator<Item = (Side, Value)> {
        self.copies
            .iter()
            .map(|(by, copy)| (*by, copy.outline.to_value()))
    }

    pub fn copies(&self) -> impl Iterator<Item = (Side, Value)> {
        self.copies
            .iter()
            .map(|(by, copy)| (*by, copy.json.to_value()))
    }
}
