//! Alerts: each finding that is marked as one, in any protocol, and who has acknowledged it.
//!
//! An alert is open for the operator and for each agent that it concerns. An officer's
//! acknowledgement closes it only for that organisation's agents, so that no party can hide an
//! alert from the other or from the operator. The operator's closes it for all.

pub(crate) mod acknowledge;
pub(crate) mod raised;
pub(crate) mod view;
