//! The versions that an agent is known to support, in a stream apart. Each entry follows a
//! handshake, so whoever knew that stream could tell which sessions are the agent's.

use std::collections::BTreeMap;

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
    /// By wire protocol in lower case.
    pub fn known(world: &dyn World, did: &Did) -> BTreeMap<String, Version> {
        // What was known before the log's upgrade has stayed with the rest of the agent.
        let states = [
            world.agent(did),
            world.state_of(Subject::Versions(did)).get(),
        ];
        states
            .iter()
            .flatten()
            .flat_map(|it| it.versions.clone())
            .collect()
    }

    /// `None` if the ledger knows as much already, so most handshakes add nothing.
    pub fn if_new(world: &dyn World, did: &Did, wire: &str, version: &Version) -> Option<Self> {
        let known = Self::known(world, did);
        let is_new = match known.get(&wire.to_ascii_lowercase()) {
            Some(known) => known < version,
            None => known.len() < WIRES,
        };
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
        Ok(Judgement::accept(
            world.stream(Subject::Versions(&self.did)),
        ))
    }

    pub fn apply(&self, state: &mut AnyState, entry: &Entry) -> Result<(), String> {
        let versions = &mut Agent::changing(state, &self.did, entry)?.versions;
        versions.insert(self.wire.to_ascii_lowercase(), self.version.clone());
        Ok(())
    }
}
