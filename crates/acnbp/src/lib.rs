//! Protocol `acnbp`: the Agent Capability Negotiation and Binding Protocol
//! (<https://arxiv.org/abs/2506.13590>), with the member names of its authors' schemas
//! (<https://github.com/appsec2008/ACNBP>). The initiator is the requester.
//!
//! ```text
//! no responder   1 discovery ─▶ 2 screening
//! per provider   3 skill_set_request ⇄ 4 skill_set_offer ─▶ 5 session_establishment
//!                ─▶ 6 skill_set_acceptance | rejection ─▶ 7 binding_confirmation
//!                ─▶ 8 execution_report, dynamic_capability_update ⇄ update_acknowledgement
//!                ─▶ 9 commit | abort ─▶ 10 commitment_update, by the ledger
//! ```
//!
//! A message has no signature of its own: it is signed when its author deposits it. Not checked:
//! whose an ANS name is, the key exchange, and whether an attestation or a measurement is true.

mod admission;
mod binding;
mod bounds;
mod claim;
mod commitment;
mod consistency;
mod describe;
mod exact;
mod execution;
mod extension;
mod findings;
mod kept;
mod message;
mod negotiation;
mod opening;
mod parameters;
mod quality;
mod rules;
mod slot;
mod state;
mod summary;
mod terms;

pub use commitment::{CommitmentUpdate, Conclusion, LedgerNote, Outcome};
pub use message::{AbortReason, Role};
pub use negotiation::Negotiation;
pub use state::State;
