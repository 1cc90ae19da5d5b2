//! What a reader must know before the rest of the report.

use counterfoil_session::Side;
use counterfoil_statement::{Effect, EntryIndex, Ruling, Subject};

use crate::{replayed::ReplayedBundle, text::capitalised};

const MEASURES: [&str; 3] = ["revoke_key", "revoke_agent", "quarantine"];
/// Findings that only mark a step of a dispute, which has its own place in the summary.
const PROCEDURE: [&str; 4] = [
    "DISPUTE_OPENED",
    "DISPUTE_RESOLVED",
    "REFERRAL_PROPOSED",
    "RESOLUTION_PROPOSED",
];

/// The entry that brought the session to its state, if its message is only asserted.
pub(super) fn state_rests_on(bundle: &ReplayedBundle) -> Option<EntryIndex> {
    let state = &bundle.last().ruling.state;
    let newest_first = bundle.in_session().rev();
    let since = newest_first.take_while(|it| it.ruling.state == *state);
    let entry = since.last()?.index;
    let mut asserted = bundle.session.testimony.iter().filter(|it| !it.is_signed());
    asserted.any(|said| said.entry == entry).then_some(entry)
}

fn entries(indices: impl Iterator<Item = EntryIndex>) -> Option<String> {
    let indices: Vec<String> = indices.map(|index| index.to_string()).collect();
    match indices.split_last()? {
        (only, []) => Some(format!("entry {only}")),
        (last, others) => Some(format!("entries {} and {last}", others.join(", "))),
    }
}

pub(super) fn cautions(bundle: &ReplayedBundle) -> Vec<String> {
    let session = &bundle.session;
    let mut cautions = Vec::new();
    for side in Side::BOTH {
        let Some(did) = session.party(side) else {
            continue;
        };
        let name = capitalised(&bundle.name(did));
        if !session.is_heard(side) {
            let reach = session.deal.profile().if_unheard;
            let reach = reach.map(|it| format!(" {it}")).unwrap_or_default();
            cautions.push(format!(
                "{name} was never heard: it deposited nothing, and may not know of this session.{reach}"
            ));
        }
        let own = bundle.about(Subject::Agent(did));
        let measures = own.filter(|it| MEASURES.contains(&&*it.ruling.kind));
        if let Some(at) = entries(measures.map(|it| it.index)) {
            cautions.push(format!(
                "{name} has had a key revoked or been quarantined: {at}. What arrived before then stands."
            ));
        }
        if session.testimony.equivocated(side) {
            cautions.push(format!(
                "{name} itself deposited two different acts for one step of the deal."
            ));
        }
    }
    let asserted = session.testimony.iter().filter(|it| !it.is_signed());
    let asserted = entries(asserted.map(|it| it.entry));
    cautions
        .extend(asserted.map(|at| format!("Only one party's word for what the other said: {at}.")));

    let mut note = |lead: &str, pick: &dyn Fn(&Ruling) -> bool| {
        let picked = bundle.in_session().filter(|it| pick(&it.ruling));
        let picked = entries(picked.map(|it| it.index));
        cautions.extend(picked.map(|at| format!("{lead}: {at}.")));
    };
    note("A party has objected", &|it| {
        it.accepted() && it.kind == "objection"
    });
    note(
        "Signed, but refused because another signed act took the same place first",
        &|it| it.effect == Effect::Contests,
    );
    note("Refused by the ledger, and kept as evidence", &|it| {
        !it.accepted() && it.effect != Effect::Contests
    });
    note("Accepted with a finding", &|it| {
        it.accepted() && it.findings.iter().any(|it| !PROCEDURE.contains(&&*it.code))
    });
    cautions
}
