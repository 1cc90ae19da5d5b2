//! RocksDB: its settings, and the rows of the log.

mod rewrite;
pub(crate) mod streams;
mod table;
pub(crate) mod tree;
mod upkeep;
mod writes;

use std::{path::Path, sync::Arc};

use counterfoil_statement::{Entry, EntryIndex, Leaf, Ruling, Statement, codec};
use counterfoil_tlog::{Hash, Head, leaf_hash};
use rocksdb::{
    Cache, ColumnFamily, ColumnFamilyDescriptor, DB, DBPinnableSlice, DBRecoveryMode, Env,
    FlushOptions, Options, ReadOptions, Snapshot, WriteBatch, WriteOptions,
};
use serde::de::DeserializeOwned;
use serde_bytes::Bytes;
use strum::VariantArray;

pub(crate) use self::{
    table::Table,
    writes::{Scan, Writes},
};
use crate::{Error, priority::giving_way};

/// Data blocks, indexes and filters all live within this, so memory does not grow with the log.
const BLOCK_CACHE_BYTES: usize = 192 << 20;
/// Stays under the usual limit of 1,024 descriptors, with room for connections.
const OPEN_FILES: i32 = 512;

pub(crate) const HEAD: &[u8] = b"head";
pub(crate) const CHECKPOINT: &[u8] = b"checkpoint";
/// How far a node has read its replicated log: a CBOR map whose `head` is the tree so far.
pub const POSITION: &[u8] = b"cluster";

fn descriptors(cache: &Cache) -> impl Iterator<Item = ColumnFamilyDescriptor> {
    let tables = Table::VARIANTS.iter();
    tables.map(|table| ColumnFamilyDescriptor::new(table.name(), table.options(cache)))
}

fn database_options() -> Options {
    let mut options = Options::default();
    // The default would drop all that follows a damaged record, and so forget receipts in
    // silence. This forgives only a last write that is cut short, for which no receipt was given.
    options.set_wal_recovery_mode(DBRecoveryMode::TolerateCorruptedTailRecords);
    options.set_track_and_verify_wals_in_manifest(true);
    // The projections have no write-ahead log, so a crash must take them all back to one moment.
    options.set_atomic_flush(true);
    // A commit then never waits while projections go into memory. A snapshot may hold part of a write
    // under way, which is harmless: no view is made during its own, or looks past its head.
    options.set_unordered_write(true);
    options.set_max_open_files(OPEN_FILES);
    // A commit's sync would otherwise queue behind the sync of a whole new file.
    options.set_bytes_per_sync(1 << 20);
    options.set_keep_log_file_num(3);
    options.set_max_log_file_size(8 << 20);
    options
}

/// One for flushes and one for compactions, as RocksDB would start them. All stores share them.
fn start_background_threads() -> Result<(), Error> {
    giving_way(|| {
        let mut threads = Env::new()?;
        threads.set_high_priority_background_threads(1);
        threads.set_background_threads(1);
        Ok(())
    })
}

pub struct Store {
    db: DB,
    cache: Cache,
}

impl Store {
    pub(crate) fn open(path: &Path, create: bool) -> Result<Self, Error> {
        let mut options = database_options();
        options.create_if_missing(create);
        Self::open_from(path, options)
    }

    fn open_from(path: &Path, mut options: Options) -> Result<Self, Error> {
        start_background_threads()?;
        options.create_missing_column_families(true);
        let cache = Cache::new_lru_cache(BLOCK_CACHE_BYTES);
        let db = DB::open_cf_descriptors(&options, path, descriptors(&cache))?;
        Ok(Self { db, cache })
    }

    /// It changes no file, so it opens on a full disk.
    pub(crate) fn read_only(path: &Path) -> Result<Self, Error> {
        let (options, cache) = (database_options(), Cache::new_lru_cache(BLOCK_CACHE_BYTES));
        let db = DB::open_cf_descriptors_read_only(&options, path, descriptors(&cache), false)?;
        Ok(Self { db, cache })
    }

    pub(crate) fn table(&self, table: Table) -> &ColumnFamily {
        self.db
            .cf_handle(table.name())
            .expect("every table is opened with the store")
    }

