//! A value with all that it has been, so that an earlier score needs no replay.

use crate::event::AsOf;
use crate::fade::{Day, day_of};

/// A place in the log's history. A day's start comes before each of its entries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Stamp {
    pub day: Day,
    size: u64,
}

impl Stamp {
    pub(crate) const LATEST: Self = Self {
        day: Day::MAX,
        size: u64::MAX,
    };

    pub(crate) fn midnight(day: Day) -> Self {
        Self { day, size: 0 }
    }

    /// Just after that entry.
    pub(crate) fn after(index: u64, time_ms: u64) -> Self {
        let log_size = index + 1;
        AsOf { log_size, time_ms }.into()
    }
}

impl From<AsOf> for Stamp {
    fn from(as_of: AsOf) -> Self {
        Self {
            day: day_of(as_of.time_ms),
            size: as_of.log_size,
        }
    }
}

#[derive(Default)]
pub(crate) struct Versioned<T> {
    /// Apart from the others, since nearly every read ends here.
    latest: T,
    since: Stamp,
    /// Each with the stamp at which it was replaced.
    earlier: Vec<(Stamp, T)>,
}

impl<T: Copy> Versioned<T> {
    pub(crate) fn new(first: T) -> Self {
        Self {
            latest: first,
            since: Stamp::default(),
            earlier: Vec::new(),
        }
    }

    pub(crate) fn at(&self, stamp: Stamp) -> T {
        if stamp >= self.since {
            return self.latest;
        }
        self.earlier[self.earlier.partition_point(|(until, _)| *until <= stamp)].1
    }

    /// Stamps never go back.
    pub(crate) fn set(&mut self, stamp: Stamp, value: T) {
        if stamp > self.since {
            // Most values change once or twice, and there is one for each agent.
            self.earlier.reserve_exact(1);
            self.earlier.push((stamp, self.latest));
        }
        (self.latest, self.since) = (value, stamp);
    }
}
