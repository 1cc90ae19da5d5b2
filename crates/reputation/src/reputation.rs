//! Everyone's reputation at one log size and time.

use std::borrow::Borrow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::cache::{Cache, Selection};
use crate::deal_result::{DealResult, Fault};
use crate::deal_table::DealTable;
use crate::event::{AgentId, AsOf, DealId, Entry, Role, Skipped};
use crate::fade::{DAY_MS, Day, day_of};
use crate::graph::Graph;
use crate::published::Published;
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

#[derive(Clone, Default)]
pub struct Reputation {
    table: DealTable,
    graph: Arc<Graph>,
    cache: Cache,
    published: Published,
    as_of: AsOf,
}

impl Reputation {
    /// Reads `entries` up to the given size and time, whichever comes first.
    pub fn replay(entries: impl IntoIterator<Item: Borrow<Entry>>, as_of: AsOf) -> Self {
        let mut log_size = as_of.log_size;
        let entries = entries.into_iter().take_while(|entry| {
            let entry = entry.borrow();
            let is_within = entry.index < as_of.log_size && entry.time_ms <= as_of.time_ms;
            if !is_within {
                log_size = log_size.min(entry.index);
            }
            is_within
        });
        // What is skipped was reported when it was first followed.
        let (mut replayed, _) = Self::default().continued(entries, as_of);
        replayed.as_of.log_size = log_size;
        replayed
    }

    pub fn as_of(&self) -> AsOf {
        self.as_of
    }

    /// The exact score, which is not for everyone to see. An agent that is unknown, or was
    /// removed, has a newcomer's.
    pub fn score(&self, agent: &AgentId, scope: &Scope) -> Score {
        let totals = |(agent, selection)| self.cache.tally(self.context(), agent, selection).totals;
        let totals = self.find(agent, scope).map(totals).unwrap_or_default();
        Score::of(&totals, self.as_of)
    }

    /// `agent`, and the others of its organisation.
    pub fn colleagues(&self, agent: &AgentId) -> Vec<AgentId> {
        self.table.roster.colleagues(agent)
    }

    /// What counts against the agent, newest deal first. It is for that agent's eyes only. The
    /// caller fills in `sessions`, which only the ledger knows.
    pub fn charges(&self, agent: &AgentId) -> impl Iterator<Item = (DealId, ChargeView)> + use<'_> {
        let (table, context) = (&self.table, self.context());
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
                    has_weight: context.has_weight(&context.report(agent, row), fault),
                };
                Some((table.deal_id(deal)?, charge))
            })
        })
    }

    pub(crate) fn table(&self) -> &DealTable {
        &self.table
    }

    pub(crate) fn published(&self) -> &Published {
        &self.published
    }

    pub(crate) fn day(&self) -> Day {
        day_of(self.as_of.time_ms)
    }

    /// Takes in any `entries` up to `as_of`, across days and epochs.
    pub(crate) fn continued(
        mut self,
        entries: impl Iterator<Item: Borrow<Entry>>,
        as_of: AsOf,
    ) -> (Self, Vec<Skipped>) {
        let (mut entries, mut skipped) = (entries.peekable(), Vec::new());
        let (day, mut is_new_day) = (day_of(as_of.time_ms), day_of(as_of.time_ms) > self.day());
        self.as_of = as_of;
        while let Some(entry) = entries.next_if(|it| self.table.day_for(it.borrow()) < day) {
            // Also if the day has turned already: an entry can be committed after its midnight.
            is_new_day = true;
            skipped.extend(self.table.record(entry.borrow()).err());
        }
        if is_new_day {
            self.reweigh();
            let (graph, cache) = (self.graph.clone(), self.cache.clone());
            self.published = Published::at_midnight(&self.table, graph, cache, day);
        }

        let mut is_stale = false;
        for entry in entries {
            is_stale |= self.table.reweighs(&entry.borrow().event);
            skipped.extend(self.record(entry.borrow(), !is_stale).err());
        }
        if is_stale {
            self.reweigh();
        }
        (self, skipped)
    }

    /// The graph is kept if its epoch has not ended.
    fn reweigh(&mut self) {
        if self.table.epoch_events(self.day()) != self.graph.epoch_events {
            self.graph = Arc::new(Graph::of(&self.table, self.day()));
        }
        self.cache = Cache::of(self.context());
    }

    /// Whether `entry` is of today and leaves the graph as it is, so that [`Self::apply`] may
    /// take it.
    pub(crate) fn can_apply(&self, entry: &Entry) -> bool {
        self.table.day_for(entry) == self.day() && !self.table.reweighs(&entry.event)
    }

    pub(crate) fn apply(&mut self, entry: &Entry) -> Result<(), Skipped> {
        self.reach(AsOf {
            log_size: entry.index.saturating_add(1),
            time_ms: entry.time_ms,
        });
        self.record(entry, true)
    }

    /// For an entry of today.
    fn record(&mut self, entry: &Entry, updates_cache: bool) -> Result<(), Skipped> {
        if let Some(change) = self.table.record(entry)? {
            let context = WeightContext::now(&self.table, &self.graph, self.day());
            self.published.note(context, &change, entry.time_ms);
            if updates_cache {
                self.cache.update(context, &change);
            }
        }
        Ok(())
    }

    /// Moves on within the same day, over entries that are none of reputation's.
    pub(crate) fn reach(&mut self, as_of: AsOf) {
        self.as_of.log_size = self.as_of.log_size.max(as_of.log_size);
        self.as_of.time_ms = self.as_of.time_ms.max(as_of.time_ms);
    }

    pub(crate) fn context(&self) -> WeightContext<'_> {
        WeightContext::now(&self.table, &self.graph, self.day())
    }

    pub(crate) fn find(&self, agent: &AgentId, scope: &Scope) -> Option<(Agent, Selection)> {
        let agent = self.table.roster.find(agent)?;
        let capability = match &scope.capability {
            Some(name) => Some(self.table.find_capability(name)?),
            None => None,
        };
        let role = scope.role;
        Some((agent, Selection { role, capability }))
    }
}
