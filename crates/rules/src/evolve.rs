//! `evolve`: a stream's next state, from an entry as it was recorded. It never judges again.

use std::mem;

use counterfoil_custody::{SessionFile, take_deposit};
use counterfoil_registry::apply_registration;
use counterfoil_session::{AnyState, Side};
use counterfoil_statement::{Entry, EntryIndex};

use crate::{
    observation::counted,
    parsed::{Message, Parsed},
    protocols::definition,
    state::State,
};

/// An entry that this release cannot apply: the log is damaged, or a later release wrote it.
#[derive(Debug, Clone, thiserror::Error)]
#[error("entry {index} cannot be replayed: {cause}")]
pub struct Unreplayable {
    pub index: EntryIndex,
    pub cause: String,
}

pub fn evolve(state: &mut State, parsed: &Parsed, entry: &Entry) -> Result<(), Unreplayable> {
    let mut any = AnyState::from(mem::take(state));
    let applied = apply(&mut any, parsed, entry);
    *state = any.into();
    let index = entry.index;
    applied.map_err(|cause| Unreplayable { index, cause })
}

fn apply(state: &mut AnyState, parsed: &Parsed, entry: &Entry) -> Result<(), String> {
    let (statement, ruling) = (&parsed.statement, &entry.ruling);

    match (
        &parsed.message,
        statement.session().zip(ruling.state.as_ref()),
    ) {
        (Err(finding), _) if ruling.accepted() => Err(finding.detail.clone()),
        (message, Some((parties, name))) => {
            let protocol = definition(statement.protocol()).ok_or("its protocol is unknown")?;
            let next = protocol
                .profile
                .state(name)
                .ok_or_else(|| format!("the state {name:?} is unknown"))?;
            let session = state
                .change(|| Some(SessionFile::open(protocol, parties.clone(), ruling.time_ms)))?;
            session
                .reliance
                .note(entry, Side::of(parties, &ruling.signer).is_none());
            take_deposit(
                session,
                statement,
                message.as_ref().map(Message::in_session),
                entry,
                next.name,
            )?;
            session.base.count(entry);
            Ok(())
        }
        _ if !ruling.accepted() => Ok(()),
        (Ok(Message::Command(command)), _) => command.apply(state, statement, entry),
        (Ok(Message::Observation(observation)), _) => observation.apply(state, statement, entry),
        (Ok(Message::Note(_)), _) => counted(state, entry).map(|session| session.deal.take_note()),
        (Ok(Message::Registry(message)), _) => apply_registration(state, statement, message, entry),
        (Ok(Message::Session(_)) | Err(_), _) => Err("it leaves its session in no state".into()),
    }
}
