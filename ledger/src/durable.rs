//! The one seam through which the committer reaches durability.

use counterfoil_statement::EntryIndex;
use counterfoil_tlog::Head;

use crate::{
    Error, Store, StoredEntry,
    store::{Table, Writes},
};

/// What the committer hands over. It holds no checkpoint for these entries: none is signed yet.
pub struct Batch {
    pub extends: Head,
    pub head: Head,
    pub entries: Vec<StoredEntry>,
    /// What remains of the older bodies that it erases.
    pub erased: Vec<(EntryIndex, Vec<u8>)>,
    /// What else is synced with them: those bodies, the head, the tree's nodes and the marks of purges.
    rest: Writes,
}

impl Batch {
    pub(crate) fn new(extends: Head, head: Head, entries: Vec<StoredEntry>, rest: Writes) -> Self {
        let index = |key: &[u8]| Some(EntryIndex(u64::from_be_bytes(key.try_into().ok()?)));
        let bodies = rest.of(Table::Bodies).iter();
        Self {
            extends,
            head,
            entries,
            erased: Vec::from_iter(bodies.filter_map(|(key, body)| index(key).zip(body.clone()))),
            rest,
        }
    }
}

#[derive(Debug)]
pub enum Commit {
    /// Kept for good, directly after `extends`, and readable in the store.
    Committed,
    /// The log no longer ends at `extends`, and this batch is not part of it.
    Superseded,
    /// It may or may not have been kept.
    Unknown(String),
}

/// A row that a replicated log keeps for itself beside the head. `None` deletes it.
pub type MetaRow = (Vec<u8>, Option<Vec<u8>>);

impl Store {
    /// Writes a batch and `meta` in one atomic, synced write.
    pub fn keep(&self, mut batch: Batch, meta: Vec<MetaRow>) -> Result<(), Error> {
        batch.rest.set_all(Table::Meta, meta);
        self.write_synced(&batch.entries, &batch.rest)
    }

    pub fn write_meta(&self, meta: Vec<MetaRow>) -> Result<(), Error> {
        let mut writes = Writes::default();
        writes.set_all(Table::Meta, meta);
        self.write_synced(&[], &writes)
    }
}

pub trait Durable: Send {
    fn commit(&mut self, store: &Store, batch: Batch) -> Commit;
}

/// One synced, atomic write to this machine's RocksDB. The folder's lock rules out another writer.
pub struct OwnDisk;

impl Durable for OwnDisk {
    fn commit(&mut self, store: &Store, batch: Batch) -> Commit {
        match store.keep(batch, Vec::new()) {
            Ok(()) => Commit::Committed,
            // After a failed sync nobody knows what the disk holds, and trying again would not tell.
            Err(error) => Commit::Unknown(error.to_string()),
        }
    }
}
