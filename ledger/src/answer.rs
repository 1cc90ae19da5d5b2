//! What comes of a statement that was handed to the writer.

use std::sync::Arc;

use counterfoil_statement::{Entry, EntryIndex, Receipt};

use crate::{Checkpoint, Declined, Error, View, projections::Projections};

/// One for each piece of work, in order.
pub type Answers = Vec<Result<Recorded, Declined>>;

/// Where the writer placed a statement, before that is durable.
pub enum Placed {
    New(Box<Entry>),
    Repeat(EntryIndex),
}

/// A statement that is synced to disk and inside a signed checkpoint. Only a commit makes one.
pub struct Recorded {
    pub(crate) placed: Placed,
    pub(crate) checkpoint: Arc<Checkpoint>,
    pub(crate) projections: Arc<Projections>,
}

impl Recorded {
    pub fn index(&self) -> EntryIndex {
        match &self.placed {
            Placed::New(entry) => entry.index,
            Placed::Repeat(index) => *index,
        }
    }

    /// Whether an earlier entry already held it, so that nothing was added.
    pub fn is_repeat(&self) -> bool {
        matches!(self.placed, Placed::Repeat(_))
    }

    /// The ledger as of the commit, or of a later one.
    pub fn view(&self) -> Arc<View> {
        self.projections.view_of(self.checkpoint.head().size)
    }

    /// Made by the caller's thread, so that the writer does not pay for it.
    pub fn receipt(&self) -> Result<Receipt, Error> {
        let index = self.index();
        let proof = self.checkpoint.prove(index.0);
        let proof = proof.map_or_else(|| self.view().prove(index), Ok)?;
        Ok(match &self.placed {
            Placed::New(entry) => Receipt::new(entry, &proof, None),
            Placed::Repeat(_) => {
                let (entry, statement) = self.view().entry(index)?;
                Receipt::new(&entry, &proof, Some(statement.jws().as_str().to_owned()))
            }
        })
    }
}
