//! What a reader must know before the rest of the report.

use counterfoil_governance::StandingChange;
use counterfoil_session::Side;
use counterfoil_statement::{Effect, Entry, EntryIndex, Ruling, Voice};

use crate::{
    Logged, loss,
    narrative::Narrator,
    replayed::ReplayedBundle,
    text::{capitalised, visible},
};

/// Findings that only mark a step of a dispute or a voice, which have their own places in the summary.
const PROCEDURE: [&str; 11] = [
    "DISPUTE_CLOSING",
    "CLOSING_CANCELLED",
    "DISPUTE_CLOSED",
    "COMPLAINT_LAPSED",
    "TIME_EXTENDED",
    "ONLY_FILED",
    "SENT_AND_REFUSED",
    "DISPUTE_OPENED",
    "DISPUTE_RESOLVED",
    "REFERRAL_PROPOSED",
    "RESOLUTION_PROPOSED",
];

/// The entry that brought the session to its state, if its message is only asserted.
pub(super) fn state_rests_on(bundle: &ReplayedBundle) -> Option<EntryIndex> {
    let state = &bundle.in_session().next_back()?.ruling.state;
    let newest_first = bundle.in_session().rev();
    let since = newest_first.take_while(|it| it.ruling.state == *state);
    let entry = since.last()?.index;
    let mut asserted = bundle.session.testimony.iter().filter(|it| !it.is_signed());
    asserted.any(|said| said.entry == entry).then_some(entry)
}

fn is_measure(logged: &Logged) -> bool {
    use StandingChange::{KeyRevoked, Quarantined, Revoked};
    match logged.standing() {
        Some(note) => matches!(
            note.change,
            Some(KeyRevoked { .. } | Revoked {} | Quarantined {})
        ),
        None => ["revoke_key", "revoke_agent", "quarantine"].contains(&&*logged.ruling.kind),
    }
}

fn entries(indices: impl Iterator<Item = EntryIndex>) -> Option<String> {
    let indices: Vec<String> = indices.map(|index| index.to_string()).collect();
    match indices.split_last()? {
        (only, []) => Some(format!("entry {only}")),
        (last, others) => Some(format!("entries {} and {last}", others.join(", "))),
    }
}

/// Version 1 of the rules took as signed some numbers whose digits no signature fixes.
pub(crate) fn rounded_numbers(bundle: &ReplayedBundle) -> Option<String> {
    // Later rules make this check as they authenticate, so it need not be made again.
    let is_rounded = |it: &&Entry| {
        it.ruling.rules < 2
            && bundle
                .load(it)
                .accepted()
                .is_some_and(|it| it.check_numbers().is_err())
    };
    let at = entries(bundle.in_session().filter(is_rounded).map(|it| it.index))?;
    Some(format!(
        "The last digits of a long number rest only on its depositor's word, since RFC 8785 rounds it: {at}."
    ))
}

/// The erasure of an approver, or of another whose signature is only inside a party's message.
pub(crate) fn erased_agents(bundle: &ReplayedBundle) -> Option<String> {
    let erased = Vec::from_iter(bundle.cut_off.erased.iter().map(|did| did.as_str()));
    let mut caution = format!(
        "By the ledger's word it has erased {}, so nothing shows whether that signer's keys had been revoked.",
        (!erased.is_empty()).then(|| erased.join(" and "))?
    );
    if let Some(at) = entries(bundle.replay.seen.on_erased.iter().copied()) {
        caution += &format!(" For that reason, these rulings cannot be checked: {at}.");
    }
    Some(caution)
}

/// What one party keeps from the other, for whom the bundle was made.
pub(crate) fn withheld(bundle: &ReplayedBundle) -> Option<String> {
    let (kept, seen) = (
        bundle.session.deal.profile().confidential.as_ref()?,
        &bundle.replay.seen,
    );
    let mut caution = format!(
        "While no dispute is open, the {} does not read {}. This bundle has only the ledger's word for {}, and for any finding that rests on it. The {}'s has all.",
        bundle.role(kept.owner.other()),
        kept.noun,
        entries(seen.withheld.iter().copied())?,
        bundle.role(kept.owner),
    );
    if let Some(at) = entries(seen.on_withheld.iter().copied()) {
        caution += &format!(" For that reason, these rulings cannot be checked: {at}.");
    }
    Some(caution)
}

pub(super) fn cautions(bundle: &ReplayedBundle) -> Vec<String> {
    let session = &bundle.session;
    let mut cautions = Vec::from_iter(bundle.policy_entries().filter_map(|it| loss::of(&it)));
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
        let own = bundle.changes_of(did);
        let measures = own.filter(|it| is_measure(it));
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
    for (is_vouched, lead) in [
        (true, "Only one party's word for what the other said"),
        (false, "Only filed, with nobody's word for who wrote it"),
    ] {
        let asserted = session
            .testimony
            .iter()
            .filter(|it| !it.is_signed() && it.owned_by(it.witness()) == is_vouched);
        cautions.extend(entries(asserted.map(|it| it.entry)).map(|at| format!("{lead}: {at}.")));
    }
    cautions.extend(rounded_numbers(bundle));
    cautions.extend(erased_agents(bundle));
    cautions.extend(withheld(bundle));
    cautions.extend(
        session
            .deal
            .describe(session)
            .cautions
            .iter()
            .map(|it| visible(it)),
    );
    if let Some(linked) = &session.deal.profile().linked {
        let at = entries(bundle.replay.seen.linked.iter().copied());
        cautions.extend(at.map(|at| format!("{} is the ledger's word: {at}.", linked.on_trust)));
    }

    let mut note = |lead: &str, pick: &dyn Fn(&Ruling) -> bool| {
        let picked = bundle
            .in_session()
            .filter(|it| pick(&it.ruling) && bundle.take_up_of(it.index).is_none());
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
        !it.accepted() && it.effect != Effect::Contests && !it.waiting
    });
    note(
        "Deposited before a message that it follows, and never taken up",
        &|it| it.waiting,
    );
    note(
        "Sent and refused by the other party, on its sender's word",
        &|it| it.accepted() && it.voice == Some(Voice::Refused),
    );
    note("Accepted with a finding", &|it| {
        it.accepted() && it.findings.iter().any(|it| !PROCEDURE.contains(&&*it.code))
    });
    cautions
}
