//! The state of the stream of an agent's system.

use std::{collections::BTreeMap, sync::Arc};

use counterfoil_session::{StreamState, World};
use counterfoil_statement::{Did, Digest, EntryIndex, Subject};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::compliance::{incident::Tracked, system::DeclareSystem};

/// The state of the stream of an agent's system.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct System {
    pub agent: Did,
    pub declared: Option<DeclareSystem>,
    /// By their ids.
    pub incidents: BTreeMap<String, Tracked>,
    /// The last message and its entry, to tell a repeat.
    pub(crate) last: Option<(Digest, EntryIndex)>,
}

impl System {
    pub(crate) fn blank(agent: &Did) -> Self {
        Self {
            agent: agent.clone(),
            declared: None,
            incidents: BTreeMap::new(),
            last: None,
        }
    }

    pub fn of(world: &dyn World, agent: &Did) -> Arc<Self> {
        let state = world.state_of(Subject::System(agent));
        state.get().unwrap_or_else(|| Self::blank(agent).into())
    }
}

/// An agent's system, as the API shows it.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct SystemView {
    pub agent: Did,
    pub declared: Option<DeclareSystem>,
    pub incidents: Vec<Tracked>,
}

impl From<&System> for SystemView {
    fn from(system: &System) -> Self {
        Self {
            agent: system.agent.clone(),
            declared: system.declared.clone(),
            incidents: system.incidents.values().cloned().collect(),
        }
    }
}

impl StreamState for System {}
