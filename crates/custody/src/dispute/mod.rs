//! Disputes, for a deal in any protocol. A session has at most one, with a complaint from either
//! party or from both.
//!
//! ```text
//! complaint ─▶ complaint_answer (concede | contest), or silence
//!     ├▶ exhibit ─▶ exhibit_held, by the ledger
//!     ├▶ referral ─▶ referral_acceptance ─▶ resolution, by the arbiter
//!     ├▶ resolution | settlement, the same from both parties
//!     ├▶ close_dispute, by the operator ─▶ objection, or dispute_lapse
//!     ├▶ dispute_lapse, if the accused has signed nothing
//!     └▶ complaint_withdrawal
//! ```
//!
//! A protocol's own complaints and resolutions join in through `Meaning`.
//! Nothing here judges who is right.

pub(crate) mod announce;
pub(crate) mod apply;
pub(crate) mod dead;
pub(crate) mod exhibit;
pub(crate) mod extension;
pub(crate) mod judge;
pub(crate) mod remedy;
pub(crate) mod view;
