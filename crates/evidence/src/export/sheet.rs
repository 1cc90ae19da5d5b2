//! The rows and figures that one part of an export gives, made on any core.

use std::collections::BTreeMap;

use counterfoil_protocols::compliance::SystemRole;
use serde::Serialize;
use serde_json::Value;

use super::{
    events::{Event, Kind},
    frame::Frame,
    table::Table,
};
use crate::Logged;

/// Of each kind, in the report. The table has them all.
const EXAMPLES: usize = 15;

/// A system's name, version and role. `None` for an agent that had declared none.
pub(super) type Version = Option<(String, String, SystemRole)>;

#[derive(Debug, Clone, Copy, Default, Serialize)]
pub(super) struct Count {
    pub all: u64,
    /// By, or about, the agents that the export is of.
    pub own: u64,
}

/// The columns of the outcomes table that are sums, in its order.
pub(super) const OUTCOMES: [&str; 8] = [
    "sessions",
    "agreed",
    "not_agreed",
    "open",
    "disputed",
    "at_fault",
    "refused_statements",
    "went_on_unapproved",
];

#[derive(Default)]
pub(crate) struct Sheet {
    pub(super) rows: BTreeMap<Table, [Vec<u8>; 2]>,
    pub(super) events: BTreeMap<Kind, Count>,
    /// The earliest of each kind.
    pub(super) examples: BTreeMap<Kind, Vec<(Event, bool)>>,
    /// Sessions by protocol and state.
    pub(super) states: BTreeMap<(&'static str, String), u64>,
    pub(super) outcomes: BTreeMap<Version, [u64; OUTCOMES.len()]>,
    /// Those in the period, by code.
    pub(super) findings: BTreeMap<String, u64>,
    pub(super) handshake_steps: u64,
    pub(super) oldest_ms: Option<i64>,
    pub entries: u64,
    pub withheld: u64,
    /// Sessions erased since the period began.
    pub erased: u64,
}

impl Sheet {
    pub fn sessions(&self) -> u64 {
        self.states.values().sum()
    }

    pub(super) fn row(&mut self, table: Table, row: Value) {
        table.write(row, self.rows.entry(table).or_default());
    }

    pub(super) fn count(&mut self, frame: &Frame, logged: &Logged) {
        self.entries += 1;
        self.withheld += u64::from(logged.reading.is_none());
        if frame.spans(logged) {
            for finding in &logged.entry.ruling.findings {
                *self.findings.entry(finding.code.to_string()).or_default() += 1;
            }
        }
    }

    /// One outside the period is left out.
    pub(super) fn event(&mut self, frame: &Frame, event: Event, own: bool) {
        if frame.period.contains(&event.time_ms) {
            self.row(Table::Events, event.row(own));
            let count = self.events.entry(event.kind).or_default();
            (count.all, count.own) = (count.all + 1, count.own + u64::from(own));
            self.keep(event, own);
        }
    }

    fn keep(&mut self, event: Event, own: bool) {
        let kept = self.examples.entry(event.kind).or_default();
        let at = kept.partition_point(|(known, _)| known.index <= event.index);
        kept.insert(at, (event, own));
        kept.truncate(EXAMPLES);
    }

    pub(super) fn outcome(&mut self, version: Version, figures: [u64; OUTCOMES.len()]) {
        let sums = self.outcomes.entry(version).or_default();
        sums.iter_mut()
            .zip(figures)
            .for_each(|(sum, more)| *sum += more);
    }

    pub(super) fn absorb(&mut self, other: Self) {
        for (kind, more) in other.events {
            let count = self.events.entry(kind).or_default();
            (count.all, count.own) = (count.all + more.all, count.own + more.own);
        }
        for (event, own) in other.examples.into_values().flatten() {
            self.keep(event, own);
        }
        for (state, more) in other.states {
            *self.states.entry(state).or_default() += more;
        }
        for (code, more) in other.findings {
            *self.findings.entry(code).or_default() += more;
        }
        for (version, figures) in other.outcomes {
            self.outcome(version, figures);
        }
        self.oldest_ms = self.oldest_ms.into_iter().chain(other.oldest_ms).min();
        self.handshake_steps += other.handshake_steps;
        self.entries += other.entries;
        self.withheld += other.withheld;
        self.erased += other.erased;
    }
}
