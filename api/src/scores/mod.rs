//! Reputation: as it is now, as it was, and as a screening ranks it.

mod asker;
mod current;
mod moments;
mod past;
mod screening;
mod sealing;
mod unknown;

pub(crate) use current::{LiveScores, Scores};
pub(crate) use moments::size_at;
