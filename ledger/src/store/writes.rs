//! Derived rows on their way to the store, and reading through those that it cannot take.

use std::{
    cmp::Ordering,
    collections::{BTreeMap, btree_map},
};

use rocksdb::DBRawIterator;
use strum::VariantArray;

use super::table::Table;

/// `None` deletes a row.
type Sorted = BTreeMap<Vec<u8>, Option<Vec<u8>>>;

/// The last word on each row, in the order of the keys, in which RocksDB takes them fastest.
#[derive(Default, Clone)]
pub(crate) struct Writes([Sorted; Table::VARIANTS.len()]);

pub(super) static NOTHING: Writes = Writes([const { Sorted::new() }; _]);

impl Writes {
    pub fn set(&mut self, table: Table, key: impl Into<Vec<u8>>, row: Option<Vec<u8>>) {
        self.0[table as usize].insert(key.into(), row);
    }

    /// For many rows at once. Of two for one key, the later stands.
    pub fn set_all(
        &mut self,
        table: Table,
        rows: impl IntoIterator<Item = (Vec<u8>, Option<Vec<u8>>)>,
    ) {
        self.0[table as usize].append(&mut Sorted::from_iter(rows));
    }

    pub fn add(&mut self, later: Self) {
        for (rows, later) in self.0.iter_mut().zip(later.0) {
            rows.extend(later);
        }
    }

    pub fn of(&self, table: Table) -> &Sorted {
        &self.0[table as usize]
    }

    pub fn iter(&self) -> impl Iterator<Item = (Table, &[u8], Option<&[u8]>)> {
        Table::VARIANTS.iter().flat_map(|&table| {
            let rows = self.of(table).iter();
            rows.map(move |(key, row)| (table, &key[..], row.as_deref()))
        })
    }

    pub fn bytes(&self) -> usize {
        let sizes = self.iter();
        sizes.fold(0, |sum, (_, key, row)| {
            sum + key.len() + row.map_or(0, <[u8]>::len)
        })
    }
}

/// A walk over a range of rows: the stored ones, as the unwritten ones would leave them.
/// It ends early on an error, so ask its `status` at the end.
pub(crate) struct Scan<'a> {
    stored: DBRawIterator<'a>,
    unwritten: &'a Sorted,
    range: (Vec<u8>, Vec<u8>),
    is_falling: bool,
    /// The unwritten row that comes next, and those after it.
    nearest: Option<(&'a Vec<u8>, &'a Option<Vec<u8>>)>,
    further: btree_map::Range<'a, Vec<u8>, Option<Vec<u8>>>,
}

impl<'a> Scan<'a> {
    pub(super) fn new(
        stored: DBRawIterator<'a>,
        unwritten: &'a Sorted,
        range: (Vec<u8>, Vec<u8>),
    ) -> Self {
        Self {
            stored,
            unwritten,
            range,
            is_falling: false,
            nearest: None,
            further: btree_map::Range::default(),
        }
    }

    /// Goes to the first row that is not before `key`, to walk up from there.
    pub fn seek(&mut self, key: &[u8]) {
        let from = key.max(&self.range.0).to_vec();
        self.stored.seek(&from);
        self.begin(from, false);
    }

    /// Goes to the last row, to walk down from there.
    pub fn seek_to_last(&mut self) {
        self.stored.seek_to_last();
        self.begin(self.range.0.clone(), true);
    }

    fn begin(&mut self, from: Vec<u8>, is_falling: bool) {
        self.further = self
            .unwritten
            .range::<Vec<u8>, _>(&from..(&self.range.1).max(&from));
        self.is_falling = is_falling;
        self.step_unwritten();
        self.skip_deleted();
    }

    pub fn item(&self) -> Option<(&[u8], &[u8])> {
        match self.nearest {
            Some((key, Some(row))) if self.order(key).is_lt() => Some((key, row)),
            _ => self.stored.item(),
        }
    }

    pub fn key(&self) -> Option<&[u8]> {
        self.item().map(|(key, _)| key)
    }

    /// Leaves the present row, which must exist.
    pub fn advance(&mut self) {
        match self.nearest {
            Some((key, _)) if self.order(key).is_lt() => self.step_unwritten(),
            _ => self.step_stored(),
        }
        self.skip_deleted();
    }

    pub fn status(&self) -> Result<(), rocksdb::Error> {
        self.stored.status()
    }

    /// Whether `key` comes before the next stored row.
    fn order(&self, key: &[u8]) -> Ordering {
        match self.stored.key() {
            Some(stored) if self.is_falling => stored.cmp(key),
            Some(stored) => key.cmp(stored),
            None => Ordering::Less,
        }
    }

    fn skip_deleted(&mut self) {
        while let Some((key, row)) = self.nearest {
            match self.order(key) {
                Ordering::Equal => self.step_stored(),
                Ordering::Less if row.is_none() => self.step_unwritten(),
                _ => return,
            }
        }
    }

    fn step_stored(&mut self) {
        match self.is_falling {
            true => self.stored.prev(),
            false => self.stored.next(),
        }
    }

    fn step_unwritten(&mut self) {
        self.nearest = match self.is_falling {
            true => self.further.next_back(),
            false => self.further.next(),
        };
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;
    use crate::Store;

    #[test]
    fn unwritten_rows_read_as_they_do_once_they_are_written() {
        let folder = tempfile::tempdir().unwrap();
        let (store, mut random) = (
            Store::open(folder.path(), true).unwrap(),
            StdRng::seed_from_u64(1),
        );
        for round in 0..200u8 {
            let mut writes = Writes::default();
            for _ in 0..random.random_range(0..12) {
                let row = random.random::<bool>().then(|| vec![round]);
                writes.set(Table::Index, [random.random_range(0..16)], row);
            }
            let [from, to, sought] = [(); 3].map(|()| vec![random.random_range(0..17)]);
            let read = |rows: crate::store::Rows<'_>| {
                let mut seen = vec![rows.bytes(Table::Index, &sought).unwrap()];
                for is_falling in [false, true] {
                    let mut scan = rows.range(Table::Index, from.clone(), to.clone());
                    match is_falling {
                        true => scan.seek_to_last(),
                        false => scan.seek(&sought),
                    }
                    while let Some((key, row)) = scan.item() {
                        seen.push(Some([key, row].concat()));
                        scan.advance();
                    }
                }
                seen
            };
            let through = read(store.latest().with(&writes));
            store.write_unlogged(&writes).unwrap();
            assert_eq!(through, read(store.latest()), "round {round}");
        }
    }
}
