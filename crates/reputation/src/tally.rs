//! The reports on one agent, folded up the sponsor forest under its caps.
//!
//! Each voice holds an integer sum and passes on a pure function of it. So reports can
//! be added and taken back in any order, one chain at a time, with the same bits.

use std::array::from_fn;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::deal_result::{DealResult, Fault};
use crate::fade::{self, Day, LASTING_DAYS, VOTE, in_votes};
use crate::graph::Graph;
use crate::record::Report;
use crate::roster::{Agent, Roster, Voice};
use crate::stake::Size;
use crate::versioned::Stamp;

/// Votes by memory, and then by kind.
pub(crate) type Votes<T> = [[T; 3]; 2];
/// In this memory a fault outlasts praise, so that a record cannot be mended by waiting.
pub(crate) const LASTING: usize = 0;
/// In this one they fade alike, as they must for a forecast.
pub(crate) const RECENT: usize = 1;
pub(crate) const GOOD: usize = 0;
pub(crate) const ESTABLISHED: usize = 1;
pub(crate) const DISPUTED: usize = 2;

/// How far a reporter's word goes.
#[derive(Clone, Copy)]
pub(crate) struct Trust {
    depth: u8,
    pub ceiling: Size,
}

/// Everything that the weight of a report depends on.
#[derive(Clone, Copy)]
pub(crate) struct WeightContext<'a> {
    pub roster: &'a Roster,
    pub graph: &'a Graph,
    /// Of the sponsors.
    pub at: Stamp,
    /// From which ages are counted.
    pub day: Day,
}

/// A report, so many times, with the voices of its parties.
#[derive(Clone, Copy)]
pub(crate) struct Counted {
    pub report: Report,
    pub times: i64,
    subject: Voice,
    reporter: Voice,
}

impl Counted {
    pub(crate) fn is_within_one_group(&self) -> bool {
        self.subject.group() == self.reporter.group()
    }

    /// `None` if it says nothing. Otherwise its kind, and its faded votes in each memory.
    pub(crate) fn votes(&self, day: Day) -> Option<(usize, [i64; 2])> {
        let age = day.saturating_sub(self.report.since);
        let (lasting, recent) = (fade::lasting(age), fade::recent(age));
        match self.report.result {
            DealResult::Nothing | DealResult::Complained => None,
            DealResult::Praised | DealResult::Cleared => Some((GOOD, [recent; 2])),
            result if result.is_established() => Some((ESTABLISHED, [lasting, recent])),
            DealResult::Charged(_) => Some((DISPUTED, [lasting, recent])),
        }
    }
}

impl WeightContext<'_> {
    pub(crate) fn counted(&self, subject: Agent, change: (Report, i64)) -> Counted {
        self.counted_at(self.at, subject, change)
    }

    /// With the voices of another moment than the sponsors'.
    pub(crate) fn counted_at(&self, at: Stamp, subject: Agent, change: (Report, i64)) -> Counted {
        let (report, times) = change;
        Counted {
            report,
            times,
            subject: self.roster.voice(subject, at),
            reporter: self.roster.voice(report.by, at),
        }
    }

    /// How far the other party's word goes in this report.
    pub(crate) fn trust_in(&self, it: &Counted) -> Option<Trust> {
        let is_praise = !matches!(it.report.result, DealResult::Charged(_));
        let mut chain = self.graph.chain(it.reporter, self.at).peekable();
        let (_, depth) = *chain.peek()?;
        let is_own = is_praise && chain.any(|(up, _)| up.group() == it.subject.group());
        let ceiling = self.graph.ceiling(it.reporter, self.at);
        (!is_own).then_some(Trust { depth, ceiling })
    }

    pub(crate) fn has_weight(&self, it: &Counted) -> bool {
        it.report.result.is_own_doing() || self.trust_in(it).is_some()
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
    /// Those of `good` that vouch for less than half of the stake.
    #[serde(default)]
    #[schema(required)]
    pub too_small: u64,
    /// Those of all these deals that were with the asker or its organisation.
    #[serde(default)]
    #[schema(required)]
    pub own: u64,
    /// Those that were with agents whom the asker said that it trusts.
    #[serde(default)]
    #[schema(required)]
    pub trusted: u64,
}

impl Evidence {
    /// That of a report which has weight.
    pub(crate) fn counter(&mut self, result: DealResult) -> &mut u64 {
        match result {
            DealResult::Charged(Fault::Open) => &mut self.open,
            DealResult::Charged(Fault::Contested) => &mut self.contested,
            DealResult::Charged(Fault::Conceded) => &mut self.conceded,
            DealResult::Charged(Fault::Unanswered) => &mut self.unanswered,
            DealResult::Charged(Fault::Upheld) => &mut self.upheld,
            DealResult::Charged(Fault::Unfounded) => &mut self.unfounded,
            DealResult::Charged(Fault::Equivocation) => &mut self.equivocations,
            _ => &mut self.good,
        }
    }
}

