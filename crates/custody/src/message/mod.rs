//! What a party may say in a session of any protocol.

pub(crate) mod aside;
pub(crate) mod dispute;
pub(crate) mod exhibit;
pub(crate) mod grant;
