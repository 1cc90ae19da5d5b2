//! The log's events, folded to one row a deal, and where the current epoch began.
//!
//! An epoch begins with each week, and after an enrolment or removal that reweighs
//! past reports. The table can show itself as it was then, so a replay needs to compute
//! only its last epoch's graph.

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};

use crate::deal_result::{self, DealResult};
use crate::event::{AgentId, Deal, DealId, Entry, Event, Outcome, Role, Skipped, normalised};
use crate::fade::{Day, day_of, week_of};
use crate::roster::{Agent, Roster};

/// A capability's number, in order of first appearance.
pub(crate) type Capability = u32;

/// One deal. The arrays are indexed by role. Rows sort by their parties first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct DealRow {
    pub parties: [Agent; 2],
    pub capability: Option<Capability>,
    pub results: [DealResult; 2],
    pub since: [Day; 2],
}

impl DealRow {
    /// It sorts before every other row of these parties.
    pub(crate) fn least(parties: [Agent; 2]) -> Self {
        Self {
            parties,
            capability: None,
            results: [DealResult::Nothing; 2],
            since: [0; 2],
        }
    }

    pub(crate) fn other(&self, agent: Agent) -> Agent {
        self.parties[self.role_of(agent).other() as usize]
    }

    pub(crate) fn role_of(&self, agent: Agent) -> Role {
        Role::BOTH[usize::from(self.parties[0] != agent)]
    }
}

/// A row that an outcome wrote, and what it replaced.
pub(crate) struct Change {
    pub deal: u32,
    pub before: Option<DealRow>,
}

/// How an outcome left a deal, kept for the score's history and for what others see of it.
#[derive(Clone, Copy)]
pub(crate) struct Revision {
    pub time_ms: u64,
    pub results: [DealResult; 2],
    pub since: [Day; 2],
    /// The number of the same deal's revision before it, or its own.
    before: u32,
}

#[derive(Clone, Default)]
struct Epoch {
    events: u64,
    rows: usize,
    /// The results at the epoch's start of the rows that have changed since.
    replaced: HashMap<u32, [DealResult; 2]>,
}

#[derive(Clone, Default)]
pub(crate) struct DealTable {
    pub roster: Roster,
    revisions: Vec<Revision>,
    /// By deal.
    latest_revisions: Vec<u32>,
    /// By deal and side, the session in which its present fault was stated.
    charged_in: HashMap<(u32, u8), DealId>,
    rows: IndexMap<DealId, DealRow, RandomState>,
    capabilities: IndexSet<String, RandomState>,
    events: u64,
    day: Day,
    epoch: Epoch,
}

impl DealTable {
    pub(crate) fn row(&self, deal: u32) -> &DealRow {
        &self.rows[deal as usize]
    }

    pub(crate) fn revision(&self, number: u32) -> &Revision {
        &self.revisions[number as usize]
    }

    pub(crate) fn revision_count(&self) -> u32 {
        self.revisions.len() as u32
    }

    /// A deal as one of its revisions left it.
    pub(crate) fn row_after(&self, deal: u32, revision: u32) -> DealRow {
        let Revision { results, since, .. } = *self.revision(revision);
        DealRow {
            results,
            since,
            ..*self.row(deal)
        }
    }

