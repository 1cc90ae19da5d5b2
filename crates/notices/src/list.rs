//! The deadlines within a reader's reach, soonest first.

use std::collections::BTreeSet;

use counterfoil_deadlines::{Afterwards, Deadline, DeadlineCursor, DeadlinePage, owed_at};
use counterfoil_ledger::{Error, View};
use counterfoil_rules::State;
use counterfoil_session::{World, access::Reach};

/// The first `limit` places from `from` on, and before `until_ms`, at which something is listed at `now_ms`.
pub(crate) fn places(
    view: &View,
    reach: &Reach,
    (from, until_ms): (DeadlineCursor, i64),
    now_ms: i64,
    limit: usize,
) -> Result<Vec<DeadlineCursor>, Error> {
    let mut places = BTreeSet::new();
    for list in Afterwards::ALL {
        let from = from.max(DeadlineCursor::first_at(list.listed_from_ms(now_ms)));
        places.extend(view.owed(reach, list, (from, until_ms), limit)?);
    }
    Ok(places.into_iter().take(limit).collect())
}

pub(crate) fn due_at(world: &dyn World, place: DeadlineCursor, now_ms: i64) -> Vec<Deadline> {
    let state = State::of(world, place.stream);
    let owed = owed_at(world, &state, now_ms);
    // The index sorts a time before 1970 as 0.
    let here = owed.iter().filter(|it| it.due_ms.max(0) == place.due_ms);
    Vec::from_iter(here.map(|it| Deadline::new(place.stream, it, now_ms)))
}

pub fn deadlines(
    view: &View,
    reach: &Reach,
    (cursor, limit): (Option<DeadlineCursor>, usize),
    now_ms: i64,
) -> Result<DeadlinePage, Error> {
    let from = cursor.unwrap_or(DeadlineCursor::first_at(0));
    let places = places(view, reach, (from, i64::MAX), now_ms, limit + 1)?;
    view.consult(|world| {
        let shown = places.iter().take(limit);
        let due = shown.flat_map(|&place| due_at(world, place, now_ms));
        DeadlinePage {
            deadlines: due.filter(|it| reach.covers(world, &it.party)).collect(),
            next: places.get(limit).copied(),
        }
    })
}
