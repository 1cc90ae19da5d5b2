//! Erasure, in two steps.
//!
//! The commit that logs an erasure also overwrites the bodies that it covers, and leaves a mark.
//! What was derived from them is dropped before its receipt. From then on nobody can read them. The purge, beside the
//! writer, then has RocksDB rewrite the files that still hold their bytes, and removes the mark.

mod mark;
mod remains;

pub(crate) use mark::{PurgeMark, TakenBack, is_pending, marks};
pub(crate) use remains::{Decoded, ErasureCheck, erasure_in};
pub use remains::{ErasedEntry, Remains};
