//! Who has access, as the API lists them.

use counterfoil_session::{Agent, AgentStatus, Role, World};
use counterfoil_statement::{Did, EntryIndex};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::officers::OfficerView;

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum AccessKind {
    /// An officer, an auditor or an arbiter.
    Person,
    /// For the operator, also a DID that is not enrolled, and is pinned, quarantined or revoked.
    Agent,
    Invitation,
}

impl AccessKind {
    pub const ALL: [Self; 3] = [Self::Person, Self::Agent, Self::Invitation];

    /// `None` if no order about it is in force, or if this is the state of its standing alone.
    pub fn of(agent: &Agent) -> Option<Self> {
        let is_marked = agent.is_pinned() || agent.status() != AgentStatus::Active;
        match &agent.enrolment {
            _ if agent.entry == EntryIndex::default() => None,
            Some(it) if it.role == Role::Agent => Some(Self::Agent),
            Some(_) => Some(Self::Person),
            None if agent.invitation.is_some() => Some(Self::Invitation),
            None => is_marked.then_some(Self::Agent),
        }
    }
}

/// The first three are a person's or an agent's, and the rest an invitation's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum AccessStatus {
    Active,
    Quarantined,
    Revoked,
    Open,
    Used,
    Expired,
    Cancelled,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct PersonView {
    /// Of an invitation, its one-time key.
    pub did: Did,
    pub kind: AccessKind,
    /// As the operator gave it.
    pub name: Option<String>,
    /// Null if it is not enrolled.
    pub role: Option<Role>,
    pub organisation: Option<String>,
    pub status: AccessStatus,
    /// When it came to have that status, in milliseconds since 1970. For `active`, its first enrolment.
    pub since_ms: i64,
    /// Whether its word on other agents is trusted from the start.
    pub anchor: bool,
    /// Whether the operator vouches for its keys.
    pub pinned: bool,
    /// When an invitation's link ends.
    pub expires_ms: Option<i64>,
    /// Who has used an invitation.
    pub used_by: Option<Did>,
    /// Whom an agent has authorised to speak for it, also where that has expired.
    pub officers: Vec<OfficerView>,
}

impl PersonView {
    /// `changed_ms` is the arrival of [`Agent::entry`].
    pub fn new(world: &dyn World, agent: &Agent, changed_ms: i64, now_ms: i64) -> Option<Self> {
        let kind = AccessKind::of(agent)?;
        let invitation = (agent.invitation.as_deref()).filter(|_| kind == AccessKind::Invitation);
        let (enrolment, seat) = (agent.enrolment.as_ref(), invitation.map(|it| &it.seat));
        let enrolled_ms = agent.voices.iter().next().map(|(since, _)| since.time_ms);
        let (status, since_ms) = match (invitation, agent.revoked, agent.quarantined) {
            (Some(_), Some(at), _) => (AccessStatus::Cancelled, at.time_ms),
            (None, Some(at), _) => (AccessStatus::Revoked, at.time_ms),
            (Some(it), ..) if it.redeemed_by.is_some() => (AccessStatus::Used, changed_ms),
            (Some(it), ..) if it.expires_ms <= now_ms => (AccessStatus::Expired, it.expires_ms),
            (.., Some(at)) => (AccessStatus::Quarantined, at.time_ms),
            (Some(_), ..) => (AccessStatus::Open, changed_ms),
            (None, ..) => (AccessStatus::Active, enrolled_ms.unwrap_or(changed_ms)),
        };
        Some(Self {
            did: agent.did.clone(),
            kind,
            name: enrolment.map_or_else(|| seat?.name.clone(), |it| it.name.clone()),
            role: enrolment.map(|it| it.role).or(seat.map(|it| it.role)),
            organisation: agent.organisation().map(String::from),
            status,
            since_ms,
            anchor: enrolment.is_some_and(|it| it.anchor),
            pinned: agent.is_pinned(),
            expires_ms: invitation.map(|it| it.expires_ms),
            used_by: invitation.and_then(|it| it.redeemed_by.clone()),
            officers: OfficerView::all(world, agent),
        })
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct PeopleQuery {
    pub kind: Option<AccessKind>,
    /// Words of the name, the role, the organisation, the status or the DID, in any letter case and with or without accents.
    pub q: Option<String>,
    /// Only this one.
    pub did: Option<Did>,
    /// The `next` of the page before.
    pub cursor: Option<EntryIndex>,
    /// 50 by default.
    #[param(minimum = 1, maximum = 1000)]
    pub limit: Option<usize>,
}

/// Newest first.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct PeoplePage {
    pub people: Vec<PersonView>,
    /// Null on the last page. Under a narrow search, a page before the last may be short or empty.
    pub next: Option<EntryIndex>,
}
