//! Agents who negotiate in ACNBP: one deal step by step, or the paper's whole example.

mod play;
mod translation;

pub use play::{Move, Play, play};
pub use translation::{Cast, translation};
