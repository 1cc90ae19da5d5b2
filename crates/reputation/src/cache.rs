//! The records that were last asked for, with their running tallies, in bounded memory.
//! It changes no result: a running tally has the bits of a fresh one.

use std::sync::{Arc, Mutex};

use foldhash::HashMap;
use foldhash::fast::RandomState;
use quick_cache::{OptionsBuilder, Weighter, sync};

use crate::fade::{Day, day_of};
use crate::record::{Record, Selection};
use crate::roster::Agent;
use crate::stake::Size;
use crate::tally::{Tally, WeightContext};

/// A deal takes some 500 bytes here. The record of an agent that alone has more is read anew for
/// each question.
const BYTES: u64 = 128 << 20;
/// An agent has a tally for each scope and size that is asked of it. Past this many they start afresh.
const TALLIES: usize = 32;

/// Which of a record's revisions a tally takes in.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Extent {
    All,
    BeforeToday,
}

struct Running {
    /// The day and the version of the weights under which it was counted.
    weights: (Day, u64),
    /// How many revisions it has passed.
    seen: usize,
    tally: Tally,
}

#[derive(Default)]
pub(crate) struct Tallies(HashMap<(Extent, Selection, Size), Running>);

impl Tallies {
    /// `version` must change whenever `context` would weigh a report otherwise on the same day.
    pub(crate) fn of(
        &mut self,
        record: &Record,
        (context, version): (WeightContext, u64),
        key @ (extent, selection, least): (Extent, Selection, Size),
    ) -> &Tally {
        let weights = (context.day, version);
        if self.0.len() >= TALLIES && !self.0.contains_key(&key) {
            self.0.clear();
        }
        let fresh = || Running {
            weights,
            seen: 0,
            tally: Tally::new(least),
        };
        let running = self.0.entry(key).or_insert_with(fresh);
        if running.weights != weights {
            *running = fresh();
        }
        for revision in &record.revisions[running.seen..] {
            if extent == Extent::BeforeToday && day_of(revision.time_ms) >= context.day {
                break;
            }
            for change in revision.changes().filter(|it| selection.holds(&it.0)) {
                (running.tally).add(context, &context.counted(record.agent, change));
            }
            running.seen += 1;
        }
        &running.tally
    }
}

/// With its memory as last measured.
type Kept = (Arc<Mutex<(Record, Tallies)>>, u64);

#[derive(Clone)]
struct ByMemory;

impl Weighter<Agent, Kept> for ByMemory {
    fn weight(&self, _: &Agent, (_, bytes): &Kept) -> u64 {
        *bytes
    }
}

pub(crate) struct Cache(sync::Cache<Agent, Kept, ByMemory, RandomState>);

impl Default for Cache {
    fn default() -> Self {
        // Each shard has its share of the memory, and the busiest agent must fit in one.
        let options = OptionsBuilder::new()
            .estimated_items_capacity(20_000)
            .weight_capacity(BYTES)
            .shards(1)
            .build();
        let (options, hasher) = (
            options.expect("both capacities are set"),
            RandomState::default(),
        );
        Self(sync::Cache::with_options(
            options,
            ByMemory,
            hasher,
            Default::default(),
        ))
    }
}

impl Cache {
    /// The record may be empty or behind the log.
    pub(crate) fn with<T>(
        &self,
        agent: Agent,
        work: impl FnOnce(&mut Record, &mut Tallies) -> T,
    ) -> T {
        let fresh = || {
            (
                Arc::new(Mutex::new((Record::new(agent), Tallies::default()))),
                1,
            )
        };
        // Those who ask at once share one reading.
        let Ok::<_, std::convert::Infallible>((kept, was)) =
            self.0.get_or_insert_with(&agent, || Ok(fresh()));
        let mut held = kept.lock().unwrap_or_else(|poisoned| {
            // A half-counted tally must not be served as a signed score.
            self.0.remove(&agent);
            let mut held = poisoned.into_inner();
            *held = (Record::new(agent), Tallies::default());
            held
        });
        let (record, tallies) = &mut *held;
        let result = work(record, tallies);
        let tallied: usize = tallies.0.values().map(|it| it.tally.bytes()).sum();
        let bytes = (record.bytes() + tallies.0.capacity() * size_of::<Running>() + tallied) as u64;
        if bytes != was {
            self.0.insert(agent, (kept.clone(), bytes));
        }
        result
    }
}
