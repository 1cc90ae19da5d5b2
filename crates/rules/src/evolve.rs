//! `evolve`: a stream's next state, from an entry as it was recorded. It never judges again.

use std::{mem, sync::Arc};

use counterfoil_custody::{SessionFile, take_deposit, take_withheld};
use counterfoil_registry::apply_registration;
use counterfoil_session::{AnyState, Recorded};
use counterfoil_statement::{Draft, Entry, EntryIndex, SessionRef, Verdict};

use crate::{
    authenticate::stand_in,
    observation::counted,
    parsed::{Message, Parsed},
    protocols::{definition, profile},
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

/// For evidence that has only the ruling of a confidential message in this session.
pub fn evolve_withheld(
    state: &mut State,
    parties: &SessionRef,
    entry: &Entry,
) -> Result<(), Unreplayable> {
    let (ruling, index) = (&entry.ruling, entry.index);
    let unreplayable = |cause: String| Unreplayable { index, cause };
    let next = profile(ruling.protocol).and_then(|it| it.state(ruling.state.as_ref()?));
    let next = next.ok_or_else(|| unreplayable("its state is unknown".into()))?;
    // Shared code keeps its books alike for a message that it cannot read and that changes nothing.
    let (nothing, mut idle) = (serde_json::json!({}), entry.clone());
    idle.ruling.verdict = Verdict::Refused;
    let draft = Draft {
        voice: ruling.voice,
        ..Draft::plain(ruling.protocol, Some(parties), &nothing)
    };
    let statement = stand_in(&ruling.signer, &draft, "withheld", ruling.time_ms);
    let statement = statement.map_err(|cause| unreplayable(cause.to_string()))?;
    evolve(state, &Parsed::new(statement), &idle)?;
    if let State::Session(session) = state {
        take_withheld(Arc::make_mut(session), entry, next.name);
    }
    Ok(())
}

fn apply(state: &mut AnyState, parsed: &Parsed, entry: &Entry) -> Result<(), String> {
    let (statement, ruling) = (&parsed.statement, &entry.ruling);

    let recorded = Recorded {
        statement,
        entry,
        arrived: entry.into(),
    };
    let in_session = statement.session().zip(ruling.state.as_ref());
    let message = parsed.message_under(ruling.rules);
    match (message.as_ref().copied(), in_session) {
        (Err(finding), _) if ruling.accepted() => Err(finding.detail.clone()),
        (message, Some((parties, name))) => {
            let protocol = definition(statement.protocol()).ok_or("its protocol is unknown")?;
            let next = protocol.profile.state(name);
            let next = next.ok_or_else(|| format!("the state {name:?} is unknown"))?;
            let session = state
                .change(|| Some(SessionFile::open(protocol, parties.clone(), ruling.time_ms)))?;
            session.reliance.note(entry, parties);
            let message = message.map(Message::in_session);
            take_deposit(session, message, recorded, next.name)
        }
        _ if !ruling.accepted() => Ok(()),
        (Ok(Message::Command(command)), _) => command.apply(state, recorded),
        (Ok(Message::Observation(observation)), _) => observation.apply(state, recorded),
        (Ok(Message::Note(_)), _) => counted(state, entry).map(|session| session.deal.take_note()),
        (Ok(Message::Registry(message)), _) => apply_registration(state, message, recorded),
        (Ok(Message::Session(_)) | Err(_), _) => Err("it leaves its session in no state".into()),
    }
}
