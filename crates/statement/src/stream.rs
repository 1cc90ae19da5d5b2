//! Streams: the chain of entries about one subject, under a name that reveals nothing of it.
//!
//! A stream's id is HMAC-SHA-256, under the genesis salt, of its subject as a CBOR array.

use std::{fmt, str::FromStr};

use hmac::{Hmac, KeyInit, Mac};
use serde::Serialize;
use sha2::Sha256;

use crate::{Did, Protocol, SessionRef, codec};

/// What a stream is about.
#[derive(Debug, Clone, Copy)]
pub enum Subject<'a> {
    /// `["policy"]`: the genesis, and each change of policy or of the ledger's keys.
    Policy,
    /// `["agent", did]`: its enrolment and keys, and what it said outside any session.
    Agent(&'a Did),
    /// `["session", protocol, id, initiator, responder or null]`
    Session(Protocol, &'a SessionRef),
    /// `["outcomes", session key]`: how one deal ended, apart from its terms.
    Outcomes(StreamId),
    /// `["registration", did]`: its record in the registry, apart so that it can be erased.
    Registration(&'a Did),
    /// `["holds", session key]`: the legal holds on a session, and their releases.
    Holds(StreamId),
    /// `["erasures"]`: each order to erase a session, and each erasure.
    Erasures,
    /// `["system", did]`: the AI system behind an agent, its interventions and its incidents.
    System(&'a Did),
    /// `["exports", "organisation" or "agent", its name or DID]`: who has exported its affairs.
    Exports(&'static str, &'a str),
    /// `["claims"]`: attempts that failed authentication.
    Claims,
    /// `["alerts"]`: acknowledgements of alerts.
    Alerts,
}

#[derive(
    Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, schemars::JsonSchema, utoipa::ToSchema,
)]
#[schemars(with = "String")]
#[schema(value_type = String, pattern = "^[0-9a-f]{64}$")]
pub struct StreamId(pub [u8; 32]);

#[derive(Clone, Copy, PartialEq, Eq, schemars::JsonSchema)]
#[schemars(with = "String")]
pub struct StreamSalt(pub [u8; 32]);

impl StreamSalt {
    pub fn generate() -> Self {
        Self(rand::random())
    }

    pub fn stream(&self, subject: Subject<'_>) -> StreamId {
        StreamId(match subject {
            Subject::Policy => self.blind(&["policy"]),
            Subject::Agent(did) => self.blind(&("agent", did)),
            Subject::Session(protocol, session) => self.blind(&(
                "session",
                protocol,
                &session.id,
                &session.initiator,
                &session.responder,
            )),
            Subject::Outcomes(session) => self.blind(&("outcomes", session)),
            Subject::Registration(did) => self.blind(&("registration", did)),
            Subject::Holds(session) => self.blind(&("holds", session)),
            Subject::Erasures => self.blind(&["erasures"]),
            Subject::System(did) => self.blind(&("system", did)),
            Subject::Exports(kind, name) => self.blind(&("exports", kind, name)),
            Subject::Alerts => self.blind(&["alerts"]),
            Subject::Claims => self.blind(&["claims"]),
        })
    }

    /// A keyed hash that stands for `parts` wherever they must not appear in clear.
    /// Start them with a word of their own, so that two uses never collide.
    pub fn blind(&self, parts: &impl Serialize) -> [u8; 32] {
        let mac = Hmac::<Sha256>::new_from_slice(&self.0).expect("HMAC takes a key of any length");
        mac.chain_update(codec::encode(parts))
            .finalize()
            .into_bytes()
            .into()
    }
}

macro_rules! in_hex {
    ($name:ident) => {
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&hex::encode(self.0))
            }
        }

        impl FromStr for $name {
            type Err = &'static str;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                hex::FromHex::from_hex(text)
                    .map(Self)
                    .map_err(|_| "expected 64 hexadecimal digits")
            }
        }

        codec::text_or_bytes!($name);
    };
}
in_hex!(StreamId);
in_hex!(StreamSalt);

/// A session is known by its stream, written in hex.
pub type SessionKey = StreamId;
