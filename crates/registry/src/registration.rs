//! The state of an agent's stream in the registry, and whether others are shown it.

use std::{collections::BTreeMap, sync::Arc};

use counterfoil_reputation::{Credential, Names, Profile};
use counterfoil_session::{AgentStatus, Moment, StreamState, World, access, time};
use counterfoil_statement::{Did, Digest, EntryIndex, Part, Subject};
use serde::{Deserialize, Serialize};

use crate::{
    name::{Name, folded},
    record::{AgentRecord, Capability},
};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Registration {
    pub did: Did,
    /// Empty once withdrawn.
    pub record: Part<AgentRecord>,
    pub withdrawn: bool,
    pub expires_ms: i64,
    /// When the record was last written.
    pub updated: Moment,
    /// Every name that it has had. They outlast a change of name, expiry and withdrawal.
    pub names: Vec<Name>,
    /// The operator's word, by credential in lower case.
    pub attested: BTreeMap<String, Attestation>,
    /// The last accepted message and its entry, to tell a repeat.
    pub(crate) last: (Digest, EntryIndex),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[schema(as = CredentialAttestation)]
pub struct Attestation {
    pub entry: EntryIndex,
    pub expires_ms: Option<i64>,
    pub revoked: bool,
}

/// Why a registration is not shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Unlisted {
    #[error("the agent is {0}")]
    Status(AgentStatus),
    #[error("it is not enrolled as an agent")]
    NotAdmitted,
    #[error("its record was withdrawn")]
    Withdrawn,
    #[error("its record expired at {}, and can be renewed", time::format_ms(*.0))]
    Expired(i64),
}

/// The record that others are shown of `did`.
pub fn listed(world: &dyn World, did: &Did, now_ms: i64) -> Option<Arc<Registration>> {
    let registration = Registration::of(world, did);
    registration.filter(|it| it.unlisted(world, now_ms).is_none())
}

impl StreamState for Registration {}

impl Registration {
    /// Listed or not: see [`listed`].
    pub fn of(world: &dyn World, did: &Did) -> Option<Arc<Self>> {
        world.state_of(Subject::Registration(did)).get()
    }

    /// The one rule for every search, look-up and zone. `None` if it is listed.
    pub fn unlisted(&self, world: &dyn World, now_ms: i64) -> Option<Unlisted> {
        if self.withdrawn {
            return Some(Unlisted::Withdrawn);
        }
        if self.expires_ms <= now_ms {
            return Some(Unlisted::Expired(self.expires_ms));
        }
        // Its admission is read from the same state, and its standing would be a second one.
        let agent = world.agent(&self.did);
        match agent.map_or_else(|| world.status(&self.did), |it| it.status()) {
            AgentStatus::Active if access::may_open_sessions(world, &self.did) => None,
            AgentStatus::Active => Some(Unlisted::NotAdmitted),
            status => Some(Unlisted::Status(status)),
        }
    }

    /// Whether the agent claims it, or the operator has said anything of it.
    pub fn has_credential(&self, name: &str) -> bool {
        let (name, mut claimed) = (folded(name), self.record.credentials.iter());
        self.attested.contains_key(&name) || claimed.any(|it| folded(&it.name) == name)
    }

    /// For a screening, with the offers that it asks for. The operator's word on a credential replaces the agent's.
    pub fn profile(&self, is_asked: impl Fn(&Capability) -> bool) -> Profile {
        let unsigned = |time_ms: i64| time_ms.max(0) as u64;
        let attested = self.attested.iter().map(|(name, it)| Credential {
            name: name.clone(),
            verified: true,
            revoked: it.revoked,
            expires_ms: it.expires_ms.map(unsigned),
        });
        let claimed = self.record.credentials.iter();
        let claimed = claimed.filter(|it| !self.attested.contains_key(&folded(&it.name)));
        let claimed = claimed.map(|it| Credential {
            name: it.name.clone(),
            expires_ms: it.expires.as_deref().and_then(time::parse_ms).map(unsigned),
            ..Credential::default()
        });
        let offers = self.record.capabilities.iter().filter(|it| is_asked(it));
        Profile {
            names: Names {
                name: self.record.name.as_ref().map(|it| it.as_str().into()),
                title: Some(self.record.title.clone()).filter(|it| !it.is_empty()),
            },
            offers: offers.map(Capability::offer).collect(),
            security_level: self.record.security_level,
            credentials: attested.chain(claimed).collect(),
        }
    }
}
