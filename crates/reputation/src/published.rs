//! What others may see of a score: the day's start, and what has happened since that is theirs
//! to know.
//!
//! A deal moves both parties' scores, so whoever saw them move would know who dealt together. The
//! deals, the voices and the sponsors are therefore held as they were at midnight. Two things are
//! laid over them: the asker's own deals, and established faults, each in the faulty party's
//! score alone. Nothing else of today may reach [`Published::totals`].

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::cache::{Cache, Selection};
use crate::deal_table::{Change, DealRow, DealTable};
use crate::fade::{DAY_MS, Day};
use crate::graph::Graph;
use crate::roster::{Agent, Voice};
use crate::tally::{Report, Totals, WeightContext};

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

#[derive(Default)]
struct Midnight {
    day: Day,
    revisions: u32,
    voices: Vec<Option<Voice>>,
    graph: Arc<Graph>,
    cache: Cache,
}

#[derive(Clone)]
struct EstablishedFault {
    time_ms: u64,
    deal: u32,
    /// With the voice that the accuser had then. If its quarantine moved the score later in the
    /// day, that would name it.
    report: Report,
}

#[derive(Clone, Default)]
pub(crate) struct Published {
    midnight: Arc<Midnight>,
    /// How many more deals have each row than at midnight. Two agents' deals of one day mostly
    /// have equal rows, so a busy pair costs a query no more than one deal does.
    changed: BTreeMap<DealRow, i32>,
    /// Today's, by the faulty party, oldest first.
    faults: HashMap<Agent, Vec<EstablishedFault>>,
}

impl Published {
    /// `table` has every entry from before `day`, and no other.
    pub(crate) fn at_midnight(
        table: &DealTable,
        graph: Arc<Graph>,
        cache: Cache,
        day: Day,
    ) -> Self {
        let midnight = Midnight {
            day,
            revisions: table.revision_count(),
            voices: table.roster.voices().to_vec(),
            graph,
            cache,
        };
        Self {
            midnight: Arc::new(midnight),
            ..Self::default()
        }
    }

    /// Takes in a change of today that the table already has.
    pub(crate) fn note(&mut self, now: WeightContext, change: &Change, time_ms: u64) {
        let (deal, row) = (change.deal, now.table.row(change.deal));
        for (row, count) in [(Some(*row), 1), (change.before, -1)] {
            let Some(row) = row else { continue };
            let total = self.changed.entry(row).or_default();
            *total += count;
            if *total == 0 {
                self.changed.remove(&row);
            }
        }
        for (side, party) in row.parties.into_iter().enumerate() {
            let result = row.results[side];
            if result.is_established() && change.before.is_none_or(|it| it.results[side] != result)
            {
                self.faults
                    .entry(party)
                    .or_default()
                    .push(EstablishedFault {
                        time_ms,
                        deal,
                        report: now.report(party, row),
                    });
            }
        }
    }

    /// The deals and their weights as they were at midnight.
    pub(crate) fn context<'a>(&'a self, table: &'a DealTable) -> WeightContext<'a> {
        WeightContext {
            table,
            revisions: self.midnight.revisions,
            voices: &self.midnight.voices,
            graph: &self.midnight.graph,
            day: self.midnight.day,
        }
    }

    /// What an asker sees of `subject`, if it may read the deals of `own`.
    pub(crate) fn totals(
        &self,
        now: WeightContext,
        (subject, selection): (Agent, Selection),
        own: &HashSet<Agent>,
        cut_off: CutOff,
    ) -> Totals {
        let (table, midnight) = (now.table, self.context(now.table));
        let mut changes: Vec<(Report, i64)> = Vec::new();

        let rows = (own_counterparties(table, subject, own).into_iter())
            .flat_map(|party| [[subject, party], [party, subject]])
            .flat_map(|parties| {
                let from = self.changed.range(DealRow::least(parties)..);
                from.take_while(move |(row, _)| row.parties == parties)
            });
        for (row, &count) in rows.filter(|(row, _)| selection.holds(subject, row)) {
            // An older result is taken back with the voices under which it was counted.
            let is_today = row.since[row.role_of(subject) as usize] == midnight.day;
            let context = if is_today { now } else { midnight };
            changes.push((context.report(subject, row), count.into()));
        }

        let mut shown = HashSet::default();
        let faults = self.faults.get(&subject).into_iter().flatten().rev();
        for fault in faults.filter(|it| it.time_ms < cut_off.faults_before_ms) {
            let row = table.row(fault.deal);
            let is_wanted = !own.contains(&row.other(subject)) && selection.holds(subject, row);
            if is_wanted && shown.insert(fault.deal) {
                let before = midnight.row(fault.deal);
                changes.extend(before.map(|row| (midnight.report(subject, &row), -1)));
                changes.push((fault.report, 1));
            }
        }

        let tally = self.midnight.cache.tally(midnight, subject, selection);
        tally.totals_with(midnight, changes)
    }
}

/// Those of `own` that may have dealt with `subject`, found from the shorter of the two lists.
fn own_counterparties(table: &DealTable, subject: Agent, own: &HashSet<Agent>) -> HashSet<Agent> {
    let deals = table.roster.deals(subject);
    if own.len() <= deals.len() {
        return own.clone();
    }
    let all = deals.iter().map(|&deal| table.row(deal).other(subject));
    all.filter(|party| own.contains(party)).collect()
}
