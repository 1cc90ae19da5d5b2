//! Protocol `registry`: what agents say that they can do, under names that are theirs alone.
//!
//! A record has the members of ACNBP's Agent Name Resolution Item. It is its agent's own claim:
//! the ledger vouches only for who signed it, for the name, and for what the operator attested.

mod acdp;
mod import;
mod message;
mod name;
mod record;
mod registration;
mod rules;
mod search;
mod suggest;
mod text;
mod view;

pub use acdp::{AcdpAgent, Zone};
pub use message::{Attest, Register, RegistryMessage, Release, Renew, Revoke, Update};
pub use name::Name;
pub use record::{AgentRecord, Capability, Endpoint};
pub use registration::{Attestation, Registration, listed};
pub use rules::{LONGEST_DAYS, USUAL_DAYS, apply_registration, judge_registration};
pub use search::{Search, Term};
pub use suggest::{is_plain, suggest};
pub use text::words;
pub use view::{Heartbeat, RegistrationView, RegistryPage, RegistryQuery};
