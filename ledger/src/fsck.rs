//! Checks a whole data folder: it replays the log into a scratch store, and compares.

use std::{path::Path, sync::Arc};

use counterfoil_folder::{Folder, SCRATCH, scratch};
use counterfoil_tlog::{Frontier, Hash, Head, Nodes};
use serde::Serialize;

use crate::{
    Error, Exhibits, Progress, Store,
    keys::Keys,
    outside,
    projector::is_outdated,
    replay,
    store::{CHECKPOINT, Rows, Table, streams::stream_of},
};

#[derive(Debug, Clone, Serialize)]
pub struct Report {
    pub head: Head,
    pub streams: u64,
    /// Empty if all is sound.
    pub damage: Vec<String>,
}

pub fn fsck(path: &Path, progress: Progress<'_>) -> Result<Report, Error> {
    let folder = Folder::open(path)?;
    let store = Store::open(&folder.db(), false).map_err(|cause| {
        Error::Damaged(format!(
            "{cause}. If that file is a projection's, `counterfoil rebuild` repairs it"
        ))
    })?;
    let store = Arc::new(store);
    let stored = store.latest();
    let mut report = Report {
        head: stored.head()?,
        streams: 0,
        damage: Vec::new(),
    };
    // The scratch holds private state, so it stays inside the folder.
    let scratch = scratch(path, SCRATCH)?;
    let fresh = Arc::new(Store::open(scratch.path(), true)?);
    if let Err(error) = replay::whole(stored, Keys(path), &fresh, progress) {
        report.damage.push(error.to_string());
        return Ok(report);
    }
    let mut faults = vec![check_checkpoint(&folder, stored, fresh.latest(), report.head).err()];
    // They are compared as the next start would leave them. If it cannot catch up, they differ.
    let tail = replay::tail(&store, Keys(path)).ok().flatten();
    // An earlier release's projections have other bytes, and the next start replaces them.
    let projections = match is_outdated(stored).unwrap_or(false) {
        true => fresh.latest(),
        false => stored.with(tail.as_ref()),
    };
    for table in Table::DERIVED {
        match compare(table, projections, fresh.latest()) {
            Ok(rows) if table == Table::Streams => report.streams = rows,
            other => faults.push(other.err()),
        }
    }
    let exhibits = Exhibits::of(path).check(fresh.latest(), stored)?;
    let faults = faults.into_iter().flatten().chain(exhibits);
    report.damage.extend(faults.map(|it| it.to_string()));
    Ok(report)
}

fn check_checkpoint(
    folder: &Folder,
    stored: Rows<'_>,
    fresh: Rows<'_>,
    head: Head,
) -> Result<(), Error> {
    let config = &fresh.config_of(stored)?;
    if let Some(signed) = outside::signed_by(folder, &config.ledger)
        && let Some(why) = stored.contradiction(head, signed)?
    {
        return Err(Error::NotCurrent(why));
    }
    Keys(folder.path()).check(config)?;
    let note = stored.bytes(Table::Meta, CHECKPOINT)?.unwrap_or_default();
    let signed = config.log_keys()?.open(&String::from_utf8_lossy(&note));
    let signed =
        signed.map_err(|cause| Error::Damaged(format!("the stored checkpoint fails: {cause}")))?;
    let tree = Replayed { stored, fresh };
    if signed.size > head.size || Frontier::load(&tree, signed.size)?.head() != signed {
        return Err(Error::Damaged(format!(
            "the checkpoint of size {} is not of this log",
            signed.size
        )));
    }
    Ok(())
}

/// The stored leaves, under the nodes that were just hashed from them.
struct Replayed<'a> {
    stored: Rows<'a>,
    fresh: Rows<'a>,
}

impl Nodes for Replayed<'_> {
    type Error = Error;

    fn nodes(&self, level: u8, start: u64, count: usize) -> Result<Vec<Hash>, Error> {
        if level == 0 { self.stored } else { self.fresh }.nodes(level, start, count)
    }
}

/// How many rows have a stream's id as their key, if both tables have the same bytes.
fn compare(table: Table, stored: Rows<'_>, fresh: Rows<'_>) -> Result<u64, Error> {
    let (mut ours, mut theirs, mut rows) = (stored.all(table), fresh.all(table), 0);
    while ours.item().is_some() && ours.item() == theirs.item() {
        rows += u64::from(ours.key().and_then(stream_of).is_some());
        ours.advance();
        theirs.advance();
    }
    stored
        .note_failure(ours.status())
        .and(fresh.note_failure(theirs.status()))?;
    if ours.item().or(theirs.item()).is_some() {
        let name = table.name();
        return Err(Error::Damaged(format!(
            "the projection {name:?} differs from the log; `counterfoil rebuild` repairs it"
        )));
    }
    Ok(rows)
}
