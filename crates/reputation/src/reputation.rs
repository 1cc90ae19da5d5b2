//! Everyone's reputation at one log size and time.

use std::borrow::Borrow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::cache::{Cache, Selection};
use crate::deal_result::{DealResult, Fault};
use crate::deal_table::DealTable;
use crate::event::{AgentId, AsOf, DealId, Entry, Role, Skipped};
use crate::fade::{DAY_MS, Day, day_of, week_of};
use crate::graph::Graph;
use crate::history::{self, Grain, Point};
use crate::roster::Agent;
use crate::score::Score;
use crate::tally::WeightContext;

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
    /// False while no anchor reaches the accuser.
    pub has_weight: bool,
}

#[derive(Default)]
pub struct Reputation {
    table: DealTable,
    graph: Arc<Graph>,
    cache: Cache,
    as_of: AsOf,
}

impl Reputation {
    /// Reads `entries` up to the given size and time, whichever comes first.
    pub fn replay(entries: impl IntoIterator<Item: Borrow<Entry>>, mut as_of: AsOf) -> Self {
        let mut table = DealTable::default();
        for entry in entries {
            let entry = entry.borrow();
            if entry.index >= as_of.log_size || entry.time_ms > as_of.time_ms {
                as_of.log_size = as_of.log_size.min(entry.index);
                break;
            }
            // What is skipped was reported when it was first followed.
            table.record(entry).ok();
        }
        Self::default().recomputed(table, as_of)
    }

    pub fn as_of(&self) -> AsOf {
        self.as_of
    }

    /// An agent that is unknown, or was removed, has a newcomer's score.
    pub fn score(&self, agent: &AgentId, scope: &Scope) -> Score {
        let totals = |(agent, selection)| self.cache.totals(self.context(), agent, selection);
        let totals = self.find(agent, scope).map(totals).unwrap_or_default();
        Score::of(&totals, self.as_of)
    }

    /// Its score over time, up to now. A past point can differ from the score that was given
    /// then, since each report has the weight that its author has today.
    pub fn history(&self, agent: &AgentId, scope: &Scope, grain: Grain) -> Vec<Point> {
        let points = |(agent, selection)| {
            history::points(self.context(), agent, selection, grain, self.as_of)
        };
        self.find(agent, scope).map(points).unwrap_or_default()
    }

    /// What counts against the agent, newest deal first. It is for that agent's eyes only. The
    /// caller fills in `sessions`, which only the ledger knows.
    pub fn charges(&self, agent: &AgentId) -> impl Iterator<Item = (DealId, ChargeView)> + use<'_> {
        let table = &self.table;
        table.roster.find(agent).into_iter().flat_map(move |agent| {
            let deals = table.roster.deals(agent).iter().rev();
            deals.filter_map(move |&deal| {
                let row = table.row(deal);
                let role = row.role_of(agent);
                let DealResult::Charged(fault) = row.results[role as usize] else {
                    return None;
                };
                let charge = ChargeView {
                    sessions: Vec::new(),
                    role,
                    capability: row.capability.map(|it| table.capability_name(it).into()),
                    fault,
                    since_ms: u64::from(row.since[role as usize]) * DAY_MS,
                    has_weight: self.context().has_weight(agent, row, fault),
                };
                Some((table.deal_id(deal)?, charge))
            })
        })
    }

    pub(crate) fn table(&self) -> &DealTable {
        &self.table
    }

    pub(crate) fn day(&self) -> Day {
        day_of(self.as_of.time_ms)
    }

    /// Weighs a later `table` afresh. The graph is kept if its epoch has not ended.
    pub(crate) fn recomputed(&self, table: DealTable, as_of: AsOf) -> Self {
        let day = day_of(as_of.time_ms);
        let graph = if table.epoch_events(day) == self.graph.epoch_events {
            Arc::clone(&self.graph)
        } else {
            Arc::new(Graph::of(&table, day))
        };
        let mut next = Self {
            table,
            graph,
            cache: Cache::default(),
            as_of,
        };
        next.cache = Cache::of(next.context());
        next
    }

    /// Whether `entry` leaves the graph as it is, so that [`Self::apply`] may take it.
    pub(crate) fn can_apply(&self, entry: &Entry) -> bool {
        week_of(self.table.day_for(entry)) == week_of(self.day())
            && !self.table.reweighs(&entry.event)
    }

    pub(crate) fn apply(&mut self, entry: &Entry) -> Result<(), Skipped> {
        self.reach(AsOf {
            log_size: entry.index.saturating_add(1),
            time_ms: entry.time_ms,
        });
        if let Some(change) = self.table.record(entry)? {
            let context = WeightContext {
                day: self.day(),
                table: &self.table,
                graph: &self.graph,
            };
            self.cache.update(context, &change);
        }
        Ok(())
    }

    /// Moves on within the same day, over entries that are none of reputation's.
    pub(crate) fn reach(&mut self, as_of: AsOf) {
        self.as_of.log_size = self.as_of.log_size.max(as_of.log_size);
        self.as_of.time_ms = self.as_of.time_ms.max(as_of.time_ms);
    }

    fn context(&self) -> WeightContext<'_> {
        WeightContext {
            table: &self.table,
            graph: &self.graph,
            day: self.day(),
        }
    }

    fn find(&self, agent: &AgentId, scope: &Scope) -> Option<(Agent, Selection)> {
        let agent = self.table.roster.find(agent)?;
        let capability = match &scope.capability {
            Some(name) => Some(self.table.find_capability(name)?),
            None => None,
        };
        let role = scope.role;
        Some((agent, Selection { role, capability }))
    }
}
