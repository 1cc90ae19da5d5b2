//! How each key was obtained, and each change to an agent's standing or to the policy.

use std::{borrow::Cow, collections::HashSet};

use counterfoil_governance::StandingChange;
use counterfoil_session::Source;
use counterfoil_statement::{Did, EntryIndex};
use itertools::Itertools;

use crate::{
    Logged,
    narrative::Narrator,
    replayed::ReplayedBundle,
    text::{capitalised, clock},
};

pub(super) struct Holder<'a> {
    pub title: String,
    pub did: &'a Did,
    /// Each document that a signature in the session was checked under, and how the ledger came by it.
    pub documents: Vec<(EntryIndex, &'static str)>,
    pub changes: Vec<Change>,
}

pub(super) struct Change {
    pub index: EntryIndex,
    pub arrived: String,
    pub sentence: String,
    pub quotation: Option<String>,
}

impl Change {
    pub fn of(bundle: &ReplayedBundle, logged: &Logged) -> Self {
        let line = logged.describe();
        Self {
            index: logged.index,
            arrived: clock(
                logged
                    .standing()
                    .map_or(logged.ruling.time_ms, |it| it.time_ms),
            ),
            sentence: capitalised(&bundle.deed(&logged.ruling, &line)) + ".",
            quotation: line.quotation,
        }
    }
}

pub(super) fn changes<'a>(
    bundle: &ReplayedBundle,
    logged: impl Iterator<Item = Cow<'a, Logged>>,
) -> Vec<Change> {
    logged.map(|it| Change::of(bundle, &it)).collect()
}

fn is_pinned(logged: &Logged) -> bool {
    match logged.standing() {
        Some(note) => matches!(
            note.change,
            Some(StandingChange::Keys {
                source: Source::Pinned,
                ..
            })
        ),
        None => logged.command().is_some(),
    }
}

pub(super) fn holders(bundle: &ReplayedBundle) -> Vec<Holder<'_>> {
    let parties = || bundle.session.parties.parties();
    let others = bundle.cut_off.agents.keys();
    let others = others.filter(|did| parties().all(|party| party != *did));
    let cited = bundle.in_session().flat_map(|it| &it.ruling.documents);
    let cited: HashSet<&EntryIndex> = cited.collect();
    let source = |logged: &Logged| match is_pinned(logged) {
        true => "The ledger's operator supplied it.",
        false => "The ledger fetched it from the identifier's own web address.",
    };
    let officers = || bundle.officers.iter().map(|it| &it.did);
    let holder = |did| Holder {
        title: match parties()
            .chain(bundle.session.arbiter())
            .chain(officers())
            .contains(did)
        {
            true => bundle.title(did),
            false => "Other signer".into(),
        },
        did,
        documents: bundle
            .about(did)
            .filter(|logged| cited.contains(&logged.index))
            .map(|logged| (logged.index, source(&logged)))
            .collect(),
        changes: changes(bundle, bundle.changes_of(did)),
    };
    parties().chain(others).map(holder).collect()
}
