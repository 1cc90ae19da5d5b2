//! The rows of the index table. Each stream's state gives a set of rows, and the projector writes
//! the difference when that state changes, so no index can drift from the log.

use counterfoil_rules::State;
use counterfoil_statement::{IndexKey, StreamId};

use super::{deadlines, keys::Row, lists, registry, reputation, retention, upgrade};
use crate::Stream;

pub(crate) fn of_stream(blinding: IndexKey<'_>, id: StreamId, stream: &Stream) -> Vec<Row> {
    let mut rows = Vec::new();
    match &stream.state {
        State::Session(session) => {
            lists::session_rows(blinding, id, stream.first, session, &mut rows);
            rows.extend(deadlines::row(id, session));
        }
        State::Agent(agent) => {
            rows.extend(lists::member_row(blinding, id, agent));
            reputation::agent_rows(blinding, agent, &mut rows);
        }
        State::Outcomes(outcomes) => reputation::outcome_rows(blinding, id, outcomes, &mut rows),
        State::Registration(it) => rows = registry::rows(blinding, stream.first, it),
        State::System(system) => rows.extend(deadlines::incident_row(id, system)),
        _ => {}
    }
    rows.extend(upgrade::row(blinding, id, stream));
    retention::add_rows(blinding, id, &stream.state, &mut rows);
    rows
}
