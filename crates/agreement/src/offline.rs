//! Acts in a person's files: the record of an agreement, and the session of each act.

use counterfoil_session::{
    CheckedRecord, Given, Messages, Sorted, SortedMessage, Sorter, Unverified, refuse,
    time::{format_ms, parse_ms},
};
use counterfoil_statement::{Did, Finding};
use serde_json::{Value, json};

use crate::{act::Act, payload::Payload};

pub(crate) const SORTER: Sorter = Sorter {
    knows: |value| Act::knows(value) && value.get("jws").is_some(),
    sort,
};

pub(crate) fn record(proposal: &str, acceptance: &str) -> Value {
    json!({"record_type": "counterfoil_agreement", "proposal": proposal, "acceptance": acceptance})
}

fn verify(act: &Act, given: Given<'_>) -> Result<(), Unverified> {
    let did = act.kid.did();
    let mut keys = given.keys(did)?.into_iter();
    let Some((_, key)) = keys.find(|(id, _)| did.is_key() || *id == act.kid) else {
        let detail = format!(
            "The document does not list {}: give the one of that time too.",
            act.kid
        );
        return Err(Unverified::Undecided(Finding::new("KEY_NOT_FOUND", detail)));
    };
    Ok(act.verify(&key)?)
}

fn facts(proposal: &Act, acceptance: &Act) -> Result<Vec<(&'static str, String)>, Finding> {
    let (Payload::Propose(terms), Payload::Accept(answer)) =
        (&proposal.payload, &acceptance.payload)
    else {
        return refuse(
            "INVALID_REQUEST",
            "A record has a proposal and an acceptance.",
        );
    };
    if answer.proposal != proposal.hash || acceptance.session != proposal.session {
        return refuse(
            "INVALID_REFERENCE",
            "The acceptance is of another proposal.",
        );
    }
    if acceptance.author == proposal.author {
        return refuse("NOT_AUTHOR", "One party has signed both acts.");
    }
    if terms
        .expires
        .as_deref()
        .and_then(parse_ms)
        .is_some_and(|it| it < acceptance.time_ms)
    {
        return refuse(
            "OFFER_EXPIRED",
            "The acceptance is dated after the proposal had expired.",
        );
    }
    let signer = |act: &Act| format!("{}, dated {}", act.kid.did(), format_ms(act.time_ms));
    let price = terms.amount.as_ref().and_then(|it| it.money());
    let mut facts = vec![
        ("Deal", format!("agreement {}", proposal.session.id)),
        ("Proposed by", signer(proposal)),
        ("Accepted by", signer(acceptance)),
    ];
    facts.extend(price.map(|it| ("Price", it.to_string())));
    facts.extend(
        terms
            .document_sha256
            .clone()
            .map(|it| ("Document's SHA-256", it)),
    );
    facts.push(("Terms", proposal.terms().to_string()));
    Ok(facts)
}

pub(crate) fn check_record(
    record: &Value,
    given: Given<'_>,
) -> Option<Result<CheckedRecord, Unverified>> {
    let (proposal, acceptance) = (record["proposal"].as_str()?, record["acceptance"].as_str()?);
    let check = || {
        let (proposal, acceptance) = (Act::read(proposal)?, Act::read(acceptance)?);
        let facts = facts(&proposal, &acceptance)?;
        verify(&proposal, given)?;
        verify(&acceptance, given)?;
        Ok(CheckedRecord {
            facts,
            checked: &[
                "One party signed these terms, and the other signed its acceptance of them. Both acts name both parties.",
            ],
            on_trust: &[
                "The dates, and that the proposal was not withdrawn or amended: no ledger is involved. The session's bundle shows the order of events.",
            ],
        })
    };
    Some(check())
}

/// By the times that they state, and within one second in the order of a deal.
fn sort(messages: &[&Value], depositor: &Did, given: Given<'_>) -> Sorted {
    let mut sorted = Sorted::default();
    let mut acts = sorted.read::<Act>(messages);
    acts.sort_by_cached_key(|(_, act)| {
        let step = match &act.payload {
            Payload::Propose(it) => u8::from(it.replaces.is_some()),
            Payload::Accept(_) | Payload::Decline(_) | Payload::Withdraw(_) => 2,
            Payload::Deliver(_) => 3,
            Payload::Confirm(_) => 4,
        };
        let it = act.session.clone();
        (it.id, it.initiator, it.responder, act.time_ms, step)
    });
    for acts in acts.chunk_by(|(_, one), (_, other)| one.session == other.session) {
        let message = |(position, act): &(usize, Act)| SortedMessage {
            position: *position,
            author: Some(act.author),
            is_signed: act.kid.did() == depositor && verify(act, given).is_ok(),
        };
        sorted.sessions.push((
            acts[0].1.session.clone(),
            acts.iter().map(message).collect(),
        ));
    }
    sorted
}
