//! Between the table of bodies and its topic: what a batch puts there, and what must go again.
//!
//! No value is ever replaced. An erasure adds what remains of a row under a new key, and once it is
//! in the log each node owes the old key a tombstone. So a writer that is deposed destroys nothing,
//! and no crash leaves an erased body behind.

use counterfoil_custody::EXHIBIT_BYTES;
use counterfoil_ledger::{
    Error, Exhibits, Store, StoredEntry,
    replica::{MetaRow, erased_by},
};
use counterfoil_statement::EntryIndex;

use crate::{publisher::Publisher, reader::ReadBatch, wire::Key};

const PART_BYTES: usize = 1 << 20;
const PARTS: u8 = EXHIBIT_BYTES.div_ceil(PART_BYTES as u64) as u8;
/// Starts the row of each key that is owed a tombstone.
const OWED: &[u8] = b"owed";
const TOMBSTONES_AT_ONCE: usize = 10_000;

/// `batch` has the entries that are not yet in `store`.
fn key_of(
    store: &Store,
    batch: &[StoredEntry],
    index: EntryIndex,
    body: &[u8],
) -> Result<Key, Error> {
    let by = erased_by(body)?.map_or(index, |(by, _)| by);
    let written_by = match batch.binary_search_by_key(&by, |it| it.index) {
        Ok(place) => batch[place].leaf_hash()?,
        Err(_) => store.leaf_hash(by)?,
    };
    Ok(Key {
        index,
        written_by,
        part: 0,
    })
}

/// The records of a batch: its entries' rows, their files, and what remains of the rows it erases.
pub(crate) fn outgoing(
    store: &Store,
    exhibits: &Exhibits,
    entries: &[StoredEntry],
    erased: Vec<(EntryIndex, Vec<u8>)>,
) -> Result<Vec<(Key, Vec<u8>)>, Error> {
    let mut records = Vec::with_capacity(entries.len());
    for entry in entries {
        let key = key_of(store, entries, entry.index, &entry.body)?;
        records.push((key, entry.body.clone()));
        if let Some(held) = entry.exhibit()? {
            let file = exhibits.read(held.session, held.sha256)?;
            let parts = (1..).zip(file.chunks(PART_BYTES));
            records.extend(parts.map(|(part, bytes)| (Key { part, ..key }, bytes.to_vec())));
        }
    }
    for (index, body) in erased {
        records.push((key_of(store, entries, index, &body)?, body));
    }
    Ok(records)
}

impl ReadBatch {
    /// Its new entries. A body that has gone is empty. Their files are stored on the way.
    pub fn unpack(&self, exhibits: &Exhibits) -> Result<Vec<StoredEntry>, Error> {
        let first = self.trailer.extends.size;
        let entry = |(index, leaf): (u64, &serde_bytes::ByteBuf)| StoredEntry {
            index: EntryIndex(index),
            leaf: leaf.to_vec(),
            body: Vec::new(),
        };
        let mut entries = Vec::from_iter((first..).zip(&self.leaves).map(entry));
        for records in self
            .bodies
            .chunk_by(|one, next| one.0.index == next.0.index)
        {
            let [(key @ Key { part: 0, .. }, body), parts @ ..] = records else {
                continue;
            };
            let place = key.index.0.checked_sub(first);
            let Some(entry) = place.and_then(|place| entries.get_mut(place as usize)) else {
                continue;
            };
            entry.body.clone_from(body);
            if let Some(held) = entry.exhibit()? {
                let file = Vec::from_iter(parts.iter().map(|(_, bytes)| &bytes[..])).concat();
                // One that has lost a part is of a session that a later batch erases.
                exhibits.keep(held.session, &file)?;
            }
        }
        Ok(entries)
    }

    /// The older rows that it overwrites.
    pub fn erased(&self) -> impl Iterator<Item = &(Key, Vec<u8>)> {
        self.bodies
            .iter()
            .filter(|(key, _)| !self.is_new(key.index))
    }

    /// The rows that note the tombstones which are owed once it is written.
    pub fn owed(&self, store: &Store) -> Result<Vec<MetaRow>, Error> {
        let mut owed = self.orphans.clone();
        for (Key { index, .. }, _) in self.erased() {
            let old = store.entries(index.0, 1)?.remove(0);
            if !old.body.is_empty() {
                let key = key_of(store, &[], *index, &old.body)?;
                let parts = old.exhibit()?.map_or(0, |_| PARTS);
                owed.extend((0..=parts).map(|part| Key { part, ..key }));
            }
        }
        let row = |key: Key| ([OWED, &key.encode()].concat(), Some(Vec::new()));
        Ok(owed.into_iter().map(row).collect())
    }
}

/// Sends the tombstones that this node owes. Every node does, so none has to take over from another.
pub(crate) fn send_owed_tombstones(store: &Store, publisher: &Publisher) -> Result<(), Error> {
    let (mut dead, mut done) = (Vec::new(), Vec::new());
    for row in store.meta_keys(OWED, TOMBSTONES_AT_ONCE)? {
        let Some(key) = Key::decode(&row[OWED.len()..]) else {
            continue;
        };
        done.push((row, None));
        // A tombstone cannot be taken back, so the table has the last word on what is alive.
        let body = store.body(key.index)?.filter(|it| !it.is_empty());
        let alive = body.map(|body| key_of(store, &[], key.index, &body));
        if alive.transpose()? != Some(Key { part: 0, ..key }) {
            dead.push(key);
        }
    }
    if done.is_empty() {
        return Ok(());
    }
    publisher.send_tombstones(&dead)?;
    store.write_meta(done)
}
