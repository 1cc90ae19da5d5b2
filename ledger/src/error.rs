//! Two kinds of failure, which the compiler keeps apart: one fails a request, one stops the log.

use std::{cell::Cell, io};

use counterfoil_folder::Error as FolderError;
use counterfoil_rules::{AuthError, LATEST_RULES, Unreplayable};
use counterfoil_session::Unrecorded;
use counterfoil_statement::{EntryIndex, Finding};

/// Fails one request or one command. The log goes on.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Folder(#[from] FolderError),
    #[error(
        "the log is under version {0} of the rules, and this release knows up to {LATEST_RULES}; use a newer release"
    )]
    NewerRules(u32),
    #[error("the store failed: {0}")]
    Store(#[from] rocksdb::Error),
    #[error(
        "the key's rotation may not have been recorded, and log.vkey will tell after the next start: {0}"
    )]
    Rotation(Declined),
    /// The replicated log could not be reached.
    #[error("{0}")]
    Replication(String),
    #[error("entry {index} was erased in entry {by}")]
    Erased { index: EntryIndex, by: EntryIndex },
    #[error("the data is damaged: {0}")]
    Damaged(String),
    #[error(
        "{0}, so it signs nothing. Bring back the newest folder with its outside record, or go on \
         from this one with `counterfoil succeed`"
    )]
    NotCurrent(String),
    #[error(
        "this folder cannot show that it is current, so it signs nothing: {0}. If nothing was \
         written after this copy was made, and its original will never run again, run \
         `counterfoil adopt`. If not, or if you are unsure, run `counterfoil succeed`"
    )]
    Unproven(String),
    #[error(
        "this folder is a node of a cluster, and alone it would fork the log: serve it with its \
         [cluster] settings"
    )]
    Node,
    #[error(
        "this node fell behind an erasure that Kafka has compacted, and must be opened anew to catch up"
    )]
    BehindErasure,
    /// What was asked cannot be done safely, and nothing has been changed.
    #[error("{0}")]
    Unfit(String),
    #[error("{0}")]
    OtherHistory(String),
    #[error(transparent)]
    Tree(#[from] counterfoil_tlog::Error),
    #[error(transparent)]
    Replay(#[from] Unreplayable),
}

impl Error {
    /// Whether a disk refused, as a full one does. That may pass by itself.
    pub fn is_of_disk(&self) -> bool {
        use io::ErrorKind::{NotFound, PermissionDenied};
        match self {
            Self::Folder(FolderError::File { cause, .. }) => {
                !matches!(cause.kind(), NotFound | PermissionDenied)
            }
            Self::Store(cause) => cause.kind() == rocksdb::ErrorKind::IOError,
            _ => false,
        }
    }
}

impl From<counterfoil_statement::Error> for Error {
    fn from(error: counterfoil_statement::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}

/// The rules ask a world that cannot fail. A read that did is kept here, and voids their answer.
#[derive(Default)]
pub(crate) struct ReadFault(Cell<Option<Error>>);

impl ReadFault {
    pub fn or_default<T: Default>(&self, read: Result<T, Error>) -> T {
        read.map_err(|it| self.0.set(Some(it))).unwrap_or_default()
    }

    pub fn is_set(&self) -> bool {
        let fault = self.0.take();
        let is_set = fault.is_some();
        self.0.set(fault);
        is_set
    }

    pub fn check(&self) -> Result<(), Error> {
        self.0.take().map_or(Ok(()), Err)
    }
}

/// Stops all writing until the folder is opened again, which shows what was really kept. Reads go on.
#[derive(Debug, thiserror::Error)]
pub enum Halt {
    #[error("a write may or may not have been kept: {0}")]
    Uncertain(String),
    #[error("the folder opens only for reads: {0}")]
    ReadOnly(String),
    #[error("another writer has extended the log")]
    Superseded,
    #[error("the writer cannot trust its state: {0}")]
    State(#[from] Error),
}

impl Halt {
    pub(crate) fn is_of_disk(&self) -> bool {
        match self {
            Self::Uncertain(_) | Self::ReadOnly(_) => true,
            Self::Superseded => false,
            Self::State(error) => error.is_of_disk(),
        }
    }
}

/// Why no receipt is given.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Declined {
    #[error(transparent)]
    Rules(Unrecorded),
    /// Its key was replaced while it waited.
    #[error(transparent)]
    Unauthentic(AuthError),
    #[error("its signer has already used this jti for another statement")]
    JtiReused,
    /// One of the ledger's own observations, which no longer held when its turn came.
    #[error("the observation no longer holds")]
    Moot(Option<Finding>),
    #[error(
        "the ledger was down, or its clock is wrong, and it takes this signer's statements again once its operator or an enrolled signer has sent one"
    )]
    ClockUnconfirmed,
    #[error("the writer's queue is full")]
    Overloaded,
    /// The statement may still turn out to have been kept. Sending it again is safe.
    #[error("the ledger has stopped writing")]
    Stopped,
}
