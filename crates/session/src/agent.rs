//! An agent's enrolment, keys and status.
//!
//! Three of its streams have this state. `Agent` has all of it, `Standing` only the keys and the
//! status, and `Versions` only the versions. Format 1 had one stream for the three.

use std::collections::BTreeMap;

use counterfoil_statement::{Did, Digest, Entry, EntryIndex, KeyId, List, Part, PublicKey};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;
use utoipa::ToSchema;

use crate::{
    documents::{KnownDocument, Moment, RetiredDocument, RevokedKey, Source},
    stream_state::{AnyState, StreamState},
    version::Version,
};

#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    ToSchema,
    strum::EnumString,
    Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Role {
    /// Negotiates.
    #[default]
    Agent,
    /// Reads and acts for its organisation.
    Officer,
    /// Only reads for its organisation.
    Auditor,
    /// Has no organisation, and reads and rules only where both parties have accepted it.
    Arbiter,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Enrolment {
    pub organisation: Option<String>,
    pub role: Role,
    pub anchor: bool,
    /// As the operator gave it, in the enrolment or the invitation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The invitation that it rests on, unless it is the operator's own order.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub invitation: Option<Did>,
}

/// How an agent's word on others is weighed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Influence {
    pub organisation: Option<String>,
    pub anchor: bool,
    pub active: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Agent {
    pub did: Did,
    pub enrolment: Option<Enrolment>,
    /// The entry that last gave it another role or organisation than it had.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reseated: Option<EntryIndex>,
    /// Each voice that it has had, oldest first.
    pub voices: List<(Moment, Influence)>,
    /// Set if this DID is the one-time key of an invitation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub invitation: Option<Box<Invitation>>,
    /// The statement by which that key handed on its seat.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub redemption: Option<String>,
    /// Whom it has let speak for it, oldest first. Some may have expired.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub officers: Vec<Authorised>,
    /// Where it is told of what it must answer, and since when.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub contact: Option<(Contact, Moment)>,
    /// Who may have a score rest on its own deals.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shares_with: Vec<Confidant>,
    pub document: Option<KnownDocument>,
    /// Oldest first.
    pub retired: Part<Vec<RetiredDocument>>,
    pub revoked_keys: List<RevokedKey>,
    /// A did:key whose one key is revoked is itself revoked.
    pub revoked: Option<Moment>,
    pub quarantined: Option<Moment>,
    /// The entry that last changed which of its signatures count.
    pub keys_entry: Option<EntryIndex>,
    /// When the last few fetched documents were logged.
    pub fetched_ms: Vec<i64>,
    /// The highest version that it is known to support, by wire protocol in lower case.
    pub versions: BTreeMap<String, Version>,
    /// When the trust that it had was last changed. Assertions from before then are void.
    pub changed_ms: Option<i64>,
    /// The entry that last changed any of this. A bundle must hold the stream up to it.
    pub head: EntryIndex,
    /// The entry that last changed how far this agent is trusted.
    pub entry: EntryIndex,
    /// The message of that entry, to tell a repeat.
    pub last_message: Digest,
}

/// An accepted `authorise`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Authorised {
    pub officer: Did,
    pub name: String,
    pub expires_ms: Option<i64>,
    pub entry: EntryIndex,
    /// Its hash, to tell a repeat.
    pub message: Digest,
    /// The JWS, for the officer to carry.
    pub statement: String,
}

impl Authorised {
    pub fn has_time_left(&self, time_ms: i64) -> bool {
        self.expires_ms
            .is_none_or(|expires_ms| time_ms < expires_ms)
    }
}

/// Where the ledger tells its signer of a complaint, a referral, a request for erasure and each deadline
/// that nears. It replaces the signer's earlier one, and with neither member it ends the notices.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Contact {
    pub email: Option<String>,
    pub webhook: Option<String>,
}

/// Someone with whom an agent shares its experience: a DID, or `*` for every admitted caller.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub enum Confidant {
    Everyone,
    One(Did),
}

const EVERYONE: &str = "*";

