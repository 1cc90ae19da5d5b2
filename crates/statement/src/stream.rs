//! Streams: the chain of entries about one subject, under an id that reveals nothing of it.
//!
//! Subjects that have the same readers share an input of the ledger's VRF (`stream_key.rs`), and
//! differ by a label. A stream that was begun in format 1 has its id from [`StreamSalt`].

use hmac::{Hmac, KeyInit, Mac};
use serde::Serialize;
use sha2::Sha256;

use crate::{Did, Protocol, SessionRef, codec};

/// What a stream is about. The policy's stream is that of entry 0, and needs no subject.
#[derive(Debug, Clone, Copy)]
pub enum Subject<'a> {
    Session(Protocol, &'a SessionRef),
    /// How a session's deal ended, apart from its terms.
    Outcomes(Protocol, &'a SessionRef),
    /// An agent's keys and status: all that another's evidence shows of it.
    Standing(&'a Did),
    /// Its enrolment, and each order about it with its ground.
    Agent(&'a Did),
    /// What it said outside its sessions, and was refused.
    Refusals(&'a Did),
    /// The versions of protocols that it is known to support.
    Versions(&'a Did),
    /// Its record in the registry.
    Registration(&'a Did),
    /// The AI system behind it, its interventions and its incidents.
    System(&'a Did),
    /// The alerts that this signer has acknowledged.
    Acknowledgements(&'a Did),
    /// Who has exported the affairs of an `organisation` or an `agent`, by its name or DID.
    Exports(&'static str, &'a str),
    /// The legal holds that this signer has placed on a session, and their releases.
    Holds(SessionKey, &'a Did),
    /// Each order to erase a session, and each erasure.
    Erasures,
    /// Attempts that failed authentication.
    Claims,
    /// The entries that only keep the log's time.
    Clock,
}

impl<'a> Subject<'a> {
    /// Every stream that is this DID's alone.
    pub fn all_of(did: &'a Did) -> [Self; 8] {
        [
            Self::Agent(did),
            Self::Standing(did),
            Self::Refusals(did),
            Self::Versions(did),
            Self::Registration(did),
            Self::System(did),
            Self::Acknowledgements(did),
            Self::Exports("agent", did.as_str()),
        ]
    }

    /// The VRF's input: an array of strings, in the form of RFC 8785.
    pub fn input(self) -> String {
        let written = match self {
            Self::Session(protocol, it) | Self::Outcomes(protocol, it) => {
                serde_json::to_string(&("session", protocol, &it.id, &it.initiator, &it.responder))
            }
            Self::Standing(did) => serde_json::to_string(&("standing", did)),
            Self::Agent(did)
            | Self::Refusals(did)
            | Self::Versions(did)
            | Self::Registration(did)
            | Self::System(did)
            | Self::Acknowledgements(did) => serde_json::to_string(&("agent", did)),
            Self::Exports(kind, name) => serde_json::to_string(&(kind, name)),
            Self::Holds(session, by) => serde_json::to_string(&("holds", session, by)),
            Self::Erasures | Self::Claims | Self::Clock => serde_json::to_string(&[self.label()]),
        };
        written.expect("strings are always JSON")
    }

    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::Session(..) => "session",
            Self::Outcomes(..) => "outcomes",
            Self::Standing(_) => "standing",
            Self::Agent(_) => "agent",
            Self::Refusals(_) => "refusals",
            Self::Versions(_) => "versions",
            Self::Registration(_) => "registration",
            Self::System(_) => "system",
            Self::Acknowledgements(_) => "acknowledgements",
            Self::Exports(..) => "exports",
            Self::Holds(..) => "holds",
            Self::Erasures => "erasures",
            Self::Claims => "claims",
            Self::Clock => "clock",
        }
    }
}

#[derive(
    Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, schemars::JsonSchema, utoipa::ToSchema,
)]
#[schemars(with = "String")]
#[schema(value_type = String, pattern = "^[0-9a-f]{64}$")]
pub struct StreamId(pub [u8; 32]);

codec::in_hex!(StreamId, "expected 64 hexadecimal digits");

/// A session is known by its stream, written in hex.
pub type SessionKey = StreamId;

/// The key of the ids of format 1. Every bundle of that format discloses it.
#[derive(Clone, Copy, PartialEq, Eq, schemars::JsonSchema)]
#[schemars(with = "String")]
pub struct StreamSalt(pub [u8; 32]);

codec::in_hex!(StreamSalt, "expected 64 hexadecimal digits");

impl StreamSalt {
    /// The id that format 1 gave `subject`. It kept several of today's streams in one.
    pub fn stream(&self, subject: Subject<'_>) -> StreamId {
        StreamId(match subject {
            Subject::Session(protocol, it) => {
                self.blind(&("session", protocol, &it.id, &it.initiator, &it.responder))
            }
            Subject::Outcomes(protocol, it) => {
                return self.outcomes(self.stream(Subject::Session(protocol, it)));
            }
            Subject::Standing(did)
            | Subject::Agent(did)
            | Subject::Refusals(did)
            | Subject::Versions(did) => self.blind(&("agent", did)),
            Subject::Registration(did) => self.blind(&("registration", did)),
            Subject::System(did) => self.blind(&("system", did)),
            Subject::Acknowledgements(_) => self.blind(&["alerts"]),
            Subject::Exports(kind, name) => self.blind(&("exports", kind, name)),
            Subject::Holds(session, _) => self.blind(&("holds", session)),
            Subject::Erasures => self.blind(&["erasures"]),
            Subject::Claims => self.blind(&["claims"]),
            Subject::Clock => self.blind(&["clock"]),
        })
    }

    pub fn outcomes(&self, session: SessionKey) -> StreamId {
        StreamId(self.blind(&("outcomes", session)))
    }

    pub fn policy(&self) -> StreamId {
        StreamId(self.blind(&["policy"]))
    }

    /// HMAC-SHA-256 of `parts` in CBOR.
    pub fn blind(&self, parts: &impl Serialize) -> [u8; 32] {
        Keyed::new(&self.0).hash(&codec::encode(parts))
    }
}

/// HMAC-SHA-256, keyed once.
#[derive(Clone)]
pub(crate) struct Keyed(Hmac<Sha256>);

impl Keyed {
    pub fn new(key: &[u8]) -> Self {
        Self(Hmac::new_from_slice(key).expect("HMAC takes a key of any length"))
    }

    pub fn hash(&self, message: &[u8]) -> [u8; 32] {
        let mac = self.0.clone().chain_update(message);
        mac.finalize().into_bytes().into()
    }
}
