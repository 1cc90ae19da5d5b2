//! A2CN's messages, as far as the rules read them. Members that are not named here are kept in the
//! statement, and every hash is taken over the message as it came.

pub(crate) mod act;
pub(crate) mod approval;
pub(crate) mod event;
pub(crate) mod invitation;
pub(crate) mod mandate;
pub(crate) mod opening;
pub(crate) mod performance;
pub(crate) mod record;
pub(crate) mod timeout;
