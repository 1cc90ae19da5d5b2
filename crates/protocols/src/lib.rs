//! The rules of each protocol, as pure functions: no clock, network or disk.
//!
//! A statement goes through [`authenticate`] (signatures and shapes, on any core), then [`decide`]
//! (a ruling, from the state so far), then [`evolve`] (the next state, from the recorded ruling).
//! A rebuild runs `evolve` alone, so a change of rules never rewrites history.

#[macro_use]
mod messages;

pub mod a2cn;
pub mod access;
pub mod acnbp;
pub mod alert;
mod authenticate;
pub mod compliance;
mod decide;
mod describe;
pub mod dispute;
mod evolve;
pub mod governance;
pub mod grant;
pub mod handshake;
mod keyring;
pub mod ledger;
mod memory;
pub mod outcome;
mod reading;
pub mod registry;
pub mod retention;
mod ruling;
pub mod session;
pub mod time;
mod versions;
pub mod view;
mod world;

pub use authenticate::{AuthError, Checks, Examined, Seal, SealedBy, Seals, authenticate};
pub use decide::{Decision, Unrecorded, decide, destination, found};
pub use evolve::{Unreplayable, evolve, follow_ups};
pub use keyring::{KeyError, Keyring, RetiredKey};
pub use memory::MemoryWorld;
pub use messages::Messages;
pub use reading::{Message, Reading, schemas};
pub use versions::{LATEST_RULES, knows_rules, oldest_renderer, rules_for};
pub use world::{State, World};
