//! Deadlines by who must meet them, and the events that someone is to be told of.
//!
//! ```text
//! Owed     owner, what becomes of it once it has passed, due time, stream
//! Events   entry, stream
//! ```

use std::collections::BTreeSet;

use counterfoil_deadlines::{Afterwards, DeadlineCursor, events, owed};
use counterfoil_rules::State;
use counterfoil_session::access::Reach;
use counterfoil_statement::{EntryIndex, IndexKey, StreamId};

use super::{
    keys::{Family, Row, end_of, sortable},
    lists::{EVERYONE, Owner, owner, owners},
};
use crate::{Error, View, store::Table};

fn owed_key(owner: &Owner, list: Afterwards, place: DeadlineCursor) -> Vec<u8> {
    let due = sortable(place.due_ms);
    Family::Owed.key(&[owner, &[list as u8], &due, &place.stream.0])
}

fn event_key(entry: u64, stream: &[u8]) -> Vec<u8> {
    Family::Events.key(&[&entry.to_be_bytes(), stream])
}

fn number_and_stream(key: &[u8]) -> Result<(u64, StreamId), Error> {
    let stream = StreamId(end_of(key)?);
    let number = end_of(&key[..key.len() - stream.0.len()])?;
    Ok((u64::from_be_bytes(number), stream))
}

pub(crate) fn rows(
    blinding: IndexKey<'_>,
    stream: StreamId,
    state: &State,
) -> impl Iterator<Item = Row> {
    let mut keys = BTreeSet::new();
    for it in owed(state) {
        let due_ms = it.due_ms;
        let key = |owner| {
            owed_key(
                &owner,
                it.kind.afterwards(),
                DeadlineCursor { due_ms, stream },
            )
        };
        keys.extend([owner(blinding, it.party), EVERYONE].map(key));
    }
    let events = events(state).into_iter();
    keys.extend(events.map(|it| event_key(it.entry.0, &stream.0)));
    keys.into_iter().map(|key| (key, Vec::new()))
}

impl View {
    /// The first `limit` places of one list within `reach`, from `from` on and before `until_ms`.
    pub fn owed(
        &self,
        reach: &Reach,
        list: Afterwards,
        (from, until_ms): (DeadlineCursor, i64),
        limit: usize,
    ) -> Result<Vec<DeadlineCursor>, Error> {
        let (rows, mut places) = (self.rows(), BTreeSet::new());
        if from.due_ms >= until_ms {
            return Ok(Vec::new());
        }
        for owner in owners(rows, self.index_key(), reach, None)? {
            let ends = [from, DeadlineCursor::first_at(until_ms)];
            let range = ends.map(|place| owed_key(&owner, list, place)).into();
            places.extend(rows.scan(Table::Index, range, limit, |key, _| number_and_stream(key))?);
            while places.len() > limit {
                places.pop_last();
            }
        }
        let place = |(due_ms, stream): (u64, StreamId)| DeadlineCursor {
            due_ms: due_ms as i64,
            stream,
        };
        Ok(places.into_iter().map(place).collect())
    }

    /// Up to `limit` entries from `from` on that are events, each with its stream.
    pub fn events(
        &self,
        from: EntryIndex,
        limit: usize,
    ) -> Result<Vec<(EntryIndex, StreamId)>, Error> {
        let range = (event_key(from.0, &[]), event_key(u64::MAX, &[]));
        self.rows().scan(Table::Index, range, limit, |key, _| {
            number_and_stream(key).map(|(entry, stream)| (EntryIndex(entry), stream))
        })
    }
}
