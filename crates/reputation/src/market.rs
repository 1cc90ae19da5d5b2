//! How often deals go wrong on this ledger. A forecast starts from that, and so from no constant
//! that fits one market.

use crate::deal_result::{DealResult, Fault};
use crate::event::Role;
use crate::fade::{self, Day, in_votes};
use crate::score::{DOUBT_SHARE, FAULT_WEIGHT};
use crate::tally::{Counted, RECENT, Tally, WeightContext};

/// The arrays are by role.
#[derive(Default)]
pub(crate) struct Market {
    /// The open day's reports on everyone, under the caps of one agent's. So fresh identities have
    /// no say in the rate, and an accomplice has no more than its one vote a day.
    today: [Tally; 2],
    /// The faded votes, good and bad, at the end of each day that had an entry.
    sums: Vec<(Day, [[f64; 2]; 2])>,
}

impl Market {
    pub(crate) fn add(&mut self, context: WeightContext, it: &Counted) {
        // An open complaint comes again, as whatever it ends in.
        if it.report.result != DealResult::Charged(Fault::Open) {
            self.today[it.report.role as usize].add(context, it);
        }
    }

    pub(crate) fn close(&mut self, day: Day) {
        let (before, mut sums) = self.sums.last().copied().unwrap_or_default();
        let left = in_votes(fade::recent(day - before));
        for (sum, today) in sums.iter_mut().zip(std::mem::take(&mut self.today)) {
            let [good, established, disputed] = today.totals.passed[RECENT].map(in_votes);
            let bad = established + (1.0 - DOUBT_SHARE) * disputed;
            *sum = [sum[0] * left + good, sum[1] * left + bad];
        }
        self.sums.push((day, sums));
    }

    /// As of the start of `day`. Whole thousandths show nothing of any one deal on a busy ledger.
    pub(crate) fn rate(&self, role: Option<Role>, day: Day) -> f64 {
        let ended = &self.sums[..self.sums.partition_point(|it| it.0 < day)];
        let (_, sums) = ended.last().copied().unwrap_or_default();
        let pooled = [0, 1].map(|it| sums[0][it] + sums[1][it]);
        let [good, bad] = role.map_or(pooled, |it| sums[it as usize]);
        // A new ledger starts at the rate at which a record turns unfavourable.
        let rate = (bad + 1.0 / (1.0 + FAULT_WEIGHT)) / (good + bad + 1.0);
        (rate * 1000.0).ceil() / 1000.0
    }
}
