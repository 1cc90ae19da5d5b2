//! The engine: one writer appends statements to a Merkle log on RocksDB, with their projections.
//!
//! `writer.rs` is the commit path. Everything else reads a [`View`]: the log as of one checkpoint.

mod answer;
mod backup;
mod bulk;
#[cfg(feature = "cluster")]
pub mod cluster;
mod compliance;
mod durable;
mod erasure;
mod error;
mod exhibits;
mod folder;
mod fsck;
mod genesis;
mod ledger;
mod log_key;
mod metrics;
mod outside;
mod projection;
mod recovery;
mod replay;
mod role;
mod store;
mod succession;
mod ticker;
mod view;
mod writer;

pub use answer::{Declined, Recorded};
pub use backup::{BackedUp, Restored, back_up, restore};
pub use bulk::Bulk;
pub use durable::{Batch, Commit, Durable, OwnDisk};
pub use erasure::Remains;
pub use error::{Error, Halt};
pub use exhibits::Exhibits;
pub use fsck::{Report, fsck};
pub use genesis::{Founded, init, init_at, init_under, init_with};
pub use ledger::{Clock, Ledger, Options};
pub use projection::alerts::{AlertCount, FoundAlerts};
pub use projection::registry::FoundAgents;
pub use projection::retention::Register;
pub use projection::{Cursor, Listing, Stream};
pub use replay::{Progress, rebuild};
pub use role::Role;
pub use store::{Store, StoredEntry};
pub use succession::{Succeeded, succeed};
pub use view::View;

#[cfg(test)]
mod tests;
