//! The init, the ack and the reject (A2CN section 6).

use counterfoil_session::{messages, time};
use counterfoil_statement::Did;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::{message::mandate::Mandate, terms::Basis};

messages! {
    pub enum Opener by "message_type" {
        "session_init" => Init(Init),
        "session_ack" => Ack(Ack),
        "session_reject" => Reject(Reject),
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Init {
    pub message_id: String,
    pub protocol_version: String,
    pub session_params: Params,
    pub initiator: Party,
    #[serde(default, deserialize_with = "mandate")]
    #[schemars(with = "Value", extend("default" = null))]
    pub initiator_mandate: Mandate,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Ack {
    pub message_id: String,
    pub session_id: String,
    pub in_reply_to: Option<String>,
    pub protocol_version: String,
    pub session_params_accepted: Params,
    pub responder: Party,
    #[serde(default, deserialize_with = "mandate")]
    #[schemars(with = "Value", extend("default" = null))]
    pub responder_mandate: Mandate,
    pub session_created_at: String,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Reject {
    pub message_id: String,
    pub in_reply_to: Option<String>,
    pub error_code: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Party {
    pub did: Did,
    #[serde(default)]
    pub organization_name: String,
    #[serde(default)]
    pub agent_id: String,
    #[serde(default)]
    pub verification_method: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Params {
    pub deal_type: String,
    pub currency: String,
    /// `net` or `gross`.
    #[serde(
        default,
        deserialize_with = "basis",
        skip_serializing_if = "Option::is_none"
    )]
    #[schemars(with = "Option<Value>")]
    pub basis: Option<Basis>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub subject: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject_reference: Option<String>,
    pub max_rounds: u32,
    pub session_timeout_seconds: u32,
    pub round_timeout_seconds: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub impasse_threshold: Option<u32>,
}

/// What is kept of an init or an ack.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Opening {
    pub message_id: String,
    pub version: String,
    pub party: Party,
    pub params: Params,
    pub mandate: Mandate,
    /// Empty in an init, which states no time.
    pub session_created_at: String,
}

impl Opening {
    pub fn created_ms(&self) -> Option<i64> {
        time::parse_ms(&self.session_created_at)
    }

    pub fn round_ms(&self) -> i64 {
        i64::from(self.params.round_timeout_seconds) * 1000
    }

    pub fn session_ms(&self) -> i64 {
        i64::from(self.params.session_timeout_seconds) * 1000
    }
}

impl Opener {
    pub(crate) fn opening(&self) -> Option<Opening> {
        match self.clone() {
            Self::Init(it) => Some(Opening {
                message_id: it.message_id,
                version: it.protocol_version,
                party: it.initiator,
                params: it.session_params,
                mandate: it.initiator_mandate,
                session_created_at: String::new(),
            }),
            Self::Ack(it) => Some(Opening {
                message_id: it.message_id,
                version: it.protocol_version,
                party: it.responder,
                params: it.session_params_accepted,
                mandate: it.responder_mandate,
                session_created_at: it.session_created_at,
            }),
            Self::Reject(_) => None,
        }
    }
}

fn mandate<'de, D: Deserializer<'de>>(input: D) -> Result<Mandate, D::Error> {
    Value::deserialize(input).map(|stated| Mandate::read(&stated))
}

/// A basis of null is stated, and invalid.
fn basis<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Basis>, D::Error> {
    Basis::deserialize(input).map(Some)
}
