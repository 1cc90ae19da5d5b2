//! What is remembered of the log: who speaks with what weight, and since when. It grows with the
//! agents and the days, and not with the deals.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::cache::{Cache, Extent};
use crate::deal_result::{self, DealResult, Fault};
use crate::event::{AgentId, AsOf, Deal, DealId, Entry, Event, Outcome, Role};
use crate::fade::{DAY_MS, Day, day_of};
use crate::graph::Graph;
use crate::log::{Log, Unreadable};
use crate::market::Market;
use crate::record::Report;
use crate::roster::Roster;
use crate::stake::Size;
use crate::tally::WeightContext;
use crate::versioned::Stamp;

/// A deal that counts against the agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ChargeView {
    /// The keys of the sessions that hold the deal, where the agent can answer. Usually one.
    pub sessions: Vec<String>,
    pub role: Role,
    pub capability: Option<String>,
    pub fault: Fault,
    /// The start of the UTC day from which it fades.
    pub since_ms: u64,
    /// False while it counts only for the accuser's side, since no anchor reaches the accuser.
    pub has_weight: bool,
}

#[derive(Default)]
pub struct Reputation {
    pub(crate) roster: Roster,
    graph: Graph,
    pub(crate) market: Market,
    pub(crate) cache: Cache,
    as_of: AsOf,
    /// That of the last entry.
    day: Day,
    /// Whether that day's vouches and reports have been taken into the graph and the market.
    is_closed: bool,
    /// How many times the weights have changed, at a midnight and in all.
    closings: u64,
    reweighings: u64,
}

impl Reputation {
    pub fn replay(log: &dyn Log, as_of: AsOf) -> Result<Self, Unreadable> {
        Self::default().follow(log, as_of)
    }

    /// Takes in the entries up to `as_of`, none of which may be later than its time. However the log
    /// is cut into calls, the result is a replay's.
    pub fn follow(mut self, log: &dyn Log, as_of: AsOf) -> Result<Self, Unreadable> {
        for entry in log.entries(self.as_of.log_size..as_of.log_size) {
            let entry = entry?;
            let day = day_of(entry.time_ms);
            if self.is_closed && day <= self.day {
                // It was committed after its midnight, or the clock was set back.
                drop(self);
                return Self::replay(log, as_of);
            }
            self.close_before(log, entry.index, day)?;
            (self.day, self.is_closed) = (day.max(self.day), false);
            self.take(log, &entry)?;
        }
        self.close_before(log, as_of.log_size, day_of(as_of.time_ms))?;
        self.as_of = as_of;
        Ok(self)
    }

    pub fn as_of(&self) -> AsOf {
        self.as_of
    }

    /// `agent`, and the others of its organisation.
    pub fn colleagues(&self, agent: &AgentId) -> Vec<AgentId> {
        let roster = &self.roster;
        let voice = roster.find(agent).map(|it| roster.voice(it, Stamp::LATEST));
        let group = voice
            .into_iter()
            .flat_map(|it| roster.group_of(it, Stamp::LATEST));
        group.map(|it| *roster.id(it)).collect()
    }

    /// Up to `limit` of what counts against the agent, newest deal first. It is for that agent's
    /// eyes only. The caller fills in `sessions`, which only the ledger knows.
    pub fn charges(
        &self,
        log: &dyn Log,
        agent: &AgentId,
        (from, limit): (usize, usize),
    ) -> Result<Vec<(DealId, ChargeView)>, Unreadable> {
        let Some(agent) = self.roster.find(agent) else {
            return Ok(Vec::new());
        };
        let context = self.context(self.as_of.into());
        self.cache.with(agent, |record, _| {
            record.read_on(log, &self.roster, self.as_of.log_size)?;
            let charges = record.deals.iter().rev().filter_map(|(id, deal)| {
                let report = deal.report;
                let DealResult::Charged(fault) = report.result else {
                    return None;
                };
                let charge = ChargeView {
                    sessions: Vec::new(),
                    role: report.role,
                    capability: report
                        .capability
                        .map(|it| record.capability_name(it).into()),
                    fault,
                    since_ms: u64::from(report.since) * DAY_MS,
                    has_weight: context.has_weight(&context.counted(agent, (report, 1))),
                };
                Some((*id, charge))
            });
            Ok(charges.skip(from).take(limit).collect())
        })
    }

    pub(crate) fn context(&self, at: Stamp) -> WeightContext<'_> {
        WeightContext {
            roster: &self.roster,
            graph: &self.graph,
            at,
            day: at.day,
        }
    }

    /// It changes whenever the weights of such a tally may have.
    pub(crate) fn version(&self, extent: Extent) -> u64 {
        match extent {
            Extent::All => self.reweighings,
            Extent::BeforeToday => self.closings,
        }
    }

    /// `size` is where `day` begins in the log.
    fn close_before(&mut self, log: &dyn Log, size: u64, day: Day) -> Result<(), Unreadable> {
        if day > self.day && !self.is_closed {
            let midnight = Stamp::midnight(self.day + 1);
            self.graph.settle((log, size), &self.roster, midnight)?;
            self.market.close(self.day);
            self.is_closed = true;
            self.closings += 1;
            self.reweighings += 1;
        }
        Ok(())
    }

    fn take(&mut self, log: &dyn Log, entry: &Entry) -> Result<(), Unreadable> {
        match &entry.event {
            Event::Outcome { deal, outcome } => self.take_outcome(entry.index, deal, *outcome),
            Event::Enrolled {
                agent,
                anchor,
                organisation,
                active,
            } => {
                let (agent, at) = (
                    self.roster.admit(agent),
                    Stamp::after(entry.index, entry.time_ms),
                );
                let old = self.roster.voice(agent, Stamp::LATEST);
                let new = (self.roster).voice_for(agent, *anchor, organisation.as_deref());
                self.roster.seat(agent, new, *active, at);
                // An anchor that is barred must not be heard for the rest of the day.
                let log = (log, entry.index);
                if old != new && self.graph.note_move(log, &self.roster, agent, old)? {
                    self.graph.settle(log, &self.roster, at)?;
                    self.reweighings += 1;
                }
            }
        }
        Ok(())
    }

    fn take_outcome(&mut self, index: u64, deal: &Deal, outcome: Outcome) {
        let parties = deal.parties().map(|it| self.roster.note_outcome(it, index));
        let results = deal_result::after(Default::default(), outcome);
        (self.graph).note_outcome(&self.roster, parties, (deal, outcome), results);
        let context = WeightContext {
            roster: &self.roster,
            graph: &self.graph,
            at: Stamp::LATEST,
            day: self.day,
        };
        for role in Role::BOTH {
            let report = Report {
                by: parties[role.other() as usize],
                role,
                capability: None,
                size: Size::of_magnitude(deal.magnitude),
                result: results[role as usize],
                since: self.day,
            };
            (self.market).add(
                context,
                &context.counted(parties[role as usize], (report, 1)),
            );
        }
    }
}
