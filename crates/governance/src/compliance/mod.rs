//! What an auditor asks of an agent beside its deals: which AI system runs it, who stepped in,
//! which serious incidents it had, and who has exported all that.
//!
//! None of it goes in the agent's own stream, which the other party's bundle would disclose.

pub(crate) mod deadlines;
pub(crate) mod export;
pub(crate) mod findings;
pub(crate) mod incident;
pub(crate) mod names;
pub(crate) mod rules;
pub(crate) mod state;
pub(crate) mod system;
pub(crate) mod view;
