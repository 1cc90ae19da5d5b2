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

mod ending;
mod entries;
mod excerpt;
mod exhibits;
mod export;
mod failure;
mod founding;
mod layout;
mod log;
mod logged;
mod loss;
mod manifest;
mod names;
mod narrative;
mod output;
mod replay;
mod replayed;
mod report;
mod signatures;
mod streams;
mod text;
mod verify;
mod write;

pub use anchor::Anchor;
pub use disclosure::Agents;
pub use ending::{Ending, NO_FRESH_CUT_OFF};
pub use entries::read_stream;
pub use export::{Calendar, Period, Plan};
pub use failure::{Doubt, Failure, Refusal};
pub use log::Log;
pub use logged::Logged;
pub use verify::{
    OpenBundle, Report, Tiles, Trust, Verification, open_bundle, verify, verify_file,
};
pub use write::{Draft, WriteError, agents_behind};

#[cfg(test)]
mod tests;
