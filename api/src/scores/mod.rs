//! Reputation: as it is now, as it was, and as a screening ranks it.

mod current;
mod past;
mod screening;
mod sealing;

pub(crate) use current::Scores;
pub(crate) use past::time_at;