    fn batch_of(&self, entries: &[StoredEntry], writes: &Writes) -> WriteBatch {
        let bytes = entries.iter().map(|it| it.leaf.len() + it.body.len() + 32);
        let mut batch = WriteBatch::with_capacity_bytes(bytes.sum::<usize>() + 1024);
        let (leaves, bodies) = (self.table(Table::Leaves), self.table(Table::Bodies));
        for entry in entries {
            let key = entry.index.0.to_be_bytes();
            batch.put_cf(leaves, key, &entry.leaf);
            batch.put_cf(bodies, key, &entry.body);
        }
        for &table in Table::VARIANTS {
            let family = self.table(table);
            for (key, row) in writes.of(table) {
                match row {
                    Some(row) => batch.put_cf(family, key, row),
                    None => batch.delete_cf(family, key),
                }
            }
        }
        batch
    }

    /// One atomic write, which returns only once the disk has it.
    pub(crate) fn write_synced(&self, entries: &[StoredEntry], rest: &Writes) -> Result<(), Error> {
        let (batch, mut options) = (self.batch_of(entries, rest), WriteOptions::default());
        options.set_sync(true);
        options.set_memtable_insert_hint_per_batch(true);
        self.note_failure(self.db.write_opt(batch, &options))
    }

    /// For derived rows. Until the next flush a crash loses them, and all that were written after them.
    pub(crate) fn write_unlogged(&self, writes: &Writes) -> Result<(), Error> {
        let mut options = WriteOptions::default();
        options.disable_wal(true);
        options.set_memtable_insert_hint_per_batch(true);
        Ok(self.db.write_opt(self.batch_of(&[], writes), &options)?)
    }

    /// Of all tables as one.
    pub(crate) fn flush(&self) -> Result<(), Error> {
        let tables = Vec::from_iter(Table::VARIANTS.iter().map(|it| self.table(*it)));
        Ok(self.db.flush_cfs_opt(&tables, &FlushOptions::default())?)
    }

    /// Reads what has been written so far.
    pub(crate) fn latest(&self) -> Rows<'_> {
        Rows {
            store: self,
            snapshot: None,
            unwritten: &writes::NOTHING,
            size: u64::MAX,
            fills_cache: true,
        }
    }
}

self_cell::self_cell! {
    /// The store as it was at one moment.
    pub(crate) struct StoreSnapshot {
        owner: Arc<Store>,
        #[covariant]
        dependent: Snapshot,
    }
}

impl StoreSnapshot {
    pub fn now(store: Arc<Store>) -> Arc<Self> {
        Self::new(store, |store| store.db.snapshot()).into()
    }

    pub fn sequence(&self) -> u64 {
        self.borrow_dependent().sequence_number()
    }

    /// It may have entries past the first `size`, whose fate was still unknown. They are not shown.
    pub fn rows(&self, size: u64, fills_cache: bool) -> Rows<'_> {
        Rows {
            store: self.borrow_owner(),
            snapshot: Some(self.borrow_dependent()),
            unwritten: &writes::NOTHING,
            size,
            fills_cache,
        }
    }
}

/// An entry as its two rows.
#[derive(Debug, Clone)]
pub struct StoredEntry {
    pub index: EntryIndex,
    pub leaf: Vec<u8>,
    pub body: Vec<u8>,
}

impl StoredEntry {
    /// The statement is kept decoded: base64 would hide its repetition from the compressor.
    pub(crate) fn new(entry: &Entry, before: Option<EntryIndex>, statement: &Statement) -> Self {
        let [header, payload, signature] = statement.jws().segments();
        Self {
            index: entry.index,
            leaf: codec::encode(&(Bytes::new(entry.leaf_bytes()), before)),
            body: codec::encode(
                &[entry.ruling_bytes(), header, payload, signature].map(Bytes::new),
            ),
        }
    }

    pub fn leaf_hash(&self) -> Result<Hash, Error> {
        Ok(leaf_hash(split_leaf(&self.leaf)?.0))
    }

    /// The index of its stream's entry before it.
    pub(crate) fn before(&self) -> Result<Option<EntryIndex>, Error> {
        Ok(split_leaf(&self.leaf)?.1)
    }

