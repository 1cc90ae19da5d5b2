//! What an act says, beside its session and its time. Any other member is signed, and shown as a term.

use counterfoil_session::{Money, invalid, messages, time::parse_ms};
use counterfoil_statement::{Did, Digest, Finding};
use schemars::JsonSchema;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;

/// Characters of an amount's value: more than any currency needs, and few enough to show whole.
const DIGITS: usize = 40;

messages! {
    pub enum Payload by "type" {
        "propose" => Propose(Box<Propose>),
        "accept" => Accept(Answer),
        "decline" => Decline(Answer),
        "withdraw" => Withdraw(Answer),
        "deliver" => Deliver(Deliver),
        "confirm" => Confirm(Answer),
    }
}

/// The payload of an act by which either party puts terms forward.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Propose {
    /// The terms, as any JSON. A proposal has this or `document_sha256`.
    #[schemars(with = "Option<Value>")]
    document: Option<IgnoredAny>,
    /// The SHA-256 of a file that holds the terms, in hex.
    pub document_sha256: Option<String>,
    pub title: Option<String>,
    /// Such as an order's number.
    pub reference: Option<String>,
    /// One of the parties, and by default the initiator.
    pub buyer: Option<Did>,
    pub amount: Option<Amount>,
    /// What the seller's score is filed under.
    pub capability: Option<String>,
    /// Who may rule in a dispute.
    pub arbiter: Option<Did>,
    /// When the seller must have delivered, in RFC 3339.
    pub due: Option<String>,
    /// Until when it may be accepted, in RFC 3339.
    pub expires: Option<String>,
    /// The origin of a ledger where the outcome is to count, also for a party that never deposits there.
    pub ledger: Option<String>,
    /// The hash of the proposal that it amends or counters.
    pub replaces: Option<Digest>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Amount {
    /// A decimal number of whole units, such as `1250.50`.
    pub value: String,
    /// Such as `CHF`.
    pub currency: String,
}

/// The payload of an act that answers, withdraws or confirms a proposal.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Answer {
    /// Its hash: the unpadded base64url SHA-256 of its signing input.
    pub proposal: Digest,
}

/// The payload of an act by which the seller says that it has delivered.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Deliver {
    /// The hash of the agreed proposal.
    pub proposal: Digest,
    /// Of the file that it delivered, in hex.
    pub sha256: Option<String>,
}

impl Amount {
    pub fn money(&self) -> Option<Money> {
        Money::parse(&self.value, &self.currency).filter(|_| self.value.len() <= DIGITS)
    }
}

fn check_hash(member: &str, hash: Option<&str>) -> Result<(), Finding> {
    let is_hash = |it: &str| it.len() == 64 && it.bytes().all(|digit| digit.is_ascii_hexdigit());
    match hash.is_none_or(is_hash) {
        true => Ok(()),
        false => invalid(format!("Its {member} must be 64 hexadecimal digits.")),
    }
}

impl Propose {
    fn check(&self) -> Result<(), Finding> {
        if self.document.is_some() == self.document_sha256.is_some() {
            return invalid("A proposal has either a document or a document_sha256, and not both.");
        }
        if self.amount.as_ref().is_some_and(|it| it.money().is_none()) {
            return invalid(
                "Its amount needs a value of digits with at most one point, such as \"1250.50\", and a currency of letters.",
            );
        }
        for (member, time) in [("due", &self.due), ("expires", &self.expires)] {
            if time.as_deref().is_some_and(|it| parse_ms(it).is_none()) {
                return invalid(format!(
                    "Its {member} must be an RFC 3339 time, such as 2027-01-31T09:00:00Z."
                ));
            }
        }
        check_hash("document_sha256", self.document_sha256.as_deref())
    }
}

impl Payload {
    pub(crate) fn check(&self) -> Result<(), Finding> {
        match self {
            Self::Propose(it) => it.check(),
            Self::Deliver(it) => check_hash("sha256", it.sha256.as_deref()),
            _ => Ok(()),
        }
    }

    /// The hash of the proposal that it follows.
    pub fn follows(&self) -> Option<Digest> {
        match self {
            Self::Propose(it) => it.replaces,
            Self::Deliver(it) => Some(it.proposal),
            Self::Accept(it) | Self::Decline(it) | Self::Withdraw(it) | Self::Confirm(it) => {
                Some(it.proposal)
            }
        }
    }
}
