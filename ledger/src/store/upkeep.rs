//! Damage to the store's files, and copies of them.
//!
//! RocksDB checks each block as it reads it, so damage shows when something first needs the block.
//! That leaves a note, and the next start reads the projections through before it trusts them.

use std::{
    fs::{self, File},
    path::Path,
};

use counterfoil_files::if_present;
use counterfoil_folder::at;
use rocksdb::{
    DB, IngestExternalFileOptions, SstFileWriter, backup::BackupEngine, checkpoint::Checkpoint,
};
use strum::VariantArray;

use super::{Rows, Store, Table, Writes, database_options, streams::stream_of};
use crate::Error;

/// RocksDB leaves a file alone whose name it does not know.
const SUSPECT: &str = "SUSPECT";
const INGESTING: &str = "INGESTING";

impl Store {
    /// Opens the store with its projections emptied, in whatever state their files are. They stay
    /// unless the log passes `check`.
    pub(crate) fn without_projections(
        path: &Path,
        check: impl FnOnce(Rows<'_>) -> Result<(), Error>,
    ) -> Result<Self, Error> {
        // Without its checks RocksDB would also pass over damage to the log, so they run on that first.
        let strict = database_options();
        let log = Table::VARIANTS
            .iter()
            .filter(|it| !Table::DERIVED.contains(it));
        let log = log.map(|table| table.name());
        drop(DB::open_cf_for_read_only(&strict, path, log, false)?);

        let mut lenient = database_options();
        lenient.set_paranoid_checks(false);
        let mut store = Self::open_from(path, lenient)?;
        check(store.latest())?;
        for table in Table::DERIVED {
            store.db.drop_cf(table.name())?;
            store
                .db
                .create_cf(table.name(), &table.options(&store.cache))?;
        }
        drop(store);
        let _ = fs::remove_file(path.join(SUSPECT));
        Self::open(path, false)
    }

    /// Adds rows as finished files, which spares RocksDB sorting and flushing them. Each table's
    /// are durable at once, but a crash can come between two tables.
    pub(crate) fn ingest(&self, writes: &Writes) -> Result<(), Error> {
        let (path, mut moving) = (
            self.db.path().join(INGESTING),
            IngestExternalFileOptions::default(),
        );
        moving.set_move_files(true);
        for table in Table::DERIVED
            .into_iter()
            .filter(|it| !writes.of(*it).is_empty())
        {
            // One that a crash has left may be a second name of a live file.
            at(&path, if_present(fs::remove_file(&path)))?;
            let options = table.options(&self.cache);
            let mut file = SstFileWriter::create(&options);
            file.open(&path)?;
            writes
                .of(table)
                .iter()
                .try_for_each(|(key, row)| match row {
                    Some(row) => file.put(key, row),
                    None => file.delete(key),
                })?;
            file.finish()?;
            (self.db).ingest_external_file_cf_opts(self.table(table), &moving, vec![&path])?;
        }
        Ok(())
    }

    /// Passes `result` on, and leaves the note if it is a failure.
    pub(crate) fn note_failure<T>(&self, result: Result<T, impl Into<Error>>) -> Result<T, Error> {
        result.map_err(|error| {
            // Should this fail too, the damage shows again after the next start.
            let _ = File::create(self.db.path().join(SUSPECT));
            error.into()
        })
    }

    /// Fails if the last run left the note, and a projection indeed cannot be read.
    pub(crate) fn check_if_suspect(&self) -> Result<(), Error> {
        let note = self.db.path().join(SUSPECT);
        if !note.exists() {
            return Ok(());
        }
        tracing::warn!("a read or a write failed in the last run, so the projections are checked");
        for table in Table::DERIVED {
            let read = self
                .latest()
                .read_through(table, |key, _| match (table, stream_of(key)) {
                    (Table::Streams, Some(id)) => self.latest().stream(id).map(drop),
                    _ => Ok(()),
                });
            read.map_err(|cause| Error::Damaged(format!("{}: {cause}", table.name())))?;
        }
        self.latest().check_nodes()?;
        Ok(at(&note, fs::remove_file(&note))?)
    }

    /// A store of its own at `path`, which shares this one's finished files. Writing goes on.
    pub(crate) fn snapshot_to(&self, path: &Path) -> Result<(), Error> {
        Ok(Checkpoint::new(&self.db)?.create_checkpoint(path)?)
    }

    /// Runs `look` while an idle store adds and deletes no file.
    #[cfg(test)]
    pub(crate) fn hold_still(&self, look: impl FnOnce()) {
        self.db.wait_for_compact(&Default::default()).unwrap();
        self.db.disable_file_deletions().unwrap();
        look();
        self.db.enable_file_deletions().unwrap();
    }

    pub(crate) fn back_up_to(&self, engine: &mut BackupEngine) -> Result<(), Error> {
        Ok(engine.create_new_backup(&self.db)?)
    }
}

impl Rows<'_> {
    pub fn note_failure<T>(self, result: Result<T, impl Into<Error>>) -> Result<T, Error> {
        self.store.note_failure(result)
    }

    /// Shows `visit` every key and row of a table, and so checks every block.
    pub fn read_through(
        self,
        table: Table,
        mut visit: impl FnMut(&[u8], &[u8]) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut rows = self.all(table);
        while let Some((key, row)) = rows.item() {
            visit(key, row)?;
            rows.advance();
        }
        Ok(rows.status()?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Opened read-only, RocksDB crashes on a closed write-ahead log unless it is told to track them.
    #[test]
    fn a_store_with_several_write_ahead_logs_can_lose_its_projections() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path(), true).unwrap();
        for key in [[1], [2]] {
            let mut writes = Writes::default();
            for table in [Table::Leaves, Table::Index] {
                writes.set(table, key, Some(Vec::new()));
            }
            store.write_synced(&[], &writes).unwrap();
            store.db.flush_cf(store.table(Table::Index)).unwrap();
        }
        drop(store);

        let store = Store::without_projections(folder.path(), |_| Ok(())).unwrap();
        let has = |table| store.latest().bytes(table, &[2]).unwrap().is_some();
        assert!(has(Table::Leaves) && !has(Table::Index));
    }
}
