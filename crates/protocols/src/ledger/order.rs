//! The messages of protocol `ledger`. An unknown member is refused: it is most likely a typo.

use counterfoil_statement::{Did, SessionKey, StreamSalt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Policy, Role, SetPolicy};

messages! {
    #[derive(Serialize)]
    #[serde(tag = "type", rename_all = "snake_case")]
    pub enum Order by "type" {
        "genesis" => Genesis(Box<Genesis>),
        "enrol" => Enrol(Enrol),
        "invite" => Invite(super::Invite),
        "redeem" => Redeem(super::Redeem),
        "join" => Join(super::Join),
        "pin" => Pin(Pin),
        "unpin" => Unpin(super::Measure),
        "fetched" => Fetched(super::Fetched),
        "revoke_key" => RevokeKey(super::RevokeKey),
        "revoke_agent" => RevokeAgent(super::Measure),
        "quarantine" => Quarantine(super::Measure),
        "release" => Release(super::Measure),
        "rotate_operator" => RotateOperator(super::RotateOperator),
        "rotate_log_key" => RotateLogKey(super::RotateLogKey),
        "succession" => Succession(super::Succession),
        "raise_rules" => RaiseRules(RaiseRules),
        "set_policy" => SetPolicy(Box<SetPolicy>),
        "hold" => Hold(crate::retention::PlaceHold),
        "release_hold" => ReleaseHold(crate::retention::ReleaseHold),
        "request_erasure" => RequestErasure(crate::retention::RequestErasure),
        "object_to_erasure" => ObjectToErasure(crate::retention::ObjectToErasure),
        "erase" => Erase(crate::retention::Erase),
        "erase_agent" => EraseAgent(crate::retention::EraseAgent),
        "erasure" => Erasure(Box<crate::retention::Erasure>),
        "acknowledge" => Acknowledge(crate::alert::Acknowledge),
        "declare_system" => DeclareSystem(crate::compliance::DeclareSystem),
        "intervention" => Intervention(crate::compliance::Intervention),
        "incident" => Incident(crate::compliance::Incident),
        "incident_report" => IncidentReport(crate::compliance::IncidentReport),
        "incident_note" => IncidentNote(crate::compliance::IncidentNote),
        "incident_deadline" => IncidentDeadline(crate::compliance::IncidentDeadline),
        "export" => Export(crate::compliance::Export),
        "claim" => Claim(Box<super::Claimed>),
        "claims_omitted" => ClaimsOmitted(super::ClaimsOmitted),
        "supports" => Supports(super::Supports),
        "cut_off" => CutOff(crate::session::CutOff),
        "commitment_update" => CommitmentUpdate(crate::acnbp::CommitmentUpdate),
        "exhibit_held" => ExhibitHeld(crate::dispute::ExhibitHeld),
        "outcome" => Outcome(Box<crate::outcome::Outcome>),
        "lapse" => Lapse(Lapse),
        "supersede" => Supersede(Supersede),
    }
}

impl Order {
    pub fn to_value(&self) -> Value {
        serde_json::json!(self)
    }
}

/// Entry 0, signed by the ledger.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Genesis {
    pub origin: String,
    /// The did:key whose orders the ledger obeys.
    pub operator: Did,
    /// The did:key that signs what the ledger itself observes.
    pub ledger: Did,
    /// The key of the checkpoints, as a C2SP verifier key.
    pub log_key: String,
    pub policy: Policy,
    /// 32 bytes in hex, the key of every stream's id.
    pub stream_salt: StreamSalt,
}

/// The operator admits a DID. A later enrolment replaces this one, but keeps its document unless it brings another.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Enrol {
    pub did: Did,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub organisation: Option<String>,
    /// `agent` by default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub role: Option<Role>,
    /// Whether its word on other agents is trusted from the start. True by default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub anchor: Option<bool>,
    /// A DID document to pin.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub document: Option<Value>,
}

impl Enrol {
    pub fn new(did: Did) -> Self {
        Self {
            did,
            organisation: None,
            role: None,
            anchor: None,
            document: None,
        }
    }
}

/// The operator vouches for a DID's keys, without admitting it.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    pub did: Did,
    pub document: Value,
}

/// The ledger states that a deadline passed and nothing was deposited.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Lapse {
    pub session: SessionKey,
    pub deadline_ms: i64,
}

/// The ledger states that a session, opened before it had its id, goes on under that id.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Supersede {
    pub session: SessionKey,
    pub by: SessionKey,
}

/// The ledger states that this entry, and every later one, is judged by a newer version of the rules.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RaiseRules {
    pub version: u32,
}
