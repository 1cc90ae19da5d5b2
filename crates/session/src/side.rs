//! The two sides of a session.

use counterfoil_statement::{Did, SessionRef};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;
use utoipa::ToSchema;

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, ToSchema, Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Side {
    Initiator,
    Responder,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Initiator, Self::Responder];

    pub fn those(pick: impl Fn(Self) -> bool) -> impl Iterator<Item = Self> {
        Self::BOTH.into_iter().filter(move |side| pick(*side))
    }

    pub fn of(parties: &SessionRef, did: &Did) -> Option<Self> {
        Self::those(|side| side.party(parties) == Some(did)).next()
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
