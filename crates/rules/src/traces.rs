//! What the store must know of a statement to erase all that belongs together.

use counterfoil_session::World;
use counterfoil_statement::{Did, Entry, Protocol, SessionRef, StreamId, Subject};

use crate::{
    command::Command,
    observation::Observation,
    parsed::{Message, Parsed},
};

/// Whether it is the operator's or the ledger's word to erase something.
pub fn erases(world: &dyn World, parsed: &Parsed) -> bool {
    let orders = matches!(
        parsed.command(),
        Some(Command::Erase(_) | Command::EraseAgent(_))
    );
    let states = matches!(parsed.observation(), Some(Observation::Erasure(_)));
    (orders || states) && world.config().is_own(parsed.statement.signer())
}

/// The sessions and agents that an entry tells of although it is filed elsewhere, and that take it
/// with them when they are erased. No stream's state rests on such an entry.
pub fn mentioned_by(world: &dyn World, entry: &Entry, parsed: &Parsed) -> Vec<StreamId> {
    let (ruling, statement) = (&entry.ruling, &parsed.statement);
    // By each id that they can have, since the erasure may come before the log's upgrade or after it.
    let agent = |did: &Did| world.streams(Subject::Agent(did));
    let of_session = |protocol, parties: &SessionRef| {
        let keys = world.streams(Subject::Session(protocol, parties));
        Vec::from_iter(parties.parties().flat_map(agent).chain(keys))
    };
    let mut ids = match (&parsed.message, statement.session()) {
        _ if ruling.state.is_some() => return Vec::new(),
        (_, Some(parties)) => of_session(statement.protocol(), parties),
        _ if !ruling.accepted() => {
            let (session, did) = &parsed.names;
            session
                .iter()
                .copied()
                .chain(did.iter().flat_map(agent))
                .collect()
        }
        (Ok(Message::Observation(Observation::Claim(claim))), _) => {
            let mut ids = of_session(Protocol::Handshake, &claim.session);
            ids.extend(agent(claim.kid.did()));
            ids
        }
        (Ok(Message::Command(Command::Acknowledge(it))), _) => {
            let session = it
                .closed(world, ruling)
                .and_then(|(_, alert)| alert.session);
            session.into_iter().chain(agent(&ruling.signer)).collect()
        }
        _ => return Vec::new(),
    };
    ids.retain(|id| *id != entry.leaf.stream);
    ids.sort_unstable();
    ids.dedup();
    ids
}
