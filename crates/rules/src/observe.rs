//! `observe`: what the ledger must itself state because of an entry.

use counterfoil_custody::{
    DisputeOpened, Erasure, SessionFile, SessionMessage, Sessions, erasure_of_session,
    erasures_of_agent, further_erasures, outcomes_due,
};
use counterfoil_governance::{StandingNote, StatusChange};
use counterfoil_session::{Consequence, World};
use counterfoil_statement::{Entry, SessionKey};
use serde_json::Value;

use crate::{
    command::Command,
    observation::Observation,
    parsed::{Message, Parsed},
};

/// The messages that follow from `entry`, once `world` has evolved by it. The writer signs and
/// appends them in the same batch, so that a crash cannot separate them.
pub fn observe(world: &dyn World, parsed: &Parsed, entry: &Entry) -> Vec<Value> {
    let Ok(message) = &parsed.message else {
        return Vec::new();
    };
    let erasures = match message {
        // Also a refused act, which can prove an equivocation.
        Message::Session(_) | Message::Observation(Observation::Lapse(_)) => {
            return in_session(world, message, entry);
        }
        _ if !entry.ruling.accepted() => Vec::new(),
        Message::Command(Command::Erase(it)) => {
            Vec::from_iter(erasure_of_session(world, it, entry))
        }
        Message::Command(Command::EraseAgent(it)) => erasures_of_agent(world, it, entry),
        Message::Observation(Observation::Erasure(it)) => further_erasures(world, it),
        _ => {
            let follow = standing_note(world, parsed, entry).into_iter();
            return follow.chain(unseating(world, parsed)).collect();
        }
    };
    let stated = |it: Erasure| Observation::Erasure(it.into()).to_value();
    erasures.into_iter().map(stated).collect()
}

/// What others' evidence is to show of an entry that changed an agent. Format 1 showed the entry.
pub fn standing_note(world: &dyn World, parsed: &Parsed, entry: &Entry) -> Option<Value> {
    let is_due = entry.ruling.accepted() && world.config().stream_key.is_some();
    let (did, change) = parsed.agent_change().filter(|_| is_due)?;
    Some(Observation::Standing(StandingNote::due(world, did, change, entry)?).to_value())
}

/// Cancelling an invitation ends the access that it gave.
fn unseating(world: &dyn World, parsed: &Parsed) -> Option<Value> {
    let did = parsed
        .command()?
        .unseats(world, parsed.statement.signer())?;
    let ground = Some("Its invitation was cancelled.".into());
    Some(Command::RevokeAgent(StatusChange { did, ground }).to_value())
}

fn in_session(world: &dyn World, message: &Message, entry: &Entry) -> Vec<Value> {
    let key = entry.leaf.stream;
    let Some(session) = world.session(key) else {
        return Vec::new();
    };
    let mut due = Vec::new();
    if let Message::Session(SessionMessage::Deal(event)) = message
        && entry.ruling.has_effect()
    {
        let consequences = session.deal.observe(world, key, &session, &**event);
        due.extend(consequences.into_iter().map(|it| match it {
            Consequence::Supersede(it) => Observation::Supersede(it).to_value(),
            Consequence::Supports(it) => Command::Supports(it).to_value(),
        }));
        due.extend(session.deal.note_due(key).map(|note| note.message));
    }
    let opened = DisputeOpened::due(key, &session, entry.ruling.rules);
    due.extend(opened.map(|it| Observation::DisputeOpened(it).to_value()));
    due.extend(outcomes(world, key, &session));
    due
}

/// The outcomes that a session calls for, and that the ledger has not stated yet.
pub fn outcomes(world: &dyn World, key: SessionKey, session: &SessionFile) -> Vec<Value> {
    let due = outcomes_due(world, key, session).into_iter();
    due.map(|it| Observation::Outcome(it.into()).to_value())
        .collect()
}
