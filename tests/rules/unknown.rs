//! An order about something that the ledger does not know.

use counterfoil_rules::LostEntries;
use counterfoil_session::{AgentStatus, World, time};
use counterfoil_statement::{Entry, Protocol};
use counterfoil_testkit::a2cn;
use serde_json::{Value, json};

use crate::{
    dispute::{Seller, Story},
    harness::{TestLedger, codes, signer},
};

/// Each order that presumes something, with a slip in it, and the code that it gets.
fn mistyped(ledger: &mut TestLedger) -> Vec<(Protocol, Value, &'static str)> {
    let agent = signer(1).named("did:web:agent.example#key-1".parse().unwrap());
    let did = agent.did();
    ledger.order(json!({"type": "enrol", "did": did, "organisation": "TechCorp", "document": agent.document()}));
    ledger.order(json!({"type": "set_policy", "enrolment": "open", "classifications": ["secret"]}));
    let record = json!({"type": "register", "record": {"credentials": [{"name": "ISO 27001"}]}});
    ledger
        .try_deposit(&agent, Protocol::Registry, None, &record)
        .unwrap();
    let (typo, now) = (
        |n| format!("did:web:agnet{n}.example"),
        time::format_ms(ledger.now_ms),
    );
    let (seat, expires) = (
        json!({"role": "officer", "organisation": "Techcorp"}),
        time::format_ms(ledger.now_ms + 1),
    );
    ledger.order(
        json!({"type": "enrol", "did": typo(7), "role": "officer", "organisation": "Techcorp"}),
    );
    let (no_agent, no_organisation) = ("AGENT_NOT_FOUND", "ORGANISATION_NOT_FOUND");
    let orders = [
        (json!({"type": "revoke_agent", "did": typo(1)}), no_agent),
        (json!({"type": "quarantine", "did": typo(2)}), no_agent),
        (
            json!({"type": "revoke_key", "did": signer(1).did(), "key": signer(1).kid()}),
            no_agent,
        ),
        (
            json!({"type": "revoke_key", "did": did, "key": signer(2).kid()}),
            "KEY_NOT_FOUND",
        ),
        (
            json!({"type": "supports", "did": typo(3), "wire": "a2cn", "version": "0.3"}),
            no_agent,
        ),
        (
            json!({"type": "declare_system", "agent": typo(4), "name": "Buyer", "version": "1", "role": "both"}),
            no_agent,
        ),
        (
            json!({"type": "intervention", "agent": typo(5), "action": "stop"}),
            no_agent,
        ),
        (
            json!({"type": "incident", "agent": typo(6), "id": "1", "class": "other", "aware_at": now}),
            no_agent,
        ),
        // An officer is no agent.
        (
            json!({"type": "invite", "invitation": signer(3).did(), "seat": seat, "expires": expires}),
            no_organisation,
        ),
        (
            json!({"type": "set_policy", "levels": {"secert": "advanced"}}),
            "CLASSIFICATION_UNKNOWN",
        ),
    ];
    let attest = json!({"type": "attest", "did": did, "credential": "ISO 27010", "revoked": true});
    let orders = orders
        .into_iter()
        .map(|(order, code)| (Protocol::Ledger, order, code));
    orders
        .chain([(Protocol::Registry, attest, "CREDENTIAL_NOT_FOUND")])
        .collect()
}

fn give(ledger: &mut TestLedger, protocol: Protocol, order: &Value, insist: Option<bool>) -> Entry {
    let mut order = order.clone();
    insist
        .into_iter()
        .for_each(|it| order["insist"] = it.into());
    ledger
        .try_deposit(&ledger.operator.clone(), protocol, None, &order)
        .unwrap()
}

#[test]
fn it_is_refused_unless_the_operator_insists() {
    let mut ledger = TestLedger::new();
    for (protocol, order, code) in mistyped(&mut ledger) {
        for insist in [None, Some(false)] {
            let entry = give(&mut ledger, protocol, &order, insist);
            assert_eq!(
                (entry.ruling.accepted(), codes(&entry)),
                (false, vec![code]),
                "{order}"
            );
        }
        assert!(
            give(&mut ledger, protocol, &order, Some(true))
                .ruling
                .accepted(),
            "{order}"
        );
    }
}

#[test]
fn the_first_rules_took_it_and_knew_no_insisting_and_deposited_again_it_insists() {
    let mut ledger = TestLedger::under(1);
    for (protocol, order, _) in mistyped(&mut ledger) {
        let insisted = give(&mut ledger, protocol, &order, Some(true)).ruling;
        assert!(
            insisted.kind == "unknown"
                && insisted.findings[0]
                    .detail
                    .contains("unknown field `insist`")
        );
        assert!(
            give(&mut ledger, protocol, &order, None).ruling.accepted(),
            "{order}"
        );
        let (entry, parsed) = ledger.log.last().unwrap();
        let again = LostEntries::new(0)
            .restate(entry, &parsed.statement)
            .unwrap();
        assert_eq!(again.unwrap()["insist"], true);
    }
}

#[test]
fn whoever_is_in_a_session_is_known_though_it_is_not_enrolled() {
    let mut story = Story::agreed(json!({}));
    let (grantee, expires) = (
        signer(50).did().clone(),
        time::format_ms(story.ledger.now_ms + 1),
    );
    story.says(
        Seller,
        json!({"type": "grant", "grantee": grantee, "scope": "record", "expires": expires}),
    );
    let play = a2cn::play(&Seller.signer(), &signer(51), "other", story.ledger.now_ms);
    let (seller, pending) = (Seller.signer(), play.pending());
    let opened = story
        .ledger
        .try_deposit(&seller, Protocol::A2cn, Some(&pending), &play.init());
    assert!(opened.unwrap().ruling.accepted());
    for did in [signer(51).did().clone(), grantee] {
        assert!(story.ledger.agent(&did).is_none());
        story
            .ledger
            .order(json!({"type": "revoke_agent", "did": did}));
        assert_eq!(story.ledger.status(&did), AgentStatus::Revoked);
    }
}

#[test]
fn what_an_earlier_order_of_the_same_commit_brought_is_known() {
    let (mut ledger, [agent, officer]) = (
        TestLedger::new(),
        [1, 2].map(|seed| signer(seed).did().clone()),
    );
    let seat = json!({"role": "auditor", "organisation": "TechCorp"});
    let expires = time::format_ms(ledger.now_ms + 1);
    let orders = [
        json!({"type": "enrol", "did": agent, "organisation": "TechCorp"}),
        json!({"type": "enrol", "did": officer, "organisation": "TechCorp", "role": "officer"}),
        json!({"type": "invite", "invitation": signer(3).did(), "seat": seat, "expires": expires}),
        json!({"type": "quarantine", "did": officer}),
    ];
    ledger.submit_all(orders.map(|it| ledger.sign(&ledger.operator, Protocol::Ledger, None, &it)));
    assert!(ledger.log.iter().all(|(entry, _)| entry.ruling.accepted()));
    assert_eq!(ledger.status(&officer), AgentStatus::Quarantined);
}
