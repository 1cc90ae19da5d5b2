//! The four messages. Their parser and their JSON Schemas follow from these types.

use counterfoil_session::{Money, Price, Side, messages};
use counterfoil_statement::Digest;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub(crate) const LENDER: Side = Side::Initiator;

pub(crate) const BORROWER: Side = Side::Responder;

messages! {
    pub enum Message by "type" {
        "loan_offer" => Offer(Offer),
        "take" => Take(Take),
        "release" => Release(Release),
        "lose" => Lose(Lose),
    }
}

/// The lender's terms.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Offer {
    pub item: String,
    /// In the currency's minor units.
    pub fee: u32,
    /// An ISO 4217 code.
    pub currency: String,
    /// When the item must be back, in RFC 3339.
    pub due: String,
}

impl Offer {
    /// `None` if the currency is unknown.
    pub(crate) fn price(&self) -> Option<Price> {
        Money::from_minor(self.fee.into(), &self.currency).map(Price::fixed)
    }

    /// As people read them.
    pub(crate) fn terms(&self) -> Value {
        let fee = self.price().map(|it| it.text);
        json!({"item": self.item, "fee": fee, "due": self.due})
    }
}

/// The borrower agrees to the terms.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Take {
    /// The SHA-256 of the offer's RFC 8785 form, so that the borrower is bound only to what it saw.
    pub offer: Digest,
}

/// The lender confirms that it has the item again, and releases the borrower.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Release {}

/// The borrower admits that it cannot return the item.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Lose {
    pub reason: String,
}
