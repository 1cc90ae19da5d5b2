//! One agent's deals, read from the log, and what each has said of it over time.

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::deal_result::{self, DealResult};
use crate::event::{Deal, DealId, Event, Outcome, Role, normalised};
use crate::fade::{Day, day_of};
use crate::log::{Log, Unreadable};
use crate::roster::{Agent, Roster};
use crate::stake::Size;

/// How many of a pair's last changes a new one is compared with.
const MERGED: usize = 16;

/// Which of an agent's deals to score. The default is all of them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = ReputationScope)]
pub struct Scope {
    pub role: Option<Role>,
    pub capability: Option<String>,
}

impl std::fmt::Display for Scope {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (self.role, &self.capability) {
            (None, None) => write!(f, "all"),
            (Some(role), None) => write!(f, "as {role}"),
            (None, Some(name)) => write!(f, "of {name}"),
            (Some(role), Some(name)) => write!(f, "as {role} of {name}"),
        }
    }
}

/// A [`Scope`] in one record's numbers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Selection {
    role: Option<Role>,
    capability: Option<u32>,
}

impl Selection {
    pub(crate) fn holds(self, report: &Report) -> bool {
        self.role.is_none_or(|it| it == report.role)
            && (self.capability.is_none() || self.capability == report.capability)
    }
}

/// What one deal says of the agent.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Report {
    /// The other party.
    pub by: Agent,
    pub role: Role,
    pub capability: Option<u32>,
    pub size: Size,
    pub result: DealResult,
    pub since: Day,
}

pub(crate) struct DealState {
    pub report: Report,
    /// The index of its first outcome.
    pub first: u64,
    /// These three are by role.
    pub results: [DealResult; 2],
    pub was_praised: [bool; 2],
    /// The session in which the present fault was stated.
    charged_in: [Option<u64>; 2],
    /// The day of its last outcome, and the agent's result as that day began.
    day: Day,
    at_midnight: (DealResult, Day),
}

impl DealState {
    fn take(&mut self, outcome: Outcome, session: u64, day: Day) {
        if day > self.day {
            (self.day, self.at_midnight) = (day, (self.report.result, self.report.since));
        }
        for (side, result) in deal_result::after(self.results, outcome)
            .into_iter()
            .enumerate()
        {
            // In another session, the accused could finish an exchange that the accuser began
            // before it had cause to complain.
            let elsewhere = self.charged_in[side].is_some_and(|it| it != session);
            // Saying the same again does not make it fresh.
            if self.results[side] == result || elsewhere && !result.is_beyond_doubt() {
                continue;
            }
            self.results[side] = result;
            self.was_praised[side] |= result == DealResult::Praised;
            self.charged_in[side] = matches!(result, DealResult::Charged(_)).then_some(session);
            if side == self.report.role as usize {
                (self.report.result, self.report.since) = (result, day);
            }
        }
    }
}

/// What one outcome did to a deal's report.
pub(crate) struct Revision {
    pub index: u64,
    pub time_ms: u64,
    /// The deal's place in the record.
    pub deal: u32,
    pub after: Report,
    /// The result and its day, just before and at the start of the outcome's day.
    before: (DealResult, Day),
    at_midnight: (DealResult, Day),
}

impl Revision {
    pub(crate) fn at_midnight(&self) -> Report {
        self.with(self.at_midnight)
    }

    fn with(&self, (result, since): (DealResult, Day)) -> Report {
        Report {
            result,
            since,
            ..self.after
        }
    }

    /// Each report, and how many times to count it.
    pub(crate) fn changes(&self) -> impl Iterator<Item = (Report, i64)> + use<> {
        let both = [(self.with(self.before), -1), (self.after, 1)].into_iter();
        both.filter(|(report, _)| report.result != DealResult::Nothing)
    }
}

pub(crate) struct Record {
    pub agent: Agent,
    /// It has the agent's outcomes before this index.
    end: u64,
    /// Oldest first, as are the revisions.
    pub deals: IndexMap<DealId, DealState, RandomState>,
    pub revisions: Vec<Revision>,
    /// The places of the revisions that established a fault.
    pub faults: Vec<u32>,
    /// The changes by the other party, with their day. Those of one day are mostly equal and are
    /// merged, so a busy pair costs a query little more than one deal a day does.
    by_party: HashMap<Agent, Vec<(Day, Report, i64)>>,
    capabilities: IndexSet<String, RandomState>,
}

impl Record {
    pub(crate) fn new(agent: Agent) -> Self {
        Self {
            agent,
            end: 0,
            deals: IndexMap::default(),
            revisions: Vec::new(),
            faults: Vec::new(),
            by_party: HashMap::default(),
            capabilities: IndexSet::default(),
        }
    }

