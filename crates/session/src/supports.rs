//! The versions that an agent is known to support, kept in its own stream so that a bundle has them.

use counterfoil_statement::{Did, Entry, Subject};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    agent::Agent,
    judgement::{Judged, Judgement, invalid},
    stream_state::AnyState,
    version::{Version, is_name},
    world::World,
};

/// An agent's state is read for each of its statements, so it must stay small.
const WIRES: usize = 32;

/// The ledger states the highest version that an agent has put forward in a handshake, and not to
/// whom. The operator may state another, as when the agent retires one.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Supports {
    pub did: Did,
    pub wire: String,
    pub version: Version,
}

impl Supports {
    /// `None` if the ledger knows as much already, so most handshakes add nothing.
    pub fn if_new(world: &dyn World, did: &Did, wire: &str, version: &Version) -> Option<Self> {
        let is_new = world
            .agent(did)
            .is_none_or(|agent| match agent.supports(wire) {
                Some(known) => known < version,
                None => agent.versions.len() < WIRES,
            });
        is_new.then(|| Self {
            did: did.clone(),
            wire: wire.to_owned(),
            version: version.clone(),
        })
    }

    pub fn judge(&self, world: &dyn World) -> Judged {
        if !is_name(&self.wire) {
            return invalid("The wire protocol's name is not one that a hello could have.");
        }
        Ok(Judgement::accept(world.stream(Subject::Agent(&self.did))))
    }

    pub fn apply(&self, state: &mut AnyState, entry: &Entry) -> Result<(), String> {
        let versions = &mut Agent::changing(state, &self.did, entry)?.versions;
        versions.insert(self.wire.to_ascii_lowercase(), self.version.clone());
        Ok(())
    }
}
