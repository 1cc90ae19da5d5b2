//! The one governance check (AG-175, clauses 4.1 to 4.10), which every protocol's opening passes.
//!
//! A protocol reads each opening message into a [`Stance`], and keeps the request's in its state so
//! that an answer can be compared with it. Then, in its `decide`:
//!
//! ```text
//! ACNBP request         review_opening(case, "acnbp", &stance, None).enforce(findings)?;
//! offer, establishment  review_opening(case, "acnbp", &stance, Some(&request)).enforce(findings)?;
//! A2CN init             review_opening(case, "a2cn", &stance, None).report(findings);
//! ack                   review_opening(case, "a2cn", &stance, Some(&init)).report(findings);
//! ```
//!
//! Leave out of a stance what the message cannot say: `Stance::at("0.3")` is a whole one for A2CN.
//!
//! A deal cites a handshake beside its message, as `"handshake": "<session key>"` in the
//! statement's payload. [`review_opening`] reads it there, so a protocol has nothing to do for it.
//!
//! All that is read here is in the session, the policy stream or the parties' own streams, except
//! the cited handshake: see [`cannot_replay`].
//!
//! It does not check that a classification fits the data, or that a capability is really applied.

pub(crate) mod check;
pub(crate) mod citation;
pub(crate) mod downgrade;
pub(crate) mod outcome;
pub(crate) mod profile;
