//! Sessions by when their silence is to be recorded: `time, session`. Systems by when an
//! incident of theirs is to raise an alert, likewise.

use counterfoil_custody::SessionFile;
use counterfoil_governance::System;
use counterfoil_statement::{SessionKey, StreamId};

use super::keys::{Family, Row, end_of, sortable};
use crate::{
    Error,
    store::{Rows, Table},
};

/// Rounded up to this, the acts of a brisk negotiation leave one row alone instead of moving it.
const GRAIN_MS: i64 = 10_000;

pub(crate) fn row(key: SessionKey, session: &SessionFile) -> Option<Row> {
    let due_ms = session.next_due_ms()?;
    let rounded = due_ms.saturating_add(GRAIN_MS - 1) / GRAIN_MS * GRAIN_MS;
    let key = Family::Deadlines.key(&[&sortable(rounded), &key.0]);
    Some((key, Vec::new()))
}

pub(crate) fn incident_row(id: StreamId, system: &System) -> Option<Row> {
    let key = Family::Incidents.key(&[&sortable(system.next_alert_ms()?), &id.0]);
    Some((key, Vec::new()))
}

/// The first place at a time.
pub(crate) fn start_of(time_ms: i64) -> (i64, StreamId) {
    (time_ms, StreamId([0; 32]))
}

/// The streams of `family` that fell due before `until_ms`, each after its time, from that place on.
pub(crate) fn due(
    rows: Rows<'_>,
    family: Family,
    (from, until_ms): ((i64, StreamId), i64),
    limit: usize,
) -> Result<Vec<(i64, StreamId)>, Error> {
    let range =
        [from, start_of(until_ms)].map(|(time_ms, id)| family.key(&[&sortable(time_ms), &id.0]));
    rows.scan(Table::Index, range.into(), limit, |key, _| {
        let stream = StreamId(end_of(key)?);
        let time = end_of(&key[..key.len() - stream.0.len()])?;
        Ok((i64::from_be_bytes(time), stream))
    })
}
