//! The entry: a public leaf, which commits to a private ruling, which commits to a statement.
//!
//! `schemas/entry.cddl` gives the layout. These bytes are hashed into the tree, so they can never
//! change: a later release may add members to a ruling, and readers pass over those they do not know.

use counterfoil_tlog::{Hash, leaf_hash};
use serde::{Deserialize, Serialize};

use crate::{Did, Digest, Error, Finding, Place, Protocol, StreamId, Voice, codec};

const LEAF_VERSION: u64 = 1;

/// An entry's place in the log.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    derive_more::Display,
    Serialize,
    Deserialize,
    schemars::JsonSchema,
    utoipa::ToSchema,
)]
#[serde(transparent)]
pub struct EntryIndex(pub u64);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Leaf {
    pub stream: StreamId,
    pub position: u64,
    /// The leaf hash of the stream's entry before this one.
    pub previous: Option<Hash>,
    pub ruling: Digest,
}

impl Leaf {
    pub fn encode(&self) -> Vec<u8> {
        codec::encode(&(
            LEAF_VERSION,
            self.stream,
            self.position,
            self.previous,
            self.ruling,
        ))
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, Error> {
        let (version, stream, position, previous, ruling): (u64, _, _, _, _) =
            codec::decode("leaf", bytes)?;
        let leaf = Self {
            stream,
            position,
            previous,
            ruling,
        };
        let cause = if version != LEAF_VERSION {
            format!("it is of version {version}, and this release reads version {LEAF_VERSION}")
        } else if leaf.encode() != bytes {
            "it is not in deterministic form".into()
        } else {
            return Ok(leaf);
        };
        Err(Error::Encoding("leaf", cause))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Accepted,
    Refused,
}

/// Whether a message's author stands behind it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Attribution {
    /// Its author signed the statement, or the message itself.
    Signed,
    /// Only the depositor says that the author said it.
    Asserted,
}

/// What an entry did to its stream's state. A rebuild follows this, and does not judge again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    /// A new message that now stands.
    Applies,
    /// The second party's copy of the message in entry `refers`.
    Corroborates,
    /// It takes the place of the assertion in entry `refers`.
    Replaces,
    /// A signed act, refused because the one in entry `refers` took its place first.
    Contests,
    /// Kept as evidence, and nothing more.
    None,
}

/// Members are declared in deterministic CBOR order: shorter names first, then by their bytes.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ruling {
    /// The party for which the signer, an officer, speaks under that party's signed authorisation.
    #[serde(rename = "for")]
    pub speaks_for: Option<Did>,
    /// Once this is erased, the leaf cannot be linked to a guess of the rest.
    #[serde(with = "serde_bytes")]
    pub salt: [u8; 32],
    /// The message's type, or `unknown` if it could not be read.
    #[serde(rename = "type")]
    pub kind: String,
    /// The version of the rules that judged it.
    pub rules: u32,
    /// The session's state after this entry. Absent outside sessions.
    pub state: Option<String>,
    /// The statement's, if these rules read it.
    pub voice: Option<Voice>,
    /// Whose message it is, if that is not the signer.
    pub author: Option<Did>,
    /// What it is `waiting` for.
    pub awaits: Option<Place>,
    pub effect: Effect,
    /// The entry of the policy in force.
    pub policy: EntryIndex,
    pub refers: Option<EntryIndex>,
    pub signer: Did,
    /// Arrival by the ledger's clock. It never goes back.
    pub time_ms: i64,
    pub verdict: Verdict,
    /// It is refused only because something that it follows has not arrived.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub waiting: bool,
    pub findings: Vec<Finding>,
    pub protocol: Protocol,
    /// The entry in which this same statement was waiting.
    pub taken_up: Option<EntryIndex>,
    /// The entries of the DID documents whose keys were used.
    pub documents: Vec<EntryIndex>,
    pub statement: Digest,
    pub attribution: Attribution,
}

impl Ruling {
    pub fn fresh_salt() -> [u8; 32] {
        rand::random()
    }

    pub fn encode(&self) -> Vec<u8> {
        codec::encode(self)
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, Error> {
        codec::decode("ruling", bytes)
    }

    pub fn author(&self) -> &Did {
        self.author.as_ref().unwrap_or(self.depositor())
    }

    /// Whose deposit it counts as: the signer's, or that of the party for which an officer speaks.
    pub fn depositor(&self) -> &Did {
        self.speaks_for.as_ref().unwrap_or(&self.signer)
    }

    pub fn accepted(&self) -> bool {
        self.verdict == Verdict::Accepted
    }

    /// Accepted, and more than kept as evidence.
    pub fn has_effect(&self) -> bool {
        self.accepted() && self.effect != Effect::None
    }

    pub fn is_filed(&self) -> bool {
        self.voice == Some(Voice::Filed)
    }
}

/// A leaf and the ruling that it commits to, each with the bytes that were hashed.
#[derive(Debug, Clone)]
pub struct Entry {
    pub index: EntryIndex,
    pub leaf: Leaf,
    pub ruling: Ruling,
    pub hash: Hash,
    leaf_bytes: Vec<u8>,
    ruling_bytes: Vec<u8>,
}

impl Entry {
    pub fn new(
        index: EntryIndex,
        stream: StreamId,
        position: u64,
        previous: Option<Hash>,
        ruling: Ruling,
    ) -> Self {
        let ruling_bytes = ruling.encode();
        let leaf = Leaf {
            stream,
            position,
            previous,
            ruling: Digest::of_bytes(&ruling_bytes),
        };
        let leaf_bytes = leaf.encode();
        Self {
            index,
            leaf,
            ruling,
            hash: leaf_hash(&leaf_bytes),
            leaf_bytes,
            ruling_bytes,
        }
    }

    /// Fails unless the leaf commits to this ruling.
    pub fn decode(
        index: EntryIndex,
        leaf_bytes: Vec<u8>,
        ruling_bytes: Vec<u8>,
    ) -> Result<Self, Error> {
        let leaf = Leaf::decode(&leaf_bytes)?;
        if leaf.ruling != Digest::of_bytes(&ruling_bytes) {
            let cause = "its hash is not the one in its leaf".into();
            return Err(Error::Encoding("ruling", cause));
        }
        Ok(Self {
            index,
            leaf,
            ruling: Ruling::decode(&ruling_bytes)?,
            hash: leaf_hash(&leaf_bytes),
            leaf_bytes,
            ruling_bytes,
        })
    }

    pub fn leaf_bytes(&self) -> &[u8] {
        &self.leaf_bytes
    }

    pub fn ruling_bytes(&self) -> &[u8] {
        &self.ruling_bytes
    }
}
