//! The two sides of a session.

use counterfoil_statement::{Did, SessionRef};
use serde::{Deserialize, Serialize};

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    schemars::JsonSchema,
    utoipa::ToSchema,
    strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Side {
    Initiator,
    Responder,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Initiator, Self::Responder];

    pub fn of(parties: &SessionRef, did: &Did) -> Option<Self> {
        Self::BOTH
            .into_iter()
            .find(|side| side.party(parties) == Some(did))
    }

    pub fn party(self, parties: &SessionRef) -> Option<&Did> {
        match self {
            Self::Initiator => Some(&parties.initiator),
            Self::Responder => parties.responder.as_ref(),
        }
    }

    pub fn other(self) -> Self {
        match self {
            Self::Initiator => Self::Responder,
            Self::Responder => Self::Initiator,
        }
    }
}
