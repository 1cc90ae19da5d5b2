//! The ids of the streams that a statement may touch are worked out before its turn, on any core,
//! so that the writer finds them at hand.

use counterfoil_session::World;
use counterfoil_statement::{Did, Protocol, SessionRef, Subject};

use crate::{command::Command, observation::Observation, parsed::Parsed};

pub fn prepare(world: &dyn World, parsed: &Parsed) {
    let statement = &parsed.statement;
    if let Some(parties) = statement.session() {
        return prepare_session(world, statement.protocol(), parties, statement.signer());
    }
    let (signer, named) = (statement.signer(), parsed.named_agent());
    let invitation = match parsed.command() {
        Some(Command::Invite(it)) => Some(&it.invitation),
        Some(Command::Join(it)) => Some(&it.invitation),
        _ => None,
    };
    prepare_agents(world, [signer].into_iter().chain(named).chain(invitation));
    if let Some(Command::Hold(it)) = parsed.command() {
        world.stream(Subject::Holds(it.session, signer));
    }
}

/// The same for what the ledger is about to state at someone's request.
pub fn prepare_observation(world: &dyn World, observation: &Observation) {
    match observation {
        Observation::Claim(it) => {
            prepare_session(world, Protocol::Handshake, &it.session, it.kid.did())
        }
        Observation::Export(it) => drop(world.stream(it.of.subject())),
        Observation::Fetched(it) => prepare_agents(world, [&it.did]),
        _ => {}
    }
}

fn prepare_session(world: &dyn World, protocol: Protocol, parties: &SessionRef, signer: &Did) {
    let session = Subject::Session(protocol, parties);
    if !parties.parties().any(|party| party == signer) {
        prepare_agents(world, [signer]);
    }
    // The session's comes last, so whoever finds it at hand can take the parties' to be.
    if !world.secret().has_at_hand(session) {
        prepare_agents(world, parties.parties());
        world.secret().stream(session);
    }
}

fn prepare_agents<'a>(world: &dyn World, agents: impl IntoIterator<Item = &'a Did>) {
    for did in agents {
        world.secret().stream(Subject::Standing(did));
        world.secret().stream(Subject::Agent(did));
    }
}
