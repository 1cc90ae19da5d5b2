//! A log of an earlier release is brought up to date, before its first new entry.
//!
//! The rules rise in one entry, and then each stream of format 1 is carried over. A commit holds
//! whole streams, and what is left to do is in the index. So after a crash at any line the ledger
//! reads each state in its old stream or its new one, and its next write goes on from there.

use counterfoil_governance::{RaiseRules, Upgrade};
use counterfoil_rules::{CarryOver, Observation, Parsed, State, standing_note};
use counterfoil_session::World;
use counterfoil_statement::{EntryIndex, StreamId, Subject};
use rayon::prelude::*;
use serde_json::Value;

use super::Sequencer;
use crate::{Error, Halt, indexes::upgrade::due};

/// The streams that one commit carries over.
const STREAMS_AT_ONCE: usize = 256;

impl Sequencer {
    /// A folder that may only be succeeded is left as it is.
    pub(super) fn upgrade(&mut self) -> Result<(), Halt> {
        if self.is_upgraded || !self.pipeline.committer()?.may_sign() {
            return Ok(());
        }
        if self.projector.config().rules < self.rules {
            self.raise_rules()?;
        }
        // A node may have adopted entries of format 1 a moment ago.
        self.projections.settle()?;
        let (store, mut reached) = (self.store.clone(), None::<Vec<u8>>);
        while self.projector.config().stream_key.is_some() {
            let (mut keys, streams): (Vec<_>, Vec<_>) =
                due(store.latest(), reached.as_deref(), STREAMS_AT_ONCE)?
                    .into_iter()
                    .unzip();
            let Some(last) = keys.pop() else { break };
            self.prepare(&streams);
            streams
                .into_iter()
                .try_for_each(|from| self.carry_over(from))?;
            self.projector.fault.check()?;
            self.settle()?;
            reached = Some(last);
        }
        self.settle()?;
        self.is_upgraded = true;
        Ok(())
    }

    fn raise_rules(&mut self) -> Result<(), Halt> {
        let (_, genesis) = self.store.latest().entry(EntryIndex(0))?.decode()?;
        let upgrade = || Upgrade::new(self.projector.secret.stream_key(), genesis.message());
        let raise = RaiseRules {
            version: self.rules,
            upgrade: self.projector.config().stream_key.is_none().then(upgrade),
        };
        tracing::info!(rules = self.rules, "upgrading the log");
        self.state(Observation::RaiseRules(raise).to_value())
    }

    /// Works out the new ids on all cores.
    fn prepare(&self, streams: &[StreamId]) {
        let (salt, secret) = (self.projector.config().salt, &*self.projector.secret);
        let states = Vec::from_iter(
            streams
                .iter()
                .map(|id| (*id, State::of(&self.projector, *id))),
        );
        let subjects = states
            .par_iter()
            .filter_map(|(id, state)| CarryOver::due(salt, *id, state));
        subjects.for_each(|subject| {
            secret.stream(subject);
            if let Subject::Agent(did) = subject {
                secret.stream(Subject::Standing(did));
            }
        });
    }

    /// An agent's keys and status are then restated from its old entries, as new ones would be.
    fn carry_over(&mut self, from: StreamId) -> Result<(), Halt> {
        let salt = self.projector.config().salt;
        let is_agent = matches!(State::of(&self.projector, from), State::Agent(_));
        while CarryOver::due(salt, from, &State::of(&self.projector, from)).is_some() {
            self.state(Observation::CarryOver(CarryOver { from }).to_value())?;
        }
        if !is_agent {
            return Ok(());
        }
        let store = self.store.clone();
        for index in store.latest().chain(from, 0)? {
            let Some((entry, statement)) = store.latest().entry(index)?.remains()?.whole() else {
                continue;
            };
            if let Some(note) = standing_note(&self.projector, &Parsed::new(statement), &entry) {
                self.state(note)?;
            }
        }
        Ok(())
    }

    fn state(&mut self, message: Value) -> Result<(), Halt> {
        let unfit = |cause| Error::Unfit(format!("the log cannot be upgraded: {cause}"));
        self.append_own(message)?.map_err(unfit)?;
        Ok(())
    }
}
