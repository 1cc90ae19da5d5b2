//! The engine: it appends statements to a Merkle log on RocksDB, and keeps their projections.
//!
//! A statement goes through `queue`, `sequencer` and `committer`. The `projector` derives the states
//! and `indexes`, `projections` writes them behind the log, and `recovery` brings them up to it at a
//! start. Everything else reads a [`View`]: the log as of one checkpoint.

mod adoption;
mod answer;
mod backlog;
mod backup;
mod checkpoint;
mod clock;
mod committer;
mod durable;
mod erasure;
mod error;
mod exhibits;
mod fsck;
mod genesis;
mod indexes;
mod keys;
mod ledger;
mod metrics;
mod outside;
mod pipeline;
mod priority;
mod projections;
mod projector;
mod purge;
mod queue;
mod reader;
mod recovery;
mod replay;
pub mod replica;
mod role;
mod sequencer;
mod side_files;
mod snapshot;
mod store;
mod succession;
mod sweeps;
mod view;
mod worker;
mod writer;

pub use adoption::{Adopted, adopt};
pub use answer::Recorded;
pub use backup::{BackedUp, Restored, back_up, restore};
pub use checkpoint::Checkpoint;
pub use clock::Clock;
pub use counterfoil_folder::Error as FolderError;
pub use durable::{Batch, Commit, Durable, OwnDisk};
pub use erasure::{ErasedEntry, Remains};
pub use error::{Declined, Error, Halt};
pub use exhibits::Exhibits;
pub use fsck::{Report, fsck};
pub use genesis::{Founded, init, init_at, init_under, init_with};
pub use indexes::{
    alerts::{AlertCount, FoundAlerts},
    lists::{Cursor, Listing},
    registry::FoundAgents,
    retention::RetentionList,
    search::{FoundSessions, SessionSearch},
    words::Words,
};
pub use ledger::{Ledger, Options};
pub use priority::giving_way;
pub use queue::Prepared;
pub use replay::{Progress, rebuild};
pub use role::Role;
pub use side_files::SideFiles;
pub use store::{Store, StoredEntry, streams::Stream};
pub use succession::{LostOrders, Succeeded, succeed};
pub use view::View;

#[cfg(test)]
mod tests;
