//! What a person reads of a deal and of each message, in words that fit every protocol.
//!
//! It depends on no clock or locale. Much of the text is a party's own, and is not escaped.

use counterfoil_statement::Did;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{money::Price, side::Side, testimony::Said};

/// Characters of a party's text in a name or a line, so that a page of sessions stays small.
const BRIEF: usize = 200;

/// A party's text, cut to fit in a line.
pub fn brief(text: &str) -> String {
    match text.char_indices().nth(BRIEF) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// A deal at a glance. Its size is bounded.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Description {
    /// The protocol's name for people, such as `A2CN`.
    pub protocol: String,
    /// What the deal is about.
    pub title: Option<Stated>,
    /// The initiator's and the responder's, such as `Requester` and `Provider`.
    pub roles: [String; 2],
    /// The names that the initiator and the responder go by in the session.
    pub names: [Option<Stated>; 2],
    /// A further warning about a party that has deposited nothing.
    pub if_unheard: Option<String>,
    /// What to call the state, where its recorded name would mislead.
    pub status: Option<String>,
    /// Where the deal stands, in a sentence or two.
    pub outcome: String,
    pub price: Option<DealPrice>,
    /// What else identifies the deal or sums it up.
    pub references: Vec<Fact>,
    /// What a reader must not take as proved, each in a sentence.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cautions: Vec<String>,
}

/// Text that rests on one party's word.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Stated {
    pub text: String,
    pub by: Side,
    /// That party has only filed it, so it is nobody's word.
    pub filed: bool,
}

impl Stated {
    /// Text of the message `said`, as `by` deposited it, or else as its witness did.
    pub fn new(text: &str, said: &Said, by: Option<Side>) -> Option<Self> {
        let text = (!text.is_empty()).then(|| brief(text))?;
        let by = by.unwrap_or(said.witness());
        let filed = !said.owned_by(by);
        Some(Self { text, by, filed })
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct DealPrice {
    #[serde(flatten)]
    pub price: Price,
    /// Such as `Agreed`, `Agreed, as amended` or `Last offer`.
    pub label: String,
    /// It is among the agreed terms, and not one party's alone.
    pub agreed: bool,
}

impl DealPrice {
    pub fn new(price: Price, label: &str, agreed: bool) -> Self {
        Self {
            price,
            label: label.into(),
            agreed,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Fact {
    pub label: String,
    pub text: String,
}

impl Fact {
    /// Those that have a text.
    pub fn list<const N: usize>(facts: [(&str, Option<String>); N]) -> Vec<Self> {
        let fact = |(label, text): (&str, Option<String>)| {
            let text = brief(&text.filter(|text| !text.is_empty())?);
            let label = label.into();
            Some(Self { label, text })
        };
        facts.into_iter().filter_map(fact).collect()
    }
}

/// The record of a deal, for reading. It is as large as the terms are.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AgreedTerms {
    /// Who signed them, and where.
    pub lead: String,
    /// As in the record, but with amounts in minor units also written as money.
    pub terms: Value,
    /// What the record holds on one party's signature alone.
    pub one_sided: Vec<OneSided>,
    pub record_hash: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct OneSided {
    pub by: Side,
    pub terms: Value,
}

/// Whose act a line tells of.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Actor {
    #[default]
    Author,
    Depositor,
    Ledger,
}

/// What one message says. Whether it was accepted, and who can be held to it, is in its ruling.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Line {
    /// Such as `Offer` or `Delivery refused`.
    pub noun: String,
    /// A few words to set beside the noun, such as a price or a reason.
    pub detail: Option<String>,
    pub actor: Actor,
    /// What the actor did, such as `made an offer of USD 95,000.00`.
    pub action: String,
    /// Whose name ends the action, as in `opened the session to`.
    pub object: Option<Did>,
    /// What its author wrote in prose. A protocol sets only words that a signature inside the message covers.
    pub quotation: Option<String>,
    /// The price that it offers.
    pub price: Option<Price>,
    /// The time that it states.
    pub dated: Option<String>,
    /// The terms that it puts forward, under names that its protocol's other proposals share.
    #[serde(skip)]
    pub terms: Option<Value>,
    /// What the message holds, where it is itself a token that nobody can read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decoded: Option<Value>,
    /// What an acceptance would call this offer.
    #[serde(skip)]
    pub offer_id: Option<String>,
    /// The `offer_id` of the offer that this accepts.
    #[serde(skip)]
    pub accepts: Option<String>,
}

impl Line {
    pub fn new(noun: &str, action: &str) -> Self {
        Self {
            noun: noun.into(),
            action: action.into(),
            ..Self::default()
        }
    }

    /// A time as a line gives it: to the second, in UTC.
    pub fn clock(time_ms: i64) -> String {
        match jiff::Timestamp::from_millisecond(time_ms) {
            Ok(time) => time.strftime("%Y-%m-%d %H:%M:%S UTC").to_string(),
            Err(_) => format!("{time_ms} ms after 1970"),
        }
    }

    /// For a confidential message that its reader has only the ruling of.
    pub fn withheld() -> Self {
        let action = "deposited a message that is withheld here, since no dispute is open";
        Self::new("Confidential message", action).by(Actor::Depositor)
    }

    /// Sets the detail, and adds it to the action after `joint`, such as `" of "`.
    pub fn with(mut self, joint: &str, detail: impl Into<Option<String>>) -> Self {
        self.detail = detail.into();
        if let Some(detail) = &self.detail {
            self.action = format!("{}{joint}{detail}", self.action);
        }
        self
    }

    pub fn priced(self, joint: &str, price: Option<Price>) -> Self {
        let line = self.with(joint, price.as_ref().map(|it| it.text.clone()));
        Self { price, ..line }
    }

    /// Members that are null are left out.
    pub fn proposing(self, mut terms: Value) -> Self {
        if let Some(members) = terms.as_object_mut() {
            members.retain(|_, value| !value.is_null());
        }
        let terms = Some(terms);
        Self { terms, ..self }
    }

    pub fn quoting(self, words: Option<&str>) -> Self {
        let quotation = words.map(str::to_owned);
        Self { quotation, ..self }
    }

    pub fn dated(self, time: Option<&str>) -> Self {
        let dated = time.filter(|time| !time.is_empty()).map(brief);
        Self { dated, ..self }
    }

    pub fn by(self, actor: Actor) -> Self {
        Self { actor, ..self }
    }

    pub fn naming(self, did: &Did) -> Self {
        let object = Some(did.clone());
        Self { object, ..self }
    }
}
