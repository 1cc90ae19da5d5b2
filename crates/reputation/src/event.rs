//! What the score reads from the log. None of it holds a name or a term.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// An opaque agent, such as a keyed hash of its DID.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AgentId(pub [u8; 32]);

/// An opaque deal, or an opaque session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DealId(pub [u8; 32]);

impl DealId {
    /// Enough to tell one agent's deals or sessions apart, since nobody can choose an id.
    pub(crate) fn short(&self) -> u64 {
        self.0
            .last_chunk()
            .map_or(0, |end| u64::from_be_bytes(*end))
    }
}

impl From<u64> for AgentId {
    fn from(number: u64) -> Self {
        let mut bytes = [0; 32];
        bytes[24..].copy_from_slice(&number.to_be_bytes());
        Self(bytes)
    }
}

impl From<u64> for DealId {
    fn from(number: u64) -> Self {
        Self(AgentId::from(number).0)
    }
}

/// A party's part in a deal. A buyer is a requester and a seller a provider.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = DealRole)]
pub enum Role {
    Requester,
    Provider,
}

impl Role {
    pub(crate) const BOTH: [Self; 2] = [Self::Requester, Self::Provider];

    pub fn other(self) -> Self {
        match self {
            Self::Requester => Self::Provider,
            Self::Provider => Self::Requester,
        }
    }
}

impl std::fmt::Display for Role {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(["requester", "provider"][*self as usize])
    }
}

/// A deal that both parties signed. Its first outcome fixes its parties, capability and magnitude.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Deal {
    pub id: DealId,
    /// Where this outcome arose. The same signed acts can be deposited in several sessions.
    pub session: DealId,
    pub requester: AgentId,
    pub provider: AgentId,
    pub capability: Option<String>,
    /// Its price was at least 10 to this power in euros, and under ten times that.
    pub magnitude: Option<i8>,
}

impl Deal {
    /// A deal that names no capability and no price.
    pub fn new(
        id: impl Into<DealId>,
        requester: impl Into<AgentId>,
        provider: impl Into<AgentId>,
    ) -> Self {
        let id = id.into();
        Self {
            id,
            session: id,
            requester: requester.into(),
            provider: provider.into(),
            capability: None,
            magnitude: None,
        }
    }

    /// By role.
    pub(crate) fn parties(&self) -> [&AgentId; 2] {
        [&self.requester, &self.provider]
    }
}

/// Where an abort or a complaint stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Allegation {
    /// The time to answer is still running.
    Open,
    Contested,
    Conceded,
    /// The time to answer has lapsed.
    Unanswered,
    /// An arbiter whom both accepted ruled for the accuser.
    Upheld,
    /// That arbiter ruled for the accused.
    Dismissed,
}

/// How a deal stands now. It replaces the deal's earlier outcome, except that
/// nobody clears their own record: a counter-complaint leaves the first complaint,
/// a ruling yields only to a ruling or to `Completed`, and equivocation stays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Committed, or a dispute settled. Each party vouches for the other, so after an
    /// allegation this needs the accuser's signature.
    Completed,
    /// The other party confirmed that `by` did its part.
    Delivered { by: Role },
    /// The other party aborted or complained.
    Alleged { against: Role, state: Allegation },
    /// `by` itself deposited two signed acts for one place.
    Equivocated { by: Role },
}

impl Outcome {
    pub fn against_provider(state: Allegation) -> Self {
        Self::Alleged {
            against: Role::Provider,
            state,
        }
    }

    /// The same, where the parties have each other's roles.
    pub(crate) fn mirrored(mut self) -> Self {
        if let Self::Delivered { by: role }
        | Self::Equivocated { by: role }
        | Self::Alleged { against: role, .. } = &mut self
        {
            *role = role.other();
        }
        self
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// Replaces the agent's earlier enrolment, if any.
    Enrolled {
        agent: AgentId,
        anchor: bool,
        organisation: Option<String>,
        /// False while it is revoked or in quarantine.
        active: bool,
    },
    Outcome {
        deal: Deal,
        outcome: Outcome,
    },
}

impl Event {
    /// Enrols an anchor that belongs to no organisation.
    pub fn anchor(agent: AgentId) -> Self {
        Self::Enrolled {
            agent,
            anchor: true,
            organisation: None,
            active: true,
        }
    }
}

/// An event at its place in the log. Indices rise, and may have gaps.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub index: u64,
    pub time_ms: u64,
    pub event: Event,
}

/// The part of the log that a score covers, and the time at which it is judged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct AsOf {
    pub log_size: u64,
    pub time_ms: u64,
}

/// The one spelling under which a capability is matched and scored.
pub(crate) fn normalised(name: &str) -> String {
    name.trim().to_ascii_lowercase()
}
