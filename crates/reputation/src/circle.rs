//! The asker's own experience: its deals, its organisation's, and those of agents that it trusts.
//!
//! These need no anchor, and count beside whatever weight they have for everyone.

use foldhash::HashMap;

use crate::fade::in_votes;
use crate::roster::Agent;
use crate::stake::Size;
use crate::tally::{Counted, DISPUTED, ESTABLISHED, GOOD, Totals, Votes, WeightContext, count};

/// So many fresh deals give the asker's voice half of its full weight. The first then counts for
/// more than three anchors' first reports.
const HALF_WAY_DEALS: f64 = 5.0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Closeness {
    /// The asker or its organisation.
    Own,
    /// Named by the asker. Its deal counts half as much.
    Trusted,
}

pub(crate) type Circle = HashMap<Agent, Closeness>;

/// The reports on one agent that come from the circle.
#[derive(Default)]
pub(crate) struct Experience(Vec<(Counted, Closeness)>);

impl Experience {
    pub(crate) fn among(circle: &Circle, reports: impl Iterator<Item = Counted>) -> Self {
        let close = reports.filter_map(|it| Some((it, *circle.get(&it.report.by)?)));
        // An organisation cannot vouch for its own agents, not even to itself.
        Self(close.filter(|(it, _)| !it.is_within_one_group()).collect())
    }

    /// Counts each as having weight, in totals that hold them all.
    pub(crate) fn count_in(&self, context: WeightContext, totals: &mut Totals) {
        for (it, closeness) in &self.0 {
            let Some((kind, _)) = votes_of(context, it, *closeness) else {
                continue;
            };
            let (evidence, size) = (&mut totals.evidence, it.report.size);
            match closeness {
                Closeness::Own => count(&mut evidence.own, it.times),
                Closeness::Trusted => count(&mut evidence.trusted, it.times),
            }
            if !context.has_weight(it) {
                count(&mut evidence.ignored, -it.times);
                count(evidence.counter(it.report.result), it.times);
            }
            totals.count_size(it, kind, size, context.day);
        }
    }

    /// Takes back what `good_sizes` has of these for everyone, so that each deal is there once.
    pub(crate) fn uncount_sizes(&self, context: WeightContext, sizes: &mut [u64; Size::COUNT]) {
        for (it, _) in &self.0 {
            if let (Some((GOOD, _)), Some(trust)) = (it.votes(context.day), context.trust_in(it)) {
                count(
                    &mut sizes[it.report.size.min(trust.ceiling).index()],
                    -it.times,
                );
            }
        }
    }

    /// Everyone's `votes` with the asker's voice, which can weigh as much as all others and ten
    /// more. Good deals below `least` are left out.
    pub(crate) fn added_to(
        &self,
        context: WeightContext,
        mut votes: Votes<f64>,
        least: Size,
    ) -> Votes<f64> {
        let mut own = Votes::<i64>::default();
        for (it, closeness) in &self.0 {
            let said = votes_of(context, it, *closeness);
            if let Some((kind, faded)) =
                said.filter(|said| said.0 != GOOD || it.report.size >= least)
            {
                (own.iter_mut().zip(faded))
                    .for_each(|(sum, it_gives)| sum[kind] += it.times * it_gives);
            }
        }
        for (all, own) in votes.iter_mut().zip(own) {
            let (others, deals) = (all.iter().sum::<f64>(), in_votes(own.iter().sum()));
            let each = (2.0 * HALF_WAY_DEALS + others) / (HALF_WAY_DEALS + deals);
            (all.iter_mut().zip(own)).for_each(|(all, own)| *all += each * in_votes(own));
        }
        votes
    }
}

fn votes_of(
    context: WeightContext,
    it: &Counted,
    closeness: Closeness,
) -> Option<(usize, [i64; 2])> {
    let (kind, votes) = it.votes(context.day)?;
    Some(match closeness {
        // The asker does not doubt its own complaint.
        Closeness::Own if kind == DISPUTED => (ESTABLISHED, votes),
        Closeness::Own => (kind, votes),
        Closeness::Trusted => (kind, votes.map(|it| it / 2)),
    })
}
