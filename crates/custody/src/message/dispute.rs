//! The asides of a dispute. An unknown member is refused: it is most likely a typo.

use counterfoil_session::{DealRole, Ground, Money};
use counterfoil_statement::{Did, Digest};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A party says that the other has not kept the deal.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Complain {
    pub ground: Ground,
    pub text: String,
    /// The signer's part in the deal, where the signed terms do not give it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub role: Option<DealRole>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Plea {
    Concede,
    Contest,
}

/// The accused answers the other party's complaint. A concession is final.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Answer {
    pub plea: Plea,
    /// The hash of the complaint's message. With it, a concession may arrive before the complaint.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub complaint_hash: Option<Digest>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub text: String,
}

/// A party names the arbiter that it would accept.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Refer {
    pub arbiter: Did,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub text: String,
}

/// The dispute ends in one party's favour, if the arbiter signs this or both parties do.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Resolve {
    pub prevailing: Did,
    /// The hash of the prevailing party's complaint, or else of the other's. With it, the party that
    /// yields may sign before that complaint arrives.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub complaint_hash: Option<Digest>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub text: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remedy: Option<Box<Remedy>>,
}

/// The dispute ends in nobody's favour, if the arbiter signs this or both parties do.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Settle {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub text: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remedy: Option<Box<Remedy>>,
}

/// What one party is to pay or to do for the other. It needs an amount, an action or both.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Remedy {
    /// The party that owes it.
    pub by: Did,
    pub amount: Option<Money>,
    /// Such as "Deliver the forty seats".
    pub action: Option<String>,
    /// An RFC 3339 time.
    pub due: String,
}

/// A message whose type says all that the rules read.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Remark {
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub text: String,
}
