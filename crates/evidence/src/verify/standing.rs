//! The ledger's notes of an agent's standing, against the entries that they restate. Those are in
//! no bundle of format 2, so only a note's place, or the receipt of its cause, can contradict it.

use std::{borrow::Cow, collections::HashMap, iter::Peekable};

use counterfoil_governance::{StandingChange, StandingNote};
use counterfoil_rules::{Parsed, State, evolve};
use counterfoil_session::{Agent, AnyState};
use counterfoil_statement::{Did, Entry};

use super::receipt::Proven;
use crate::{Logged, Refusal, replayed::ReplayedBundle};

type Note<'a> = (Cow<'a, Logged>, StandingNote);

fn notes<'a>(bundle: &'a ReplayedBundle, did: &Did) -> Box<dyn Iterator<Item = Note<'a>> + 'a> {
    Box::new(bundle.about(did).filter_map(|logged| {
        let note = logged.standing()?.clone();
        Some((logged, note))
    }))
}

/// An agent's standing, built up from its notes. It is asked about entries in the log's order.
struct Standing<'a> {
    state: State,
    rest: Peekable<Box<dyn Iterator<Item = Note<'a>> + 'a>>,
}

impl<'a> Standing<'a> {
    fn of(bundle: &'a ReplayedBundle, did: &Did) -> Self {
        Self {
            state: State::Empty,
            rest: notes(bundle, did).peekable(),
        }
    }

    /// What `entry`, which is about this agent, changed of it.
    fn change_by(&mut self, parsed: &Parsed, entry: &Entry) -> Option<StandingChange> {
        while let Some((logged, _)) = self.rest.next_if(|(_, note)| note.cause < entry.index) {
            evolve(&mut self.state, logged.parsed.as_ref()?, &logged).ok()?;
        }
        let ((did, change), agent) = (
            parsed.agent_change()?,
            AnyState::from(self.state.clone()).get::<Agent>(),
        );
        StandingChange::of(did, change, entry, agent.as_deref())
    }

    fn check_restated(&mut self, parsed: &Parsed, entry: &Entry) -> Result<(), Refusal> {
        let is_restated = self.change_by(parsed, entry).is_none_or(|change| {
            let due = (entry.index, entry.ruling.time_ms, Some(&change));
            self.rest
                .peek()
                .is_some_and(|(_, it)| (it.cause, it.time_ms, it.change.as_ref()) == due)
        });
        is_restated
            .then_some(())
            .ok_or(Refusal::LeftOut(entry.index))
    }
}

/// Which of the bundle's agents an entry changed, if a note is then due.
fn changed<'a>(bundle: &ReplayedBundle, parsed: &'a Parsed, entry: &Entry) -> Option<&'a Did> {
    let (did, _) = parsed.agent_change()?;
    let is_due = bundle.scope.founding.key.is_some() && entry.ruling.accepted();
    (is_due && bundle.cut_off.agents.contains_key(did)).then_some(did)
}

/// A note comes straight after its cause, or with the upgrade, so no ruling can slip in between.
pub(super) fn check_notes(bundle: &ReplayedBundle) -> Result<(), Refusal> {
    let upgrade = bundle.scope.founding.upgraded_in.unwrap_or_default();
    let resumed = bundle.in_session().find(|it| it.index > upgrade);
    for did in bundle.cut_off.agents.keys() {
        let (mut standing, mut last) = (Standing::of(bundle, did), None);
        for (logged, note) in notes(bundle, did) {
            let is_in_place = match note.cause < upgrade {
                true => resumed.is_none_or(|it| logged.index < it.index),
                false => logged.index.0.checked_sub(1) == Some(note.cause.0),
            };
            let is_true = match bundle.entry(note.cause) {
                Some(cause) => bundle.load(cause).accepted().is_some_and(|parsed| {
                    changed(bundle, parsed, cause) == Some(did)
                        && standing.change_by(parsed, cause) == note.change
                }),
                None => note.cause > upgrade || !bundle.scope.earlier.contains(did),
            };
            if !is_in_place || !is_true || last.replace(note.cause) >= Some(note.cause) {
                return Err(Refusal::Misstated(logged.index, note.cause));
            }
        }
    }
    let mut standings = HashMap::new();
    for logged in bundle.ledger_messages() {
        if let Some(parsed) = &logged.parsed
            && let Some(did) = changed(bundle, parsed, &logged)
        {
            let standing = standings
                .entry(did.clone())
                .or_insert_with(|| Standing::of(bundle, did));
            standing.check_restated(parsed, &logged)?;
        }
    }
    Ok(())
}

pub(super) fn check_receipt(bundle: &ReplayedBundle, proven: &Proven) -> Result<(), Refusal> {
    let (entry, statement) = (&proven.entry, proven.statement.clone());
    let Some(parsed) = statement
        .filter(|_| bundle.ending.follows(entry))
        .map(Parsed::new)
    else {
        return Ok(());
    };
    changed(bundle, &parsed, entry).map_or(Ok(()), |did| {
        Standing::of(bundle, did).check_restated(&parsed, entry)
    })
}

/// Whether a change that an ended log took in is missing from its successor, which kept `kept`
/// entries. `None` if the receipt is of no such change.
pub(super) fn is_lost(bundle: &ReplayedBundle, proven: &Proven, kept: u64) -> Option<bool> {
    let parsed = Parsed::new(proven.statement.clone()?);
    let did = changed(bundle, &parsed, &proven.entry)?;
    let change = Standing::of(bundle, did).change_by(&parsed, &proven.entry)?;
    Some(
        !notes(bundle, did)
            .any(|(_, it)| it.cause.0 >= kept && it.change.as_ref() == Some(&change)),
    )
}
