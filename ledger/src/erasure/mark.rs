//! The mark that an erasure leaves until its bytes have left the files.

use counterfoil_statement::{EntryIndex, StreamId, codec};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::{
    Error,
    store::{Rows, Table},
};

/// The rows whose earlier values are still in the files, kept in `Meta` under the erasure's index.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct PurgeMark {
    pub bodies: Vec<EntryIndex>,
    pub streams: Vec<StreamId>,
    pub index: Vec<ByteBuf>,
    /// A purge flushes the projections, so the mark lasts as long as a crash could undo these.
    #[serde(default)]
    pub taken_back: Vec<TakenBack>,
}

/// Something that was derived from an erased entry. Without the entry, a replay could not find it.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum TakenBack {
    Nonce(#[serde(with = "serde_bytes")] [u8; 16]),
    /// By its entry and its finding.
    Alert(EntryIndex, u16),
    /// An alert likewise, and the entry that acknowledged it.
    Acknowledgement(EntryIndex, u16, EntryIndex),
    /// An entry, and the subjects that it told of.
    Mentions(EntryIndex, Vec<StreamId>),
}

impl PurgeMark {
    pub fn key(erasure: EntryIndex) -> Vec<u8> {
        [&b"purge"[..], &erasure.0.to_be_bytes()].concat()
    }
}

/// Whether an erasure's bytes may still be in a file. A purge makes no checkpoint, so this looks
/// past the snapshot.
pub(crate) fn is_pending(rows: Rows<'_>, erasure: EntryIndex) -> Result<bool, Error> {
    let mark = rows.latest().bytes(Table::Meta, &PurgeMark::key(erasure))?;
    Ok(mark.is_some())
}

/// The marks of the erasures among the first `size` entries, each with its key.
pub(crate) fn marks(
    rows: Rows<'_>,
    size: u64,
    limit: usize,
) -> Result<Vec<(Vec<u8>, PurgeMark)>, Error> {
    let range = [0, size].map(EntryIndex).map(PurgeMark::key).into();
    rows.latest().scan(Table::Meta, range, limit, |key, row| {
        Ok((key.to_vec(), codec::decode("mark", row)?))
    })
}
