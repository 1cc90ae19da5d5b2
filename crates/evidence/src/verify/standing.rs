//! The ledger's notes of an agent's standing, against the entries that they restate. Those are in
//! no bundle of format 2, so only a note's place, or the receipt of its cause, can contradict it.

use counterfoil_governance::{StandingChange, StandingNote};
use counterfoil_rules::Parsed;
use counterfoil_session::{Agent, AnyState};
use counterfoil_statement::{Did, Entry, EntryIndex};

use super::receipt::Proven;
use crate::{Logged, Refusal, founding::upgrade_in, logged::state_of, replayed::ReplayedBundle};

fn notes<'a>(
    bundle: &'a ReplayedBundle,
    did: &Did,
) -> impl Iterator<Item = (&'a Logged, &'a StandingNote)> + use<'a> {
    bundle
        .about(did)
        .filter_map(|logged| Some((logged, logged.standing()?)))
}

/// What an entry changed of the standing of one of the bundle's agents.
fn change_by(
    bundle: &ReplayedBundle,
    parsed: &Parsed,
    entry: &Entry,
) -> Option<(Did, StandingChange)> {
    bundle
        .scope
        .founding
        .key
        .filter(|_| entry.ruling.accepted())?;
    let (did, change) = parsed
        .agent_change()
        .filter(|(did, _)| bundle.cut_off.agents.contains_key(did))?;
    let earlier = notes(bundle, did).filter(|(_, note)| note.cause < entry.index);
    let before = state_of(&Vec::from_iter(earlier.map(|(logged, _)| logged.clone()))).ok()?;
    let agent = AnyState::from(before).get::<Agent>();
    Some((
        did.clone(),
        StandingChange::of(did, change, entry, agent.as_deref())?,
    ))
}

fn check_restated(bundle: &ReplayedBundle, parsed: &Parsed, entry: &Entry) -> Result<(), Refusal> {
    let is_restated = change_by(bundle, parsed, entry).is_none_or(|(did, change)| {
        let due = (entry.index, entry.ruling.time_ms, Some(&change));
        notes(bundle, &did).any(|(_, it)| (it.cause, it.time_ms, it.change.as_ref()) == due)
    });
    is_restated
        .then_some(())
        .ok_or(Refusal::LeftOut(entry.index))
}

/// A note comes straight after its cause, or with the upgrade, so no ruling can slip in between.
pub(super) fn check_notes(bundle: &ReplayedBundle) -> Result<(), Refusal> {
    let upgrade = upgrade_in(&bundle.entries).map_or(EntryIndex(0), |(it, _)| it.index);
    let resumed = bundle
        .in_session()
        .find(|it| it.index > upgrade)
        .map(|it| it.index);
    for did in bundle.cut_off.agents.keys() {
        let mut last = None;
        for (logged, note) in notes(bundle, did) {
            let is_in_place = match note.cause < upgrade {
                true => Some(logged.index) < resumed,
                false => logged.index.0.checked_sub(1) == Some(note.cause.0),
            };
            let is_true = match bundle.entry(note.cause) {
                Some(cause) => cause.accepted().is_some_and(|parsed| {
                    let change = change_by(bundle, parsed, cause).map(|(_, it)| it);
                    parsed.agent_change().is_some_and(|(of, _)| of == did) && change == note.change
                }),
                None => note.cause > upgrade || !bundle.scope.earlier.contains(did),
            };
            if !is_in_place || !is_true || last.replace(note.cause) >= Some(note.cause) {
                return Err(Refusal::Misstated(logged.index, note.cause));
            }
        }
    }
    let mut earlier = bundle
        .entries
        .iter()
        .filter_map(|it| Some((it.accepted()?, it)));
    earlier.try_for_each(|(parsed, logged)| check_restated(bundle, parsed, logged))
}

pub(super) fn check_receipt(bundle: &ReplayedBundle, proven: &Proven) -> Result<(), Refusal> {
    let statement = proven
        .statement
        .clone()
        .filter(|_| proven.entry.index < bundle.last().index);
    statement.map_or(Ok(()), |it| {
        check_restated(bundle, &Parsed::new(it), &proven.entry)
    })
}

/// Whether a change that an ended log took in is missing from its successor, which kept `kept`
/// entries. `None` if the receipt is of no such change.
pub(super) fn is_lost(bundle: &ReplayedBundle, proven: &Proven, kept: u64) -> Option<bool> {
    let (did, change) = change_by(
        bundle,
        &Parsed::new(proven.statement.clone()?),
        &proven.entry,
    )?;
    Some(
        !notes(bundle, &did)
            .any(|(_, it)| it.cause.0 >= kept && it.change.as_ref() == Some(&change)),
    )
}
