//! Outcomes: how a deal stands, stated by the ledger apart from its terms.
//!
//! Each is whole in itself and goes in a stream of its own, so reputation reads nothing else, and
//! erasing a session changes no score.

mod due;
mod message;
mod performance;

pub(crate) use due::{due, is_bound};
pub use message::{Allegation, Outcome, Outcomes, Role, Standing};
pub(crate) use performance::Performance;
