//! A bundle against what the ledger told others: the parties' receipts, and the public tiles.

use counterfoil_rules::LostEntries;
use counterfoil_statement::{Chains, Finding, Statement};
use itertools::Itertools;

use super::{Verification, history::History, receipt::Proven, standing};
use crate::{Failure, Refusal, replayed::ReplayedBundle};

/// A ledger can make a bundle that is sound in itself and leaves something out. It cannot also keep
/// that bundle in step with the receipt that it gave for what it left out.
pub(super) fn compare_receipts(
    bundle: &ReplayedBundle,
    history: &History<'_>,
    said: &mut Verification,
) -> Result<(), Failure> {
    let (mut later, mut unplaced, mut turned_away) = (Vec::new(), Vec::new(), Vec::new());
    for (ended, lost) in &history.lost {
        check_deposited_again(bundle, *ended, lost)?;
    }
    let leaf_at = |index| Some(bundle.entry(index)?.hash);
    let held = history.compare_receipts(leaf_at, said, |proven| {
        let entry = &proven.entry;
        if let Some(finding) = refusal_before_opening(bundle, proven) {
            turned_away.push(format!("entry {}, {}", entry.index, finding.code));
            return Ok(());
        }
        standing::check_receipt(bundle, proven)?;
        if check_receipt(bundle, proven)? {
            return Ok(());
        }
        if entry.leaf.stream == bundle.scope.session {
            later.push(entry.index);
        } else if proven.statement.is_none() {
            unplaced.push(entry.index);
        }
        Ok(())
    })?;
    if !turned_away.is_empty() {
        said.fact("Refused before the session opened", turned_away.join("; "));
    }
    if !later.is_empty() {
        said.fact("Receipts after the cut-off", later.iter().join(", "));
    }
    if !unplaced.is_empty() {
        said.trust(format!(
            "That these entries are of other sessions, since their receipts lack the statement: {}.",
            unplaced.iter().join(", ")
        ));
    }
    said.trust(match held {
        0 => "That the ledger filed each statement here that it took in for this session. Give a party's receipts (--receipts).",
        _ => "That the ledger filed here each statement for which you gave no receipt.",
    });
    Ok(())
}

/// Only a session that has not opened can turn a party away, and that is kept among the party's own
/// refusals, which no bundle holds.
fn refusal_before_opening<'a>(bundle: &ReplayedBundle, proven: &'a Proven) -> Option<&'a Finding> {
    let (index, ruling) = (proven.entry.index, &proven.entry.ruling);
    let is_before =
        index < bundle.in_session().next()?.index && bundle.scope.founding.key.is_some();
    let is_addressed = bundle.scope.is_addressed(proven.statement.as_ref()?);
    let is_turned_away = !ruling.accepted() && ruling.state.is_none();
    ruling
        .findings
        .first()
        .filter(|_| is_before && is_addressed && is_turned_away)
}

/// Whether the bundle holds the receipt's entry. If not, that must be later or of another stream.
fn check_receipt(bundle: &ReplayedBundle, proven: &Proven) -> Result<bool, Refusal> {
    let (scope, parties) = (&bundle.scope, &bundle.session.parties);
    let (index, leaf) = (proven.entry.index, proven.entry.leaf);
    let statement = proven.statement.as_ref();
    let addressed = statement
        .is_some_and(|it| scope.is_addressed(it) && parties.parties().contains(it.signer()));
    let in_time = bundle.ending.follows(&proven.entry);
    match bundle.entry(index) {
        Some(held) if addressed && !bundle.entries.is_shown(held) => Err(Refusal::Misfiled(index)),
        Some(_) => Ok(true),
        None if !scope.holds(leaf.stream) && addressed => Err(Refusal::Misfiled(index)),
        None if !scope.holds(leaf.stream) => Ok(false),
        None if in_time => Err(Refusal::LeftOut(index)),
        None => {
            let mut entries = bundle.entries.iter();
            let last = entries.rfind(|last| last.leaf.stream == leaf.stream);
            match leaf.check_follows(index, last.map(|last| (last.leaf.position, last.hash))) {
                // A later position only means that other entries came between.
                Err(broken) if broken.position <= broken.due => Err(Refusal::Forked(broken)),
                _ => Ok(false),
            }
        }
    }
}

/// A successor log must not become a way to drop what a party can prove was accepted.
fn check_deposited_again(
    bundle: &ReplayedBundle,
    kept: u64,
    lost: &[Proven],
) -> Result<(), Refusal> {
    let mut earlier = LostEntries::new(kept);
    for proven in lost.iter().sorted_by_key(|it| it.entry.index) {
        let Proven {
            entry, statement, ..
        } = proven;
        let is_back = statement.as_ref().is_some_and(|lost| {
            let restated = earlier.restate(entry, lost).ok().flatten();
            let is_restated = |it: &Statement| {
                it.signer() == lost.signer() && Some(it.message()) == restated.as_ref()
            };
            let own = bundle
                .entries
                .iter()
                .filter(|it| it.ruling.signer == *lost.signer());
            own.filter_map(|it| bundle.entries.disclosed(it).statement())
                .any(|it| it.says_the_same(lost) || is_restated(&it))
        });
        let is_addressed = statement
            .as_ref()
            .is_some_and(|it| bundle.scope.is_addressed(it));
        let is_missing = standing::is_lost(bundle, proven, kept).unwrap_or_else(|| {
            !is_back
                && entry.ruling.accepted()
                && (is_addressed || bundle.scope.holds(entry.leaf.stream))
        });
        if is_missing {
            return Err(Refusal::Lost(entry.index));
        }
    }
    Ok(())
}

pub(super) fn compare_tiles(
    bundle: &ReplayedBundle,
    history: &History<'_>,
    said: &mut Verification,
) -> Result<(), Failure> {
    let (scope, cut_off) = (&bundle.scope, bundle.ending.last);
    let (mut chains, mut later) = (Chains::default(), 0);
    let size = history.walk_tiles(|index, leaf, hash| {
        if !scope.holds(leaf.stream) {
            return Ok(());
        }
        if index <= cut_off && bundle.entry(index).is_none() {
            return Err(Refusal::LeftOut(index));
        }
        later += u64::from(index > cut_off && leaf.stream == scope.session);
        chains.follow(index, &leaf, hash).map_err(Refusal::Forked)
    })?;
    match size {
        Some(size) => {
            said.check(format!(
                "The log's {size} public leaves extend the bundle's tree, fork none of its streams, and hold no other entry of them before the cut-off."
            ));
            said.fact("Entries after the cut-off", later);
        }
        None => said.trust(
            "That the log holds no second branch of these streams. Give the log's tiles (--tiles).",
        ),
    }
    Ok(())
}
