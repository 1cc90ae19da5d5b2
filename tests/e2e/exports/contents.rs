//! What an export holds, and who may have it.

use counterfoil_acnbp::Outcome;
use counterfoil_client::Role;
use counterfoil_testkit::acnbp;
use serde_json::json;

use super::*;
use crate::harness::Export;

#[tokio::test]
async fn an_export_has_every_session_and_each_thing_that_an_auditor_asks_about() {
    let firm = Firm::busy().await;
    let export = firm
        .ledger
        .export(&firm.officer, json!({"terms": true}))
        .await;
    assert_eq!(
        export.column("sessions", "id"),
        ["plain", "approved", "unapproved", "shake"]
    );
    assert_eq!(
        export.column("sessions", "total_minor")[..2],
        [10_500_000, PRICE]
    );
    assert!(!export.holds("none-of-theirs"));

    let events = &export.summary()["events"];
    for (kind, count) in [
        ("system_declared", 2),
        ("policy_change", 2),
        ("threshold_crossed", 2),
        ("approval", 1),
        ("went_on_unapproved", 1),
        ("mandate_breach", 1),
        ("stop", 1),
        ("override", 1),
        ("handshake_refused", 1),
        ("downgrade", 1),
        ("dispute_opened", 1),
        ("incident", 1),
        ("disclosure", 1),
        // Its sender is unknown, so only the operator is told.
        ("replay", 0),
    ] {
        assert_eq!(events[kind]["all"], count, "{kind}");
    }
    let outcomes = export.rows("outcomes").into_iter();
    let outcomes = outcomes.map(|it| {
        json!([
            it["version"],
            it["sessions"],
            it["agreed"],
            it["disputed"],
            it["went_on_unapproved"]
        ])
    });
    assert_eq!(
        Vec::from_iter(outcomes),
        [json!(["1.10", 2, 1, 1, 1]), json!(["1.9", 1, 1, 0, 0])]
    );
    assert_eq!(
        export.column("handshakes", "verdict"),
        ["accepted", "refused"]
    );
    assert_eq!(export.column("incidents", "status"), ["overdue"]);

    let approved = &export.rows("a2cn/000001")[1];
    assert_eq!(approved["export_type"], "a2cn_compliance_export");
    assert_eq!(approved["approval_receipts"].as_array().unwrap().len(), 1);
    assert_eq!(
        approved["audit_log"]["audit_metadata"]["human_oversight_present"],
        true
    );
    assert_eq!(
        approved["transaction_record"]["agreed_terms"]["total_value"],
        PRICE
    );

    let operator = firm.ledger.operator();
    let whole = firm
        .ledger
        .export(&operator, json!({"organisation": "TechCorp"}))
        .await;
    let events = &whole.summary()["events"];
    assert_eq!(
        [&events["replay"]["all"], &events["disclosure"]["all"]],
        [1, 2]
    );
}

#[tokio::test]
async fn by_default_an_export_has_no_terms_and_the_same_figures() {
    let firm = Firm::busy().await;
    let with = firm
        .ledger
        .export(&firm.officer, json!({"terms": true}))
        .await;
    let without = firm.ledger.export(&firm.officer, json!({})).await;
    for term in [SECRET, &(PRICE / 100).to_string(), "seat_count"] {
        assert_eq!(
            (with.holds(term), without.holds(term)),
            (true, false),
            "{term}"
        );
    }
    let figures = |export: &Export| {
        let mut summary = export.summary();
        summary["events"]["disclosure"].take();
        let tables = ["outcomes", "handshakes", "incidents", "systems"].map(|it| export.rows(it));
        (
            ["events", "findings", "states"].map(|it| summary[it].take()),
            tables,
        )
    };
    assert_eq!(figures(&with), figures(&without));
}

#[tokio::test]
async fn the_command_saves_an_export_that_verifies_with_the_server_gone() {
    let mut firm = Firm::new().await;
    firm.deal("renewal").await;
    let export = "export --zone UTC --signer officer.jwk --out";
    firm.ledger
        .run(&format!("{export} q1.zip"))
        .exits(0)
        .says("Verified: a compliance export");
    let size = firm.ledger.size().await;
    firm.ledger
        .run(&format!("{export} q1.zip"))
        .exits(2)
        .says("never overwritten");
    firm.ledger
        .run(&format!("{export} absent/q1.zip"))
        .exits(2)
        .says("cannot write in absent");
    assert_eq!(firm.ledger.size().await, size);

    firm.ledger.stop();
    for command in ["fsck", "rebuild"] {
        firm.ledger.run(&format!("{command} --data data")).exits(0);
    }
    let said = firm.ledger.run("verify q1.zip --json").exits(0).json();
    assert!(
        said["facts"]
            .as_array()
            .unwrap()
            .contains(&json!(["Sessions", "1"]))
    );
    firm.ledger
        .run(&format!("init --data other --origin {ORIGIN}"))
        .exits(0);
    firm.ledger
        .run("verify q1.zip --key other/log.vkey")
        .exits(1);
}

