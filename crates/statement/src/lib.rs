//! Signed statements, the keys behind them, and the entry that the log makes of each.
//!
//! Nothing here touches a clock, a disk or a network.

mod algorithm;
mod chain;
pub mod codec;
mod did;
mod digest;
mod document;
mod entry;
mod error;
mod finding;
mod glance;
mod jcs;
pub mod json;
mod jws;
mod jwt;
mod key;
#[cfg(not(target_arch = "wasm32"))]
mod key_file;
mod label;
pub mod limits;
mod memo;
mod method;
mod number;
pub mod parts;
mod place;
mod problem;
mod protocol;
mod receipt;
mod seal;
mod secret;
mod signer;
mod statement;
mod stream;
mod stream_key;
mod streamed;
mod token;
mod version;
mod voice;

pub use algorithm::Algorithm;
pub use chain::{BrokenChain, Chains};
pub use did::{Did, KeyId};
pub use digest::Digest;
pub use document::DidDocument;
pub use entry::{Attribution, Effect, Entry, EntryIndex, Leaf, Ruling, Verdict};
pub use error::Error;
pub use finding::{Finding, Severity};
pub use glance::Glance;
pub use jws::Jws;
pub use jwt::{Audience, Conditions};
pub use key::PublicKey;
pub use label::Label;
pub use memo::Memo;
pub use parts::{List, Part};
pub use place::Place;
pub use problem::Problem;
pub use protocol::{Protocol, SessionRef};
pub use receipt::{BatchLine, Receipt, ReceiptError};
pub use seal::{Seal, SealError, Sealed};
pub use secret::{IndexKey, LedgerSecret};
pub use signer::Signer;
pub use statement::{Draft, Statement, Verified};
pub use stream::{SessionKey, StreamId, StreamSalt, Subject};
pub use stream_key::{StreamKey, StreamProof, StreamSeed};
pub use streamed::Streamed;
pub use token::AccessToken;
pub use version::LATEST_RULES;
pub use voice::Voice;

#[cfg(test)]
mod tests;
