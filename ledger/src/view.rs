//! The ledger as of one signed checkpoint. A reader never sees more, and never half a batch.

use std::sync::Arc;

use counterfoil_session::{AnyState, LedgerConfig};
use counterfoil_statement::{
    Did, Entry, EntryIndex, IndexKey, Leaf, LedgerSecret, Ruling, Statement, StreamId, Subject,
    limits,
};
use counterfoil_tlog::{
    Frontier, Hash, Head, Nodes, Proof, TILE_WIDTH, Tile, TileKind, encode_entries,
    prove_consistency, prove_inclusion, verify_consistency, verify_inclusion,
};
use quick_cache::{Weighter, sync::Cache};
use smart_default::SmartDefault;

use crate::{
    Checkpoint, Error, Remains, StoredEntry, Stream,
    erasure::is_pending,
    store::{Rows, StoreSnapshot, Table, Writes},
};

/// By an estimate of their memory that errs high: about 40,000 ordinary states.
const AGENTS_BYTES: u64 = 128 << 20;
/// Some seconds of commits at full speed.
const CACHED_TREES: usize = 16_384;

/// It pins old data in the store, so hold one for a request and not for longer.
#[derive(Clone)]
pub struct View {
    pub(crate) snapshot: Arc<StoreSnapshot>,
    /// The projections that the store could not take, as on a full disk.
    pub(crate) unwritten: Option<Arc<Writes>>,
    pub(crate) fills_cache: bool,
    pub(crate) secret: Arc<LedgerSecret>,
    pub(crate) checkpoint: Arc<Checkpoint>,
    pub(crate) agents: Agents,
    pub(crate) trees: Trees,
}

/// Agents as they have been read, by their DID and whether it is the standing alone.
/// Views share it until a batch may have changed one.
#[derive(Clone, SmartDefault)]
pub(crate) struct Agents(
    #[default(Cache::with_weighter(40_000, AGENTS_BYTES, ByMemory).into())]
    pub  Arc<Cache<(Did, bool), Weighed, ByMemory>>,
);

/// A state, and the memory that it takes.
type Weighed = (AnyState, usize);

#[derive(Clone)]
pub(crate) struct ByMemory;

impl Weighter<(Did, bool), Weighed> for ByMemory {
    /// The constant is for the longest DID, so that callers who have no state cannot fill the memory.
    fn weight(&self, _: &(Did, bool), (_, memory): &Weighed) -> u64 {
        (memory + 2 * limits::DID_BYTES) as u64
    }
}

