//! What is derived from the log. The writer and a rebuild both go through [`Projector`], so they
//! cannot differ.

pub(crate) mod alerts;
mod deadlines;
mod lists;
mod nonces;
mod projector;
pub(crate) mod registry;
mod reputation;
pub(crate) mod retention;
mod rows;

use counterfoil_protocols::State;
use counterfoil_statement::EntryIndex;
use counterfoil_tlog::Hash;
use serde::{Deserialize, Serialize};

pub use lists::{Cursor, Listing};
pub(crate) use nonces::Nonce;
pub(crate) use projector::{Projector, is_current};

/// Raise it with any change to a derived table's bytes. A folder with another is rebuilt as it opens.
const VERSION: u32 = 6;

/// A stream that has at least one entry.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Stream {
    pub length: u64,
    pub first: EntryIndex,
    pub last: EntryIndex,
    pub last_hash: Hash,
    pub state: State,
}

pub(crate) use deadlines::{due, incidents_due};
pub(crate) use lists::{list, members};
