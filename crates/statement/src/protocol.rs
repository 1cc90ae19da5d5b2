//! What a statement is addressed to: a protocol, and a session of it.

use derive_more::Display;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Did, Label};

/// A protocol's name. Which names a ledger knows is up to its rules.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Hash, Display, Serialize, Deserialize, JsonSchema, ToSchema,
)]
#[schemars(with = "String")]
#[schema(value_type = String)]
pub struct Protocol(Label);

#[expect(
    non_upper_case_globals,
    reason = "clients write these as they would an enum's variants"
)]
impl Protocol {
    pub const A2cn: Self = Self::named("a2cn");
    pub const Acnbp: Self = Self::named("acnbp");
    pub const Handshake: Self = Self::named("handshake");
    pub const Registry: Self = Self::named("registry");
    pub const Ledger: Self = Self::named("ledger");

    pub const fn named(name: &str) -> Self {
        Self(Label::new(name))
    }

    pub fn as_str(&self) -> &str {
        self.0.as_str()
    }

    pub fn has_sessions(self) -> bool {
        !matches!(self, Self::Registry | Self::Ledger)
    }
}

/// With its protocol, this is a session's whole identity.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, ToSchema)]
pub struct SessionRef {
    pub id: String,
    pub initiator: Did,
    /// Absent only in ACNBP's discovery and pre-screening.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub responder: Option<Did>,
}

impl SessionRef {
    pub fn parties(&self) -> impl Iterator<Item = &Did> {
        std::iter::once(&self.initiator).chain(&self.responder)
    }
}
