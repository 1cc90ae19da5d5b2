//! The log's time. It never goes back, so one entry under a wrong clock would misdate all after it.
//!
//! The wall clock is believed only as far as something else vouches for it: the last entry and the
//! process's uptime since, or a signer whose own clock agrees.
//!
//! | The wall clock is ahead of that by | The log's time | Who can confirm |
//! |---|---|---|
//! | Up to 5 minutes | Is the wall clock's | |
//! | Up to 26 hours | Runs on by the uptime | Anyone whose statement is recorded |
//! | More | Stands still | The operator, or an enrolled signer |

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicI64, Ordering::Relaxed},
    },
    time::{Instant, SystemTime, UNIX_EPOCH},
};

use counterfoil_governance::DOWNTIME_MS;
use counterfoil_session::time::format_ms;
use counterfoil_statement::limits::CLOCK_SKEW_SECONDS;

pub(crate) const SKEW_MS: i64 = CLOCK_SKEW_SECONDS * 1000;

pub(crate) fn system_time_ms() -> i64 {
    SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .map_or(0, |since| since.as_millis() as i64)
}

type Source = Arc<dyn Fn() -> i64 + Send + Sync>;

/// Where a ledger gets the time, in milliseconds. By default, from the system.
#[derive(Clone)]
pub struct Clock {
    wall: Source,
    uptime: Option<Source>,
}

impl Default for Clock {
    fn default() -> Self {
        let started = Instant::now();
        Self::new(system_time_ms, move || started.elapsed().as_millis() as i64)
    }
}

impl Clock {
    /// `wall` counts from 1970 and may be wrong. `uptime` counts from any time, and never jumps.
    pub fn new(
        wall: impl Fn() -> i64 + Send + Sync + 'static,
        uptime: impl Fn() -> i64 + Send + Sync + 'static,
    ) -> Self {
        Self {
            wall: Arc::new(wall),
            uptime: Some(Arc::new(uptime)),
        }
    }

    /// For playing a story: the time is what `now` says, and the ledger is never down.
    pub fn scripted(now: impl Fn() -> i64 + Send + Sync + 'static) -> Self {
        Self {
            wall: Arc::new(now),
            uptime: None,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Reading {
    pub wall_ms: i64,
    /// How far the wall clock is ahead of what is vouched for.
    pub lead_ms: i64,
    /// What an entry would be dated.
    pub time_ms: i64,
}

impl Reading {
    pub fn is_ahead(self) -> bool {
        self.lead_ms > SKEW_MS
    }

    pub fn is_far_ahead(self) -> bool {
        self.lead_ms > DOWNTIME_MS
    }

    pub fn is_confirmed(self) -> bool {
        !self.is_ahead() && self.time_ms - self.wall_ms <= SKEW_MS
    }
}

/// Only the writer changes the times in it.
pub(crate) struct LogClock {
    clock: Clock,
    /// The time that is vouched for, less the uptime.
    offset_ms: AtomicI64,
    last_entry_ms: AtomicI64,
    /// As the server's log last said.
    is_confirmed: AtomicBool,
}

impl LogClock {
    pub fn new(clock: Clock, last_entry_ms: i64) -> Self {
        let clock = Self {
            clock,
            offset_ms: i64::MIN.into(),
            last_entry_ms: last_entry_ms.into(),
            is_confirmed: true.into(),
        };
        clock.vouch(last_entry_ms);
        clock
    }

    pub fn wall_ms(&self) -> i64 {
        (self.clock.wall)()
    }

    pub fn read(&self) -> Reading {
        let (wall_ms, last_ms) = (self.wall_ms(), self.last_entry_ms.load(Relaxed));
        let uptime = self.clock.uptime.as_ref();
        let vouched_ms = uptime.map_or(wall_ms, |it| it() + self.offset_ms.load(Relaxed));
        let mut reading = Reading {
            wall_ms,
            lead_ms: wall_ms - vouched_ms,
            time_ms: last_ms,
        };
        // Under a clock that wrong nobody can deposit, so the time must come to count as downtime.
        if !reading.is_far_ahead() {
            reading.time_ms = last_ms.max(if reading.is_ahead() {
                vouched_ms
            } else {
                wall_ms
            });
        }
        reading
    }

    /// Takes it that the time is at least `time_ms`.
    pub fn vouch(&self, time_ms: i64) {
        if let Some(uptime) = &self.clock.uptime {
            self.offset_ms.fetch_max(time_ms - uptime(), Relaxed);
        }
    }

    pub fn note_entry(&self, time_ms: i64) {
        self.last_entry_ms.store(time_ms, Relaxed);
    }

    /// How long before `time_ms` the last entry was. Under a script, no silence counts.
    pub fn silence_ms(&self, time_ms: i64) -> i64 {
        let uptime = self.clock.uptime.as_ref();
        uptime.map_or(0, |_| time_ms - self.last_entry_ms.load(Relaxed))
    }

    /// Whether the wall clock is confirmed. Each change goes into the server's log.
    pub fn report(&self) -> bool {
        let reading = self.read();
        let is_confirmed = reading.is_confirmed();
        if self.is_confirmed.swap(is_confirmed, Relaxed) != is_confirmed {
            let (clock, log) = (format_ms(reading.wall_ms), format_ms(reading.time_ms));
            match (is_confirmed, reading.is_ahead()) {
                (true, _) => tracing::info!(%clock, "the clock is confirmed"),
                (false, true) => {
                    tracing::warn!(%clock, %log, "the clock is ahead of the log's time, and is not believed until a signer's statement confirms it. If it is wrong, correct it; if it is right, `counterfoil confirm-clock` says so")
                }
                (false, false) => {
                    tracing::warn!(%clock, %log, "the clock is behind the log's time, which stands still until the clock has caught up")
                }
            }
        }
        is_confirmed
    }
}
