//! The rules of the ledger, as pure functions: no clock, network or disk.
//!
//! A statement goes through [`authenticate`] (signatures and shapes, on any core), [`decide`] (a
//! ruling, from the state so far), [`evolve`] (the next state, from the recorded ruling) and
//! [`observe`] (what the ledger must state in consequence). A rebuild runs `evolve` alone, so a
//! change of rules never rewrites history. A statement that came early goes through them again
//! when [`next_take_up`] gives it.

mod authenticate;
mod carry_over;
mod command;
mod decide;
mod describe;
mod entitled;
mod evolve;
mod memory;
mod observation;
mod observe;
mod parsed;
mod prepare;
mod protocols;
mod references;
mod rehearsal;
mod state;
mod take_up;
mod traces;
mod unknown;
mod versions;

pub use authenticate::{
    AuthError, Authenticated, authenticate, authenticate_under, restated_genesis, sign_own,
};
pub use carry_over::CarryOver;
pub use command::{Command, check_policy};
pub use decide::{Decision, decide, decide_genesis, destination, rules_for};
pub use evolve::{Unreplayable, evolve, evolve_withheld};
pub use memory::MemoryWorld;
pub use observation::Observation;
pub use observe::{observe, outcomes, standing_note};
pub use parsed::{INSIST, Message, Parsed, schemas};
pub use prepare::{prepare, prepare_observation};
pub use protocols::{
    check_protocol, definition, known_state, profile, profiles, protocol_names, state_names,
};
pub use references::{Dangling, LostEntries};
pub use rehearsal::{Rehearsal, Rehearsed, signed_by, world_of};
pub use state::State;
pub use take_up::next_take_up;
pub use traces::{erases, mentioned_by};
pub use versions::{LATEST_RULES, knows_rules, oldest_renderer};
