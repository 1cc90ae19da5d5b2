//! Forgetting, in whole UTC days and fixed point.
//!
//! The tables are built by multiplication alone, which IEEE 754 rounds exactly, so
//! they do not depend on a platform's `exp` or `pow`.

/// Days since 1970.
pub(crate) type Day = u32;

/// One vote. Three billion fresh reports still fit an `i64`.
pub(crate) const VOTE: i64 = 1 << 31;

pub(crate) const DAY_MS: u64 = 86_400_000;

/// After eleven years a fault is down to 0.04% of its weight, and is dropped.
const HORIZON_DAYS: usize = 4096;

/// A fault's half-life, for all that is to be earned.
pub(crate) const LASTING_DAYS: Day = 360;

/// 2^(-1/60): it halves in 60 days.
static RECENT: [u32; HORIZON_DAYS] = powers(0.9885140203528962);
/// 2^(-1/360): it halves in 360 days.
static LASTING: [u32; HORIZON_DAYS] = powers(0.9980764435756287);

const fn powers(daily: f64) -> [u32; HORIZON_DAYS] {
    let mut table = [0; HORIZON_DAYS];
    let (mut age, mut left) = (0, VOTE as f64);
    while age < HORIZON_DAYS {
        table[age] = left as u32;
        left *= daily;
        age += 1;
    }
    table
}

pub(crate) fn day_of(time_ms: u64) -> Day {
    Day::try_from(time_ms / DAY_MS).unwrap_or(Day::MAX)
}

pub(crate) fn recent(age: Day) -> i64 {
    RECENT.get(age as usize).map_or(0, |&left| left.into())
}

pub(crate) fn lasting(age: Day) -> i64 {
    LASTING.get(age as usize).map_or(0, |&left| left.into())
}

pub(crate) fn in_votes(fixed: i64) -> f64 {
    fixed as f64 / VOTE as f64
}
