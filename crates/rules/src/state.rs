//! The list of the states that a stream can have, as they are stored.

use std::sync::Arc;

use counterfoil_custody::{Holds, Outcomes, SessionFile, Tombstone};
use counterfoil_governance::{ClaimTally, PolicyState, System};
use counterfoil_registry::Registration;
use counterfoil_session::{Agent, AnyState, Beside, World};
use counterfoil_statement::{SessionKey, StreamId};
use serde::{Deserialize, Deserializer, Serialize, de};

use crate::protocols::definition;

macro_rules! stream_states {
    ($($(#[$meta:meta])* $variant:ident($state:ty),)*) => {
        /// Cheap to clone.
        #[derive(Debug, Clone, Default, Serialize, Deserialize)]
        pub enum State {
            #[default]
            Empty,
            $($(#[$meta])* $variant(Arc<$state>),)*
        }

        impl From<State> for AnyState {
            fn from(state: State) -> Self {
                match state {
                    State::Empty => Self::default(),
                    $(State::$variant(state) => Self::new(state),)*
                }
            }
        }

        impl From<AnyState> for State {
            fn from(any: AnyState) -> Self {
                $(if let Some(state) = any.get() {
                    return Self::$variant(state);
                })*
                assert!(any.is_empty(), "a kind of state is missing from the list");
                Self::Empty
            }
        }
    };
}

stream_states! {
    #[serde(deserialize_with = "stored_session")]
    Session(SessionFile),
    Agent(Agent),
    Policy(PolicyState),
    Outcomes(Outcomes),
    System(System),
    Claims(ClaimTally),
    Registration(Registration),
    Holds(Holds),
    Erased(Tombstone),
}

impl State {
    pub fn of(world: &dyn World, stream: StreamId) -> Self {
        world.any_state(stream).into()
    }

    /// The session that its stream is beside.
    pub fn beside(&self) -> Option<(SessionKey, Beside)> {
        match self {
            Self::Holds(it) => Some((it.session, Beside::Holds)),
            Self::Outcomes(it) => Some((it.latest.session, Beside::Outcomes)),
            _ => None,
        }
    }
}

fn stored_session<'de, D: Deserializer<'de>>(input: D) -> Result<Arc<SessionFile>, D::Error> {
    let stored = SessionFile::<&[u8]>::deserialize(input)?;
    let protocol = definition(stored.base.protocol)
        .ok_or_else(|| de::Error::custom("its protocol is unknown"))?;
    let deal = (protocol.decode)(stored.deal).map_err(de::Error::custom)?;
    Ok(stored.with_deal(deal).into())
}
