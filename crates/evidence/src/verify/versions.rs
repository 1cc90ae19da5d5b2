//! Each ruling must name the version of the rules that was in force at its entry.
//!
//! An export's entries come in no useful order, so only the first and the last under each version
//! are kept. The version never falls, so what holds of those two holds of all between them.

use std::collections::BTreeMap;

use counterfoil_rules::{Observation, knows_rules};
use counterfoil_statement::{EntryIndex, StreamId};
use itertools::Itertools;

use crate::{Doubt, Logged, Refusal};

#[derive(Default)]
pub(super) struct Versions {
    /// The first and the last entry that was judged under each.
    used: BTreeMap<u32, [EntryIndex; 2]>,
    /// The genesis and each rise, with its stream and the version that it sets.
    set: Vec<(EntryIndex, StreamId, u32)>,
}

impl Versions {
    pub fn note(&mut self, logged: &Logged) -> Result<(), Doubt> {
        let (index, found) = (logged.index, logged.ruling.rules);
        if !knows_rules(found) {
            return Err(Doubt::Rules { index, found });
        }
        self.note_use(found, index);
        let set = match logged.observation() {
            Some(Observation::RaiseRules(raise)) => Some(raise.version),
            _ => (index.0 == 0).then_some(found),
        };
        self.set
            .extend(set.map(|version| (index, logged.leaf.stream, version)));
        Ok(())
    }

    fn note_use(&mut self, version: u32, index: EntryIndex) {
        let [first, last] = self.used.entry(version).or_insert([index; 2]);
        (*first, *last) = (index.min(*first), index.max(*last));
    }

    pub fn absorb(&mut self, other: Self) {
        for (version, ends) in other.used {
            ends.iter().for_each(|&end| self.note_use(version, end));
        }
        self.set.extend(other.set);
    }

    /// Gives the version in force at the last entry. `policy` is the policy's stream, which must
    /// have been noted whole.
    pub fn check(&self, policy: StreamId) -> Result<u32, Refusal> {
        for (&found, ends) in &self.used {
            for &index in ends {
                let earlier = self.set.iter().filter(|it| it.0 <= index && it.1 == policy);
                let in_force = earlier.map(|it| it.2).max().ok_or(Refusal::NoGenesis)?;
                if found != in_force {
                    return Err(Refusal::OtherRules {
                        index,
                        found,
                        in_force,
                    });
                }
            }
        }
        self.used.keys().max().copied().ok_or(Refusal::NoGenesis)
    }

    pub fn list(&self) -> String {
        self.used.keys().join(", ")
    }
}
