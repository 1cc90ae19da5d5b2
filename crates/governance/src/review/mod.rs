//! The one governance check (AG-175, clauses 4.1 to 4.10), which every protocol's opening passes.
//!
//! A protocol reads each opening message into a [`SecurityProfile`](profile::SecurityProfile),
//! leaving out what the message cannot say, and keeps the request's in its state. Then, in its `decide`:
//!
//! ```text
//! a request   review_opening(ctx, "acnbp", &profile, None).enforce(findings)?;
//! its answer  review_opening(ctx, "acnbp", &profile, Some(&request)).enforce(findings)?;
//! ```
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
