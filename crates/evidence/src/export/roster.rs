//! The agents that an export is of, with their systems, and the policy: all that the rows of a
//! session need from outside it.

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashMap},
};

use counterfoil_governance::{DeclareSystem, Tracked, Whose};
use counterfoil_rules::{Command, State, evolve};
use counterfoil_session::{LedgerConfig, time::format_ms};
use counterfoil_statement::{Chains, Did, Entry, EntryIndex, StreamId, Subject};
use itertools::Itertools;
use serde_json::{Value, json};

use super::{
    cast::{Cast, Within},
    events::{self, Kind},
    retention::Retention,
    scope::ExportScope,
    sheet::{Sheet, Version},
    table::Table,
};
use crate::{Logged, Refusal, loss};

#[derive(Default)]
struct Member {
    organisation: Option<String>,
    /// Oldest first.
    declared: Vec<(Entry, DeclareSystem)>,
    system: State,
}

pub(crate) struct Roster<'a> {
    pub scope: &'a ExportScope,
    members: BTreeMap<Did, Member>,
    /// In the export's order.
    pub streams: Vec<StreamId>,
    owners: HashMap<StreamId, Option<Did>>,
    chains: Chains,
    policy: State,
    /// Each member as the genesis or the operator last wrote it.
    pub(super) policy_as_stated: BTreeMap<String, Value>,
    /// What each succession may have lost.
    pub(super) losses: Vec<String>,
    operators: Vec<Did>,
    has_request: bool,
    last_notice: Option<EntryIndex>,
    retention: Retention<'a>,
}

/// An agent's streams that an export holds whole.
pub(super) fn own_subjects(did: &Did) -> [Subject<'_>; 5] {
    [
        Subject::Agent(did),
        Subject::Refusals(did),
        Subject::Versions(did),
        Subject::System(did),
        Subject::Exports("agent", did.as_str()),
    ]
}

impl<'a> Roster<'a> {
    pub fn new(scope: &'a ExportScope, agents: &[Did]) -> Result<Self, Refusal> {
        let members = BTreeMap::from_iter(agents.iter().map(|it| (it.clone(), Member::default())));
        let mut streams = vec![(scope.policy, None)];
        for did in members.keys() {
            for subject in own_subjects(did) {
                streams.extend(
                    scope
                        .ids
                        .all(subject)?
                        .into_iter()
                        .map(|id| (id, Some(did.clone()))),
                );
            }
        }
        if let Whose::Organisation(_) = scope.request.of {
            streams.extend(
                scope
                    .ids
                    .all(scope.request.of.subject())?
                    .into_iter()
                    .map(|id| (id, None)),
            );
        }
        Ok(Self {
            scope,
            members,
            streams: streams.iter().map(|(stream, _)| *stream).unique().collect(),
            owners: streams.into_iter().collect(),
            chains: Chains::default(),
            policy: State::Empty,
            policy_as_stated: BTreeMap::new(),
            losses: Vec::new(),
            operators: vec![scope.config.operator.clone()],
            has_request: !scope.ending.is_logged(),
            last_notice: None,
            retention: Retention::new(scope, agents),
        })
    }

    pub fn len(&self) -> usize {
        self.members.len()
    }

    pub fn has(&self, did: &Did) -> bool {
        self.members.contains_key(did)
    }

    pub(super) fn cast<'b>(&'b self, within: Option<Within<'b>>) -> Cast<'b> {
        Cast {
            scope: self.scope,
            operators: &self.operators,
            within,
            owner: None,
            arbiter: None,
            spokesperson: None,
        }
    }

    /// At the cut-off.
    pub fn config(&self) -> &LedgerConfig {
        match &self.policy {
            State::Policy(policy) => &policy.config,
            _ => &self.scope.config,
        }
    }

    pub fn retention_days(&self) -> u32 {
        match &self.policy {
            State::Policy(state) => state.policy.retention_days,
            _ => 0,
        }
    }

    /// Takes the next entry of one of [`Self::streams`].
    pub fn take(&mut self, logged: &Logged, sheet: &mut Sheet) -> Result<(), Refusal> {
        let (scope, entry, index) = (self.scope, &logged.entry, logged.index);
        let owner = self.owners.get(&entry.leaf.stream);
        let owner = owner
            .filter(|_| entry.ruling.state.is_none())
            .ok_or(Refusal::OutOfScope(index))?;
        let is_policy = entry.leaf.stream == scope.policy;
        self.chains.follow(index, &entry.leaf, entry.hash)?;
        self.has_request |= scope
            .ending
            .entry
            .as_ref()
            .is_some_and(|it| it.hash == entry.hash);

        let logged = &*scope.founding.fill(Cow::Borrowed(logged));
        sheet.count(scope, logged);
        sheet.handshake_step(scope, logged, None);
        for mut event in events::of(logged) {
            event.agent = owner.clone().unwrap_or(event.agent);
            let owner = owner.as_ref();
            sheet.event(
                Cast {
                    owner,
                    ..self.cast(None)
                },
                event,
                !is_policy,
            );
        }

        let Some(parsed) = logged.accepted() else {
            return Ok(());
        };
        let member = owner.as_ref().and_then(|did| self.members.get_mut(did));
        let state = match owner.as_ref().zip(member) {
            None if is_policy => {
                self.policy_as_stated.extend(logged.policy_members());
                self.losses.extend(loss::of(logged));
                if let Some(Command::RotateOperator(it)) = logged.command() {
                    self.operators.push(it.operator.clone());
                }
                &mut self.policy
            }
            None => return Ok(()),
            Some((did, member)) => {
                match logged.command() {
                    Some(Command::Enrol(it)) => member.organisation = it.organisation.clone(),
                    Some(Command::Join(it)) => member.organisation = it.seat.organisation.clone(),
                    Some(Command::DeclareSystem(it)) => {
                        member.declared.push((entry.clone(), it.clone()))
                    }
                    _ => {}
                }
                if !scope
                    .ids
                    .all(Subject::System(did))?
                    .contains(&entry.leaf.stream)
                {
                    return Ok(());
                }
                &mut member.system
            }
        };
        Ok(evolve(state, parsed, entry)?)
    }

