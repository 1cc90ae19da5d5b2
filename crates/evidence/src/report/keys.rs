//! How each key was obtained, and each change to an agent's standing or to the policy.

use counterfoil_statement::{EntryIndex, Subject};

use super::{cast::Cast, timeline::deed};
use crate::text::{capitalised, clock, passage};
use crate::{Logged, replayed::ReplayedBundle};

pub(super) struct Holder {
    pub title: String,
    pub did: String,
    /// The identifier is the key.
    pub proves_itself: bool,
    /// Each document that a signature in the session was checked under, and how the ledger came by it.
    pub documents: Vec<(EntryIndex, &'static str)>,
    pub changes: Vec<Change>,
}

pub(super) struct Change {
    pub index: EntryIndex,
    pub arrived: String,
    pub sentence: String,
    pub ground: Option<String>,
}

pub(super) fn changes(
    bundle: &ReplayedBundle,
    cast: &Cast<'_>,
    subject: Subject<'_>,
) -> Vec<Change> {
    let change = |logged: &Logged| Change {
        index: logged.entry.index,
        arrived: clock(logged.entry.ruling.time_ms),
        sentence: capitalised(&deed(cast, logged)) + ".",
        ground: passage(&logged.message()["ground"]),
    };
    bundle.about(subject).map(change).collect()
}

pub(super) fn holders(bundle: &ReplayedBundle, cast: &Cast<'_>) -> Vec<Holder> {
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
            true => cast.title(did),
            false => "Other signer".into(),
        },
        did: did.to_string(),
        proves_itself: did.is_key(),
        documents: bundle
            .about(Subject::Agent(did))
            .filter(|logged| was_used(logged.entry.index))
            .map(|logged| (logged.entry.index, source(logged)))
            .collect(),
        changes: changes(bundle, cast, Subject::Agent(did)),
    };
    parties().chain(others).map(holder).collect()
}
