//! The table of streams: where each ends, and its state.
//!
//! ```text
//! stream        → its memory, the hashes of its parts, and its root
//! stream, hash  → one part of a large state
//! ```

use std::{collections::HashMap, sync::Arc};

use counterfoil_rules::State;
use counterfoil_session::LedgerConfig;
use counterfoil_statement::{
    Digest, EntryIndex, StreamId, codec,
    parts::{self, Manifest},
};
use counterfoil_tlog::Hash;
use serde::{Deserialize, Serialize};
use serde_bytes::Bytes;

use super::{Rows, Table, split_leaf};
use crate::Error;

/// A stream that has at least one entry.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Stream {
    pub length: u64,
    pub first: EntryIndex,
    pub last: EntryIndex,
    pub last_hash: Hash,
    pub state: State,
}

/// How a stream is stored.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Layout {
    /// An estimate of what it takes once it is read.
    pub memory: usize,
    parts: Manifest,
}

fn part_key(id: StreamId, part: &Digest) -> Vec<u8> {
    [id.0, part.0].concat()
}

/// `None` for the key of a part.
pub(crate) fn stream_of(key: &[u8]) -> Option<StreamId> {
    key.try_into().ok().map(StreamId)
}

/// Adds the rows in which `stream` differs from how it was stored `before`.
pub(crate) fn stream_rows(
    id: StreamId,
    stream: &Stream,
    before: &Layout,
    rows: &mut Vec<(Vec<u8>, Option<Vec<u8>>)>,
) -> Layout {
    let split = parts::split(stream, &before.parts);
    let gone = (before.parts.keys()).filter(|it| !split.parts.contains_key(it));
    rows.extend(gone.map(|part| (part_key(id, part), None)));
    rows.extend((split.new.iter()).map(|(part, bytes)| (part_key(id, part), Some(bytes.to_vec()))));
    let layout = Layout {
        memory: split.memory,
        parts: split.parts,
    };
    let row = codec::encode(&(&layout, Bytes::new(&split.root)));
    rows.push((id.0.into(), Some(row)));
    layout
}

impl Rows<'_> {
    pub fn stream(self, id: StreamId) -> Result<Option<Stream>, Error> {
        Ok(self.stored_stream(id)?.map(|(stream, _)| stream))
    }

    pub fn stored_stream(self, id: StreamId) -> Result<Option<(Stream, Layout)>, Error> {
        let Some(row) = self.bytes(Table::Streams, &id.0)? else {
            return Ok(None);
        };
        let (layout, root): (Layout, &Bytes) = self.note_failure(codec::decode("stream", &row))?;
        let mut found = HashMap::new();
        for part in layout.parts.keys() {
            let bytes = self.bytes(Table::Streams, &part_key(id, part))?;
            found.extend(bytes.map(|it| (*part, it.into())));
        }
        let stream = self.note_failure(parts::join("stream", root, &layout.parts, found))?;
        Ok(Some((stream, layout)))
    }

    pub fn state(self, id: StreamId) -> Result<State, Error> {
        Ok(self.stream(id)?.map(|it| it.state).unwrap_or_default())
    }

    /// The indices of a stream's entries, from position `from` to its end.
    pub fn chain(self, id: StreamId, from: u64) -> Result<Vec<EntryIndex>, Error> {
        let Some(stream) = self.stream(id)? else {
            return Ok(Vec::new());
        };
        let (mut indices, mut next) = (Vec::new(), Some(stream.last));
        let cut = || Error::Damaged(format!("the chain of stream {id} is cut short"));
        for _ in from..stream.length {
            let index = next.ok_or_else(cut)?;
            indices.push(index);
            next = split_leaf(&self.row_of(Table::Leaves, index)?)?.1;
        }
        indices.reverse();
        Ok(indices)
    }

    pub fn config(self) -> Result<Arc<LedgerConfig>, Error> {
        self.config_of(self)
    }

    /// The genesis of `log` is the first entry of the policy stream, whose state has the configuration.
    pub fn config_of(self, log: Rows<'_>) -> Result<Arc<LedgerConfig>, Error> {
        let (genesis, _) = log.entry(EntryIndex(0))?.decode()?;
        match self.state(genesis.leaf.stream)? {
            State::Policy(policy) => Ok(policy.config.clone()),
            _ => Err(Error::Damaged(
                "the policy's projection is missing; run `counterfoil rebuild`".into(),
            )),
        }
    }
}
