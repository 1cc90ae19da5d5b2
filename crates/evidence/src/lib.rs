//! Evidence that stands alone: bundles and exports are written, verified and rendered here, with
//! no store.
//!
//! `docs/evidence.md` specifies the format. A bundle is a zip of:
//!
//! ```text
//! manifest.json     the format, its version, and the SHA-256 of every member below
//! manifest.jws      the ledger's signature of the manifest
//! entries.jsonl     the entries, in the log's order, ending with the cut-off
//! streams.json      the proofs of their streams' ids
//! inclusion.proof   one multi-proof for all of them
//! checkpoint        the signed tree, with any cosignatures
//! rotations.json    the announcements that lead from the log's first key to the checkpoint's
//! checkpoint.tsr    an RFC 3161 time-stamp of it, if there is one
//! exhibits/<entry>-<name>    files that the entries commit to, for a caller who may read them
//! report.html, record.json, policy.json, documents/<entry>.json    what the entries yield
//! ```

mod anchor;
mod archive;
mod disclosure;

mod excerpt;
mod exhibits;
mod export;
mod failure;
mod founding;
mod layout;
mod logged;
mod manifest;
mod replay;
mod replayed;
mod report;
mod signatures;
mod streams;
mod text;
mod verify;
mod write;

pub use anchor::Anchor;
pub use archive::MAX_ZIP_BYTES;
pub use disclosure::Agents;
pub use export::{Calendar, Log, Period, Plan};
pub use failure::{Doubt, Failure, Refusal};
pub use logged::Logged;
pub use verify::{
    OpenBundle, Report, Tiles, Trust, Verification, is_export, open_bundle, verify, verify_export,
};
pub use write::{Draft, Source, WriteError, agents_behind};

#[cfg(test)]
mod tests;