/// The roots of trees that the log is known to start with, by size. All views share it.
#[derive(Clone, SmartDefault)]
pub(crate) struct Trees(#[default(Cache::new(CACHED_TREES).into())] Arc<Cache<u64, Hash>>);

impl Trees {
    pub fn add(&self, head: Head) {
        self.0.insert(head.size, head.root);
    }
}

impl View {
    pub(crate) fn rows(&self) -> Rows<'_> {
        let rows = self.snapshot.rows(self.head().size, self.fills_cache);
        rows.with(self.unwritten.as_deref())
    }

    /// For reading much of the log once, as an export does. Its reads leave the block cache alone,
    /// so that they take no memory and push out nothing that deposits need.
    pub fn uncached(&self) -> Self {
        let mut view = self.clone();
        view.fills_cache = false;
        view
    }

    pub fn head(&self) -> Head {
        self.checkpoint.head()
    }

    pub fn checkpoint(&self) -> &Checkpoint {
        &self.checkpoint
    }

    pub fn config(&self) -> &LedgerConfig {
        self.checkpoint.config()
    }

    /// Whether no agent's keys or role, and no policy, can differ between the two.
    pub fn has_agents_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.agents.0, &other.agents.0)
    }

    pub fn secret(&self) -> &Arc<LedgerSecret> {
        &self.secret
    }

    pub(crate) fn index_key(&self) -> IndexKey<'_> {
        self.secret.index_key(self.config().salt)
    }

    pub fn stream_id(&self, subject: Subject<'_>) -> Result<StreamId, Error> {
        self.consult(|world| world.stream(subject))
    }

    pub fn stream(&self, id: StreamId) -> Result<Option<Stream>, Error> {
        self.rows().stream(id)
    }

    /// The indices of a stream's entries, from position `from` to its end.
    pub fn chain(&self, id: StreamId, from: u64) -> Result<Vec<EntryIndex>, Error> {
        self.rows().chain(id, from)
    }

    /// Fails with [`Error::Erased`] for an erased one, as [`Self::ruling`] does.
    pub fn entry(&self, index: EntryIndex) -> Result<(Entry, Statement), Error> {
        self.rows().entry(index)?.decode()
    }

    /// Unlike [`Self::entry`], it also answers for an erased one.
    pub fn remains(&self, index: EntryIndex) -> Result<Remains, Error> {
        self.rows().entry(index)?.remains()
    }

    /// As [`Self::remains`], for many. Each is parsed only in its turn. Fastest if `indices` rise.
    pub fn remains_of(
        &self,
        indices: &[EntryIndex],
    ) -> Result<impl Iterator<Item = Result<Remains, Error>> + use<>, Error> {
        let leaves = self.rows().numbered(Table::Leaves, indices)?;
        let bodies = self.rows().numbered(Table::Bodies, indices)?;
        let rows = indices.iter().copied().zip(leaves).zip(bodies);
        let stored =
            Vec::from_iter(rows.map(|((index, leaf), body)| StoredEntry { index, leaf, body }));
        Ok(stored.into_iter().map(|it| it.remains()))
    }

    /// Whether the bytes that this erasure covers have left the files.
    pub fn is_purged(&self, erasure: EntryIndex) -> Result<bool, Error> {
        Ok(!is_pending(self.rows(), erasure)?)
    }

    /// An entry's leaf, and the entry before it in its stream.
    pub fn leaf(&self, index: EntryIndex) -> Result<(Leaf, Option<EntryIndex>), Error> {
        self.rows().leaf(index)
    }

    pub fn ruling(&self, index: EntryIndex) -> Result<Ruling, Error> {
        self.rows().ruling(index)
    }

    /// The entries from `start` up to `start + limit`, in the log's order, without the erased ones.
    /// So go on from `start + limit`, and take no short or empty page for the end.
    pub fn entries(
        &self,
        start: EntryIndex,
        limit: usize,
    ) -> Result<Vec<(Entry, Statement)>, Error> {
        let count = self.head().size.saturating_sub(start.0).min(limit as u64);
        self.rows()
            .entries(start.0, count as usize)?
            .iter()
            .filter_map(|stored| stored.remains().map(Remains::whole).transpose())
            .collect()
    }

    /// A proof that is read from disk is checked before it is handed out.
    pub fn prove(&self, index: EntryIndex) -> Result<Proof, Error> {
        let stored = || Ok(self.checkpoint.proof(index.0, self.stored_path(index.0)?));
        self.checkpoint.prove(index.0).map_or_else(stored, Ok)
    }

    /// Every stored hash that the path rests on is thereby checked against the signed root.
    fn stored_path(&self, index: u64) -> Result<Vec<Hash>, Error> {
        let path = prove_inclusion(self, index, self.head().size)?;
        let leaf = self.nodes(0, index, 1)?[0];
        self.rows()
            .note_failure(verify_inclusion(leaf, index, self.head(), &path))?;
        Ok(path)
    }

    /// How a tree that the log has signed contradicts this one, if it does.
    pub fn contradiction(&self, signed: Head) -> Result<Option<String>, Error> {
        let found = self.rows().contradiction(self.head(), signed)?;
        if found.is_none() {
            self.trees.add(signed);
        }
        Ok(found)
    }

    /// Whether the log is known to start with this tree. It reads nothing, and false proves nothing.
    pub fn remembers(&self, head: Head) -> bool {
        self.trees.0.get(&head.size) == Some(head.root)
    }

    /// The same proof as a COSE receipt. It signs no root but this checkpoint's.
    pub fn cose_receipt(&self, index: EntryIndex) -> Result<Vec<u8>, Error> {
        let proof = self.prove(index)?;
        let leaf = self.nodes(0, index.0, 1)?[0];
        Ok(self.checkpoint.log_signer.cose_receipt(leaf, &proof)?)
    }

    /// `None` unless `from <= to <= size`.
    pub fn consistency(&self, from: u64, to: u64) -> Result<Option<Vec<Hash>>, Error> {
        if from > to || to > self.head().size {
            return Ok(None);
        }
        if from == 0 {
            return Ok(Some(Vec::new()));
        }
        let checked = |old: Head, new: Head| {
            let path = prove_consistency(self, old.size, new.size)?;
            self.rows()
                .note_failure(verify_consistency(old, new, &path))
                .map(|()| path)
        };
        let tree = |size| Frontier::load(self, size).map(|tree| tree.head());
        let (old, new) = (tree(from)?, tree(to)?);
        checked(new, self.head())?;
        checked(old, new).map(Some)
    }

    /// `None` for a tile that the tree has not reached. Caches keep a tile for ever, so it is
    /// checked against the signed root first.
    pub fn tile(&self, tile: &Tile) -> Result<Option<Vec<u8>>, Error> {
        if !tile.exists_in(self.head().size) {
            return Ok(None);
        }
        let (start, width) = (tile.start(), tile.width.into());
        // The path of the first leaf under a tile rests on all of the tile's hashes but the first,
        // and the path of the first leaf under its second hash rests on that one.
        let level = tile.kind.level();
        let leaves_each = u64::from(TILE_WIDTH).pow(level.into());
        self.stored_path(start * leaves_each)?;
        match (start + 1) * leaves_each {
            _ if level == 0 => {}
            second if second < self.head().size => drop(self.stored_path(second)?),
            // The tree ends with that hash, which is then one of its peaks.
            _ => drop(
                self.rows()
                    .note_failure(self.rows().frontier(self.head()))?,
            ),
        }
        Ok(Some(if tile.kind == TileKind::Entries {
            encode_entries(self.rows().leaves(start, width, <[u8]>::to_vec)?)
        } else {
            let hashes = self.nodes(level, start, width)?;
            hashes.iter().flat_map(|hash| hash.0).collect()
        }))
    }
}

impl Nodes for View {
    type Error = Error;

    fn nodes(&self, level: u8, start: u64, count: usize) -> Result<Vec<Hash>, Error> {
        self.rows().nodes(level, start, count)
    }
}
