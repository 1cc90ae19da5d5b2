//! The reputation score and the pre-screening ranking. No clock, network or disk:
//! a score is a function of a prefix of the log and a UTC day. `docs/reputation.md`
//! has the formula.
//!
//! A [`Reputation`] follows a [`Log`], and remembers only who speaks with what weight, and since
//! when. A [`Perspective`] reads one agent's deals from that log, and gives what one asker may see
//! of them, now or at any earlier moment. This crate checks no signature and no right to speak: the
//! ledger states outcomes only for deals that both parties signed.

mod answer;
mod cache;
mod circle;
mod deal_result;
mod event;
mod explanation;
mod fade;
mod graph;
mod history;
mod log;
mod market;
mod perspective;
mod published;
mod record;
mod reputation;
mod roster;
mod score;
mod screening;
mod stake;
mod tally;
#[cfg(test)]
mod tests;
mod versioned;
mod weighing;

pub use answer::*;
pub use deal_result::Fault;
pub use event::{AgentId, Allegation, AsOf, Deal, DealId, Entry, Event, Outcome, Role};
pub use history::{Grain, Point};
pub use log::{Entries, Log, MemoryLog, Unreadable};
pub use perspective::{Perspective, Viewer};
pub use published::{CutOff, INTERVAL_MS};
pub use record::Scope;
pub use reputation::{ChargeView, Reputation};
pub use score::{Assessment, Chance, Reason, ReasonCode, Score};
pub use screening::*;
pub use stake::{JudgedAt, Price, StakeBasis, Stakes};
pub use tally::Evidence;
