//! Outcomes: how a deal stands, stated by the ledger apart from its terms.
//!
//! Each is whole in itself and goes in a stream of its own, so reputation reads nothing else, and
//! erasing a session changes no score.

pub(crate) mod due;
mod magnitude;
pub(crate) mod message;
