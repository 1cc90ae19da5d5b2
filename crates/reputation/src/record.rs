//! One agent's deals, read from the log, and what each has said of it over time.

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};
use itertools::Either;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::deal_result::{self, DealResult};
use crate::event::{Deal, DealId, Entry, Event, Outcome, Role, normalised};
use crate::fade::{Day, day_of};
use crate::log::{Log, Unreadable};
use crate::roster::{Agent, Roster};
use crate::stake::Size;

/// The outcomes that are read at once.
const BATCH: usize = 256;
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

struct PairChange {
    day: Day,
    report: Report,
    times: i32,
    /// The place of the same party's change before it.
    before: Option<u32>,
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
    /// The revisions again. A pair's changes of one day are mostly equal and are merged, so a busy
    /// pair costs a query little more than one deal a day does.
    changes: Vec<PairChange>,
    /// By the other party, the place of its last change.
    last_changes: HashMap<Agent, u32>,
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
            changes: Vec::new(),
            last_changes: HashMap::default(),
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
        let mut entries = log.outcomes_of(id, self.end..end).fuse();
        loop {
            let batch: Vec<Entry> = entries.by_ref().take(BATCH).collect::<Result<_, _>>()?;
            let Some(last) = batch.last() else {
                return Ok(());
            };
            // The parties are looked up together, so that the cache misses overlap.
            let outcomes = Vec::from_iter(batch.iter().filter_map(|entry| {
                let Event::Outcome { deal, outcome } = &entry.event else {
                    return None;
                };
                let role = Role::BOTH[usize::from(deal.provider == *id)];
                let other = roster.find(deal.parties()[role.other() as usize])?;
                (other != self.agent).then_some((entry, deal, *outcome, (role, other)))
            }));
            self.deals.reserve(outcomes.len());
            self.revisions.reserve(outcomes.len());
            self.changes.reserve(outcomes.len());
            self.last_changes.reserve(outcomes.len());
            for (entry, deal, outcome, sides) in outcomes {
                self.take(entry, deal, outcome, sides);
            }
            self.end = last.index + 1;
        }
    }

    fn take(
        &mut self,
        &Entry { index, time_ms, .. }: &Entry,
        deal: &Deal,
        outcome: Outcome,
        (role, by): (Role, Agent),
    ) {
        let (day, place) = (day_of(time_ms), self.deals.entry(deal.id));
        let number = place.index() as u32;
        let state = place.or_insert_with(|| {
            let names = &mut self.capabilities;
            let number = |name: &str| {
                (names.get_index_of(name)).unwrap_or_else(|| names.insert_full(normalised(name)).0)
            };
            DealState {
                report: Report {
                    by,
                    role,
                    capability: deal.capability.as_deref().map(number).map(|it| it as u32),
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
            let today = self
                .changes_with(by)
                .take_while(|it| self.changes[*it].day == day);
            let equal = today
                .take(MERGED)
                .find(|it| self.changes[*it].report == report);
            match equal {
                Some(place) => self.changes[place].times += times as i32,
                None => self.changes.push(PairChange {
                    day,
                    report,
                    times: times as i32,
                    before: self.last_changes.insert(by, self.changes.len() as u32),
                }),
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
        let known = match parties.len() <= self.last_changes.len() {
            true => Either::Left(parties.keys()),
            false => Either::Right(
                self.last_changes
                    .keys()
                    .filter(|it| parties.contains_key(it)),
            ),
        };
        let places = known.flat_map(|party| self.changes_with(*party));
        let changes = places.map(|place| &self.changes[place]);
        changes
            .map(|it| (it.day, it.report, it.times.into()))
            .collect()
    }

    /// Their places, newest first.
    fn changes_with(&self, party: Agent) -> impl Iterator<Item = usize> {
        let last = self.last_changes.get(&party).copied();
        let places = std::iter::successors(last, |it| self.changes[*it as usize].before);
        places.map(|it| it as usize)
    }

    /// An estimate of its memory.
    pub(crate) fn bytes(&self) -> usize {
        let names: usize = self.capabilities.iter().map(String::len).sum();
        size_of::<Self>()
            + self.deals.capacity() * (size_of::<(u64, DealId, DealState)>() + size_of::<usize>())
            + self.revisions.capacity() * size_of::<Revision>()
            + self.changes.capacity() * size_of::<PairChange>()
            + self.last_changes.capacity() * 11
            + names
    }
}
