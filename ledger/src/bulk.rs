//! Reading much of the log once, as an export does.

use std::sync::Arc;

use counterfoil_statement::{EntryIndex, Ruling, SessionKey, StreamId};
use counterfoil_tlog::{Hash, Nodes};

use crate::{
    Cursor, Error, Listing, Remains, StoredEntry, Stream, View,
    indexes::lists,
    store::{Rows, Table},
};

/// A view whose reads leave the block cache alone, so that they take no memory and push out
/// nothing that deposits need.
pub struct Bulk(pub Arc<View>);

impl Bulk {
    fn rows(&self) -> Rows<'_> {
        self.0.rows().uncached()
    }

    pub fn sessions(&self, listing: &Listing) -> Result<(Vec<SessionKey>, Option<Cursor>), Error> {
        lists::list(self.rows(), &self.0.charter.salt, listing)
    }

    pub fn stream(&self, id: StreamId) -> Result<Option<Stream>, Error> {
        self.rows().stream(id)
    }

    pub fn chain(&self, id: StreamId) -> Result<Vec<EntryIndex>, Error> {
        self.rows().chain(id, 0)
    }

    pub fn ruling(&self, index: EntryIndex) -> Result<Ruling, Error> {
        self.rows().ruling(index)
    }

    /// Fastest if `indices` rise.
    pub fn remains(&self, indices: &[EntryIndex]) -> Result<Vec<Remains>, Error> {
        let leaves = self.rows().numbered(Table::Leaves, indices)?;
        let bodies = self.rows().numbered(Table::Bodies, indices)?;
        (indices.iter().zip(leaves).zip(bodies))
            .map(|((&index, leaf), body)| StoredEntry { index, leaf, body }.remains())
            .collect()
    }
}

impl Nodes for Bulk {
    type Error = Error;

    fn nodes(&self, level: u8, start: u64, count: usize) -> Result<Vec<Hash>, Error> {
        self.rows().nodes(level, start, count)
    }
}
