//! The SessionEvidenceRecord (A2CN section 9A): one producer's sealed account of an ended session.
//!
//! ```text
//! act_hash        H(the whole message, with its protocol_version)
//! act_chain_hash  H([act_hash, …])
//! record_hash     H(the record, with record_hash and producer_signature "")
//! ```
//!
//! A verified record is not a complete one: turns and omissions are not checked.

pub(crate) mod external;
pub(crate) mod format;
pub(crate) mod money;
pub(crate) mod shape;
pub(crate) mod verify;
