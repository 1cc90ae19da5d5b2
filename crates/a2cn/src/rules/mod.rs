//! Whether each message may come next, and what the negotiation keeps of it.

pub(crate) mod act;
pub(crate) mod approval;
pub(crate) mod evidence;
pub(crate) mod invitation;
pub(crate) mod judge;
pub(crate) mod mandate;
pub(crate) mod opening;
pub(crate) mod performance;
pub(crate) mod record;
pub(crate) mod timeout;
