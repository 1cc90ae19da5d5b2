//! The upgrade of format 1, stream by stream. Whoever has a bundle of that format can find its
//! streams in the tiles, so their states move to streams that only the ledger can find.

use std::sync::Arc;

use counterfoil_session::{Judged, Judgement, World, refuse};
use counterfoil_statement::{Did, StreamId, StreamSalt, Subject};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::state::State;

/// The ledger states that this stream goes on from one of format 1, which takes no more entries.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CarryOver {
    pub from: StreamId,
}

/// Whose state is to move next. A session's holds move one signer's at a time.
fn subject(state: &State) -> Option<Subject<'_>> {
    Some(match state {
        State::Agent(it) => Subject::Agent(&it.did),
        State::System(it) => Subject::System(&it.agent),
        State::Registration(it) => Subject::Registration(&it.did),
        State::Holds(it) => Subject::Holds(it.session, &it.in_force.first()?.signer),
        _ => return None,
    })
}

impl CarryOver {
    /// The subject that has yet to be carried over from the stream `id`, which has this state.
    pub fn due(salt: Option<StreamSalt>, id: StreamId, state: &State) -> Option<Subject<'_>> {
        salt.and_then(|salt| subject(state).filter(|it| salt.stream(*it) == id))
    }

    pub(crate) fn judge(&self, world: &dyn World) -> Judged {
        let state = State::of(world, self.from);
        match Self::due(world.config().salt, self.from, &state) {
            Some(subject) => Ok(Judgement::accept(world.secret().stream(subject))),
            None => refuse("NO_CHANGE", "That stream has nothing to carry over."),
        }
    }

    /// Takes the state of the new stream out of that of the stream `from`.
    pub fn take(from: &mut State) -> State {
        let signer: Option<Did> = match subject(from) {
            Some(Subject::Holds(_, signer)) => Some(signer.clone()),
            _ => None,
        };
        match (from, signer) {
            (State::Holds(holds), Some(signer)) => {
                State::Holds(Arc::make_mut(holds).split_off(&signer).into())
            }
            (from, _) => std::mem::take(from),
        }
    }
}
