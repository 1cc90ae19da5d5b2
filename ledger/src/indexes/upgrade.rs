//! The streams of format 1 that have yet to be carried over: `place, keyed hash → stream`.

use counterfoil_rules::{CarryOver, State};
use counterfoil_statement::{IndexKey, StreamId};

use super::keys::{Family, Row, end_of};
use crate::{
    Error, Stream,
    store::{Rows, Table, under},
};

/// They move in the order of a keyed hash, or the tiles would show which new stream continues which
/// old one. Only the registry, whose order is public, keeps it.
pub(crate) fn row(blinding: IndexKey<'_>, id: StreamId, stream: &Stream) -> Option<Row> {
    CarryOver::due(blinding.salt, id, &stream.state)?;
    let place = match stream.state {
        State::Registration(_) => stream.first.0,
        _ => 0,
    };
    let key = Family::Upgrade.key(&[&place.to_be_bytes(), &blinding.blind(&("upgrade", id)).0]);
    Some((key, id.0.into()))
}

/// The next `limit` after the key `after`, each with its key.
pub(crate) fn due(
    rows: Rows<'_>,
    after: Option<&[u8]>,
    limit: usize,
) -> Result<Vec<(Vec<u8>, StreamId)>, Error> {
    let (start, end) = under(&Family::Upgrade.key(&[]));
    let start = after.map_or(start, |key| [key, &[0]].concat());
    rows.scan(Table::Index, (start, end), limit, |key, id| {
        Ok((key.into(), StreamId(end_of(id)?)))
    })
}
