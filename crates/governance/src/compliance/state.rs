//! The state of the stream of an agent's system.

use std::sync::Arc;

use counterfoil_session::{StreamState, World};
use counterfoil_statement::{Did, Digest, EntryIndex, List, Subject};
use serde::{Deserialize, Serialize};

use crate::compliance::{incident::Tracked, system::DeclareSystem};

/// The state of the stream of an agent's system.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct System {
    pub agent: Did,
    pub declared: Option<DeclareSystem>,
    /// In the order in which they were first stated.
    pub(crate) incidents: List<Tracked>,
    /// The last message and its entry, to tell a repeat.
    pub(crate) last: Option<(Digest, EntryIndex)>,
}

impl System {
    pub(crate) fn blank(agent: &Did) -> Self {
        Self {
            agent: agent.clone(),
            declared: None,
            incidents: List::default(),
            last: None,
        }
    }

    /// In the order of their ids.
    pub fn incidents(&self) -> impl Iterator<Item = &Tracked> {
        let mut incidents = Vec::from_iter(self.incidents.iter());
        incidents.sort_unstable_by_key(|it| &it.id);
        incidents.into_iter()
    }

    pub fn of(world: &dyn World, agent: &Did) -> Arc<Self> {
        let state = world.state_of(Subject::System(agent));
        state.get().unwrap_or_else(|| Self::blank(agent).into())
    }
}

impl StreamState for System {}
