//! Makes the derived tables from the log alone, hashing every byte of it on the way: all of them,
//! or what a crash has left them short of.

use std::{
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
        mpsc,
    },
    thread,
};

use counterfoil_folder::Folder;
use counterfoil_session::World;
use counterfoil_statement::EntryIndex;
use counterfoil_tlog::{Frontier, Head};
use rayon::prelude::*;

use crate::{
    Error, Store, StoredEntry,
    erasure::{Decoded, ErasureCheck, PurgeMark, erasure_in},
    keys::Keys,
    projector::{Changes, Projector, built_up_to, mark_built},
    store::{Rows, Table, Writes, entry_key},
};

/// Called with the entries done and the entries in all.
pub type Progress<'a> = &'a (dyn Fn(u64, u64) + Sync);

/// Entries read at a time. With the largest statements, that is 64 MiB.
const CHUNK: u64 = 256;
/// Changes are written once they hold this much memory. A session that falls within that is written once.
const WRITE_BYTES: usize = 96 << 20;

/// Deletes every projection and makes it again. The log itself is only read.
pub fn rebuild(path: &Path, progress: Progress<'_>) -> Result<Head, Error> {
    let folder = Folder::open(path)?;
    in_place(&folder.db(), Keys(path), progress)?
        .latest()
        .head()
}

/// The mark that the tables are whole goes first and comes back last, so after a crash in between
/// the next start rebuilds them.
pub(crate) fn in_place(
    db: &Path,
    keys: Keys<'_>,
    progress: Progress<'_>,
) -> Result<Arc<Store>, Error> {
    let store = Arc::new(Store::without_projections(db, |log| {
        keys.secret(log).map(drop)
    })?);
    whole(store.latest(), keys, &store, progress)?;
    Ok(store)
}

/// Fills the empty derived tables of `target`. Entries are decoded on all cores, applied in order,
/// and then encoded on all cores, a share of the streams on each.
pub(crate) fn whole(
    log: Rows<'_>,
    keys: Keys<'_>,
    target: &Arc<Store>,
    progress: Progress<'_>,
) -> Result<(), Error> {
    let (head, secret, written) = (log.head()?, keys.secret(log)?, &AtomicU64::new(0));
    let mut replay = Replay {
        projector: Projector::new(target.clone(), secret.clone(), Arc::default(), 0)?,
        tree: Frontier::default(),
        is_tail: false,
    };
    thread::scope(|scope| {
        let (sealed, changes) = mpsc::sync_channel::<(Changes, _, u64)>(0);
        let writing = scope.spawn(move || {
            changes.into_iter().try_for_each(|(changes, salt, size)| {
                target.ingest(&changes.into_writes(secret.index_key(salt)).0)?;
                written.store(size, Ordering::Release);
                Ok(())
            })
        });
        let replayed = replay.run(log, move |replay, done| {
            if replay.projector.unsealed_memory() >= WRITE_BYTES || done == head.size {
                let (changes, salt) = (replay.seal()?, replay.projector.config().salt);
                let stopped = |_| Error::Unfit("the projections cannot be written".into());
                sealed.send((changes, salt, done)).map_err(stopped)?;
            }
            replay.projector.release(written.load(Ordering::Acquire));
            progress(done, head.size);
            Ok(())
        });
        let written: Result<(), Error> = writing.join().expect("it returns its failure");
        written.and(replayed)
    })?;
    replay.check_ends(log)?;
    let mut mark = Writes::default();
    mark_built(head, &mut mark);
    target.ingest(&mark)
}

/// The rows by which the store's projections are behind its log, if they are.
pub(crate) fn tail(store: &Arc<Store>, keys: Keys<'_>) -> Result<Option<Writes>, Error> {
    let (log, head) = (store.latest(), store.latest().head()?);
    let unfit = || Error::Unfit("they are unfinished, or of another release".into());
    let built = built_up_to(log)?
        .filter(|it| it.size <= head.size)
        .ok_or_else(unfit)?;
    if built == head {
        return Ok(None);
    }
    tracing::info!(
        entries = head.size - built.size,
        "replaying the end of the log"
    );
    let mut replay = Replay {
        projector: Projector::new(store.clone(), keys.secret(log)?, Arc::default(), built.size)?,
        tree: log.frontier(built)?,
        is_tail: true,
    };
    replay.run(log, |_, _| Ok(()))?;
    let (mut writes, _) = replay.seal()?.into_writes(replay.projector.index_key());
    replay.check_ends(log)?;
    mark_built(head, &mut writes);
    Ok(Some(writes))
}

