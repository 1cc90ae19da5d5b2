//! Enrolment: the operator admits a DID, or vouches for its keys.

use counterfoil_session::{Role, World, invalid};
use counterfoil_statement::{Did, Finding, PublicKey, json::Raw, limits};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{documents::read_document, revocation::check_not_revoked};

/// The operator admits a DID. A later enrolment replaces this one, but keeps its document unless it brings another.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Enrol {
    pub did: Did,
    pub organisation: Option<String>,
    /// `agent` by default.
    pub role: Option<Role>,
    /// What people read in place of the DID. Without it, an earlier name stays.
    pub name: Option<String>,
    /// Whether its word on other agents is trusted from the start. Without it, an agent that is an
    /// anchor stays one, and nobody becomes one.
    pub anchor: Option<bool>,
    /// A DID document to pin.
    pub document: Option<Raw>,
}

impl Enrol {
    pub fn new(did: Did) -> Self {
        Self {
            did,
            organisation: None,
            role: None,
            name: None,
            anchor: None,
            document: None,
        }
    }

    pub fn check(&self, world: &dyn World) -> Result<(), Finding> {
        check_not_revoked(world, &self.did)
            .and_then(|()| check_enrolment(self, world.config().rules))
    }
}

/// The operator vouches for a DID's keys, without admitting it.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    pub did: Did,
    pub document: Raw,
}

pub(crate) fn check_name(name: &str) -> Result<(), Finding> {
    if name.trim().is_empty() || name.len() > limits::NAME_BYTES {
        return invalid(format!("A name is 1 to {} bytes.", limits::NAME_BYTES));
    }
    Ok(())
}

pub(crate) fn check_enrolment(enrol: &Enrol, rules: u32) -> Result<(), Finding> {
    enrol.name.as_deref().map_or(Ok(()), check_name)?;
    if let Some(Err(error)) = PublicKey::from_did_under(&enrol.did, rules) {
        return invalid(format!(
            "The did:{} cannot sign: {error}.",
            enrol.did.method()
        ));
    }
    match (&enrol.organisation, enrol.role.unwrap_or_default()) {
        (None, role @ (Role::Officer | Role::Auditor)) => {
            invalid(format!("An {role} needs an organisation."))
        }
        (Some(_), Role::Arbiter) => invalid("An arbiter belongs to no organisation."),
        (Some(name), _)
            if name.is_empty() || name.len() > limits::NAME_BYTES || name.trim() != name =>
        {
            invalid(format!(
                "An organisation's name is 1 to {} bytes, with no space at either end.",
                limits::NAME_BYTES
            ))
        }
        _ => (enrol.document.iter())
            .try_for_each(|it| read_document(&enrol.did, it, rules).map(drop)),
    }
}

impl Pin {
    pub fn check(&self, rules: u32) -> Result<(), Finding> {
        read_document(&self.did, &self.document, rules).map(drop)
    }
}
