//! Protocol `a2cn`: negotiation between two agents, at wire versions 0.2 and 0.3
//! (<https://github.com/A2CN-protocol/A2CN/blob/938297fd31eea6e38d1eb17e8220bfe394de1205/spec/a2cn-spec-v0.2.0.md>).
//!
//! ```text
//! invitation ─▶ init ─▶ ack ─▶ offer ⇄ counteroffer, rejection ─▶ acceptance ─▶ delivery, dispute
//!                 └▶ reject       └▶ approval receipt, withdrawal, timeout         └▶ record
//! ```
//!
//! It does not check that a mandate is real, that a credential's proof is good, or anything of the
//! transport: bearer tokens, discovery documents and webhooks are never deposited.

mod act;
mod approval;
mod audit;
mod bargain;
mod custody;
mod describe;
mod difference;
mod evidence;
mod export;
mod hearing;
mod invitation;
mod mandate;
mod message;
mod negotiation;
mod opening;
mod performance;
mod profile;
mod record;
mod signing;
mod summary;
mod terms;
mod timeout;
mod transcript;
mod verify;

pub use audit::audit_log;
pub use evidence::{evidence_record, offer_history, verify_evidence_record};
pub use message::Message;
pub use negotiation::Negotiation;
pub use performance::{PostCommitment, Standing};
pub use signing::{ActKind, bytes_without};
pub use verify::{KeySource, Unverified, keys_in, verify_record};
