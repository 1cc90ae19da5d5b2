//! An agent's keys over time: the document in force, those that it replaced, and revoked keys.

use counterfoil_statement::{DidDocument, Entry, EntryIndex, Part, PublicKey};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// An entry, and when it arrived.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = EntryMoment)]
pub struct Moment {
    pub entry: EntryIndex,
    pub time_ms: i64,
}

impl From<&Entry> for Moment {
    fn from(entry: &Entry) -> Self {
        let (entry, time_ms) = (entry.index, entry.ruling.time_ms);
        Self { entry, time_ms }
    }
}

/// Replaced documents that are kept at hand for old transcripts. The log has them all.
pub const RETIRED_DOCUMENTS: usize = 16;

/// How the ledger came by a document.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    schemars::JsonSchema,
    ToSchema,
    strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[schema(as = DocumentSource)]
pub enum Source {
    /// From the DID's own host, over HTTPS.
    Fetched,
    /// On the operator's word. Nothing that is fetched replaces it.
    Pinned,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct KnownDocument {
    pub entry: EntryIndex,
    pub source: Source,
    pub keys: Part<DidDocument>,
}

/// A document that lists a key which the next one did not.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RetiredDocument {
    pub document: KnownDocument,
    pub until: Moment,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RevokedKey {
    pub key: PublicKey,
    pub since: Moment,
}
