//! Between sizes of the log and times. Arrival time never goes back, and an erased entry has none.

use counterfoil_ledger::{Error, View};
use counterfoil_reputation::CutOff;
use counterfoil_statement::EntryIndex;

/// How long an entry may take from its arrival to a view.
pub(super) const IN_FLIGHT_MS: u64 = 5_000;

/// `now_ms`, or the end of the last interval while one of its entries may still be on its way.
/// Such an entry would move the published scores by itself, and so link its parties.
pub(super) fn settled(view: &View, now_ms: u64) -> Result<u64, Error> {
    let start = CutOff::at(now_ms).faults_before_ms;
    let is_settled = now_ms >= start + IN_FLIGHT_MS || time_at(view, view.head().size)? >= start;
    Ok(if is_settled { now_ms } else { start - 1 })
}

/// When the first of these entries arrived, of those that are not erased.
pub(super) fn first_time(
    view: &View,
    indices: impl Iterator<Item = u64>,
) -> Result<Option<u64>, Error> {
    let mut rulings = indices.map(|index| view.ruling(EntryIndex(index)));
    let first = rulings.find(|it| !matches!(it, Err(Error::Erased { .. })));
    Ok(first
        .transpose()?
        .map(|ruling| ruling.time_ms.max(0) as u64))
}

/// When the last of the first `size` entries arrived.
pub(super) fn time_at(view: &View, size: u64) -> Result<u64, Error> {
    Ok(first_time(view, (0..size).rev())?.unwrap_or(0))
}

/// How many of the first `within` entries arrived before `time_ms`. An erased one goes with the
/// entry before it.
pub(crate) fn size_at(view: &View, time_ms: i64, within: u64) -> Result<u64, Error> {
    let (mut low, mut high) = (0, within);
    while low < high {
        let middle = low.midpoint(high);
        if (time_at(view, middle + 1)? as i64) < time_ms {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    Ok(low)
}
