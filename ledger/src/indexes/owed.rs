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
use counterfoil_statement::{Did, EntryIndex, IndexKey, StreamId};
use serde::Serialize;

use super::{
    keys::{Family, Row, end_of, sortable},
    lists::{EVERYONE, Owner, owner, owners},
};
use crate::{Error, View, store::Table};

fn owed_key(owner: &Owner, list: u8, due: [u8; 8], stream: StreamId) -> Vec<u8> {
    Family::Owed.key(&[owner, &[list], &due, &stream.0])
}

fn event_key(entry: u64, stream: &[u8]) -> Vec<u8> {
    Family::Events.key(&[&entry.to_be_bytes(), stream])
}

fn number_and_stream(key: &[u8]) -> Result<(u64, StreamId), Error> {
    let stream = StreamId(end_of(key)?);
    let number = end_of(&key[..key.len() - stream.0.len()])?;
    Ok((u64::from_be_bytes(number), stream))
}

/// What one row is made from. No two give the same row.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) enum Source<'a> {
    /// Whose list it is in, or everyone's; which list; and when it is due.
    Owed(Option<&'a Did>, u8, [u8; 8]),
    Event(u64),
}

pub(crate) fn sources(state: &State) -> BTreeSet<Source<'_>> {
    let lists = owed(state).into_iter().flat_map(|it| {
        let (list, due) = (it.kind.afterwards() as u8, sortable(it.due_ms));
        [Some(it.party), None].map(|party| Source::Owed(party, list, due))
    });
    lists
        .chain(
            events(state)
                .into_iter()
                .map(|it| Source::Event(it.entry.0)),
        )
        .collect()
}

impl Source<'_> {
    pub fn row(&self, blinding: IndexKey<'_>, stream: StreamId) -> Row {
        let key = match *self {
            Self::Owed(party, list, due) => owed_key(
                &party.map_or(EVERYONE, |it| owner(blinding, it)),
                list,
                due,
                stream,
            ),
            Self::Event(entry) => event_key(entry, &stream.0),
        };
        (key, Vec::new())
    }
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
            let range = ends
                .map(|place| owed_key(&owner, list as u8, sortable(place.due_ms), place.stream))
                .into();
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
