//! How each key was obtained, and each change to an agent's standing or to the policy.

use counterfoil_statement::{Did, EntryIndex, Subject};

use super::names::Names;
use crate::{
    Logged,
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
    pub fn of(names: &Names<'_>, logged: &Logged) -> Self {
        let line = logged.describe();
        Self {
            index: logged.entry.index,
            arrived: clock(logged.entry.ruling.time_ms),
            sentence: capitalised(&names.deed(logged, &line)) + ".",
            quotation: line.quotation,
        }
    }
}

pub(super) fn changes(
    bundle: &ReplayedBundle,
    names: &Names<'_>,
    subject: Subject<'_>,
) -> Vec<Change> {
    bundle
        .about(subject)
        .map(|logged| Change::of(names, logged))
        .collect()
}

pub(super) fn holders<'a>(bundle: &'a ReplayedBundle, names: &Names<'_>) -> Vec<Holder<'a>> {
    let parties = || bundle.session.parties.parties();
    let others = bundle.cut_off.agents.keys();
    let others = others.filter(|did| parties().all(|party| party != *did));
    let was_used = |index| {
        bundle
            .in_session()
            .any(|it| it.entry.ruling.documents.contains(&index))
    };
    let source = |logged: &Logged| match &*logged.entry.ruling.kind {
        "enrol" | "pin" => "The ledger's operator supplied it.",
        _ => "The ledger fetched it from the identifier's own web address.",
    };
    let holder = |did| Holder {
        title: match parties()
            .chain(bundle.session.arbiter())
            .any(|known| known == did)
        {
            true => names.title(did),
            false => "Other signer".into(),
        },
        did,
        documents: bundle
            .about(Subject::Agent(did))
            .filter(|logged| was_used(logged.entry.index))
            .map(|logged| (logged.entry.index, source(logged)))
            .collect(),
        changes: changes(bundle, names, Subject::Agent(did)),
    };
    parties().chain(others).map(holder).collect()
}
