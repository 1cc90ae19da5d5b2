//! Where the outcomes are kept. The ledger reads them from its store, so they take no memory here.

use std::ops::Range;

use foldhash::HashMap;

use crate::event::{AgentId, AsOf, Entry, Event};

/// The store could not be read.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Unreadable(pub Box<dyn std::error::Error + Send + Sync>);

/// In order of index, and so of time.
pub type Entries<'a> = Box<dyn Iterator<Item = Result<Entry, Unreadable>> + 'a>;

pub trait Log {
    /// All that bear on reputation.
    fn entries(&self, indices: Range<u64>) -> Entries<'_>;

    /// The outcomes of one agent's deals, at a cost that depends on no other's.
    fn outcomes_of(&self, agent: &AgentId, indices: Range<u64>) -> Entries<'_>;
}

/// For backtests and simulations.
#[derive(Clone, Default)]
pub struct MemoryLog {
    entries: Vec<Entry>,
    by_agent: HashMap<AgentId, Vec<u64>>,
}

impl MemoryLog {
    pub fn push(&mut self, time_ms: u64, event: Event) {
        let index = self.size();
        if let Event::Outcome { deal, .. } = &event {
            for party in deal.parties() {
                self.by_agent.entry(*party).or_default().push(index);
            }
        }
        self.entries.push(Entry {
            index,
            time_ms,
            event,
        });
    }

    pub fn size(&self) -> u64 {
        self.entries.len() as u64
    }

    /// All of it, judged at `time_ms`.
    pub fn as_of(&self, time_ms: u64) -> AsOf {
        AsOf {
            log_size: self.size(),
            time_ms,
        }
    }

    fn read<'a>(&'a self, indices: impl Iterator<Item = u64> + 'a) -> Entries<'a> {
        Box::new(indices.map_while(|index| self.entries.get(index as usize).cloned().map(Ok)))
    }
}

impl Log for MemoryLog {
    fn entries(&self, indices: Range<u64>) -> Entries<'_> {
        self.read(indices)
    }

    fn outcomes_of(&self, agent: &AgentId, indices: Range<u64>) -> Entries<'_> {
        let all = self.by_agent.get(agent).map_or(&[][..], Vec::as_slice);
        let [from, to] = [indices.start, indices.end].map(|at| all.partition_point(|it| *it < at));
        self.read(all[from..to].iter().copied())
    }
}
