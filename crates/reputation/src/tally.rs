//! The reports on one agent, folded up the sponsor forest under its caps.
//!
//! Each voice holds an integer sum and passes on a pure function of it. So reports can
//! be added and taken back in any order, one chain at a time, with the same bits.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::deal_result::{DealResult, Fault};
use crate::deal_table::{DealRow, DealTable};
use crate::fade::{self, Day, VOTE};
use crate::graph::Graph;
use crate::roster::{Agent, Voice};

/// Fixed-point votes of each kind: good, established fault, disputed fault.
type Votes = [i64; 3];
const GOOD: usize = 0;
const ESTABLISHED: usize = 1;
const DISPUTED: usize = 2;

/// What one deal says of one of its parties, and who says it.
#[derive(Clone, Copy)]
pub(crate) struct Report {
    result: DealResult,
    since: Day,
    /// Either is `None` once its agent is removed.
    subject: Option<Voice>,
    reporter: Option<Voice>,
}

/// The deals at one moment, and everything that the weight of a report then depends on.
#[derive(Clone, Copy)]
pub(crate) struct WeightContext<'a> {
    pub table: &'a DealTable,
    /// How many of the table's revisions had been made. Any others are of `day`.
    pub revisions: u32,
    /// By agent.
    pub voices: &'a [Option<Voice>],
    pub graph: &'a Graph,
    pub day: Day,
}

impl<'a> WeightContext<'a> {
    pub(crate) fn now(table: &'a DealTable, graph: &'a Graph, day: Day) -> Self {
        Self {
            table,
            revisions: table.revision_count(),
            voices: table.roster.voices(),
            graph,
            day,
        }
    }

    /// `None` if the deal had no outcome yet.
    pub(crate) fn row(&self, deal: u32) -> Option<DealRow> {
        let (table, row) = (self.table, self.table.row(deal));
        if self.revisions == table.revision_count() || !row.since.contains(&self.day) {
            return Some(*row);
        }
        let then = table.revisions_of(deal).find(|it| *it < self.revisions)?;
        Some(table.row_after(deal, then))
    }

    pub(crate) fn report(&self, subject: Agent, row: &DealRow) -> Report {
        let side = row.role_of(subject) as usize;
        Report {
            result: row.results[side],
            since: row.since[side],
            subject: self.voices[subject as usize],
            reporter: self.voices[row.other(subject) as usize],
        }
    }

    /// The voice and depth with which the other party's word is heard.
    fn reporter(&self, report: &Report, is_praise: bool) -> Option<(Voice, u8)> {
        let (voice, home) = (report.reporter?, report.subject?.group());
        let is_own = is_praise && self.graph.chain(voice).any(|(up, _)| up.group() == home);
        Some((voice, self.graph.depth(voice).filter(|_| !is_own)?))
    }

    /// Whether a reported fault has any weight.
    pub(crate) fn has_weight(&self, report: &Report, fault: Fault) -> bool {
        matches!(fault, Fault::Upheld | Fault::Equivocation)
            || self.reporter(report, false).is_some()
    }
}

/// Deals by what they say of the agent. All but `ignored` count only what has weight.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = ReputationEvidence)]
pub struct Evidence {
    pub good: u64,
    pub open: u64,
    pub contested: u64,
    pub conceded: u64,
    pub unanswered: u64,
    pub upheld: u64,
    /// The agent's own allegations that an arbiter dismissed.
    pub unfounded: u64,
    pub equivocations: u64,
    /// Reports from identities that no anchor reaches, and praise from the agent's own
    /// organisation or from those it sponsors.
    pub ignored: u64,
    /// The independent anchors or organisations that the reports trace back to.
    pub sources: u64,
}

