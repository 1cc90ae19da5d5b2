//! Disputes, for a deal in any protocol. A session has at most one, with a complaint from either
//! party or from both.
//!
//! ```text
//! complaint ─▶ complaint_answer (concede | contest), or silence
//!     ├▶ exhibit ─▶ exhibit_held, by the ledger
//!     ├▶ referral ─▶ referral_acceptance ─▶ resolution, by the arbiter
//!     ├▶ resolution | settlement, the same from both parties
//!     └▶ complaint_withdrawal
//! ```
//!
//! A protocol's own complaints and resolutions join in through [`Meaning`](crate::session::Meaning).
//! Nothing here judges who is right.

mod apply;
mod exhibit;
mod judge;
mod message;
mod state;
mod view;

pub(crate) use apply::{take_aside, take_deal_message, take_from_arbiter, take_silence};
pub(crate) use exhibit::take_held;
pub use exhibit::{EXHIBIT_BYTES, EXHIBITS_PER_SIGNER, Exhibit, ExhibitHeld, FileHash, Tender};
pub(crate) use judge::{check_aside, judge_arbiter, unanswered};
pub use message::{Answer, Complain, Ground, Plea, Refer, Remark, Resolve};
pub use state::{ANSWER_DAYS, Appointment, Arbiter, Authority, Complaint, Dispute, Status};
pub use view::{ComplaintView, DisputeView, ProposalView, ReferralView, ResolutionView, words};
