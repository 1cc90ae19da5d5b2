//! The streams of enrolled agents and of registrations: `keyed hash of the kind and the DID → stream`.
//!
//! Working out a stream's id takes as long as checking four signatures, and a screening needs a
//! hundred. A stream with no row here is still found that way.

use counterfoil_rules::State;
use counterfoil_statement::{IndexKey, StreamId, Subject, codec};

use super::keys::{Family, Row, prefix};
use crate::{
    Error,
    store::{Rows, Table},
};

fn key(blinding: IndexKey<'_>, subject: Subject<'_>) -> Option<Vec<u8>> {
    let name = match subject {
        Subject::Agent(did) => ("stream of an agent", did),
        Subject::Registration(did) => ("stream of a registration", did),
        _ => return None,
    };
    Some(Family::Streams.key(&[&prefix::<16>(blinding.blind(&name).0)]))
}

pub(crate) fn row(blinding: IndexKey<'_>, id: StreamId, state: &State) -> Option<Row> {
    // One of format 1 has yet to move to the stream that it will keep.
    let is_final = |subject| blinding.salt.is_none_or(|salt| salt.stream(subject) != id);
    let subject = match state {
        // Its standing has a state of the same type, but never an enrolment.
        State::Agent(it) if it.enrolment.is_some() => Subject::Agent(&it.did),
        State::Registration(it) => Subject::Registration(&it.did),
        _ => return None,
    };
    Some((
        key(blinding, subject).filter(|_| is_final(subject))?,
        codec::encode(&id),
    ))
}

pub(crate) fn find(
    rows: Rows<'_>,
    blinding: IndexKey<'_>,
    subject: Subject<'_>,
) -> Result<Option<StreamId>, Error> {
    key(blinding, subject).map_or(Ok(None), |key| rows.get(Table::Index, &key))
}
