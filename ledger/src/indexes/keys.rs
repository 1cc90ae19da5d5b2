//! The keys of the index table. A key starts with its family, and never holds a DID, a name or a
//! term in clear.

use std::collections::BTreeMap;

use crate::{
    Error,
    store::{Rows, Table},
};

pub(crate) type Row = (Vec<u8>, Vec<u8>);

#[derive(Clone, Copy)]
pub(crate) enum Family {
    /// How far, and by which version, the projections were built.
    Built,
    Sessions,
    Members,
    Deadlines,
    Alerts,
    AlertLists,
    AlertCounts,
    Named,
    Scored,
    Deals,
    Registry,
    Retention,
    Incidents,
    AlertHashes,
    Upgrade,
}

impl Family {
    pub fn key(self, parts: &[&[u8]]) -> Vec<u8> {
        let mut key = Vec::with_capacity(64);
        key.push(self as u8);
        parts.iter().for_each(|part| key.extend_from_slice(part));
        key
    }
}

/// A time in a form that sorts as bytes.
pub(crate) fn sortable(time_ms: i64) -> [u8; 8] {
    (time_ms.max(0) as u64).to_be_bytes()
}

pub(crate) fn prefix<const N: usize>(hash: [u8; 32]) -> [u8; N] {
    std::array::from_fn(|place| hash[place])
}

/// The last `N` bytes of a key.
pub(crate) fn end_of<const N: usize>(key: &[u8]) -> Result<[u8; N], Error> {
    let end = key.last_chunk().copied();
    end.ok_or_else(|| Error::Damaged("a key of the index is cut short".into()))
}

/// The last `limit` rows of several lists together. `read` gives a row's place, which rises with
/// its key within each list, and what to keep of it, if it counts. One list is open at a time,
/// since each holds a block of every file that it may lie in.
pub(crate) fn newest<K: Ord + Copy, V>(
    rows: Rows<'_>,
    lists: impl IntoIterator<Item = (Vec<u8>, Vec<u8>)>,
    limit: usize,
    read: impl Fn(&[u8], &[u8]) -> Result<(K, Option<V>), Error>,
) -> Result<BTreeMap<K, V>, Error> {
    let mut newest = BTreeMap::new();
    for (from, to) in lists {
        let mut list = rows.range(Table::Index, from, to);
        list.seek_to_last();
        while let Some((key, value)) = list.item() {
            let (place, kept) = read(key, value)?;
            if newest.len() == limit && newest.keys().next().is_none_or(|it| place < *it) {
                break;
            }
            newest.extend(kept.map(|it| (place, it)));
            if newest.len() > limit {
                newest.pop_first();
            }
            list.advance();
        }
        rows.note_failure(list.status())?;
    }
    Ok(newest)
}