impl TryFrom<String> for Confidant {
    /// It quotes nothing, since others may read the ruling on a refused order.
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match &*text {
            EVERYONE => Ok(Self::Everyone),
            did => did
                .parse()
                .map(Self::One)
                .or(Err("expected a DID, or * for every admitted caller")),
        }
    }
}

impl From<Confidant> for String {
    fn from(confidant: Confidant) -> Self {
        match confidant {
            Confidant::Everyone => EVERYONE.into(),
            Confidant::One(did) => did.to_string(),
        }
    }
}

impl StreamState for Agent {}

impl Agent {
    /// The state of the agent's stream, which `entry` is about to change.
    pub fn changing<'a>(
        state: &'a mut AnyState,
        did: &Did,
        entry: &Entry,
    ) -> Result<&'a mut Self, String> {
        let agent = state.change(|| {
            Some(Self {
                did: did.clone(),
                enrolment: None,
                reseated: None,
                voices: List::default(),
                invitation: None,
                redemption: None,
                officers: Vec::new(),
                contact: None,
                shares_with: Vec::new(),
                document: None,
                retired: Part::default(),
                revoked_keys: List::default(),
                revoked: None,
                quarantined: None,
                keys_entry: None,
                fetched_ms: Vec::new(),
                versions: BTreeMap::new(),
                changed_ms: None,
                entry: EntryIndex::default(),
                head: entry.index,
                last_message: entry.ruling.statement,
            })
        })?;
        agent.head = entry.index;
        Ok(agent)
    }

    /// The one under which it is enrolled, or for an invitation that of its seat.
    pub fn organisation(&self) -> Option<&str> {
        match &self.enrolment {
            Some(it) => it.organisation.as_deref(),
            None => self.invitation.as_ref()?.seat.organisation.as_deref(),
        }
    }

    pub fn is_pinned(&self) -> bool {
        (self.document.as_ref()).is_some_and(|known| known.source == Source::Pinned)
    }

    /// When this key stopped counting: by its own revocation, or else by the agent's.
    pub fn revocation_of(&self, key: PublicKey) -> Option<Moment> {
        let own = self.revoked_keys.iter().find(|it| it.key == key);
        own.map(|it| it.since).or(self.revoked)
    }

    /// The document in force, then the retired ones from the newest back.
    pub fn documents(&self) -> impl Iterator<Item = &KnownDocument> {
        let retired = self.retired.iter().rev().map(|it| &it.document);
        self.document.iter().chain(retired)
    }

    /// Every key that those documents list, under each of its ids. A key may come more than once.
    pub fn methods(&self) -> impl Iterator<Item = (&KeyId, PublicKey)> {
        self.documents().flat_map(|known| known.keys.methods())
    }

    pub fn status(&self) -> AgentStatus {
        match (self.revoked, self.quarantined) {
            (Some(_), _) => AgentStatus::Revoked,
            (None, Some(_)) => AgentStatus::Quarantined,
            (None, None) => AgentStatus::Active,
        }
    }

    /// Only an enrolled agent that is active is an anchor.
    pub fn note_voice(&mut self, since: Moment) {
        let Some(enrolment) = &self.enrolment else {
            return;
        };
        let active = self.status() == AgentStatus::Active;
        let voice = Influence {
            organisation: enrolment.organisation.clone(),
            anchor: enrolment.anchor && enrolment.role == Role::Agent && active,
            active,
        };
        if self.voices.last().is_none_or(|(_, last)| *last != voice) {
            self.voices.push((since, voice));
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema, Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[schema(as = AgentStanding)]
pub enum AgentStatus {
    #[default]
    Active,
    /// It may answer in its sessions and read them, and may start nothing.
    Quarantined,
    /// None of its keys counts any more.
    Revoked,
}

/// What an invitation makes of whoever uses it.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Seat {
    /// `officer`, `auditor` or `arbiter`.
    pub role: Role,
    /// An arbiter has none.
    pub organisation: Option<String>,
    /// What others see in place of the DID.
    pub name: Option<String>,
}

/// Kept in the stream of the invitation's own did:key.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Invitation {
    pub seat: Seat,
    pub expires_ms: i64,
    pub redeemed_by: Option<Did>,
}
