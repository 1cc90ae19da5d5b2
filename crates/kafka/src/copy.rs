//! Filling a store from the topics, for a new node or one that has fallen behind an erasure.

use std::{path::Path, time::Instant};

use counterfoil_ledger::{Error, Exhibits, Store, replica::Recovered};

use crate::{
    ClusterConfig,
    error::lost,
    publisher::Publisher,
    reader::{Event, TopicReader},
    settings::PATIENCE,
    wire::Position,
};

pub(crate) fn position(store: &Store) -> Result<Position, Error> {
    store.position()?.ok_or_else(|| {
        Error::Unfit(
            "this folder is not a node: `counterfoil cluster found` makes a ledger the first node, \
             and `counterfoil cluster join` makes the others"
                .into())
    })
}

pub(crate) fn save(store: &Store, position: &Position) -> Result<(), Error> {
    store.copy_in(position.head, &[], &[], vec![position.row()])
}

pub(crate) fn mark_for_copying(store: &Store) -> Result<(), Error> {
    let mut position = position(store)?;
    position.copying = true;
    save(store, &position)
}

/// Opens the folder, after finishing the copy that it may be marked for.
pub(crate) fn recover(
    path: &Path,
    config: &ClusterConfig,
    publisher: &Publisher,
) -> Result<Recovered, Error> {
    Recovered::after(path, |store| {
        let position = position(store)?;
        let end = publisher.end(&publisher.log, PATIENCE)?;
        if end < position.log {
            return Err(lost(&format!("it has {end} records of {}", position.log)));
        }
        if position.copying {
            let reader = TopicReader::new(config, &publisher.reporter, path, position)?;
            copy(store, reader, publisher, path)?;
        }
        Ok(())
    })
}

/// Copies the rows as they are, for a rebuild to check and project. Erased bodies may be missing at
/// first. What remains of each is in a batch that was committed before it went, so the copy goes
/// on until it has reached the end without missing any.
fn copy(
    store: &Store,
    mut reader: TopicReader,
    publisher: &Publisher,
    path: &Path,
) -> Result<(), Error> {
    let (mut kept, mut missed) = (reader.position().clone(), true);
    while std::mem::take(&mut missed) {
        let (end, mut moved) = (publisher.end(&publisher.log, PATIENCE)?, Instant::now());
        while reader.reached() < end {
            let before = reader.reached();
            if let Some(Event::Batch(read)) = reader.next(Instant::now() + PATIENCE / 100)? {
                missed |= !read.is_whole();
                kept = reader.position().clone();
                let entries = read.unpack(&Exhibits::of(path))?;
                let erased = Vec::from_iter(read.erased().map(|it| (it.0.index, &it.1[..])));
                let meta = [read.owed(store)?, vec![kept.row()]].concat();
                store.copy_in(read.trailer.head, &entries, &erased, meta)?;
            }
            if reader.reached() > before {
                moved = Instant::now();
            } else if moved.elapsed() > PATIENCE * 3 {
                return Err(publisher.reporter.stalled());
            }
        }
    }
    if reader.position().term == 0 {
        let why = "the topics hold no whole ledger; `counterfoil cluster found` has not finished";
        return Err(Error::Unfit(why.into()));
    }
    kept.copying = false;
    save(store, &kept)
}
