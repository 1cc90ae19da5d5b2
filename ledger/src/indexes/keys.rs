//! The keys of the index table. A key starts with its family, and never holds a DID, a name or a
//! term in clear.

use std::collections::{BTreeMap, BinaryHeap};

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
    People,
    Owed,
    Events,
    Dealt,
    Streams,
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

/// How many rows of a list are read when it is first opened. Each later visit reads twice as many.
const FIRST_STRIDE: usize = 16;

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
    let is_too_old = |newest: &BTreeMap<K, V>, place: K| {
        newest.len() == limit && newest.keys().next().is_none_or(|oldest| place < *oldest)
    };
    // First the lists that are yet unopened, and then the one that was left at the newest place.
    let unopened = |range| (true, None, range, FIRST_STRIDE);
    let mut unread = BinaryHeap::from_iter(lists.into_iter().map(unopened));
    while let Some((_, reached, (from, to), stride)) = unread.pop() {
        if reached.is_some_and(|place| is_too_old(&newest, place)) {
            break;
        }
        let mut list = rows.range(Table::Index, from.clone(), to);
        list.seek_to_last();
        for step in 1..=stride {
            let Some((key, value)) = list.item() else {
                break;
            };
            let (place, kept) = read(key, value)?;
            if is_too_old(&newest, place) {
                break;
            }
            newest.extend(kept.map(|it| (place, it)));
            if newest.len() > limit {
                newest.pop_first();
            }
            if step == stride {
                unread.push((false, Some(place), (from.clone(), key.into()), 2 * stride));
            }
            list.advance();
        }
        rows.note_failure(list.status())?;
    }
    Ok(newest)
}

#[cfg(test)]
mod tests {
    use std::{cell::Cell, collections::BTreeSet};

    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;
    use crate::{
        Store,
        store::{Writes, under},
    };

    #[test]
    fn merged_lists_give_their_newest_rows_and_are_read_little_further() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path(), true).unwrap();
        let (mut random, mut writes) = (StdRng::seed_from_u64(1), Writes::default());
        let mut all = BTreeSet::new();
        for (list, length) in [(0u8, 3_000), (1, 0), (2, 16), (3, 17), (4, 900), (5, 2_000)] {
            for _ in 0..length {
                let place = random.random_range(0..20_000u16);
                let key = [&[list][..], &place.to_be_bytes()].concat();
                writes.set(Table::Index, key, Some(Vec::new()));
                all.insert((place, list));
            }
        }
        store.write_unlogged(&writes).unwrap();

        for counted in [0..6, 0..1, 1..2, 3..4, 4..5] {
            for limit in [0, 1, 16, 17, 100, usize::MAX] {
                let reads = Cell::new(0);
                let read = |key: &[u8], _: &[u8]| {
                    reads.set(reads.get() + 1);
                    let place = u16::from_be_bytes(end_of(key)?);
                    Ok((place, counted.contains(&key[0]).then_some(())))
                };
                let lists = (0..6).map(|list| under(&[list]));
                let found = newest(store.latest(), lists, limit, read).unwrap();

                let counting = all.iter().filter(|it| counted.contains(&it.1));
                let places = BTreeSet::from_iter(counting.map(|it| it.0));
                let expected = Vec::from_iter(places.into_iter().rev().take(limit));
                assert_eq!(Vec::from_iter(found.into_keys().rev()), expected);
                if let Some(oldest) = expected.last().filter(|_| expected.len() == limit) {
                    let needed = all.iter().filter(|it| it.0 >= *oldest).count();
                    assert!(reads.get() <= 2 * needed + 6 * FIRST_STRIDE);
                }
            }
        }
    }
}
