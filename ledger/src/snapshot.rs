//! A still copy of the store for a backup to read, whether or not a server has the folder.
//!
//! Only the process that has a store open can take its snapshot. A backup asks for one through the
//! data folder, so it needs no address and no key, and only who may read the folder can ask.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use tempfile::TempDir;

use counterfoil_folder::{
    Error as FolderError, Folder, SNAPSHOT, at, read_if_present, scratch, write_file,
};

use crate::{Error, Store, worker::Worker};

const LOCK: &str = "backup.lock";

const WANTED: &str = "wanted";
const FAILURE: &str = "failure";
const DB: &str = "db";
const POLL: Duration = Duration::from_millis(200);
/// A server takes up the request within a poll. Any other holder of the folder never does.
const PATIENCE: Duration = Duration::from_secs(30);

/// The server's side.
pub(crate) fn offer_snapshots(data: &Path, store: Arc<Store>) -> Result<Worker, Error> {
    let (place, lock) = (data.join(SNAPSHOT), data.join(LOCK));
    Worker::every("snapshots", POLL, move || {
        if !place.exists() {
            return;
        }
        let Ok(lock) = File::open(&lock) else { return };
        if lock.try_lock().is_ok() {
            // Its backup was killed, and the links would keep erased content alive.
            let _ = fs::remove_dir_all(&place);
        } else if fs::remove_file(place.join(WANTED)).is_ok()
            && let Err(cause) = store.snapshot_to(&place.join(DB))
            && write_file(&place.join(FAILURE), cause.to_string()).is_err()
        {
            tracing::error!(%cause, "a backup's snapshot failed");
        }
    })
}

/// The backup's side. Dropping it deletes the snapshot.
pub(crate) struct Snapshot {
    place: TempDir,
    _turn: File,
}

impl Snapshot {
    /// Waits for any other backup of this folder to end.
    pub fn take(data: &Path) -> Result<Self, Error> {
        let lock = data.join(LOCK);
        let turn = at(&lock, File::create(&lock))?;
        at(&lock, turn.lock())?;
        let place = scratch(data, SNAPSHOT)?;
        let snapshot = Self { place, _turn: turn };
        let wanted = snapshot.place.path().join(WANTED);
        at(&wanted, fs::write(&wanted, ""))?;

        let asked = Instant::now();
        // RocksDB gives a snapshot its name only when it is whole.
        while !snapshot.db().exists() {
            if let Some(cause) = read_if_present(&snapshot.place.path().join(FAILURE))? {
                return Err(Error::Unfit(format!(
                    "the server could not take a snapshot: {cause}"
                )));
            }
            // Flushing a busy store takes seconds, and never this long.
            let patience = if wanted.exists() {
                PATIENCE
            } else {
                10 * PATIENCE
            };
            match Folder::open(data) {
                Ok(_) if snapshot.db().exists() => {}
                Ok(folder) => Store::open(&folder.db(), false)?.snapshot_to(&snapshot.db())?,
                Err(FolderError::InUse(_)) if asked.elapsed() < patience => thread::sleep(POLL / 4),
                Err(error) => return Err(error.into()),
            }
        }
        Ok(snapshot)
    }

    pub fn db(&self) -> PathBuf {
        self.place.path().join(DB)
    }
}