    /// The numbers of a deal's revisions, newest first.
    pub(crate) fn revisions_of(&self, deal: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(self.latest_revisions[deal as usize]), |&number| {
            Some(self.revision(number).before).filter(|before| *before != number)
        })
    }

    pub(crate) fn deal_id(&self, deal: u32) -> Option<DealId> {
        self.rows.get_index(deal as usize).map(|(id, _)| *id)
    }

    pub(crate) fn find_capability(&self, name: &str) -> Option<Capability> {
        let number = self.capabilities.get_index_of(&normalised(name))?;
        Some(number as Capability)
    }

    pub(crate) fn capability_name(&self, capability: Capability) -> &str {
        &self.capabilities[capability as usize]
    }

    /// The day under which `entry` would be recorded: time never goes back.
    pub(crate) fn day_for(&self, entry: &Entry) -> Day {
        self.day.max(day_of(entry.time_ms))
    }

    pub(crate) fn reweighs(&self, event: &Event) -> bool {
        match event {
            Event::Enrolled {
                agent,
                anchor,
                organisation,
            } => (self.roster).enrolment_reweighs(agent, *anchor, organisation.as_deref()),
            Event::Removed { agent } => self.roster.removal_reweighs(agent),
            Event::Outcome { .. } => false,
        }
    }

    pub(crate) fn record(&mut self, entry: &Entry) -> Result<Option<Change>, Skipped> {
        let day = self.day_for(entry);
        if self.week_is_over(day) {
            self.begin_epoch();
        }
        self.day = day;
        self.events += 1;
        let reweighs = self.reweighs(&entry.event);
        match &entry.event {
            Event::Outcome { deal, outcome } => {
                return self.write(entry, deal, *outcome).map(Some);
            }
            Event::Enrolled {
                agent,
                anchor,
                organisation,
            } => self.roster.enrol(agent, *anchor, organisation.as_deref()),
            Event::Removed { agent } => self.roster.remove(agent),
        }
        if reweighs {
            self.begin_epoch();
        }
        Ok(None)
    }

    /// How many events the epoch in force on `day` rests on. Equal counts, equal graphs.
    pub(crate) fn epoch_events(&self, day: Day) -> u64 {
        if self.week_is_over(day) {
            self.events
        } else {
            self.epoch.events
        }
    }

    /// Who had vouched for whom when the epoch in force on `day` began, oldest deal first.
    pub(crate) fn vouches(&self, day: Day) -> impl Iterator<Item = (Agent, Agent)> {
        let epoch = (!self.week_is_over(day)).then_some(&self.epoch);
        let count = epoch.map_or(self.rows.len(), |epoch| epoch.rows);
        let rows = (0..).zip(self.rows.values()).take(count);
        rows.flat_map(move |(deal, row)| {
            let then = epoch.and_then(|epoch| epoch.replaced.get(&deal));
            let results = then.unwrap_or(&row.results);
            [0, 1]
                .into_iter()
                .filter(|&side| results[side].is_vouch())
                .map(|side| (row.parties[1 - side], row.parties[side]))
        })
    }

    fn week_is_over(&self, day: Day) -> bool {
        week_of(day) > week_of(self.day)
    }

    fn begin_epoch(&mut self) {
        self.epoch = Epoch {
            events: self.events,
            rows: self.rows.len(),
            replaced: HashMap::default(),
        };
    }

    fn write(
        &mut self,
        entry: &Entry,
        deal: &Deal,
        mut outcome: Outcome,
    ) -> Result<Change, Skipped> {
        let index = entry.index;
        if deal.requester == deal.provider {
            return Err(Skipped::OneParty { index });
        }
        let (number, before) = match self.rows.get_full(&deal.id) {
            Some((number, _, row)) => {
                let [requester, provider] = row.parties;
                let are = |one, other| self.is(requester, one) && self.is(provider, other);
                if !are(&deal.requester, &deal.provider) {
                    // Where nobody signed the roles, another session may have them the other way.
                    if !are(&deal.provider, &deal.requester) {
                        return Err(Skipped::OtherParties { index });
                    }
                    outcome = outcome.mirrored();
                }
                (number, Some(*row))
            }
            None => (self.open_row(deal), None),
        };
        let row = &mut self.rows[number];
        if number < self.epoch.rows {
            let then = self.epoch.replaced.entry(number as u32);
            then.or_insert(row.results);
        }
        let next = deal_result::after(row.results, outcome);
        for (side, result) in next.into_iter().enumerate() {
            let party = (number as u32, side as u8);
            // Saying the same again does not make it fresh.
            if row.results[side] == result {
                continue;
            }
            // In another session, the accused could finish an exchange that the accuser began
            // before it had cause to complain.
            let elsewhere = (self.charged_in.get(&party)).is_some_and(|it| *it != deal.session);
            if elsewhere && !result.is_beyond_doubt() {
                continue;
            }
            match result {
                DealResult::Charged(_) => self.charged_in.insert(party, deal.session),
                _ => self.charged_in.remove(&party),
            };
            (row.results[side], row.since[side]) = (result, self.day);
        }
        let revision = self.revisions.len() as u32;
        self.latest_revisions
            .resize(self.latest_revisions.len().max(number + 1), revision);
        self.revisions.push(Revision {
            time_ms: entry.time_ms,
            results: row.results,
            since: row.since,
            before: std::mem::replace(&mut self.latest_revisions[number], revision),
        });
        Ok(Change {
            deal: number as u32,
            before,
        })
    }

    /// A removed party has no id left to compare, and its deal can still be ruled on.
    fn is(&self, party: Agent, id: &AgentId) -> bool {
        self.roster.voice(party).is_none() || self.roster.find(id) == Some(party)
    }

    fn open_row(&mut self, deal: &Deal) -> usize {
        let number = self.rows.len();
        let parties = [&deal.requester, &deal.provider].map(|id| self.roster.admit(id));
        for party in parties {
            self.roster.add_deal(party, number as u32);
        }
        let capability = deal.capability.as_deref().map(normalised);
        let row = DealRow {
            parties,
            capability: capability.map(|name| self.capabilities.insert_full(name).0 as Capability),
            results: Default::default(),
            since: [self.day; 2],
        };
        self.rows.insert(deal.id, row);
        number
    }
}
