//! The scores as one asker may see them. Every answer that leaves the ledger goes through here.

use foldhash::HashSet;

use crate::event::{AgentId, AsOf};
use crate::history::{self, Grain, Point};
use crate::published::CutOff;
use crate::reputation::{Reputation, Scope};
use crate::roster::Agent;
use crate::score::Score;
use crate::tally::Evidence;

/// Whose deals an asker may read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Viewer {
    Operator,
    /// The asker itself, and any agents that it oversees.
    Of(std::collections::HashSet<AgentId>),
}

impl Viewer {
    pub fn of(agents: impl IntoIterator<Item: Into<AgentId>>) -> Self {
        Self::Of(agents.into_iter().map(Into::into).collect())
    }

    /// Whether it sees this agent's score exactly.
    pub fn covers(&self, agent: &AgentId) -> bool {
        match self {
            Self::Operator => true,
            Self::Of(agents) => agents.contains(agent),
        }
    }
}

pub struct Perspective<'a> {
    reputation: &'a Reputation,
    viewer: &'a Viewer,
    /// The viewer's agents, by number.
    own: HashSet<Agent>,
}

impl<'a> Perspective<'a> {
    pub fn new(reputation: &'a Reputation, viewer: &'a Viewer) -> Self {
        let roster = &reputation.table().roster;
        let own = match viewer {
            Viewer::Operator => HashSet::default(),
            Viewer::Of(agents) => agents.iter().filter_map(|it| roster.find(it)).collect(),
        };
        Self {
            reputation,
            viewer,
            own,
        }
    }

    pub fn as_of(&self) -> AsOf {
        self.reputation.as_of()
    }

    /// Exact for the viewer's own agents. Any other's is that of midnight, with the viewer's own
    /// deals and the established faults since.
    pub fn score(&self, agent: &AgentId, scope: &Scope) -> Score {
        let (all, as_of) = (self.reputation, self.as_of());
        if self.viewer.covers(agent) {
            return all.score(agent, scope);
        }
        let cut_off = CutOff::at(as_of.time_ms);
        let totals = |subject| (all.published()).totals(all.context(), subject, &self.own, cut_off);
        let totals = all.find(agent, scope).map(totals).unwrap_or_default();
        Score::of(&totals, as_of)
    }

    /// Its score over time, up to [`Self::score`]. A past point can differ from the score that was
    /// given then, since each report has the weight that its author has today.
    pub fn history(&self, agent: &AgentId, scope: &Scope) -> (Grain, Vec<Point>) {
        let (all, now) = (self.reputation, self.score(agent, scope));
        let (context, grain) = match self.viewer.covers(agent) {
            true => (all.context(), Grain::Outcomes),
            false => (all.published().context(all.table()), Grain::Days),
        };
        let points =
            |(agent, selection)| history::points(context, agent, selection, grain, now.as_of);
        let mut points = all.find(agent, scope).map(points).unwrap_or_default();
        if points.pop().is_some() || now.evidence != Evidence::default() {
            points.push(Point::of(&now, now.as_of.time_ms));
        }
        (grain, points)
    }
}