    /// Checks that the leaf commits to the ruling, and the ruling to the statement.
    pub(crate) fn decode(&self) -> Result<(Entry, Statement), Error> {
        if let Some((by, _)) = erased_by(&self.body)? {
            let index = self.index;
            return Err(Error::Erased { index, by });
        }
        let damaged = |why: &str| Error::Damaged(format!("entry {}: {why}", self.index));
        let decode = || {
            let (leaf, _): (&Bytes, Option<EntryIndex>) = codec::decode("leaf", &self.leaf)?;
            let [ruling, jws @ ..]: [&Bytes; 4] = codec::decode("body", &self.body)?;
            let entry = Entry::decode(self.index, leaf.to_vec(), ruling.to_vec())?;
            Statement::of_segments(jws.map(|it| &**it)).map(|statement| (entry, statement))
        };
        let (entry, statement) = decode().map_err(|cause| damaged(&cause.to_string()))?;
        if entry.ruling.statement != statement.digest() {
            return Err(damaged("its statement's hash is not the one in its ruling"));
        }
        Ok((entry, statement))
    }
}

/// If `body` is erased: the entry that erased it, and its ruling if that was kept.
pub fn erased_by(body: &[u8]) -> Result<Option<(EntryIndex, Option<&Bytes>)>, Error> {
    const CBOR_ARRAY_OF_TWO: u8 = 0x82;
    match body.first() {
        Some(&CBOR_ARRAY_OF_TWO) => Ok(Some(codec::decode("erased body", body)?)),
        _ => Ok(None),
    }
}

pub(crate) fn split_leaf(row: &[u8]) -> Result<(&Bytes, Option<EntryIndex>), Error> {
    Ok(codec::decode("leaf", row)?)
}

/// The range of the keys that start with `prefix` and go on for at most 32 bytes.
pub(crate) fn under(prefix: &[u8]) -> (Vec<u8>, Vec<u8>) {
    (prefix.into(), [prefix, &[0xff; 33]].concat())
}

/// Read access, to the latest rows or to a snapshot.
#[derive(Clone, Copy)]
pub(crate) struct Rows<'a> {
    store: &'a Store,
    snapshot: Option<&'a Snapshot<'a>>,
    unwritten: &'a Writes,
    size: u64,
    fills_cache: bool,
}

impl<'a> Rows<'a> {
    /// The same, without the snapshot.
    pub fn latest(self) -> Self {
        self.store.latest().with(self.unwritten)
    }

    /// As if these derived rows had been written.
    pub fn with(self, unwritten: impl Into<Option<&'a Writes>>) -> Self {
        let unwritten = unwritten.into().unwrap_or(&writes::NOTHING);
        Self { unwritten, ..self }
    }

    pub fn uncached(self) -> Self {
        Self {
            fills_cache: false,
            ..self
        }
    }

    fn options(self) -> ReadOptions {
        let mut options = ReadOptions::default();
        options.fill_cache(self.fills_cache);
        if let Some(snapshot) = self.snapshot {
            options.set_snapshot(snapshot);
        }
        options
    }

    pub fn bytes(self, table: Table, key: &[u8]) -> Result<Option<Vec<u8>>, Error> {
        if let Some(row) = self.unwritten.of(table).get(key) {
            return Ok(row.clone());
        }
        let (db, table) = (&self.store.db, self.store.table(table));
        let row = match self.snapshot {
            Some(_) => db.get_pinned_cf_opt(table, key, &self.options()),
            None => db.get_pinned_cf(table, key),
        };
        Ok(self.note_failure(row)?.map(|row| row.to_vec()))
    }

    /// The rows of many entries at once, so that neighbours share the read of a block.
    pub fn numbered(self, table: Table, indices: &[EntryIndex]) -> Result<Vec<Vec<u8>>, Error> {
        let keys = Vec::from_iter(indices.iter().map(|index| entry_key(index.0)));
        let (db, options) = (&self.store.db, self.options());
        let rows = db.batched_multi_get_cf_opt(self.store.table(table), &keys, false, &options);
        let found = |(row, &index): (Result<Option<DBPinnableSlice>, rocksdb::Error>, _)| {
            let row = self.note_failure(row)?;
            Ok(row.ok_or_else(|| table.lacks(index))?.to_vec())
        };
        rows.into_iter().zip(indices).map(found).collect()
    }

    pub fn get<T: DeserializeOwned>(self, table: Table, key: &[u8]) -> Result<Option<T>, Error> {
        let row = self.bytes(table, key)?;
        self.note_failure(row.map(|row| codec::decode(table.name(), &row)).transpose())
    }