struct Replay {
    projector: Projector,
    /// Of the entries that are sealed.
    tree: Frontier,
    /// Whether it goes on from projections that the writer made.
    is_tail: bool,
}

impl Replay {
    /// Applies the rest of the log, and calls `after` with the entries done after each chunk. It
    /// fails unless each entry hashes to its leaf, or is covered by a logged erasure, and continues
    /// its stream, and time never goes back.
    fn run(
        &mut self,
        log: Rows<'_>,
        mut after: impl FnMut(&mut Self, u64) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (first, size) = (self.tree.head().size, log.head()?.size);
        thread::scope(|scope| {
            // Decoding and hashing take all cores, and run ahead of the part that must go in order.
            let (chunks, decoded) = mpsc::sync_channel(2);
            scope.spawn(move || {
                let mut starts = (first..size).step_by(CHUNK as usize);
                starts.try_for_each(|start| {
                    let chunk = read(log.uncached(), start, CHUNK.min(size - start));
                    chunks.send(chunk).ok()
                })
            });
            let (mut done, mut time_ms) = (first, i64::MIN);
            for chunk in decoded {
                for (read, before) in chunk? {
                    let (follows, at_ms) = self.apply(log, &read)?;
                    if follows != before || at_ms.is_some_and(|at_ms| at_ms < time_ms) {
                        return Err(Error::Damaged(format!("entry {done} is out of order")));
                    }
                    (done, time_ms) = (done + 1, at_ms.unwrap_or(time_ms));
                }
                after(self, done)?;
            }
            Ok(())
        })
    }

    /// Returns its stream's entry before it, and its time unless it is erased.
    fn apply(
        &mut self,
        log: Rows<'_>,
        read: &Decoded,
    ) -> Result<(Option<EntryIndex>, Option<i64>), Error> {
        let (entry, parsed) = match read {
            Decoded::Whole(entry, parsed) => (entry, parsed),
            Decoded::Erased(erased) => return Ok((self.projector.apply_erased(erased)?, None)),
        };
        // Only projections from before the erasure can hold what it took back.
        if self.is_tail && erasure_in(entry, parsed).is_some() {
            let mark: Option<PurgeMark> = log.get(Table::Meta, &PurgeMark::key(entry.index))?;
            let unfit = || Error::Unfit(format!("they lack the erasure in entry {}", entry.index));
            self.projector
                .take_back(&mark.ok_or_else(unfit)?.taken_back)?;
        }
        Ok((
            self.projector.apply(entry, parsed, None)?,
            Some(entry.ruling.time_ms),
        ))
    }

    fn seal(&mut self) -> Result<Changes, Error> {
        let mut sealed = self.projector.seal()?;
        let growth = self.tree.extend(&sealed.leaves);
        sealed.changes.rows.set_nodes(&growth);
        self.tree = growth.frontier().clone();
        Ok(sealed.changes)
    }

    fn check_ends(&self, log: Rows<'_>) -> Result<(), Error> {
        let head = log.head()?;
        let rest = (entry_key(head.size), entry_key(u64::MAX));
        let beyond = log.scan(Table::Leaves, rest, 1, |_, _| Ok(()))?;
        let damaged = || Error::Damaged("the leaves do not hash to the stored head".into());
        (self.tree.head() == head && beyond.is_empty())
            .then_some(())
            .ok_or_else(damaged)
    }
}

/// Each entry, with the one before it in its stream.
fn read(
    log: Rows<'_>,
    start: u64,
    count: u64,
) -> Result<Vec<(Decoded, Option<EntryIndex>)>, Error> {
    let decode = |cover: &mut ErasureCheck, stored: StoredEntry| {
        let remains = stored.remains()?;
        cover.check(log, &remains)?;
        Ok((remains.into(), stored.before()?))
    };
    log.entries(start, count as usize)?
        .into_par_iter()
        .map_init(ErasureCheck::default, decode)
        .collect()
}
