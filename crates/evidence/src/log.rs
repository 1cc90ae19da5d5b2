//! The log that a bundle or an export is made from.

use std::io;

use counterfoil_session::{Seat, Stated};
use counterfoil_statement::{
    Did, EntryIndex, LedgerSecret, Protocol, SessionKey, SessionRef, StreamId,
};
use counterfoil_tlog::Hash;

use crate::Logged;

/// It must not change while evidence is made from it, since entries are read more than once.
pub trait Log: Send + Sync {
    fn secret(&self) -> &LedgerSecret;

    /// The entries of a stream, oldest first.
    fn chain(&self, stream: StreamId) -> io::Result<Vec<EntryIndex>>;

    /// In the same order, without those whose rulings are erased. Each is parsed only in its turn.
    fn entries<'a>(
        &'a self,
        indices: &'a [EntryIndex],
    ) -> Box<dyn Iterator<Item = io::Result<Logged>> + 'a>;

    fn session(&self, key: SessionKey) -> io::Result<(Protocol, SessionRef)>;

    /// The name that each side goes by in a session.
    fn introduced(&self, key: SessionKey) -> io::Result<[Option<Stated>; 2]>;

    /// How the operator has enrolled it, if the reader of the evidence may know that.
    fn seat(&self, did: &Did) -> Option<Seat>;

    /// The multi-proof in the tree of an export's checkpoint.
    fn prove(&self, indices: &[u64]) -> io::Result<Vec<Hash>>;

    fn entry(&self, index: EntryIndex) -> io::Result<Logged> {
        let erased = || Err(io::Error::other(format!("entry {index} is erased")));
        self.entries(&[index]).next().unwrap_or_else(erased)
    }

    /// The entries of a stream up to `last`.
    fn chain_to(&self, stream: StreamId, last: EntryIndex) -> io::Result<Vec<EntryIndex>> {
        let mut indices = self.chain(stream)?;
        indices.retain(|index| *index <= last);
        Ok(indices)
    }
}
