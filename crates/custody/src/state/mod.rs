//! What a session's stream keeps beside its deal.

pub(crate) mod dispute;
pub(crate) mod file;
pub(crate) mod performance;
pub(crate) mod period;
pub(crate) mod reliance;
pub(crate) mod requests;
pub(crate) mod room;