    /// Once all its streams have been taken.
    pub fn check(&self) -> Result<(), Refusal> {
        let belongs = |(did, member): &(&Did, &Member)| match &self.scope.request.of {
            Whose::Organisation(name) => member.organisation.as_ref() == Some(name),
            Whose::Agent(agent) => agent == *did,
        };
        if let Some((did, _)) = self.members.iter().find(|member| !belongs(member)) {
            return Err(Refusal::Stranger(did.clone()));
        }
        match self.policy {
            State::Policy(_) if self.config().stream_key != self.scope.founding.key => {
                Err(Refusal::NoGenesis)
            }
            State::Policy(_) if self.has_request => Ok(()),
            State::Policy(_) => Err(Refusal::NoCutOff),
            _ => Err(Refusal::NoGenesis),
        }
    }

    /// Whether an entry of another stream is about these agents: an acknowledgement by one, a claim
    /// that names one as a party, or a hold or an erasure.
    pub fn is_concerned(&self, logged: &Logged) -> bool {
        let is = |kind| logged.ruling.accepted() && logged.shared_kind() == kind;
        let names = |side: &str| {
            let did = logged.message()["session"][side].as_str();
            did.is_some_and(|did| did.parse().is_ok_and(|did| self.has(&did)))
        };
        let is_ours = is("acknowledge") && self.has(&logged.ruling.signer)
            || is("claim") && (names("initiator") || names("responder"));
        self.retention.is_concerned(logged) || self.scope.spans(logged) && is_ours
    }

    pub fn take_notice(&mut self, logged: &Logged, sheet: &mut Sheet) -> Result<(), Refusal> {
        let (scope, index) = (self.scope, logged.index);
        if self.last_notice.replace(index) >= Some(index) || !self.is_concerned(logged) {
            return Err(Refusal::OutOfScope(index));
        }
        sheet.count(scope, logged);
        self.retention.take(logged, sheet);
        for event in events::of(logged) {
            let own = self.has(&event.agent) || event.kind == Kind::Erasure;
            sheet.event(self.cast(None), event, own);
        }
        Ok(())
    }

    /// What `agent` had last declared before the entry `at`.
    pub(super) fn version(&self, agent: &Did, at: EntryIndex) -> Version {
        let declared = &self.members.get(agent)?.declared;
        let (_, it) = declared[..declared.partition_point(|(entry, _)| entry.index < at)].last()?;
        Some((it.name.clone(), it.version.clone(), it.role))
    }

    /// Each declaration that was in force at some time in the period.
    fn systems(&self) -> impl Iterator<Item = &(Entry, DeclareSystem)> {
        let period = &self.scope.period;
        self.members.values().flat_map(|Member { declared, .. }| {
            let before = |ms| declared.partition_point(|(entry, _)| entry.ruling.time_ms < ms);
            &declared[before(period.start).saturating_sub(1)..before(period.end.max(period.start))]
        })
    }

    /// Those that were known by the period's end, and not reported in full before it began.
    pub(super) fn incidents(&self) -> impl Iterator<Item = (&Did, &Tracked)> {
        let (period, members) = (&self.scope.period, self.members.iter());
        let all = members.filter_map(|(did, member)| match &member.system {
            State::System(system) => Some(system.incidents().map(move |it| (did, it))),
            _ => None,
        });
        all.flatten()
            .filter(|(_, it)| it.aware_ms < period.end && it.was_open_since(period.start))
    }

    /// The rows that are known only once every entry has been taken.
    pub(super) fn rows(&self) -> impl Iterator<Item = (Table, Value)> {
        let systems = self.systems().map(|(entry, it)| {
            let row = json!({
                "declared_utc": format_ms(entry.ruling.time_ms),
                "entry": entry.index,
                "agent": it.agent,
                "system": it.name,
                "version": it.version,
                "role": it.role,
                "high_risk": it.high_risk,
                "signer": entry.ruling.signer,
            });
            (Table::Systems, row)
        });
        let incidents = self.incidents().map(|(agent, it)| {
            let row = json!({
                "id": it.id,
                "status": it.status(self.scope.ending.time_ms),
                "class": it.class,
                "days": it.class.days(),
                "aware_utc": format_ms(it.aware_ms),
                "linked_utc": it.linked_ms.map(format_ms),
                "deadline_utc": format_ms(it.deadline_ms),
                "reported_utc": it.reported_ms.map(format_ms),
                "recipient": it.recipient,
                "complete": it.complete,
                "completed_utc": it.completed_ms.map(format_ms),
                "stated_utc": format_ms(it.stated_ms),
                "entry": it.entry,
                "agent": agent,
                "sessions": it.sessions,
            });
            (Table::Incidents, row)
        });
        let holds = self.retention.hold_rows().map(|row| (Table::Holds, row));
        systems
            .chain(incidents)
            .chain(holds)
            .map(|(table, mut row)| {
                let column = if table == Table::Holds {
                    "signer"
                } else {
                    "agent"
                };
                self.cast(None).add_names(&mut row, &[column]);
                (table, row)
            })
    }
}
