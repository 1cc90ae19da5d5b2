//! The scores as one asker may see them. Every answer that leaves the ledger goes through here.

use foldhash::HashMap;

use crate::cache::{Extent, Tallies};
use crate::circle::{Circle, Closeness, Experience};
use crate::event::{AgentId, AsOf};
use crate::explanation::explained;
use crate::history::{self, Grain, Point};
use crate::log::{Log, Unreadable};
use crate::published::since_midnight;
use crate::record::{Record, Scope};
use crate::reputation::Reputation;
use crate::roster::Agent;
use crate::score::Score;
use crate::stake::Stakes;
use crate::tally::{Evidence, Totals, WeightContext};
use crate::versioned::Stamp;
use crate::weighing::{Question, weigh};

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
    log: &'a dyn Log,
    viewer: &'a Viewer,
    as_of: AsOf,
    pub(crate) stakes: Stakes,
    /// The viewer's agents, by number.
    own: HashMap<Agent, ()>,
    circle: Circle,
}

impl<'a> Perspective<'a> {
    /// `log` is the one that `reputation` has followed.
    pub fn new(reputation: &'a Reputation, log: &'a dyn Log, viewer: &'a Viewer) -> Self {
        Self::at(reputation.as_of(), reputation, log, viewer)
    }

    /// As it was at an earlier moment. `as_of` leaves out no entry from before its own day, and holds
    /// none from after its time.
    pub fn at(
        as_of: AsOf,
        reputation: &'a Reputation,
        log: &'a dyn Log,
        viewer: &'a Viewer,
    ) -> Self {
        let (roster, now) = (&reputation.roster, Stamp::from(as_of));
        let own: HashMap<Agent, ()> = match viewer {
            Viewer::Operator => HashMap::default(),
            Viewer::Of(agents) => agents
                .iter()
                .filter_map(|it| Some((roster.find(it)?, ())))
                .collect(),
        };
        // Today's also for an earlier score, or an officer would learn of its agents' former firms.
        let groups = own
            .keys()
            .map(|it| roster.voice(*it, Stamp::LATEST).ordinary());
        let midnight = Stamp::midnight(now.day);
        let colleagues = (foldhash::HashSet::from_iter(groups).into_iter())
            .flat_map(|voice| roster.group_of(voice, now))
            // Whoever has a colleague's key could invent its deals.
            .filter(|it| roster.is_active(*it, now) && roster.is_active(*it, midnight));
        let circle = colleagues.map(|it| (it, Closeness::Own)).collect();
        Self {
            reputation,
            log,
            viewer,
            as_of,
            stakes: Stakes::default(),
            own,
            circle,
        }
    }

    pub fn staking(self, stakes: Stakes) -> Self {
        Self { stakes, ..self }
    }

    /// The answers then show whom `agents` dealt with, so each of them must have agreed to it.
    pub fn trusting(mut self, agents: &[AgentId]) -> Self {
        for agent in agents
            .iter()
            .filter_map(|it| self.reputation.roster.find(it))
        {
            self.circle.entry(agent).or_insert(Closeness::Trusted);
        }
        self
    }

    pub fn as_of(&self) -> AsOf {
        self.as_of
    }

    /// Exact for the viewer's own agents. Any other's is that of midnight, with the viewer's own
    /// deals and the established faults since. An agent that is unknown has a newcomer's.
    pub fn score(&self, agent: &AgentId, scope: &Scope) -> Result<Score, Unreadable> {
        self.figures(agent, scope).map(explained)
    }

    /// The score without its words.
    pub fn figures(&self, id: &AgentId, scope: &Scope) -> Result<Score, Unreadable> {
        let (question, (extent, context)) = (self.question(scope), self.extent(id));
        let scored = self.with_record(id, |record, tallies| {
            let selection = record.select(scope)?;
            let mut changes = match extent {
                Extent::All => Vec::new(),
                Extent::BeforeToday => since_midnight(record, context, &self.own, self.as_of),
            };
            changes.retain(|it| selection.holds(&it.report));
            let tallied = (record.changes_by(&self.circle).into_iter())
                .filter(|it| {
                    selection.holds(&it.1) && (extent == Extent::All || it.0 < context.day)
                })
                .map(|(_, report, times)| context.counted(record.agent, (report, times)));
            let experience =
                Experience::among(&self.circle, tallied.chain(changes.iter().copied()));
            let weights = (context, self.reputation.version(extent));
            Some(weigh(context, &experience, question, |least| {
                (tallies.of(record, weights, (extent, selection, least)))
                    .totals_with(context, &changes)
            }))
        })?;
        let unknown = || {
            weigh(context, &Experience::default(), question, |_| {
                Totals::default()
            })
        };
        Ok(scored.unwrap_or_else(unknown))
    }

    /// Its score over time, up to [`Self::score`]. A past point can differ from the score that was
    /// given then, since each report has the weight that its author has today.
    pub fn history(&self, id: &AgentId, scope: &Scope) -> Result<(Grain, Vec<Point>), Unreadable> {
        let (now, (extent, context)) = (self.figures(id, scope)?, self.extent(id));
        let grain = match extent {
            Extent::All => Grain::Outcomes,
            Extent::BeforeToday => Grain::Days,
        };
        let points = self.with_record(id, |record, _| {
            let deals = (record, record.select(scope)?);
            Some(history::points(
                deals,
                context,
                &self.circle,
                grain,
                self.question(scope),
            ))
        })?;
        let mut points = points.unwrap_or_default();
        if points.pop().is_some() || now.evidence != Evidence::default() {
            points.push(Point::of(&now, now.as_of.time_ms));
        }
        Ok((grain, points))
    }

    fn question(&self, scope: &Scope) -> Question<'_> {
        Question {
            stakes: &self.stakes,
            usual: (self.reputation.market).rate(scope.role, Stamp::from(self.as_of).day),
            as_of: self.as_of,
        }
    }

    /// How much of an agent's record is tallied for this viewer, and under which weights.
    fn extent(&self, agent: &AgentId) -> (Extent, WeightContext<'a>) {
        let now = Stamp::from(self.as_of);
        let (extent, at) = match self.viewer.covers(agent) {
            true => (Extent::All, now),
            false => (Extent::BeforeToday, Stamp::midnight(now.day)),
        };
        (extent, self.reputation.context(at))
    }

    fn with_record<T>(
        &self,
        id: &AgentId,
        work: impl FnOnce(&Record, &mut Tallies) -> Option<T>,
    ) -> Result<Option<T>, Unreadable> {
        let roster = &self.reputation.roster;
        let Some(agent) = roster.find(id).filter(|it| roster.outcomes_end(*it) > 0) else {
            return Ok(None);
        };
        let read = |record: &mut Record, tallies: &mut Tallies| {
            record.read_on(self.log, roster, self.as_of.log_size)?;
            Ok(work(record, tallies))
        };
        match self.as_of == self.reputation.as_of() {
            true => self.reputation.cache.with(agent, read),
            false => read(&mut Record::new(agent), &mut Tallies::default()),
        }
    }
}
