//! The outside record: what a rolled-back data folder cannot know of itself.
//!
//! The writer notes each head here after its commit and before its signature, with one write that
//! another thread syncs. So a power cut may leave the record a moment behind. That harms nothing,
//! because only the folder that was writing is ever let past a record that does not say "stopped",
//! and that folder synced every head before it was signed. docs/backup.md has the whole argument.
//!
//! Erasures are kept here too, each synced before its receipt, so that no restore undoes one.

mod erasures;
mod guard;
mod identity;
mod line;
mod orders;
mod place;
mod record;
mod token;

pub(crate) use guard::{Outside, check_current, signed_by};
pub(crate) use orders::OrderNote;
pub(crate) use place::{POINTER, create, find};
