//! The reputation score and the pre-screening ranking. No clock, network or disk:
//! a score is a function of a prefix of the log and a UTC day. `docs/reputation.md`
//! has the formula.
//!
//! [`Reputation::replay`] folds [`Entry`]s into everyone's scores, and a [`Scoreboard`]
//! keeps them up with a growing log. A [`Perspective`] gives what one asker may see of them.
//! Nothing is stored. This crate checks no signature and no right to speak: the ledger states
//! outcomes only for deals that both parties signed.

mod answer;
mod cache;
mod deal_result;
mod deal_table;
mod event;
mod fade;
mod graph;
mod history;
mod perspective;
mod published;
mod reputation;
mod roster;
mod score;
mod scoreboard;
mod screening;
mod tally;
#[cfg(test)]
mod tests;

pub use answer::*;
pub use deal_result::Fault;
pub use event::{AgentId, Allegation, AsOf, Deal, DealId, Entry, Event, Outcome, Role, Skipped};
pub use history::{Grain, Point};
pub use perspective::{Perspective, Viewer};
pub use published::{CutOff, INTERVAL_MS};
pub use reputation::{ChargeView, Reputation, Scope};
pub use score::{Assessment, Reason, ReasonCode, Score};
pub use scoreboard::Scoreboard;
pub use screening::*;
pub use tally::Evidence;
