//! The rows of the index table. Each stream's state gives a set of rows, and the projector writes
//! the difference when that state changes, so no index can drift from the log.

use counterfoil_rules::State;
use counterfoil_statement::{StreamId, StreamSalt};

use super::{deadlines, keys::Row, lists, registry, reputation, retention};
use crate::Stream;

pub(crate) fn of_stream(salt: &StreamSalt, id: StreamId, stream: &Stream) -> Vec<Row> {
    let mut rows = Vec::new();
    match &stream.state {
        State::Session(session) => {
            lists::session_rows(salt, id, stream.first, session, &mut rows);
            rows.extend(deadlines::row(id, session));
        }
        State::Agent(agent) => {
            rows.extend(lists::member_row(salt, agent));
            reputation::agent_rows(salt, id, agent, &mut rows);
        }
        State::Outcomes(outcomes) => reputation::outcome_rows(salt, outcomes, &mut rows),
        State::Registration(it) => rows = registry::rows(salt, stream.first, it),
        State::System(system) => rows.extend(deadlines::incident_row(id, system)),
        _ => {}
    }
    retention::add_rows(salt, id, &stream.state, &mut rows);
    rows
}
