//! Retention, legal holds and erasure. `docs/retention.md` says what goes and what stays.
//!
//! An order, a request whose time is over, or the policy leads the ledger to state an `Erasure`.
//! That entry alone takes anything away, and it names all that it takes.

pub(crate) mod checks;
pub(crate) mod erase;
pub(crate) mod erasure;
pub(crate) mod expiry;
pub(crate) mod hold;
pub(crate) mod options;
pub(crate) mod request;
pub(crate) mod view;
