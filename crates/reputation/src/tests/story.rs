//! Plays a log, in which agents and deals are numbers.

use crate::fade::DAY_MS;
use crate::{
    AsOf, Deal, Entry, Event, MemoryLog, Outcome, Perspective, Reputation, Scope, Score, Stakes,
    Viewer,
};

#[derive(Default)]
pub struct Story {
    pub log: Vec<Entry>,
    pub time_ms: u64,
}

/// A log, and a reputation that has followed it.
pub struct Scores {
    pub log: MemoryLog,
    pub reputation: Reputation,
}

impl Scores {
    pub fn of<'a>(entries: impl IntoIterator<Item = &'a Entry>, time_ms: u64) -> Self {
        let mut log = MemoryLog::default();
        for entry in entries {
            log.push(entry.time_ms, entry.event.clone());
        }
        let reputation = Reputation::replay(&log, log.as_of(time_ms)).unwrap();
        Self { log, reputation }
    }

    pub fn seen_by<'a>(&'a self, viewer: &'a Viewer) -> Perspective<'a> {
        Perspective::new(&self.reputation, &self.log, viewer)
    }
}

pub fn overall(view: &Perspective, agent: u64) -> Score {
    view.score(&agent.into(), &Scope::default()).unwrap()
}

impl Story {
    pub fn with_anchors(anchors: impl IntoIterator<Item = u64>) -> Self {
        let mut story = Self::default();
        for agent in anchors {
            story.push(Event::anchor(agent.into()));
        }
        story
    }

    pub fn push(&mut self, event: Event) {
        self.log.push(Entry {
            index: self.log.len() as u64,
            time_ms: self.time_ms,
            event,
        });
    }

    pub fn enrols(&mut self, agent: u64, anchor: bool, organisation: &str) {
        self.push(Event::Enrolled {
            agent: agent.into(),
            anchor,
            organisation: Some(organisation.into()),
            active: true,
        });
    }

    pub fn deal(&mut self, requester: u64, provider: u64, outcome: Outcome) -> Deal {
        let deal = Deal::new(self.log.len() as u64, requester, provider);
        self.then(&deal, outcome);
        deal
    }

    /// So many deals, each of 10 to the power of `magnitude` in euros.
    pub fn deals(&mut self, count: usize, magnitude: i8, parties: [u64; 2], outcome: Outcome) {
        for _ in 0..count {
            let mut deal = Deal::new(self.log.len() as u64, parties[0], parties[1]);
            deal.magnitude = Some(magnitude);
            self.then(&deal, outcome);
        }
    }

    pub fn completes(&mut self, requester: u64, provider: u64) -> Deal {
        self.deal(requester, provider, Outcome::Completed)
    }

    pub fn then(&mut self, deal: &Deal, outcome: Outcome) {
        let deal = deal.clone();
        self.push(Event::Outcome { deal, outcome });
    }

    pub fn waits(&mut self, days: u64) {
        self.time_ms += days * DAY_MS;
    }

    pub fn as_of(&self) -> AsOf {
        AsOf {
            log_size: self.log.len() as u64,
            time_ms: self.time_ms,
        }
    }

    pub fn scores(&self) -> Scores {
        Scores::of(&self.log, self.time_ms)
    }

    /// The exact one.
    pub fn score(&self, agent: u64) -> Score {
        overall(&self.scores().seen_by(&Viewer::Operator), agent)
    }

    pub fn score_for(&self, asker: u64, agent: u64) -> Score {
        overall(&self.scores().seen_by(&Viewer::of([asker])), agent)
    }

    /// The exact one, for so many euros.
    pub fn score_at(&self, euros: f64, agent: u64) -> Score {
        let scores = self.scores();
        overall(
            &scores
                .seen_by(&Viewer::Operator)
                .staking(Stakes::of_euros(euros)),
            agent,
        )
    }
}