#[tokio::test]
async fn each_exports_only_its_own_affairs_and_a_refusal_logs_nothing() {
    let firm = Firm::new().await;
    let Firm {
        ledger,
        buyer,
        officer,
        seller,
    } = &firm;
    firm.deal("renewal").await;
    let auditor = ledger.enrol(&stranger(), "TechCorp", Role::Auditor).await;
    let (operator, size) = (ledger.operator(), ledger.size().await);
    let (ours, theirs) = (buyer.signer().did(), seller.signer().did());
    for (caller, request, status) in [
        (buyer, json!({"organisation": "TechCorp"}), 403),
        (buyer, json!({"agent": theirs}), 403),
        (officer, json!({"organisation": "Acme"}), 403),
        (officer, json!({"agent": theirs}), 403),
        (&ledger.outsider(), json!({}), 403),
        (
            officer,
            json!({"organisation": "TechCorp", "agent": ours}),
            400,
        ),
        (officer, json!({"since": "2026"}), 400),
        (&operator, json!({}), 400),
        (&operator, json!({"organisation": "Techcorp"}), 404),
        (&operator, json!({"agent": "did:web:mistyped.example"}), 404),
    ] {
        assert_eq!(
            ledger.ask_export(caller, request.clone()).await.problem().0,
            status,
            "{request}"
        );
    }
    assert_eq!(ledger.size().await, size);
    for (caller, request, agents) in [
        (buyer, json!({}), 1),
        (seller, json!({}), 1),
        (officer, json!({"agent": ours}), 1),
        (&auditor, json!({}), 3),
    ] {
        let summary = ledger.export(caller, request).await.summary();
        assert_eq!([&summary["agents"], &summary["sessions"]], [agents, 1]);
    }
}

#[tokio::test]
async fn sessions_of_every_kind_fill_several_parts_and_each_is_there_once() {
    let firm = Firm::new().await;
    let cast = acnbp::Cast::generate();
    let second = firm
        .ledger
        .enrol(&cast.requester, "TechCorp", Role::Agent)
        .await;
    for step in acnbp::translation(&cast, "contract", (now() - 120) * 1000, Outcome::Committed) {
        let deposit = Deposit::in_session(Protocol::Acnbp, &step.session, step.message);
        firm.ledger
            .client(&step.signer)
            .deposit(&deposit)
            .await
            .unwrap();
    }
    let mut deposits = Vec::new();
    for number in 0..220 {
        let mut deal = negotiation(&firm.buyer, &second, &format!("inside-{number}"));
        deposits.extend(in_a2cn(&deal.pending(), [deal.init()]));
        deposits.extend(in_a2cn(&deal.parties(), deal.agree(&[100])));
    }
    all_accepted(&firm.buyer, &deposits).await;

    let listed = firm.officer.all_sessions(Default::default()).await.unwrap();
    let listed = Vec::from_iter(listed.iter().rev().map(|it| json!(it.key)));
    for terms in [false, true] {
        let export = firm
            .ledger
            .export(&firm.officer, json!({"terms": terms}))
            .await;
        assert!(export.0.contains_key("sessions/000002.jsonl"));
        assert_eq!(export.column("sessions", "session"), listed);
    }
}

#[tokio::test]
async fn a_binding_that_is_aborted_for_cause_counts_as_aborted_and_disputed() {
    let ledger = Ledger::start();
    let (requester, _) = crate::acnbp::example(&ledger, "job", Outcome::Aborted).await;
    for terms in [true, false] {
        let export = ledger.export(&requester, json!({"terms": terms})).await;
        let figures =
            ["agreed", "not_agreed", "disputed"].map(|name| export.column("outcomes", name));
        // Two other providers were turned down.
        assert_eq!(figures, [[json!(0)], [json!(3)], [json!(1)]]);
    }
}
