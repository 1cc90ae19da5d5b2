//! Has RocksDB rewrite the files that hold earlier values of some rows, and no others.

use std::{collections::HashSet, path::PathBuf};

use rocksdb::{BottommostLevelCompaction, CompactOptions, LiveFile, properties};

use counterfoil_folder::{at, list};

use super::{Store, Table};
use crate::Error;

/// `keys` are in order. Each also stands for the keys that start with it, as a stream's does for its parts.
fn may_hold(file: &LiveFile, keys: &[Vec<u8>]) -> bool {
    let start = file.start_key.as_deref().unwrap_or_default();
    let first = keys.partition_point(|key| key.as_slice() < start && !start.starts_with(key));
    keys.get(first)
        .is_some_and(|key| Some(key) <= file.end_key.as_ref())
}

impl Store {
    pub(crate) fn has_no_snapshot_before(&self, sequence: u64) -> Result<bool, Error> {
        let count = self.db.property_int_value(properties::NUM_SNAPSHOTS)?;
        let oldest = self
            .db
            .property_int_value("rocksdb.oldest-snapshot-sequence")?;
        Ok(count == Some(0) || oldest.is_some_and(|oldest| oldest >= sequence))
    }

    /// Returns the files for [`Self::has_deleted`]. No snapshot may be older than the rows' last change.
    pub(crate) fn rewrite(
        &self,
        mut rows: [(Table, Vec<Vec<u8>>); 3],
    ) -> Result<Vec<PathBuf>, Error> {
        // The write-ahead log goes once every table is flushed, provided that one had something to flush.
        let mut stale = self.files("log")?;
        self.db.delete_cf(self.table(Table::Meta), [])?;
        self.flush()?;

        let mut options = CompactOptions::default();
        options.set_bottommost_level_compaction(BottommostLevelCompaction::ForceOptimized);
        let mut holders = HashSet::new();
        for (table, keys) in &mut rows {
            keys.sort_unstable();
            let mut files = self.db.live_files()?;
            files.retain(|file| file.column_family_name == table.name());
            let holding = files.iter().filter(|file| may_hold(file, keys));
            holders.extend(holding.map(|file| self.path_of(file)));
            // One compaction for the keys of each file of the last level, where most of a table is.
            let last = files.iter().map(|file| file.level).max();
            files.retain(|file| Some(file.level) == last);
            let mut starts = Vec::from_iter(files.into_iter().filter_map(|file| file.start_key));
            starts.sort_unstable();
            let place = |key: &Vec<u8>| starts.partition_point(|start| start <= key);
            for run in keys.chunk_by(|one, next| place(one) == place(next)) {
                self.db
                    .compact_range_cf_opt(self.table(*table), run.first(), run.last(), &options);
            }
        }
        // RocksDB passes over a file that spans the keys and no longer has any of them.
        for file in self.db.live_files()? {
            let table = rows
                .iter()
                .find(|it| it.0.name() == file.column_family_name);
            if let Some((table, _)) = table.filter(|_| holders.contains(&self.path_of(&file))) {
                let (from, to) = (file.start_key, file.end_key);
                self.db
                    .compact_range_cf_opt(self.table(*table), from, to, &options);
            }
        }
        // A compaction reports no failure, as of a full disk.
        if let Some(path) = self.live()?.intersection(&holders).next() {
            let cause = std::io::Error::other("RocksDB could not rewrite it; db/LOG has the cause");
            return Ok(at(path, Err(cause))?);
        }
        stale.extend(self.files("sst")?);
        Ok(stale)
    }

    /// Whether each file is deleted, or else a table's live one. RocksDB deletes the others once
    /// the last read of them has ended.
    pub(crate) fn has_deleted(&self, files: &[PathBuf]) -> Result<bool, Error> {
        let live = self.live()?;
        let mut others = files.iter().filter(|file| !live.contains(*file));
        others.try_fold(true, |gone, file| Ok(gone && !at(file, file.try_exists())?))
    }

    fn live(&self) -> Result<HashSet<PathBuf>, Error> {
        let files = self.db.live_files()?;
        Ok(files.iter().map(|file| self.path_of(file)).collect())
    }

    fn path_of(&self, file: &LiveFile) -> PathBuf {
        self.db.path().join(file.name.trim_start_matches('/'))
    }

    fn files(&self, extension: &str) -> Result<Vec<PathBuf>, Error> {
        let mut paths = list(self.db.path())?;
        paths.retain(|path| path.extension().is_some_and(|it| it == extension));
        Ok(paths)
    }
}

#[cfg(test)]
mod tests {
    use rocksdb::WaitForCompactOptions;

    use super::*;
    use crate::store::entry_key;

    #[test]
    fn a_key_that_a_compaction_has_already_dropped_does_not_hold_the_purge_up() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path(), true).unwrap();
        let index = store.table(Table::Index);
        for key in [[1], [3]] {
            store.db.put_cf(index, key, []).unwrap();
        }
        store
            .db
            .compact_range_cf(index, None::<&[u8]>, None::<&[u8]>);
        let keys = [
            (Table::Bodies, Vec::new()),
            (Table::Streams, Vec::new()),
            (Table::Index, vec![vec![2]]),
        ];
        let stale = store.rewrite(keys).unwrap();
        assert!(store.has_deleted(&stale).unwrap());
    }

    /// RocksDB's sizes are cut to a thousandth, so 8 MiB lie in its files as 8 GiB would.
    #[test]
    fn erasing_an_old_body_leaves_most_of_a_large_table_alone() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path(), true).unwrap();
        let (db, bodies) = (&store.db, store.table(Table::Bodies));
        let sizes = [
            ("target_file_size_base", "65536"),
            ("max_bytes_for_level_base", "262144"),
            ("max_compaction_bytes", "1638400"),
        ];
        db.set_options_cf(bodies, &sizes).unwrap();
        let append = |index| db.put_cf(bodies, entry_key(index), rand::random::<[u8; 1024]>());
        for index in 0..8_192 {
            append(index).unwrap();
            if index % 64 == 63 {
                store.flush().unwrap();
            }
        }
        db.wait_for_compact(&WaitForCompactOptions::default())
            .unwrap();
        let before = store.live().unwrap();

        // The file that these two are flushed to spans nearly the whole table.
        db.put_cf(bodies, entry_key(100), []).unwrap();
        append(8_192).unwrap();
        let keys = [
            (Table::Bodies, vec![entry_key(100)]),
            (Table::Streams, Vec::new()),
            (Table::Index, Vec::new()),
        ];
        let stale = store.rewrite(keys).unwrap();
        db.wait_for_compact(&WaitForCompactOptions::default())
            .unwrap();
        assert!(store.has_deleted(&stale).unwrap());
        let rewritten = before.difference(&store.live().unwrap()).count();
        println!("{rewritten} of {} files were rewritten", before.len());
        assert!(before.len() > 100 && (1..12).contains(&rewritten));
    }
}
