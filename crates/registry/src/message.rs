//! The messages. An agent's own name no DID: each is about its signer, so none can touch another.

use counterfoil_session::messages;
use counterfoil_statement::Did;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::record::AgentRecord;

messages! {
    #[derive(Serialize)]
    #[serde(tag = "type", rename_all = "snake_case")]
    pub enum RegistryMessage by "type" {
        "register" => Register(Box<Register>),
        "update" => Update(Box<Update>),
        "renew" => Renew(Renew),
        "revoke" => Revoke(Revoke),
        "attest" => Attest(Attest),
        "release_names" => ReleaseNames(Release),
    }
}

impl RegistryMessage {
    pub fn to_value(&self) -> Value {
        serde_json::json!(self)
    }

    pub fn register(record: AgentRecord) -> Self {
        let expires = None;
        Self::Register(Box::new(Register { record, expires }))
    }

    pub fn update(record: AgentRecord) -> Self {
        Self::Update(Box::new(Update { record }))
    }

    /// Whom a message of the operator's is about.
    pub(crate) fn ordered_for(&self) -> Option<&Did> {
        match self {
            Self::Attest(Attest { did, .. }) | Self::ReleaseNames(Release { did }) => Some(did),
            _ => None,
        }
    }
}

/// An agent with no record in force lists itself.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Register {
    pub record: AgentRecord,
    /// RFC 3339, at most 366 days ahead. 90 days after arrival by default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires: Option<String>,
}

/// An agent replaces its record whole. The expiry stays.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Update {
    pub record: AgentRecord,
}

/// An agent moves its record's expiry, also after that has passed.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Renew {
    /// RFC 3339, at most 366 days ahead.
    pub expires: String,
}

/// An agent withdraws its record. Its names stay its own.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Revoke {}

/// The operator states that an agent holds a credential, or no longer does.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Attest {
    pub did: Did,
    pub credential: String,
    /// RFC 3339.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires: Option<String>,
    #[serde(default)]
    pub revoked: bool,
}

/// The operator withdraws an agent's record and frees its names, as after a lost key.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Release {
    pub did: Did,
}
