//! Alerts: each finding that is marked as one, in any protocol, and who has acknowledged it.
//!
//! An alert is open for the operator and for each agent that it concerns. An acknowledgement closes
//! it only for its signer's side, so that nobody can hide an alert from another: not a party from
//! the other, not the operator from the parties, and not an agent from its officers.

pub(crate) mod acknowledge;
mod matter;
pub(crate) mod raised;
mod title;
pub(crate) mod view;
