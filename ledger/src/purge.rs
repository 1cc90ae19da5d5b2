//! The thread that takes erased bytes out of the files. Each step may be done twice, so whatever
//! a crash interrupts is finished after the next start.

use std::{
    fs,
    path::Path,
    sync::{
        Arc,
        mpsc::{self, RecvTimeoutError},
    },
    time::Duration,
};

use counterfoil_files::if_present;
use counterfoil_folder::{DAMAGED, Folder, SCRATCH, SNAPSHOT, at, sync};

use crate::{
    Error, Exhibits, Store,
    erasure::marks,
    projections::Projections,
    store::{Table, entry_key},
    worker::Worker,
};

const POLL: Duration = Duration::from_millis(100);
const RETRY: Duration = Duration::from_secs(30);
/// Erasures in one purge. The more there are, the fewer times a file is rewritten.
const MARKS_AT_ONCE: usize = 20_000;

struct Purge {
    store: Arc<Store>,
    projections: Arc<Projections>,
    closing: mpsc::Receiver<()>,
    folder: Arc<Folder>,
}

/// Dropping the worker finishes what no reader holds up.
pub(crate) fn start(
    store: Arc<Store>,
    folder: Arc<Folder>,
    projections: Arc<Projections>,
) -> Result<Worker, Error> {
    Worker::spawn("purge", |closing| {
        let purge = Purge {
            store,
            projections,
            closing,
            folder,
        };
        purge.run();
    })
}

impl Purge {
    fn run(self) {
        let mut pause = Duration::ZERO;
        loop {
            let is_last = !self.sleep(pause);
            pause = POLL;
            if let Err(cause) = self.purge() {
                tracing::error!(%cause, "erased data is still in the files; the purge will be tried again");
                pause = RETRY;
            }
            if is_last {
                return;
            }
        }
    }

    /// False, at once, if the ledger is closing.
    fn sleep(&self, time: Duration) -> bool {
        self.closing.recv_timeout(time) == Err(RecvTimeoutError::Timeout)
    }

    /// False if the ledger closes first.
    fn wait_until(&self, holds: impl Fn() -> Result<bool, Error>) -> Result<bool, Error> {
        while !holds()? {
            if !self.sleep(POLL / 10) {
                return holds();
            }
        }
        Ok(true)
    }

    fn purge(&self) -> Result<(), Error> {
        // A mark may go only with a flush that has its erasure's projections.
        let (written, view) = (self.projections.written(), self.projections.recent());
        let marks = marks(view.rows(), written.min(view.head().size), MARKS_AT_ONCE)?;
        let since = view.snapshot.sequence();
        drop(view);
        // RocksDB keeps whatever a snapshot can see. And a request that has one from before the
        // erasure may yet store an exhibit.
        if marks.is_empty() || !self.wait_until(|| self.store.has_no_snapshot_before(since))? {
            return Ok(());
        }
        let each = || marks.iter().map(|(_, mark)| mark);
        let streams = || each().flat_map(|mark| &mark.streams);
        let exhibits = Exhibits::of(self.folder.path());
        streams().try_for_each(|stream| remove(&exhibits.folder(*stream)))?;
        for copy in [SCRATCH, DAMAGED] {
            remove(&self.folder.path().join(copy))?;
        }

        let bodies = each()
            .flat_map(|mark| &mark.bodies)
            .map(|index| entry_key(index.0));
        let index = each().flat_map(|mark| &mark.index).map(|key| key.to_vec());
        // From a stream's own row to the last part that its state can have had.
        let states = streams().flat_map(|id| [id.0.to_vec(), [id.0, [u8::MAX; 32]].concat()]);
        let stale = self.store.rewrite([
            (Table::Bodies, bodies.collect()),
            (Table::Streams, states.collect()),
            (Table::Index, index.collect()),
        ])?;
        // A backup under way has links of its own to the old files.
        let links = self.folder.path().join(SNAPSHOT);
        if !self.wait_until(|| Ok(self.store.has_deleted(&stale)? && !links.exists()))? {
            return Ok(());
        }
        // So that a power cut cannot bring back a file whose mark is gone.
        sync(&self.folder.db())?;
        let done = marks.iter().map(|(key, _)| (key.clone(), None));
        self.store.write_meta(done.collect())?;
        tracing::info!(erasures = marks.len(), "erased data has left the files");
        Ok(())
    }
}

fn remove(folder: &Path) -> Result<(), Error> {
    let removed = at(folder, if_present(fs::remove_dir_all(folder)))?;
    Ok(removed.and(folder.parent()).map_or(Ok(()), sync)?)
}
