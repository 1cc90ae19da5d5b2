//! The AI system behind an agent, and the people who step in. Both are their signer's own word.

use counterfoil_session::World;
use counterfoil_statement::{Did, Finding, SessionKey};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::compliance::names::{check_name, check_session};

/// The organisation's part in the system, in the words of the EU AI Act.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    ToSchema,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum SystemRole {
    Provider,
    Deployer,
    Both,
}

/// The AI system that runs an agent from now on. Its later sessions are counted under this version.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DeclareSystem {
    pub agent: Did,
    pub name: String,
    pub version: String,
    pub role: SystemRole,
    /// The organisation's own assessment, if it has made one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub high_risk: Option<bool>,
}

impl DeclareSystem {
    pub(crate) fn check(&self) -> Result<(), Finding> {
        check_name("name", &self.name).and(check_name("version", &self.version))
    }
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
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Action {
    Approve,
    Override,
    Stop,
}

/// A person has approved, overridden or stopped an agent. It is a record, and changes no session.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Intervention {
    pub agent: Did,
    pub action: Action,
    /// Who stepped in, if not the signer: a name, a post or a staff number.
    pub person: Option<String>,
    pub session: Option<SessionKey>,
}

impl Intervention {
    pub(crate) fn check(&self, world: &dyn World) -> Result<(), Finding> {
        (self.person.iter()).try_for_each(|person| check_name("person", person))?;
        (self.session.iter()).try_for_each(|key| check_session(world, &self.agent, *key))
    }
}
