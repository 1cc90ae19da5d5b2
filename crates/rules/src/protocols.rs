//! The list of protocols. A new one is a crate that implements `Rules`, and a line here.

use std::collections::HashSet;

use counterfoil_session::{Definition, Profile, SessionState};
use counterfoil_statement::{Protocol, Statement};

pub static PROTOCOLS: &[Definition] = &[
    Definition::of::<counterfoil_a2cn::Negotiation>(),
    Definition::of::<counterfoil_acnbp::Negotiation>(),
    Definition::of::<counterfoil_agreement::Agreement>(),
    Definition::of::<counterfoil_ap2::Purchase>(),
    Definition::of::<counterfoil_handshake::Handshake>(),
    #[cfg(feature = "toy")]
    Definition::of::<counterfoil_toy::Loan>(),
];

/// `None` unless it is a protocol with sessions.
pub fn definition(protocol: Protocol) -> Option<&'static Definition> {
    PROTOCOLS.iter().find(|it| it.profile.protocol == protocol)
}

pub fn profile(protocol: Protocol) -> Option<&'static Profile> {
    definition(protocol).map(|it| it.profile)
}

pub fn profiles() -> impl Iterator<Item = &'static Profile> {
    PROTOCOLS.iter().map(|it| it.profile)
}

/// The name of every protocol that a statement may have.
pub fn protocol_names() -> Vec<&'static str> {
    let listed = profiles().map(|it| it.protocol.as_str());
    listed
        .chain([Protocol::Registry.as_str(), Protocol::Ledger.as_str()])
        .collect()
}

/// The name of every state that a session can be in, each once.
pub fn state_names() -> Vec<&'static str> {
    let (states, mut seen) = (profiles().flat_map(|it| it.states), HashSet::new());
    states
        .map(|it| it.name.as_str())
        .filter(|name| seen.insert(*name))
        .collect()
}

/// The error lists the names that there are.
pub fn known_state(name: &str) -> Result<SessionState, String> {
    let known = profiles().find_map(|it| Some(it.state(name)?.name));
    known.ok_or_else(|| format!("state must be one of: {}", state_names().join(", ")))
}

/// The checks of a statement's form that depend on the list.
pub fn check_protocol(statement: &Statement) -> Result<(), counterfoil_statement::Error> {
    let cause = match (definition(statement.protocol()), statement.session()) {
        (None, Some(_)) => format!("protocol must be one of: {}", protocol_names().join(", ")),
        (Some(it), Some(session)) if it.profile.needs_responder && session.responder.is_none() => {
            "session.responder is missing".into()
        }
        _ => return Ok(()),
    };
    Err(counterfoil_statement::Error::Shape("payload", cause))
}
