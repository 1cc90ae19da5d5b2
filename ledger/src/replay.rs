//! Makes the derived tables from the log alone, hashing every byte of it on the way.

use std::{
    path::Path,
    sync::{Arc, mpsc},
    thread,
};

use counterfoil_statement::EntryIndex;
use counterfoil_tlog::{Frontier, Head};
use rayon::prelude::*;
use rocksdb::WriteBatch;

use crate::{
    Error, Store, StoredEntry,
    erasure::{Decoded, ErasureCheck},
    folder::Folder,
    keys::Keys,
    projector::Projector,
    store::{Rows, Table, entry_key},
};

/// Called with the entries done and the entries in all.
pub type Progress<'a> = &'a (dyn Fn(u64, u64) + Sync);

/// Entries read at a time. With the largest statements, that is 64 MiB.
const CHUNK: u64 = 256;
/// Chunks in one write. A session that falls within it is written once.
const CHUNKS_PER_WRITE: u64 = 8;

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
    let store = Arc::new(Store::without_projections(db)?);
    let projector = replay(store.latest(), keys, &store, progress)?;
    store.flush(&Table::DERIVED)?;
    let mut writes = WriteBatch::default();
    projector.mark_built(&mut writes);
    store.write_synced(writes)?;
    Ok(store)
}

/// Fills the empty derived tables of `target`. It fails unless each entry hashes to its leaf, or
/// is covered by a logged erasure, and continues its stream,
/// time never goes back, and the leaves are exactly those of the stored head.
pub(crate) fn replay(
    log: Rows<'_>,
    keys: Keys<'_>,
    target: &Arc<Store>,
    progress: Progress<'_>,
) -> Result<Projector, Error> {
    let head = log.head()?;
    let mut projector =
        Projector::new(target.clone(), keys.secret(log)?, Frontier::default(), None);
    thread::scope(|scope| {
        // Decoding and hashing take all cores, and run ahead of the part that must go in order.
        let (chunks, decoded) = mpsc::sync_channel(2);
        scope.spawn(move || {
            let mut starts = (0..head.size).step_by(CHUNK as usize);
            starts.try_for_each(|start| {
                chunks
                    .send(read(log, start, CHUNK.min(head.size - start)))
                    .ok()
            })
        });
        let (mut done, mut time_ms) = (0, i64::MIN);
        for chunk in decoded {
            for (read, before) in chunk? {
                let (follows, at_ms) = match &read {
                    Decoded::Whole(entry, parsed) => {
                        (projector.apply(entry, parsed)?, entry.ruling.time_ms)
                    }
                    Decoded::Erased(erased) => (projector.apply_erased(erased)?, time_ms),
                };
                if follows != before || at_ms < time_ms {
                    return Err(Error::Damaged(format!("entry {done} is out of order")));
                }
                (done, time_ms) = (done + 1, at_ms);
            }
            if done % (CHUNK * CHUNKS_PER_WRITE) == 0 || done == head.size {
                target.write_unlogged(projector.seal()?.0)?;
                progress(done, head.size);
            }
        }
        Ok(())
    })?;
    let rest = (entry_key(head.size), entry_key(u64::MAX));
    let beyond = log.scan(Table::Leaves, rest, 1, |_, _| Ok(()))?;
    if projector.head() != head || !beyond.is_empty() {
        return Err(Error::Damaged(
            "the leaves do not hash to the stored head".into(),
        ));
    }
    Ok(projector)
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
