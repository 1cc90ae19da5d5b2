//! A [`World`] held in memory, for whoever replays entries without a store.

use std::{collections::HashMap, sync::Arc};

use counterfoil_session::{AnyState, LedgerConfig, World};
use counterfoil_statement::{Entry, StreamId};

use crate::{
    evolve::{Unreplayable, evolve},
    parsed::Parsed,
    state::State,
};

#[derive(Debug, Clone)]
pub struct MemoryWorld {
    config: Arc<LedgerConfig>,
    states: HashMap<StreamId, State>,
}

impl MemoryWorld {
    /// The world that a genesis founds.
    pub fn new(parsed: &Parsed, entry: &Entry) -> Result<Self, Unreplayable> {
        let mut state = State::Empty;
        evolve(&mut state, parsed, entry)?;
        let State::Policy(policy) = state.clone() else {
            let (index, cause) = (entry.index, "it is no genesis".into());
            return Err(Unreplayable { index, cause });
        };
        let states = HashMap::from([(entry.leaf.stream, state)]);
        Ok(Self {
            config: policy.config.clone(),
            states,
        })
    }

    pub fn evolve(&mut self, parsed: &Parsed, entry: &Entry) -> Result<(), Unreplayable> {
        let state = self.states.entry(entry.leaf.stream).or_default();
        evolve(state, parsed, entry)?;
        if let State::Policy(policy) = state {
            self.config = policy.config.clone();
        }
        Ok(())
    }
}

impl World for MemoryWorld {
    fn config(&self) -> &LedgerConfig {
        &self.config
    }

    fn holds_every_session(&self) -> bool {
        false
    }

    fn any_state(&self, stream: StreamId) -> AnyState {
        self.states.get(&stream).cloned().unwrap_or_default().into()
    }
}