    pub(crate) fn read(
        log: &dyn Log,
        roster: &Roster,
        agent: Agent,
        size: u64,
    ) -> Result<Self, Unreadable> {
        let mut record = Self::new(agent);
        record.read_on(log, roster, size)?;
        Ok(record)
    }

    /// Takes in the outcomes among the log's first `size` entries that it still lacks.
    pub(crate) fn read_on(
        &mut self,
        log: &dyn Log,
        roster: &Roster,
        size: u64,
    ) -> Result<(), Unreadable> {
        let (id, end) = (
            roster.id(self.agent),
            size.min(roster.outcomes_end(self.agent)),
        );
        if self.end >= end {
            return Ok(());
        }
        for entry in log.outcomes_of(id, self.end..end) {
            let entry = entry?;
            if let Event::Outcome { deal, outcome } = &entry.event {
                let role = Role::BOTH[usize::from(deal.provider == *id)];
                let other = roster.find(deal.parties()[role.other() as usize]);
                if let Some(other) = other.filter(|it| *it != self.agent) {
                    self.take((entry.index, entry.time_ms), deal, *outcome, (role, other));
                }
            }
            self.end = entry.index + 1;
        }
        Ok(())
    }

    fn take(
        &mut self,
        (index, time_ms): (u64, u64),
        deal: &Deal,
        outcome: Outcome,
        (role, by): (Role, Agent),
    ) {
        let (day, place) = (day_of(time_ms), self.deals.entry(deal.id));
        let number = place.index() as u32;
        let state = place.or_insert_with(|| {
            let name = deal.capability.as_deref().map(normalised);
            DealState {
                report: Report {
                    by,
                    role,
                    capability: name.map(|it| self.capabilities.insert_full(it).0 as u32),
                    size: Size::of_magnitude(deal.magnitude),
                    result: DealResult::Nothing,
                    since: day,
                },
                first: index,
                results: Default::default(),
                was_praised: [false; 2],
                charged_in: [None; 2],
                day,
                at_midnight: (DealResult::Nothing, day),
            }
        });
        let before = state.report;
        // Where nobody signed the roles, another session may have them the other way.
        let outcome = match before.role == role {
            true => outcome,
            false => outcome.mirrored(),
        };
        state.take(outcome, deal.session.short(), day);
        let revision = Revision {
            index,
            time_ms,
            deal: number,
            after: state.report,
            before: (before.result, before.since),
            at_midnight: state.at_midnight,
        };
        if before != revision.after && revision.after.result.is_established() {
            self.faults.push(self.revisions.len() as u32);
        }
        for (report, times) in revision.changes() {
            let changes = (self.by_party.entry(by)).or_insert_with(|| Vec::with_capacity(1));
            let mut today = changes
                .iter_mut()
                .rev()
                .take_while(|it| it.0 == day)
                .take(MERGED);
            match today.find(|it| it.1 == report) {
                Some(equal) => equal.2 += times,
                None => changes.push((day, report, times)),
            }
        }
        self.revisions.push(revision);
    }

    /// `None` if it has no deal of that capability.
    pub(crate) fn select(&self, scope: &Scope) -> Option<Selection> {
        let capability = match &scope.capability {
            Some(name) => Some(self.capabilities.get_index_of(&normalised(name))? as u32),
            None => None,
        };
        let role = scope.role;
        Some(Selection { role, capability })
    }

    pub(crate) fn capability_name(&self, capability: u32) -> &str {
        &self.capabilities[capability as usize]
    }

    /// The changes of its deals with any of `parties`, found from the shorter of the two lists.
    pub(crate) fn changes_by<T>(&self, parties: &HashMap<Agent, T>) -> Vec<(Day, Report, i64)> {
        let lists: Vec<_> = match parties.len() <= self.by_party.len() {
            true => parties
                .keys()
                .filter_map(|it| self.by_party.get(it))
                .collect(),
            false => {
                let known = self.by_party.iter().filter(|it| parties.contains_key(it.0));
                known.map(|it| it.1).collect()
            }
        };
        lists.into_iter().flatten().copied().collect()
    }

    /// An estimate of its memory.
    pub(crate) fn bytes(&self) -> usize {
        let names: usize = self.capabilities.iter().map(String::len).sum();
        size_of::<Self>()
            + self.deals.capacity() * (size_of::<(u64, DealId, DealState)>() + size_of::<usize>())
            + self.revisions.capacity() * size_of::<Revision>()
            + self.by_party.capacity() * 80
            + names
    }
}
