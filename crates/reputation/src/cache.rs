//! Running tallies for busy agents, so that no query folds more than a few deals.
//! It changes no result: a running tally has the bits of a fresh one.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::HashMap;

use crate::deal_table::{Capability, Change, DealRow};
use crate::event::Role;
use crate::roster::Agent;
use crate::tally::{Tally, WeightContext};

/// Up to this many deals are folded on demand, in microseconds and with no memory kept.
pub(crate) const FEW_DEALS: usize = 64;

/// A selection of one agent's deals. `None` selects all.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Selection {
    pub role: Option<Role>,
    pub capability: Option<Capability>,
}

impl Selection {
    pub(crate) fn holds(self, agent: Agent, row: &DealRow) -> bool {
        Self::all_with(agent, row).any(|other| other == self)
    }

    fn all_with(agent: Agent, row: &DealRow) -> impl Iterator<Item = Self> + use<> {
        let roles = [None, Some(row.role_of(agent))];
        std::iter::once(None)
            .chain(row.capability.map(Some))
            .flat_map(move |capability| roles.map(|role| Self { role, capability }))
    }
}

#[derive(Clone)]
enum Cached {
    Few(Vec<u32>),
    Many(Box<Tally>),
}

/// A clone shares an agent's tallies until they change.
#[derive(Clone, Default)]
pub(crate) struct Cache(HashMap<Agent, Arc<HashMap<Selection, Cached>>>);

impl Cache {
    pub(crate) fn of(context: WeightContext) -> Self {
        let mut cache = Self::default();
        for agent in context.table.roster.agents() {
            cache.adopt_if_busy(context, agent);
        }
        cache
    }

    pub(crate) fn tally(
        &self,
        context: WeightContext,
        agent: Agent,
        selection: Selection,
    ) -> Cow<'_, Tally> {
        let deals = match self
            .0
            .get(&agent)
            .map(|selections| selections.get(&selection))
        {
            Some(Some(Cached::Many(tally))) => return Cow::Borrowed(tally),
            Some(Some(Cached::Few(deals))) => &deals[..],
            Some(None) => return Cow::default(),
            // It had no more than these at the context's moment, or it would be cached.
            None => {
                let deals = context.table.roster.deals(agent);
                &deals[..deals.len().min(FEW_DEALS)]
            }
        };
        // Copied out first, so that the cache misses overlap.
        let mut rows: Vec<DealRow> = deals.iter().filter_map(|&deal| context.row(deal)).collect();
        rows.retain(|row| selection.holds(agent, row));
        Cow::Owned(Tally::of(context, agent, rows.iter()))
    }

    /// Takes in a change that the table already has.
    pub(crate) fn update(&mut self, context: WeightContext, change: &Change) {
        let row = context.table.row(change.deal);
        for agent in row.parties {
            match (self.0.get_mut(&agent).map(Arc::make_mut), &change.before) {
                (None, _) => self.adopt_if_busy(context, agent),
                (Some(selections), None) => add(selections, context, agent, change.deal),
                (Some(selections), Some(before)) => {
                    for selection in Selection::all_with(agent, row) {
                        if let Some(Cached::Many(tally)) = selections.get_mut(&selection) {
                            tally.count(context, agent, before, -1);
                            tally.count(context, agent, row, 1);
                        }
                    }
                }
            }
        }
    }

    fn adopt_if_busy(&mut self, context: WeightContext, agent: Agent) {
        let deals = context.table.roster.deals(agent);
        if deals.len() > FEW_DEALS {
            let selections = Arc::make_mut(self.0.entry(agent).or_default());
            for &deal in deals {
                add(selections, context, agent, deal);
            }
        }
    }
}

fn add(
    selections: &mut HashMap<Selection, Cached>,
    context: WeightContext,
    agent: Agent,
    deal: u32,
) {
    let row = context.table.row(deal);
    for selection in Selection::all_with(agent, row) {
        let cached = selections
            .entry(selection)
            .or_insert(Cached::Few(Vec::new()));
        match cached {
            Cached::Many(tally) => tally.count(context, agent, row, 1),
            Cached::Few(deals) => {
                deals.push(deal);
                if deals.len() > FEW_DEALS {
                    let rows = deals.iter().map(|&deal| context.table.row(deal));
                    *cached = Cached::Many(Box::new(Tally::of(context, agent, rows)));
                }
            }
        }
    }
}
