//! The mark that says how far the derived tables have been built, and by which release.

use counterfoil_statement::codec;
use counterfoil_tlog::Head;

use crate::{
    Error,
    indexes::keys::Family,
    store::{Rows, Table, Writes},
};

/// Raise it with any change to a derived table's bytes. A folder with another is rebuilt as it opens.
const VERSION: u32 = 13;

fn read(rows: Rows<'_>) -> Result<Option<(u32, Head)>, Error> {
    rows.get(Table::Index, &Family::Built.key(&[]))
}

/// The tree that they are of, if this release made them.
pub(crate) fn built_up_to(rows: Rows<'_>) -> Result<Option<Head>, Error> {
    Ok(read(rows)?.and_then(|(version, head)| (version == VERSION).then_some(head)))
}

/// Whether an earlier release built them, so that the next start builds them anew.
pub(crate) fn is_outdated(rows: Rows<'_>) -> Result<bool, Error> {
    Ok(read(rows)?.is_some_and(|(version, _)| version < VERSION))
}

/// It goes in the same write as the last rows of that tree, or after it.
pub(crate) fn mark_built(head: Head, writes: &mut Writes) {
    let mark = codec::encode(&(VERSION, head));
    writes.set(Table::Index, Family::Built.key(&[]), Some(mark));
}

/// Has the next start build them anew.
pub(crate) fn mark_unbuilt(writes: &mut Writes) {
    writes.set(Table::Index, Family::Built.key(&[]), None);
}