    /// The keys from `from` up to but not including `to`. It has yet to seek.
    pub fn range(self, table: Table, from: Vec<u8>, to: Vec<u8>) -> Scan<'a> {
        let (db, mut options) = (&self.store.db, self.options());
        options.set_iterate_range(from.clone()..to.clone());
        let stored = db.raw_iterator_cf_opt(self.store.table(table), options);
        Scan::new(stored, self.unwritten.of(table), (from, to))
    }

    /// At the first row of a whole table.
    pub fn all(self, table: Table) -> Scan<'a> {
        // No key is as long as this one.
        let mut rows = self.range(table, Vec::new(), vec![u8::MAX; 256]);
        rows.seek(&[]);
        rows
    }

    /// Up to `limit` rows in order, each as `read` makes it from key and value.
    pub fn scan<T>(
        self,
        table: Table,
        (from, to): (Vec<u8>, Vec<u8>),
        limit: usize,
        mut read: impl FnMut(&[u8], &[u8]) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        let (mut rows, mut found) = (self.range(table, from, to), Vec::new());
        rows.seek(&[]);
        while let Some((key, value)) = rows.item().filter(|_| found.len() < limit) {
            found.push(read(key, value)?);
            rows.advance();
        }
        self.note_failure(rows.status())?;
        Ok(found)
    }

    /// Exactly `count` rows with consecutive numbers. A gap is damage.
    fn run<T>(
        self,
        table: Table,
        key: impl Fn(u64) -> Vec<u8>,
        (start, count): (u64, usize),
        mut read: impl FnMut(&[u8]) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        let end = start + count as u64;
        let found = self.scan(table, (key(start), key(end)), count, |_, value| read(value))?;
        if found.len() < count {
            let name = table.name();
            return Err(Error::Damaged(format!(
                "{name} are missing between {start} and {}",
                end - 1
            )));
        }
        Ok(found)
    }

    pub fn head(self) -> Result<Head, Error> {
        self.get(Table::Meta, HEAD)?
            .ok_or_else(|| Error::Damaged("the store has no head".into()))
    }

    pub fn leaves<T>(
        self,
        start: u64,
        count: usize,
        read: impl Fn(&[u8]) -> T,
    ) -> Result<Vec<T>, Error> {
        self.run(Table::Leaves, entry_key, (start, count), |row| {
            Ok(read(split_leaf(row)?.0))
        })
    }

    fn row_of(self, table: Table, index: EntryIndex) -> Result<Vec<u8>, Error> {
        let row = self.bytes(table, &index.0.to_be_bytes())?;
        row.filter(|_| index.0 < self.size)
            .ok_or_else(|| table.lacks(index))
    }

    pub fn leaf(self, index: EntryIndex) -> Result<(Leaf, Option<EntryIndex>), Error> {
        let row = self.row_of(Table::Leaves, index)?;
        let (leaf, before) = split_leaf(&row)?;
        Ok((Leaf::decode(leaf)?, before))
    }

    /// Checked against its leaf. The statement is not parsed.
    pub fn ruling(self, index: EntryIndex) -> Result<Ruling, Error> {
        let stored = self.entry(index)?;
        let ruling = match erased_by(&stored.body)? {
            Some((by, kept)) => kept.ok_or(Error::Erased { index, by })?,
            None => codec::decode::<[&Bytes; 4]>("body", &stored.body)?[0],
        };
        Ok(Entry::decode(index, split_leaf(&stored.leaf)?.0.to_vec(), ruling.to_vec())?.ruling)
    }

    pub fn entry(self, index: EntryIndex) -> Result<StoredEntry, Error> {
        Ok(StoredEntry {
            index,
            leaf: self.row_of(Table::Leaves, index)?,
            body: self.row_of(Table::Bodies, index)?,
        })
    }

    pub fn entries(self, start: u64, count: usize) -> Result<Vec<StoredEntry>, Error> {
        let whole = |table| self.run(table, entry_key, (start, count), |row| Ok(row.to_vec()));
        let rows = whole(Table::Leaves)?.into_iter().zip(whole(Table::Bodies)?);
        let indices = (start..).map(EntryIndex);
        Ok(indices
            .zip(rows)
            .map(|(index, (leaf, body))| StoredEntry { index, leaf, body })
            .collect())
    }
}

pub(crate) fn entry_key(index: u64) -> Vec<u8> {
    index.to_be_bytes().into()
}
