//! Values with all that they have been, so that an earlier score needs no replay.

use foldhash::HashMap;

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

/// A list of values, each with all that it has been.
pub(crate) struct Versioned<T> {
    /// With the day of its last change. Nearly every read ends here, so it is kept small.
    latest: Vec<(T, Day)>,
    /// By place, each with the stamp at which it was replaced.
    earlier: HashMap<usize, Vec<(Stamp, T)>>,
}

impl<T> Default for Versioned<T> {
    fn default() -> Self {
        Self {
            latest: Vec::new(),
            earlier: HashMap::default(),
        }
    }
}

impl<T: Copy> Versioned<T> {
    pub(crate) fn len(&self) -> usize {
        self.latest.len()
    }

    /// As if it had always had this value.
    pub(crate) fn push(&mut self, first: T) {
        self.latest.push((first, 0));
    }

    pub(crate) fn at(&self, place: usize, stamp: Stamp) -> T {
        let (latest, changed) = self.latest[place];
        if stamp.day > changed {
            return latest;
        }
        let earlier = self.earlier.get(&place).map_or(&[][..], Vec::as_slice);
        let then = earlier.get(earlier.partition_point(|(until, _)| *until <= stamp));
        then.map_or(latest, |(_, value)| *value)
    }

    /// Stamps never go back.
    pub(crate) fn set(&mut self, place: usize, stamp: Stamp, value: T) {
        let (replaced, _) = std::mem::replace(&mut self.latest[place], (value, stamp.day));
        // Most values change once or twice, and there is one for each agent.
        let earlier = (self.earlier.entry(place)).or_insert_with(|| Vec::with_capacity(1));
        if earlier.last().is_none_or(|(until, _)| *until < stamp) {
            earlier.push((stamp, replaced));
        }
    }
}
