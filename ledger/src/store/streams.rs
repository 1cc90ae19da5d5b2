//! The table of streams: where each ends, and its state.

use std::sync::Arc;

use counterfoil_rules::State;
use counterfoil_session::LedgerConfig;
use counterfoil_statement::{EntryIndex, StreamId};
use counterfoil_tlog::Hash;
use serde::{Deserialize, Serialize};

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

impl Rows<'_> {
    pub fn stream(self, id: StreamId) -> Result<Option<Stream>, Error> {
        self.get(Table::Streams, &id.0)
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

    /// The genesis is the first entry of the policy stream, whose state has the configuration.
    pub fn config(self) -> Result<Arc<LedgerConfig>, Error> {
        let (genesis, _) = self.entry(EntryIndex(0))?.decode()?;
        match self.state(genesis.leaf.stream)? {
            State::Policy(policy) => Ok(policy.config.clone()),
            _ => Err(Error::Damaged(
                "the policy's projection is missing; run `counterfoil rebuild`".into(),
            )),
        }
    }
}
