//! The Rust client of a Counterfoil ledger. It trusts the log key that it is given, and not the server.
//!
//! A family of calls is one file with its own `impl Client`, built on [`Client::get`],
//! [`Client::post`] and [`Client::deposit`].

mod agreements;
mod batch;
mod client;
mod deadlines;
mod deposit;
mod disputes;
mod error;
mod exports;
mod governance;
mod identity;
mod kind;
mod log;
mod lost;
mod receipt;
mod registry;
mod rehearsal;
mod remote;
mod reputation;
mod retention;
mod roots;
mod sessions;
pub mod shown;
pub mod transcript;
mod verbatim;
mod voices;

pub use batch::Outcome;
pub use client::{Answer, Client};
pub use counterfoil_agreement::Act;
pub use counterfoil_custody::{
    Erase, EraseAgent, ErasureView, HoldView, ObjectToErasure, PlaceHold, ReleaseHold,
    RequestErasure, RequestView, RetentionPage, RetentionQuery, SessionPage, SessionQuery,
    SessionView,
};
pub use counterfoil_deadlines::{
    AddressStatus, ContactStatus, Deadline, DeadlineKind, DeadlinePage, DeadlineQuery,
};
pub use counterfoil_governance::{
    Acknowledge, AlertId, AlertPage, AlertQuery, AlertStatus, AlertView, Enrol, Pin,
    ShareExperience,
};
pub use counterfoil_registry::{
    AgentRecord, RegistrationView, RegistryMessage, RegistryPage, RegistryQuery,
};
pub use counterfoil_reputation::{ReputationQuery, ScreeningRequest};
pub use counterfoil_rules::Command;
pub use counterfoil_session::{
    Confidant, Contact, EntryPage, EntryView, Forecast, Role, SessionState,
};
pub use counterfoil_statement::{
    Algorithm, Did, KeyId, Problem, Protocol, Receipt, SessionKey, SessionRef, Signer, Verdict,
    Voice,
};
pub use counterfoil_tlog::{Head, LogKey, LogKeys};
pub use deposit::Deposit;
pub use error::Error;
pub use exports::Download;
pub use governance::InvitationLink;
pub use lost::{Excerpt, Losses, NotRestored};
pub use receipt::CheckedReceipt;
pub use rehearsal::Forecasted;
pub use remote::{Remote, RemoteError};
pub use reputation::Signed;
pub use roots::Roots;
pub use sessions::Record;
pub use verbatim::Verbatim;
