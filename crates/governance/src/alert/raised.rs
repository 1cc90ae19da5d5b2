//! What is kept of an alert, to find it by. It holds no DID, and its finding's words stay in the ruling.

use std::{str::FromStr, sync::Arc};

use counterfoil_session::{Agent, Session, StreamState, World, access::Reach};
use counterfoil_statement::{
    Did, Digest, Entry, EntryIndex, SessionKey, Severity, Statement, StreamId, Subject,
};
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};

use crate::{alert::matter::Matter, compliance::state::System};

/// An entry and which of its findings, from 1: `41-2`.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    derive_more::Display,
    SerializeDisplay,
    DeserializeFromStr,
    schemars::JsonSchema,
    utoipa::ToSchema,
)]
#[display("{}-{}", self.entry(), self.finding())]
#[schemars(with = "String")]
#[schema(value_type = String, example = "41-2")]
pub struct AlertId(Position);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Position(EntryIndex, u16);

impl AlertId {
    pub const fn new(entry: EntryIndex, finding: u16) -> Self {
        Self(Position(entry, finding))
    }

    pub fn entry(self) -> EntryIndex {
        self.0.0
    }

    pub fn finding(self) -> u16 {
        self.0.1
    }
}

impl FromStr for AlertId {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let read = |(entry, finding): (&str, &str)| {
            let entry = EntryIndex(entry.parse().ok()?);
            Some(Self::new(entry, finding.parse().ok()?))
        };
        (text.split_once('-').and_then(read)).ok_or("an alert's id is two numbers, such as 41-1")
    }
}

/// Someone for whom an alert is open or closed.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Concern {
    /// The keyed hash of the agent's DID, or `None` for the operator.
    pub agent: Option<Digest>,
    /// Where that agent's enrolment may be.
    streams: Vec<StreamId>,
    /// The acknowledgement that closed it.
    pub closed: Option<EntryIndex>,
    /// The agent's own acknowledgement, which leaves it open for the agent's officers and auditors.
    pub seen: Option<EntryIndex>,
}

impl Concern {
    fn of(world: &dyn World, did: &Did) -> Self {
        Self {
            agent: Some(world.index_key().agent(did)),
            streams: world.streams(Subject::Agent(did)),
            ..Self::default()
        }
    }

    /// For a reader that it is within the `reach` of.
    pub(crate) fn is_acknowledged_for(&self, reach: &Reach) -> bool {
        self.closed.is_some() || self.seen.is_some() && matches!(reach, Reach::Own(_))
    }

    pub fn is_within(&self, world: &dyn World, reach: &Reach) -> bool {
        let (Reach::Own(own) | Reach::Organisation(own, _)) = reach else {
            return true;
        };
        let mut enrolled = self
            .streams
            .iter()
            .filter_map(|id| world.any_state(*id).get::<Agent>());
        self.agent == Some(world.index_key().agent(own))
            || enrolled.any(|it| reach.covers(world, &it.did))
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Acknowledged {
    pub entry: EntryIndex,
    /// A hash of its signer and message, to tell a repeat.
    pub message: Digest,
    /// Whether it is for each concern.
    pub covers: Vec<bool>,
    pub is_agents_own: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Alert {
    /// See [`Alert::hash_of`].
    pub hash: Digest,
    pub severity: Severity,
    pub code: String,
    pub session: Option<SessionKey>,
    /// The operator first.
    pub concerns: Vec<Concern>,
    pub(crate) acknowledged: Vec<Acknowledged>,
    /// What it warns of, for as long as a later entry can end that.
    matter: Option<Digest>,
    /// The entry that did.
    pub settled: Option<EntryIndex>,
}

impl StreamState for Alert {}

impl Alert {
    pub fn of(world: &dyn World, id: AlertId) -> Option<Arc<Self>> {
        world.alert(id.entry(), id.finding()).get()
    }

    /// What the alert is about, which is the same if its message is deposited again in a successor log.
    pub fn hash_of(entry: &Entry, message: Option<Digest>, code: &str) -> Digest {
        // Such a ruling outlives the erasure of its message, and a rebuild must give the same hash.
        let outlives = !entry.ruling.accepted() && entry.ruling.state.is_none();
        let message = message.filter(|_| !outlives);
        Digest::of_json(&(entry.leaf.stream, &entry.ruling.signer, message, code))
    }

    /// Those of `entry`, once `world` has evolved by it. They concern whoever may read the entry.
    pub fn raised_by(
        world: &dyn World,
        entry: &Entry,
        statement: Option<&Statement>,
    ) -> Vec<(AlertId, Self)> {
        let (ruling, stream) = (&entry.ruling, entry.leaf.stream);
        let raise = |(number, finding): (u16, &counterfoil_statement::Finding)| {
            let severity = finding.alert?;
            let own = |did: &Did| Concern::of(world, did);
            let state = world.any_state(stream);
            let (session, agents) = match (state.part::<Session>(), state.get::<System>()) {
                (Some(session), _) => (Some(stream), session.parties.parties().map(own).collect()),
                (_, Some(system)) => (None, vec![own(&system.agent)]),
                _ if let Some(agent) = state.get::<Agent>() => (None, vec![own(&agent.did)]),
                _ if stream == world.stream(Subject::Refusals(&ruling.signer)) => {
                    (None, vec![own(&ruling.signer)])
                }
                _ => (None, Vec::new()),
            };
            let concerned = std::iter::once(Concern::default()).chain(agents);
            let message = statement.map(Statement::message_digest);
            let matter = Matter::of(&finding.code).zip(statement.filter(|_| ruling.accepted()));
            let alert = Self {
                hash: Self::hash_of(entry, message, &finding.code),
                severity,
                code: finding.code.to_string(),
                session,
                concerns: concerned.collect(),
                acknowledged: Vec::new(),
                matter: matter.map(|(it, statement)| it.key(world, entry, statement)),
                settled: None,
            };
            Some((AlertId::new(entry.index, number), alert))
        };
        let numbered = (1..=u16::MAX).zip(&ruling.findings);
        numbered.filter_map(raise).collect()
    }

    /// The earlier alerts whose matter `entry` ends, as it leaves them.
    pub fn settled_by(
        world: &dyn World,
        entry: &Entry,
        statement: &Statement,
    ) -> Vec<(AlertId, Self)> {
        let ended = Matter::ended_by(&entry.ruling, statement).iter();
        let settle = |(raised, finding)| {
            let id = AlertId::new(raised, finding);
            let mut alert = Arc::unwrap_or_clone(Self::of(world, id)?);
            // The store may still list one that a recent entry has settled.
            alert.matter.take()?;
            alert.settled = Some(entry.index);
            Some((id, alert))
        };
        let found = ended.flat_map(|it| world.alerts_hashed(it.key(world, entry, statement)));
        found.filter_map(settle).collect()
    }

    /// What [`World::alerts_hashed`] finds it by.
    pub fn hashes(&self) -> impl Iterator<Item = Digest> {
        [self.hash].into_iter().chain(self.matter)
    }

    pub fn within<'a>(
        &'a self,
        world: &'a dyn World,
        reach: &'a Reach,
    ) -> impl Iterator<Item = &'a Concern> {
        (self.concerns.iter()).filter(move |concern| concern.is_within(world, reach))
    }

    /// Whether it still waits for the operator.
    pub fn is_open(&self) -> bool {
        self.settled.is_none() && self.concerns[0].closed.is_none()
    }
}