/// It wraps, since a report may be taken back before it is added.
pub(crate) fn count(counter: &mut u64, times: i64) {
    *counter = counter.wrapping_add_signed(times);
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Totals {
    /// What the anchors pass on.
    pub passed: Votes<i64>,
    /// What reached them, by memory.
    reached: [i64; 2],
    /// What the accusers' weight leaves out of rulings and concessions.
    unvoiced: Votes<i64>,
    equivocations: [i64; 2],
    pub evidence: Evidence,
    /// How many good deals vouch for each size, and no more.
    pub good_sizes: [u64; Size::COUNT],
    /// How many faults have each size, and how many of those are established and of the last year.
    pub fault_sizes: [u64; Size::COUNT],
    pub grave_sizes: [u64; Size::COUNT],
}

impl Totals {
    pub(crate) fn count_size(&mut self, it: &Counted, kind: usize, size: Size, day: Day) {
        let sizes = match kind {
            GOOD => &mut self.good_sizes,
            _ => &mut self.fault_sizes,
        };
        count(&mut sizes[size.index()], it.times);
        if kind == ESTABLISHED && day.saturating_sub(it.report.since) < LASTING_DAYS {
            count(&mut self.grave_sizes[size.index()], it.times);
        }
    }

    pub(crate) fn votes(&self) -> Votes<f64> {
        from_fn(|memory| {
            let sum = |votes: &Votes<i64>| in_votes(votes[memory].iter().sum());
            // A ruling or a concession counts as an anchor's report does on average: half a vote on
            // a thin record, and by its rate on a long one.
            let share = (1.0 + sum(&self.passed))
                / (1.0 + in_votes(self.reached[memory]) + sum(&self.unvoiced));
            let mut votes: [f64; 3] = from_fn(|kind| {
                in_votes(self.passed[memory][kind]) + share * in_votes(self.unvoiced[memory][kind])
            });
            // An equivocation needs no accuser, and is a whole vote.
            votes[ESTABLISHED] += in_votes(self.equivocations[memory]);
            votes
        })
    }
}

#[derive(Default)]
pub(crate) struct Tally {
    /// Smaller good deals are left out. Every fault counts.
    least: Size,
    sums: HashMap<Voice, Votes<i64>>,
    pub totals: Totals,
}

impl Tally {
    pub(crate) fn new(least: Size) -> Self {
        Self {
            least,
            ..Self::default()
        }
    }

    pub(crate) fn add(&mut self, context: WeightContext, report: &Counted) {
        self.add_over(None, context, report);
    }

    /// The totals if `changes` were added. The cost is that of those alone.
    pub(crate) fn totals_with(&self, context: WeightContext, changes: &[Counted]) -> Totals {
        let mut layer = Self::new(self.least);
        layer.totals = self.totals;
        for change in changes {
            layer.add_over(Some(self), context, change);
        }
        layer.totals
    }

    /// An estimate of the memory of its sums.
    pub(crate) fn bytes(&self) -> usize {
        self.sums.capacity() * 66
    }

    /// `below` has the sums of the voices for which this tally has none.
    fn add_over(&mut self, below: Option<&Self>, context: WeightContext, it: &Counted) {
        let Some((kind, votes)) = it.votes(context.day) else {
            return;
        };
        let (Report { result, size, .. }, times) = (it.report, it.times);
        if kind == GOOD && size < self.least {
            return;
        }
        let (trust, totals) = (context.trust_in(it), &mut self.totals);
        let size = match trust {
            _ if result.is_own_doing() => size,
            Some(trust) => size.min(trust.ceiling),
            None => return count(&mut totals.evidence.ignored, times),
        };
        count(totals.evidence.counter(result), times);
        if kind == GOOD && size < self.least {
            return;
        }
        totals.count_size(it, kind, size, context.day);
        let mut change = Votes::default();
        for (memory, whole) in votes.into_iter().enumerate() {
            if result == DealResult::Charged(Fault::Equivocation) {
                totals.equivocations[memory] += times * whole;
                continue;
            }
            let voiced = trust.map_or(0, |it| whole >> it.depth);
            change[memory][kind] = times * voiced;
            if result.is_own_doing() {
                totals.unvoiced[memory][kind] += times * (whole - voiced);
            }
        }
        self.pass_up(below, context, it.reporter, change);
    }

    fn pass_up(
        &mut self,
        below: Option<&Self>,
        context: WeightContext,
        voice: Voice,
        mut change: Votes<i64>,
    ) {
        let totals = &mut self.totals;
        for (voice, depth) in context.graph.chain(voice, context.at) {
            let first = || below.and_then(|it| it.sums.get(&voice).copied());
            let sum = (self.sums.entry(voice)).or_insert_with(|| first().unwrap_or_default());
            let before = *sum;
            *sum = combined(before, change, 1);
            let passed = combined(capped(*sum, depth), capped(before, depth), -1);
            if depth == 0 {
                let heard = |votes: Votes<i64>| i64::from(votes != Votes::<i64>::default());
                count(&mut totals.evidence.sources, heard(*sum) - heard(before));
                totals.reached = from_fn(|it| totals.reached[it] + change[it].iter().sum::<i64>());
                totals.passed = combined(totals.passed, passed, 1);
            }
            change = passed;
        }
    }
}

/// What a voice passes on. All kinds shrink alike, so a busy agent is judged by its rate
/// of faults and not by their number. An anchor's cap is soft, so that on a ledger with
/// one anchor ten good deals still rank above one.
fn capped(sums: Votes<i64>, depth: u8) -> Votes<i64> {
    sums.map(|sum| {
        let (cap, total) = (VOTE >> depth, sum.iter().sum::<i64>());
        let whole = match depth {
            0 => cap + total,
            _ if total > cap => total,
            _ => return sum,
        };
        let share = cap as f64 / whole as f64;
        sum.map(|votes| (votes as f64 * share) as i64)
    })
}

fn combined(left: Votes<i64>, right: Votes<i64>, sign: i64) -> Votes<i64> {
    from_fn(|memory| from_fn(|kind| left[memory][kind] + sign * right[memory][kind]))
}
