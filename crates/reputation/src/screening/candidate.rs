//! What the registry knows of a candidate. A profile is the agent's own claim, but for
//! the credentials that the caller marks as verified.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::result::Names;
use crate::event::AgentId;
use crate::stake::Price;

#[derive(Clone, Debug, PartialEq)]
pub struct Candidate {
    pub did: String,
    pub agent: AgentId,
    pub status: CandidateStatus,
    /// `None` for a named DID without a registry record. It is ranked on its reputation.
    pub profile: Option<Profile>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CandidateStatus {
    Active,
    Revoked,
    Quarantined,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Profile {
    pub names: Names,
    /// Those that answer the request's capability, or all if it names none.
    pub offers: Vec<Offer>,
    pub security_level: SecurityLevel,
    pub credentials: Vec<Credential>,
}

/// A capability as advertised. A figure that is negative or not finite counts as unstated.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Offer {
    pub capability: String,
    pub attributes: BTreeMap<String, Attribute>,
    pub cost: Option<Price>,
    pub seconds: Option<u64>,
    /// From 0 to 1, such as a guaranteed accuracy.
    pub quality: Option<f64>,
}

impl Offer {
    pub(super) fn price(&self) -> Option<&Price> {
        let is_sane = |price: &&Price| price.amount.is_finite() && price.amount >= 0.0;
        self.cost.as_ref().filter(is_sane)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Credential {
    pub name: String,
    /// Someone other than the agent attests it, and the caller has checked that.
    pub verified: bool,
    pub revoked: bool,
    pub expires_ms: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, ToSchema)]
#[serde(untagged)]
#[schema(as = OfferAttribute)]
pub enum Attribute {
    Flag(bool),
    Number(f64),
    Text(String),
    List(Vec<String>),
}

impl Attribute {
    pub(super) fn texts(&self) -> Option<&[String]> {
        match self {
            Self::Text(text) => Some(std::slice::from_ref(text)),
            Self::List(texts) => Some(texts),
            Self::Flag(_) | Self::Number(_) => None,
        }
    }
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    ToSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum SecurityLevel {
    #[default]
    None,
    Minimal,
    Basic,
    High,
    Highest,
}
