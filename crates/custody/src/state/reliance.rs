//! What a session's evidence needs from outside it, and so keeps from being erased first.

use counterfoil_session::{Session, Side};
use counterfoil_statement::{Did, Entry, EntryIndex, IndexKey, List, SessionRef, StreamId};
use serde::{Deserialize, Serialize};

/// What a session's evidence needs from outside it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Reliance {
    /// The entries of the DID documents that its rulings name.
    documents: List<EntryIndex>,
    /// Arbiters and officers that signed in it.
    outsiders: List<Did>,
}

impl Reliance {
    pub(crate) fn is_blank(&self) -> bool {
        self.documents.is_empty() && self.outsiders.is_empty()
    }

    /// It rises whenever a document or a signer is added, and none is ever taken out.
    pub fn count(&self) -> usize {
        self.documents.len() + self.outsiders.len()
    }

    pub fn note(&mut self, entry: &Entry, parties: &SessionRef) {
        let ruling = &entry.ruling;
        for document in &ruling.documents {
            if !self.documents.contains(document) {
                self.documents.push(*document);
            }
        }
        if Side::of(parties, &ruling.signer).is_none() && !self.outsiders.contains(&ruling.signer) {
            self.outsiders.push(ruling.signer.clone());
        }
    }

    /// Each id for which [`World::relying_on`] is to give the session.
    pub fn ids<'a>(
        &'a self,
        key: IndexKey<'a>,
        session: &Session,
    ) -> impl Iterator<Item = StreamId> + 'a {
        let outsiders = self.outsiders.iter().map(move |did| Self::signer(key, did));
        let documents = self.documents.iter().copied().map(Self::document);
        documents.chain(outsiders).chain(session.superseded_by)
    }

    /// Stands for a signer where a stream's id is expected.
    pub(crate) fn signer(key: IndexKey<'_>, did: &Did) -> StreamId {
        StreamId(key.agent(did).0)
    }

    /// Stands for a document where a stream's id is expected.
    pub(crate) fn document(entry: EntryIndex) -> StreamId {
        let mut id = [0; 32];
        id[..8].copy_from_slice(&entry.0.to_be_bytes());
        StreamId(id)
    }
}
