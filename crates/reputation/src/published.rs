//! What others may see of a score: the day's start, and what has happened since that is theirs
//! to know.
//!
//! A deal moves both parties' scores, so whoever saw them move would know who dealt together. The
//! deals, the voices and the sponsors are therefore held as they were at midnight. Two things are
//! laid over them: the asker's own deals, and established faults, each in the faulty party's
//! score alone. Nothing else of today may reach [`since_midnight`].

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::event::AsOf;
use crate::fade::{DAY_MS, day_of};
use crate::record::{Record, Revision};
use crate::roster::Agent;
use crate::tally::{Counted, WeightContext};
use crate::versioned::Stamp;

/// Established faults are published together at the end of each such interval, so that the moment
/// at which one shows points to no entry of the log. It divides a day.
pub const INTERVAL_MS: u64 = 5 * 60_000;

/// How far an answer goes for the deals that are not the asker's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = ReputationCutOff)]
pub struct CutOff {
    /// Outcomes and enrolments count if they came before this: the start of the UTC day.
    pub deals_before_ms: u64,
    /// An established fault counts against the faulty party if it came before this.
    pub faults_before_ms: u64,
}

impl CutOff {
    pub fn at(time_ms: u64) -> Self {
        Self {
            deals_before_ms: time_ms - time_ms % DAY_MS,
            faults_before_ms: time_ms - time_ms % INTERVAL_MS,
        }
    }
}

/// What to add to the record's tally of `midnight`, for an asker that may read the deals of `own`.
pub(crate) fn since_midnight(
    record: &Record,
    midnight: WeightContext,
    own: &HashMap<Agent, ()>,
    as_of: AsOf,
) -> Vec<Counted> {
    let (agent, today) = (record.agent, midnight.day);
    let mut changes = Vec::new();
    for (_, report, times) in record
        .changes_by(own)
        .into_iter()
        .filter(|it| it.0 == today)
    {
        // An older result is taken back with the voices under which it was counted.
        let at = match report.since == today {
            true => as_of.into(),
            false => midnight.at,
        };
        changes.push(midnight.counted_at(at, agent, (report, times)));
    }

    let faults = record
        .faults
        .iter()
        .rev()
        .map(|&it| &record.revisions[it as usize]);
    let mut shown = HashMap::<u32, &Revision>::default();
    for fault in faults.take_while(|it| day_of(it.time_ms) == today) {
        let is_due = fault.time_ms < CutOff::at(as_of.time_ms).faults_before_ms;
        if is_due && !own.contains_key(&fault.after.by) {
            shown.entry(fault.deal).or_insert(fault);
        }
    }
    for fault in shown.into_values() {
        changes.push(midnight.counted(agent, (fault.at_midnight(), -1)));
        // With the voice that the accuser had then. If its quarantine moved the score later in the
        // day, that would name it.
        let then = Stamp::after(fault.index, fault.time_ms);
        changes.push(midnight.counted_at(then, agent, (fault.after, 1)));
    }
    changes
}
