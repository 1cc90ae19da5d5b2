//! A [`World`] held in memory, for whoever replays entries without a store.

use std::{collections::HashMap, sync::Arc};

use counterfoil_session::{AnyState, Beside, LedgerConfig, World};
use counterfoil_statement::{Entry, LedgerSecret, SessionKey, SessionRef, StreamId};

use crate::{
    carry_over::CarryOver,
    evolve::{Unreplayable, evolve, evolve_withheld},
    parsed::Parsed,
    state::State,
};

#[derive(Debug, Clone)]
pub struct MemoryWorld {
    config: Arc<LedgerConfig>,
    secret: Arc<LedgerSecret>,
    states: HashMap<StreamId, State>,
}

impl MemoryWorld {
    /// The world that a genesis founds.
    pub fn new(
        parsed: &Parsed,
        entry: &Entry,
        secret: &Arc<LedgerSecret>,
    ) -> Result<Self, Unreplayable> {
        let mut state = State::Empty;
        evolve(&mut state, parsed, entry)?;
        let State::Policy(policy) = state.clone() else {
            let (index, cause) = (entry.index, "it is no genesis".into());
            return Err(Unreplayable { index, cause });
        };
        let states = HashMap::from([(entry.leaf.stream, state)]);
        Ok(Self {
            config: policy.config.clone(),
            secret: secret.clone(),
            states,
        })
    }

    pub fn evolve(&mut self, parsed: &Parsed, entry: &Entry) -> Result<(), Unreplayable> {
        if let Some(from) = parsed.carries_over(entry) {
            let carried = CarryOver::take(self.states.entry(from).or_default());
            self.states.insert(entry.leaf.stream, carried);
        }
        let state = self.states.entry(entry.leaf.stream).or_default();
        evolve(state, parsed, entry)?;
        if let State::Policy(policy) = state {
            self.config = policy.config.clone();
        }
        Ok(())
    }

    /// See [`evolve_withheld`].
    pub fn evolve_withheld(
        &mut self,
        parties: &SessionRef,
        entry: &Entry,
    ) -> Result<(), Unreplayable> {
        evolve_withheld(
            self.states.entry(entry.leaf.stream).or_default(),
            parties,
            entry,
        )
    }
}

impl World for MemoryWorld {
    fn config(&self) -> &LedgerConfig {
        &self.config
    }

    fn secret(&self) -> &LedgerSecret {
        &self.secret
    }

    fn beside(&self, session: SessionKey, kind: Beside) -> Vec<StreamId> {
        let found = self
            .states
            .iter()
            .filter(|(_, it)| it.beside() == Some((session, kind)));
        found.map(|(id, _)| *id).collect()
    }

    fn holds_every_session(&self) -> bool {
        false
    }

    fn any_state(&self, stream: StreamId) -> AnyState {
        self.states.get(&stream).cloned().unwrap_or_default().into()
    }
}
