//! What disputes and outcomes need to know of a deal, in words that fit every protocol.

use counterfoil_statement::{Did, Digest};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::EnumString;
use strum::VariantNames;
use utoipa::ToSchema;

use crate::{money::Price, side::Side};

/// A deal that both parties signed.
#[derive(Debug, Clone)]
pub struct SignedDeal {
    /// Of a signed message, so that it is the same in any session that holds this deal.
    pub identity: Digest,
    /// `None` unless what both signed says so.
    pub provider: Option<Side>,
    pub capability: Option<String>,
    /// `None` unless both signed it. Outcomes rest on its total, so that is part of the rules.
    pub price: Option<Price>,
    /// Named in the signed terms.
    pub arbiter: Option<Did>,
    /// The origin of the ledger where both agreed that the outcome counts, whoever deposits.
    pub ledger: Option<String>,
    /// The side whose offer had expired when its acceptance arrived, until it owns that acceptance.
    pub overtaken: Option<Side>,
}

/// Who signed a message, and that message's hash.
pub type Signatory = (Side, Digest);

/// What a message says of how the deal went.
#[derive(Debug, Clone)]
pub enum Meaning {
    Delivery,
    /// A delivery is accepted.
    Acknowledgement,
    Commit,
    /// A complaint, a refused delivery, or an abort that blames the other party.
    Complaint {
        role: DealRole,
        ground: Ground,
        /// What a resolution would call it by.
        notice: Option<Digest>,
    },
    Resolution {
        notice: Digest,
        /// The hash of each message in the session that goes by that name.
        namesakes: Vec<Digest>,
        resolver: Did,
        /// `None` for a settlement.
        prevailing: Option<DealRole>,
    },
}

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    ToSchema,
    strum::Display,
    EnumString,
    VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Ground {
    NonDelivery,
    RefusedDelivery,
    WrongQuantity,
    Quality,
    Deadline,
    PaymentFailure,
    Security,
    TermsViolation,
    Other,
}

/// A party's part in a deal. A buyer is a requester, and a seller a provider.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, EnumString, VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(ascii_case_insensitive)]
#[schemars(rename = "Role")]
pub enum DealRole {
    #[strum(serialize = "requester", to_string = "buyer")]
    Requester,
    #[strum(serialize = "provider", to_string = "seller")]
    Provider,
}

impl DealRole {
    pub fn of(side: Side, provider: Side) -> Self {
        if side == provider {
            Self::Provider
        } else {
            Self::Requester
        }
    }

    /// Who the provider is, if `side` has this role.
    pub fn provider(self, side: Side) -> Side {
        match self {
            Self::Provider => side,
            Self::Requester => side.other(),
        }
    }
}
