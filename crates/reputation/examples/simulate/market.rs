//! A seeded market of honest and careless agents, onto which attacks are played.

use std::ops::Range;

use counterfoil_reputation::{
    Allegation, Deal, Event, MemoryLog, Outcome, Perspective, Reputation, Scope, Score, Stakes,
    Viewer,
};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

pub const ANCHORS: Range<u64> = 0..50;
pub const AGENTS: Range<u64> = 0..1000;
/// The identities that an attacker makes.
pub const FRESH: Range<u64> = 1000..2000;

const IN_MEMORY: &str = "a log in memory can be read";
const DAY_MS: u64 = 86_400_000;
const DAYS: u64 = 180;
const DEALS: u64 = 10_000;
/// Of an ordinary deal: from EUR 100 to 1,000.
const MAGNITUDE: i8 = 2;

/// The share of its deals that an agent fails as a provider.
pub fn failure_rate(agent: u64) -> f64 {
    if agent % 10 == 9 { 0.3 } else { 0.01 }
}

#[derive(Clone)]
pub struct Market {
    log: MemoryLog,
    time_ms: u64,
}

impl Market {
    /// One agent in ten fails 30% of its deals, and the rest 1%. Anchors ask for 30% of deals.
    pub fn seeded(seed: u64) -> Self {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut market = Self {
            log: MemoryLog::default(),
            time_ms: 0,
        };
        ANCHORS.for_each(|agent| market.enrol(agent, true));
        for _ in 0..DEALS {
            market.time_ms += DAYS * DAY_MS / DEALS;
            let requesters = if rng.random_bool(0.3) {
                ANCHORS
            } else {
                AGENTS
            };
            let (requester, provider) = (rng.random_range(requesters), rng.random_range(AGENTS));
            let ends = [
                Allegation::Conceded,
                Allegation::Contested,
                Allegation::Unanswered,
            ];
            let outcome = if rng.random_bool(failure_rate(provider)) {
                Outcome::against_provider(ends[rng.random_range(0..ends.len())])
            } else {
                Outcome::Completed
            };
            market.deal(requester, provider, outcome);
        }
        market
    }

    pub fn deal(&mut self, requester: u64, provider: u64, outcome: Outcome) {
        self.deal_of(MAGNITUDE, requester, provider, outcome);
    }

    /// Its price is 10 to the power of `magnitude` in euros.
    pub fn deal_of(&mut self, magnitude: i8, requester: u64, provider: u64, outcome: Outcome) {
        let mut deal = Deal::new(self.log.size(), requester, provider);
        deal.magnitude = Some(magnitude);
        self.push(Event::Outcome { deal, outcome });
    }

    pub fn enrol(&mut self, agent: u64, anchor: bool) {
        self.push(Event::Enrolled {
            agent: agent.into(),
            anchor,
            organisation: None,
            active: true,
        });
    }

    /// The market as it stands a week on, when every attack has long taken effect.
    pub fn settled(&self) -> Standings {
        let as_of = self.log.as_of(self.time_ms + 7 * DAY_MS);
        let mut standings = Standings {
            reputation: Reputation::replay(&self.log, as_of).expect(IN_MEMORY),
            log: self.log.clone(),
            scores: Vec::new(),
        };
        standings.scores = AGENTS.map(|agent| standings.of(agent).score).collect();
        standings
    }

    /// The standings if `attack` were played now.
    pub fn with(&self, attack: impl FnOnce(&mut Self)) -> Standings {
        let mut market = self.clone();
        attack(&mut market);
        market.settled()
    }

    fn push(&mut self, event: Event) {
        self.log.push(self.time_ms, event);
    }
}

pub struct Standings {
    reputation: Reputation,
    log: MemoryLog,
    scores: Vec<f64>,
}

impl Standings {
    pub fn of(&self, agent: u64) -> Score {
        self.judged(agent, &Scope::default(), Stakes::default())
    }

    /// For so many euros.
    pub fn at_stake(&self, agent: u64, euros: f64) -> Score {
        self.judged(agent, &Scope::default(), Stakes::of_euros(euros))
    }

    pub fn judged(&self, agent: u64, scope: &Scope, stakes: Stakes) -> Score {
        let exactly = Perspective::new(&self.reputation, &self.log, &Viewer::Operator);
        (exactly.staking(stakes).figures(&agent.into(), scope)).expect(IN_MEMORY)
    }

    /// Among the market's own agents; 100 is best.
    pub fn percentile(&self, agent: u64) -> f64 {
        let score = self.of(agent).score;
        let below = self.scores.iter().filter(|other| **other < score).count();
        100.0 * below as f64 / self.scores.len() as f64
    }

    /// The agent of `group` that stands so many percent up it.
    pub fn at(&self, group: Range<u64>, percent: usize) -> u64 {
        let mut agents: Vec<_> = group.collect();
        agents.sort_by(|&a, &b| self.scores[a as usize].total_cmp(&self.scores[b as usize]));
        agents[agents.len() * percent / 100]
    }

    /// The furthest that any agent's percentile has moved.
    pub fn greatest_shift(&self, before: &Self) -> f64 {
        let shift = |agent| (self.percentile(agent) - before.percentile(agent)).abs();
        AGENTS.map(shift).fold(0.0, f64::max)
    }
}