impl Evidence {
    fn counter(&mut self, fault: Fault) -> &mut u64 {
        match fault {
            Fault::Open => &mut self.open,
            Fault::Contested => &mut self.contested,
            Fault::Conceded => &mut self.conceded,
            Fault::Unanswered => &mut self.unanswered,
            Fault::Upheld => &mut self.upheld,
            Fault::Unfounded => &mut self.unfounded,
            Fault::Equivocation => &mut self.equivocations,
        }
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Totals {
    votes: Votes,
    rulings: i64,
    equivocations: i64,
    pub evidence: Evidence,
}

impl Totals {
    pub(crate) fn good(&self) -> f64 {
        in_votes(self.votes[GOOD])
    }

    /// Together, upheld rulings weigh at least as one anchor's complaints would, however
    /// slight the accusers. An equivocation needs no accuser, and is a whole vote.
    pub(crate) fn established(&self) -> f64 {
        let floor = capped([0, self.rulings, 0], 0)[ESTABLISHED];
        in_votes(self.votes[ESTABLISHED].max(floor) + self.equivocations)
    }

    pub(crate) fn disputed(&self) -> f64 {
        in_votes(self.votes[DISPUTED])
    }
}

#[derive(Clone, Default)]
pub(crate) struct Tally {
    sums: HashMap<Voice, Votes>,
    pub totals: Totals,
}

impl Tally {
    pub(crate) fn of<'a>(
        context: WeightContext,
        subject: Agent,
        rows: impl Iterator<Item = &'a DealRow>,
    ) -> Self {
        let mut tally = Self::default();
        tally.sums.reserve(rows.size_hint().1.unwrap_or(0).min(256));
        rows.for_each(|row| tally.count(context, subject, row, 1));
        tally
    }

    /// Adds what `row` says of `subject`, or with a `sign` of -1 takes it back.
    pub(crate) fn count(
        &mut self,
        context: WeightContext,
        subject: Agent,
        row: &DealRow,
        sign: i64,
    ) {
        self.add(None, context, &context.report(subject, row), sign);
    }

    /// The totals if each report were added so many times. The cost is that of `changes` alone.
    pub(crate) fn totals_with(
        &self,
        context: WeightContext,
        changes: Vec<(Report, i64)>,
    ) -> Totals {
        let mut layer = Self {
            sums: HashMap::default(),
            totals: self.totals,
        };
        for (report, times) in changes {
            layer.add(Some(self), context, &report, times);
        }
        layer.totals
    }

    /// `below` has the sums of the voices for which this tally has none.
    fn add(&mut self, below: Option<&Self>, context: WeightContext, report: &Report, times: i64) {
        let age = context.day.saturating_sub(report.since);
        let (fault, left) = match report.result {
            DealResult::Nothing | DealResult::Complained => return,
            DealResult::Praised | DealResult::Cleared => (None, fade::praise(age)),
            DealResult::Charged(fault) => (Some(fault), fade::fault(age)),
        };
        let reporter = context.reporter(report, fault.is_none());
        let totals = &mut self.totals;
        let counter = match fault {
            None if reporter.is_some() => &mut totals.evidence.good,
            Some(fault) if context.has_weight(report, fault) => totals.evidence.counter(fault),
            _ => &mut totals.evidence.ignored,
        };
        *counter = counter.saturating_add_signed(times);
        let kind = match fault {
            None => GOOD,
            Some(Fault::Open | Fault::Contested | Fault::Unfounded) => DISPUTED,
            Some(Fault::Conceded | Fault::Unanswered) => ESTABLISHED,
            Some(Fault::Upheld) => {
                totals.rulings += times * left;
                ESTABLISHED
            }
            Some(Fault::Equivocation) => return totals.equivocations += times * left,
        };
        if let Some((voice, depth)) = reporter {
            let mut change = Votes::default();
            change[kind] = times * (left >> depth);
            self.pass_up(below, context.graph, voice, change);
        }
    }

    fn pass_up(&mut self, below: Option<&Self>, graph: &Graph, voice: Voice, mut change: Votes) {
        for (voice, depth) in graph.chain(voice) {
            let first = || below.and_then(|it| it.sums.get(&voice).copied());
            let sum = (self.sums.entry(voice)).or_insert_with(|| first().unwrap_or_default());
            let before = *sum;
            *sum = combined(before, change, 1);
            change = combined(capped(*sum, depth), capped(before, depth), -1);
            if depth == 0 {
                let heard = |votes: Votes| i64::from(votes != Votes::default());
                let sources = &mut self.totals.evidence.sources;
                *sources = sources.saturating_add_signed(heard(*sum) - heard(before));
            }
        }
        self.totals.votes = combined(self.totals.votes, change, 1);
    }
}

/// What a voice passes on. All kinds shrink alike, so a busy agent is judged by its rate
/// of faults and not by their number. An anchor's cap is soft, so that on a ledger with
/// one anchor ten good deals still rank above one.
fn capped(sum: Votes, depth: u8) -> Votes {
    let (cap, total) = (VOTE >> depth, sum.iter().sum::<i64>());
    let whole = match depth {
        0 => cap + total,
        _ if total > cap => total,
        _ => return sum,
    };
    let share = cap as f64 / whole as f64;
    sum.map(|votes| (votes as f64 * share) as i64)
}

fn combined(left: Votes, right: Votes, sign: i64) -> Votes {
    std::array::from_fn(|kind| left[kind] + sign * right[kind])
}

fn in_votes(fixed: i64) -> f64 {
    fixed as f64 / VOTE as f64
}
