//! The compliance export: all that the log holds of an organisation or an agent in a period.
//!
//! `docs/compliance.md` specifies the format. It is written and verified a part at a time, and
//! both ways the same code derives the tables, the figures and the report from the entries.
//!
//! ```text
//! request.jsonl             the genesis, any upgrade, and the entry that logs this export
//! streams.json              the proofs of the streams' ids, but for the sessions', which head each one
//! agents.json               the DIDs that it is about
//! agents/N.jsonl            the policy's stream and theirs
//! notices/N.jsonl           holds, erasures, acknowledgements and claims, from streams shared with others
//! sessions/N.jsonl          whole sessions, each with its outcomes
//! ….proof, ….keys.jsonl     a part's multi-proof, and the DID documents that its rulings cite
//! report.html, summary.json, *.csv, *.jsonl      what the entries yield, in the renderer's words
//! <protocol>/N.jsonl        a protocol's own documents of the sessions in that part
//! ```

mod cast;
mod events;
pub(crate) mod part;
mod period;
mod plan;
mod report;
pub(crate) mod retention;
pub(crate) mod roster;
pub(crate) mod scope;
pub(crate) mod session;
pub(crate) mod sheet;
pub(crate) mod table;
pub(crate) mod totals;
mod write;

pub use period::{Calendar, Period};
pub use plan::Plan;
