//! The outside record: what a rolled-back data folder cannot know of itself.
//!
//! The writer notes each head here after its commit and before its signature, with one write that
//! another thread syncs. So a power cut may leave the record a moment behind. That harms nothing,
//! because only the folder that was writing is ever let past a record that does not say "stopped",
//! and that folder synced every head before it was signed. docs/backup.md has the whole argument.
//!
//! Erasures are kept here too, each synced before its receipt, so that no restore undoes one.

mod erasures;
pub mod identity;
mod line;
pub mod orders;
pub mod place;
mod record;
mod token;

pub use erasures::Erasures;
pub use orders::OrderNote;
pub use record::{HeadMark, Record};
