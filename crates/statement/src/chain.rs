//! The rule that anyone can check from the public leaves: each stream is one unbroken chain.

use std::collections::HashMap;

use counterfoil_tlog::Hash;

use crate::{EntryIndex, Leaf, StreamId};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(
    "entry {index} takes position {position} of stream {stream}, {}",
    match position.cmp(due) {
        std::cmp::Ordering::Less => "which an earlier entry has",
        std::cmp::Ordering::Equal => "but does not name the entry before it",
        std::cmp::Ordering::Greater => "which leaves a gap",
    }
)]
pub struct BrokenChain {
    pub index: EntryIndex,
    pub stream: StreamId,
    pub position: u64,
    /// The position that the stream had reached.
    pub due: u64,
}

impl Leaf {
    /// `last` is the position and the leaf hash of its stream's last entry, if there is one.
    pub fn check_follows(
        &self,
        index: EntryIndex,
        last: Option<(u64, Hash)>,
    ) -> Result<(), BrokenChain> {
        let (due, previous) =
            last.map_or((0, None), |(at, hash)| (at.saturating_add(1), Some(hash)));
        if (self.position, self.previous) == (due, previous) {
            return Ok(());
        }
        Err(BrokenChain {
            index,
            stream: self.stream,
            position: self.position,
            due,
        })
    }
}

/// The position and the leaf hash of each stream's last entry.
#[derive(Debug, Default)]
pub struct Chains(HashMap<StreamId, (u64, Hash)>);

impl Chains {
    /// Takes the log's next leaf, and its hash. A leaf that breaks its chain changes nothing.
    pub fn follow(
        &mut self,
        index: EntryIndex,
        leaf: &Leaf,
        hash: Hash,
    ) -> Result<(), BrokenChain> {
        let last = self.0.get(&leaf.stream).copied();
        leaf.check_follows(index, last)?;
        self.0.insert(leaf.stream, (leaf.position, hash));
        Ok(())
    }

    pub fn streams(&self) -> usize {
        self.0.len()
    }
}
