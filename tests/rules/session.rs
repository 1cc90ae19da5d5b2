use counterfoil_governance::Enrol;
use counterfoil_rules::Command;
use counterfoil_session::{Role, Unrecorded, World};
use counterfoil_statement::{Protocol, SessionRef, Subject, Verdict};
use serde_json::json;

use crate::harness::{self, TestLedger, between, codes};

fn objection(n: u32) -> serde_json::Value {
    json!({"type": "objection", "text": format!("That is not mine ({n}).")})
}

#[test]
fn only_an_enrolled_agent_opens_a_session_but_the_other_party_may_answer() {
    let mut ledger = TestLedger::new();
    let (buyer, seller) = (ledger.enrolled(1), harness::signer(2));
    let parties = between("s", &buyer, &seller);
    let early = ledger.try_deposit(&seller, Protocol::A2cn, Some(&parties), &objection(0));
    assert_eq!(
        early.unwrap_err(),
        Unrecorded::NotEnrolled(seller.did().clone())
    );
    ledger.deposit(&buyer, Protocol::A2cn, &parties, &objection(0));
    assert_eq!(
        ledger.view(Protocol::A2cn, &parties).unheard,
        [seller.did().clone()]
    );
    assert!(
        ledger
            .deposit(&seller, Protocol::A2cn, &parties, &objection(0))
            .ruling
            .accepted()
    );
    let view = ledger.view(Protocol::A2cn, &parties);
    assert_eq!((view.unheard.len(), view.objectors.len()), (0, 2));
}

#[test]
fn a_strangers_attempt_goes_to_its_own_stream_and_tells_nothing() {
    let mut ledger = TestLedger::new();
    let (buyer, seller, stranger) = (ledger.enrolled(1), ledger.enrolled(2), ledger.enrolled(3));
    let real = between("s", &buyer, &seller);
    let imagined = SessionRef {
        id: "none".into(),
        ..real.clone()
    };
    ledger.deposit(&buyer, Protocol::A2cn, &real, &objection(0));
    for parties in [&real, &imagined] {
        let entry = ledger.deposit(&stranger, Protocol::A2cn, parties, &objection(0));
        assert_eq!(
            entry.leaf.stream,
            ledger.stream(Subject::Refusals(stranger.did()))
        );
        assert_eq!(codes(&entry), ["NOT_SESSION_PARTY"]);
        assert_eq!(entry.ruling.state, None);
    }
    assert_eq!(ledger.view(Protocol::A2cn, &real).entries, 1);
}

#[test]
fn neither_party_can_use_up_the_others_room() {
    let mut ledger = TestLedger::new();
    let (buyer, seller) = (ledger.enrolled(1), harness::signer(2));
    let parties = between("s", &buyer, &seller);
    let first = ledger
        .deposit(&buyer, Protocol::A2cn, &parties, &objection(0))
        .index;
    let more = |n| ledger.sign(&buyer, Protocol::A2cn, Some(&parties), &objection(n));
    ledger.submit_all(Vec::from_iter((1..1_000).map(more)));
    let mut again = |n| {
        ledger
            .try_deposit(&buyer, Protocol::A2cn, Some(&parties), &objection(n))
            .unwrap_err()
    };
    assert_eq!(again(1_000), Unrecorded::SessionFull);
    assert_eq!(again(0), Unrecorded::Repeat(first));
    assert!(
        ledger
            .deposit(&seller, Protocol::A2cn, &parties, &objection(1))
            .ruling
            .accepted()
    );
}

#[test]
fn only_the_operator_gives_orders_and_an_auditor_opens_no_session() {
    let mut ledger = TestLedger::new();
    let (agent, auditor) = (ledger.enrolled(1), harness::signer(2));
    ledger.order(json!({"type": "enrol", "did": agent.did(), "organisation": "Acme"}));
    let order = Command::Enrol(Enrol {
        organisation: Some("Acme".into()),
        role: Some(Role::Auditor),
        ..Enrol::new(auditor.did().clone())
    });
    let usurped = ledger
        .try_deposit(&agent, Protocol::Ledger, None, &order.to_value())
        .unwrap();
    assert_eq!(codes(&usurped), ["NOT_AUTHORISED"]);
    assert!(ledger.agent(auditor.did()).is_none());
    ledger.order(order.to_value());
    let opened = ledger.deposit(
        &auditor,
        Protocol::A2cn,
        &between("s", &auditor, &agent),
        &objection(0),
    );
    assert_eq!(
        (opened.ruling.verdict, opened.ruling.state),
        (Verdict::Refused, None)
    );
}

#[test]
fn a_policy_can_be_changed_back_but_the_same_order_twice_is_a_repeat() {
    let mut ledger = TestLedger::new();
    let set = |rule| json!({"type": "set_policy", "enrolment": rule});
    ledger.order(set("open"));
    ledger.order(set("closed"));
    let reopened = ledger.order(set("open"));
    let again = ledger.try_deposit(
        &ledger.operator.clone(),
        Protocol::Ledger,
        None,
        &set("open"),
    );
    assert_eq!(again.unwrap_err(), Unrecorded::Repeat(reopened.index));
    let parties = between("s", &harness::signer(1), &harness::signer(2));
    let entry = ledger.deposit(&harness::signer(1), Protocol::A2cn, &parties, &objection(0));
    assert_eq!(entry.ruling.policy, reopened.index);
}

#[test]
fn a_malformed_message_is_refused_by_the_member_at_fault_without_quoting_it() {
    let mut ledger = TestLedger::new();
    let buyer = ledger.enrolled(1);
    let parties = between("s", &buyer, &harness::signer(2));
    let entry = ledger.deposit(
        &buyer,
        Protocol::A2cn,
        &parties,
        &json!({"type": "objection", "text": 95_000}),
    );
    assert_eq!(
        entry.ruling.findings[0].detail,
        "The objection is malformed: text: expected a string."
    );
    let typo = ledger.order(json!({"type": "enrol", "did": buyer.did(), "anchr": false}));
    assert!(typo.ruling.findings[0].detail.contains("anchr"));
}
