//! From the reports on one agent to what they say at one stake, and to the stake that they support.

use std::array::from_fn;

use crate::circle::Experience;
use crate::event::AsOf;
use crate::score::{Assessment, Score, assessment, weights};
use crate::stake::{JudgedAt, Size, StakeBasis, Stakes, USUAL_STAKE};
use crate::tally::{GOOD, LASTING, Totals, Votes, WeightContext};

/// What a score depends on besides the reports.
#[derive(Clone, Copy)]
pub(crate) struct Question<'a> {
    pub stakes: &'a Stakes,
    /// The ledger's rate of faults.
    pub usual: f64,
    pub as_of: AsOf,
}

/// The votes when only good deals of at least some size count. The caps apply anew for each size, so
/// that small deals dilute no large fault.
struct BySize<'a, F> {
    context: WeightContext<'a>,
    experience: &'a Experience,
    totals_from: F,
    /// Over all sizes.
    all: Totals,
    /// Whether any good deal has each size, for everyone or for the asker.
    has_size: [bool; Size::COUNT],
    known: [Option<Votes<f64>>; Size::COUNT + 1],
}

impl<F: FnMut(Size) -> Totals> BySize<'_, F> {
    fn sizes(&self) -> impl DoubleEndedIterator<Item = Size> + use<F> {
        let has_size = self.has_size;
        Size::all().filter(move |it| has_size[it.index()])
    }

    /// Faults that are all smaller than `least` keep the rate that they have among deals of their own
    /// size. Or a cent's complaint would be all that is known of a good supplier at a larger stake.
    fn from(&mut self, least: Size) -> Votes<f64> {
        let large = self.with_every_fault(least);
        let fault = Size::all().rfind(|it| self.all.fault_sizes[it.index()] > 0);
        let Some(small) = fault
            .filter(|it| *it < least)
            .map(|it| self.with_every_fault(it))
        else {
            return large;
        };
        from_fn(|memory| {
            let ((good, bad), vouching) = (weights(small[memory]), large[memory][GOOD]);
            // What the good deals do not offset at that size counts at any. `min` and `max` pass over 0/0.
            let share = (vouching / good).min(1.0).max(1.0 - good / bad);
            let mut votes = small[memory].map(|it| it * share);
            votes[GOOD] = vouching;
            votes
        })
    }

    fn with_every_fault(&mut self, least: Size) -> Votes<f64> {
        // Sizes with no deal between them share a tally.
        let least = self.sizes().find(|it| *it >= least).unwrap_or(Size::BEYOND);
        let leaves_none_out = self.sizes().all(|it| it >= least);
        *self.known[least.index()].get_or_insert_with(|| {
            let totals = match leaves_none_out {
                true => self.all,
                false => (self.totals_from)(least),
            };
            (self.experience).added_to(self.context, totals.votes(), least)
        })
    }

    fn at_stake(&mut self, euros: f64) -> Votes<f64> {
        let (size, below, share) = Size::around(euros);
        let [one, other] = match share {
            0.0 => [self.from(size); 2],
            1.0 => [self.from(below); 2],
            _ => [size, below].map(|it| self.from(it)),
        };
        from_fn(|memory| {
            from_fn(|kind| one[memory][kind] + share * (other[memory][kind] - one[memory][kind]))
        })
    }

    /// One deal of a size for each net vote, up to ten. The first vote is left out, since one
    /// corrupt anchor could cast it at any price.
    fn exposure(&mut self, fault_euros: f64, allowance: f64) -> f64 {
        let (_, least, _) = Size::around(fault_euros);
        // No size has more votes than all have together, which spares most tallies.
        let all: f64 = self.from(Size::LEAST)[LASTING].iter().sum();
        let (mut most, euros) = (allowance, |size: Size, votes: f64| {
            size.euros() * (votes - 1.0).min(10.0)
        });
        for size in self.sizes().rev() {
            if size < least || most >= euros(size, all) {
                break;
            }
            let (good, bad) = weights(self.from(size)[LASTING]);
            most = most.max(euros(size, good - bad));
        }
        most
    }
}

/// The score, as yet without its words. `totals_from` leaves out the good deals below a size.
pub(crate) fn weigh(
    context: WeightContext,
    experience: &Experience,
    question: Question,
    mut totals_from: impl FnMut(Size) -> Totals,
) -> Score {
    let mut all = totals_from(Size::LEAST);
    experience.count_in(context, &mut all);
    let mut by_size = BySize {
        context,
        experience,
        totals_from,
        all,
        has_size: all.good_sizes.map(|count| count > 0),
        known: Default::default(),
    };
    experience.uncount_sizes(context, &mut all.good_sizes);

    // Much smaller deals do not offset a fault, however little is at stake now.
    let fault = Size::all().rfind(|it| all.grave_sizes[it.index()] > 0);
    let (stakes, fault_euros) = (question.stakes, fault.map_or(0.0, Size::euros));
    let euros = stakes.euros().unwrap_or(USUAL_STAKE);
    let (stake, basis) = match stakes.amount {
        _ if fault_euros > euros => (stakes.price(fault_euros), StakeBasis::Fault),
        Some(amount) => (stakes.priced(amount), StakeBasis::Asked),
        None => (stakes.price(euros), StakeBasis::Usual),
    };
    let euros = euros.max(fault_euros);
    let (size, below, share) = Size::around(euros);
    let least = if share < 0.5 { size } else { below };
    all.evidence.too_small = all.good_sizes[..least.index()].iter().sum();

    let usually = assessment(by_size.at_stake(USUAL_STAKE.max(fault_euros)));
    let is_barred = usually == Assessment::Unfavourable;
    let allowance = if is_barred {
        0.0
    } else {
        stakes.newcomer_euros
    };
    let votes = by_size.at_stake(euros);
    let score = Score::of(votes, all.evidence, question.usual, question.as_of);
    Score {
        // A greater stake leaves less of a small fault, which must not clear the agent.
        assessment: match is_barred && euros > USUAL_STAKE {
            true => usually,
            false => score.assessment,
        },
        exposure: stakes.price(by_size.exposure(fault_euros, allowance)),
        judged_at: JudgedAt { stake, basis },
        ..score
    }
}
