//! A live [`Reputation`]: one thread follows the log, and any number read.

use std::ops::Deref;
use std::sync::{Mutex, RwLock, RwLockWriteGuard};

use crate::event::{AsOf, Entry, Skipped};
use crate::fade::day_of;
use crate::reputation::Reputation;

/// A half-applied entry must not be served as a signed score.
const POISONED: &str = "the thread that follows the log panicked";

#[derive(Default)]
pub struct Scoreboard {
    current: RwLock<Reputation>,
    following: Mutex<()>,
}

impl From<Reputation> for Scoreboard {
    fn from(reputation: Reputation) -> Self {
        Self {
            current: RwLock::new(reputation),
            following: Mutex::default(),
        }
    }
}

impl Scoreboard {
    /// One consistent view. Following waits for it, so hold it for one request at most.
    pub fn read(&self) -> impl Deref<Target = Reputation> {
        self.current.read().expect(POISONED)
    }

    /// Takes in `entries`: all that concern reputation up to `as_of`. Those already seen
    /// are passed over. However the log is cut into calls, the result is a replay's.
    ///
    /// An entry takes microseconds. A new day or epoch is weighed on a copy, once a call,
    /// while readers see the state before it; so pass all that is waiting in one call.
    pub fn follow(&self, entries: &[Entry], mut as_of: AsOf) -> Vec<Skipped> {
        let _following = self.following.lock().expect(POISONED);
        let seen = self.read().as_of();
        let mut rest = &entries[entries.partition_point(|entry| entry.index < seen.log_size)..];
        as_of.log_size = as_of.log_size.max(seen.log_size);
        as_of.time_ms = as_of.time_ms.max(seen.time_ms);
        for entry in rest {
            as_of.log_size = as_of.log_size.max(entry.index.saturating_add(1));
            as_of.time_ms = as_of.time_ms.max(entry.time_ms);
        }

        let mut skipped = Vec::new();
        if day_of(as_of.time_ms) == day_of(seen.time_ms) {
            while let [entry, later @ ..] = rest
                && self.read().can_apply(entry)
            {
                skipped.extend(self.write().apply(entry).err());
                rest = later;
            }
            if rest.is_empty() {
                self.write().reach(as_of);
                return skipped;
            }
        }

        let copy = self.read().clone();
        let (next, more) = copy.continued(rest.iter(), as_of);
        skipped.extend(more);
        // Bound to a name so that it is freed after the lock is released.
        let _previous = std::mem::replace(&mut *self.write(), next);
        skipped
    }

    fn write(&self) -> RwLockWriteGuard<'_, Reputation> {
        self.current.write().expect(POISONED)
    }
}
