//! Erasure, down to the bytes in the data folder, and the requests around it.

use std::{
    io::{Read, Write},
    net::TcpStream,
    time::{Duration, Instant},
};

use counterfoil_client::{
    AlertQuery, Client, Deposit, Protocol, RegistryMessage, ReputationQuery, RetentionQuery, Role,
    SessionKey, SessionRef, Signer,
};
use counterfoil_custody::FileHash;
use counterfoil_statement::AccessToken;
use counterfoil_testkit::a2cn::terms;
use serde_json::{Value, json};

use crate::harness::{
    Form, Ledger, ORIGIN, Run, accepted, all_accepted, codes, completed_deal, in_a2cn, negotiation,
    now, stranger, traces,
};
use crate::reputation::job;

/// It repeats itself, so a compressed block never holds it as it is.
const MARKER: &str = "Qz7marker-Qz7marker-Qz7marker-Qz7marker-Qz7marker";
const PATIENCE: Duration = Duration::from_secs(60);

pub fn order(message: Value) -> Deposit {
    Deposit::outside_sessions(Protocol::Ledger, message)
}

fn run_as(ledger: &Ledger, who: &Client, arguments: &str) -> Run {
    ledger
        .desk
        .write("me.jwk", who.signer().private_jwk().to_string());
    ledger.run(&format!("{arguments} --signer me.jwk"))
}

async fn verifies(ledger: &Ledger, reader: &Client, key: SessionKey) {
    ledger
        .desk
        .write("deal.zip", reader.bundle(key).await.unwrap());
    ledger
        .run(&format!(
            "verify deal.zip --key {} --tiles {}",
            ledger.key, ledger.url
        ))
        .exits(0);
}

fn forms(ledger: &Ledger, text: &str) -> Vec<Form> {
    let found = traces(&ledger.desk.path("data"), text);
    let mut forms = Vec::from_iter(found.into_iter().map(|(_, form)| form));
    forms.sort_unstable();
    forms.dedup();
    forms
}

#[track_caller]
fn assert_gone(ledger: &Ledger, text: &str) {
    assert_eq!(traces(&ledger.desk.path("data"), text), []);
    assert!(!ledger.desk.read("server.log").contains(text));
}

fn assert_rebuilds(ledger: &mut Ledger) {
    ledger.stop();
    for command in ["fsck", "rebuild", "fsck"] {
        ledger.run(&format!("{command} --data data")).exits(0);
    }
    ledger.resume();
}

/// A settled deal with the marker in every place that a session can put text.
struct Marked {
    ledger: Ledger,
    buyer: Signer,
    /// Enrolled, and no party.
    meddler: Signer,
    parties: SessionRef,
    key: SessionKey,
    /// The meddler's own deal with the buyer.
    other: SessionKey,
}

impl Marked {
    async fn planted() -> Self {
        let mut ledger = Ledger::start();
        let (buyer, seller) = (ledger.agent("Buyer").await, ledger.agent("Seller").await);
        let meddler = ledger.agent("Meddler").await;
        let other = completed_deal(&meddler, &buyer, "other").await;

        let mut deal = negotiation(&buyer, &seller, "marked");
        deal.params["subject"] = MARKER.into();
        let mut offered = terms(9_500_000);
        // Terms this large are stored in rows of their own, beside the session's.
        offered["custom_terms"] = json!({"note": MARKER, "annex": "x".repeat(8 << 10)});
        let (init, ack, parties) = (deal.init(), deal.ack(), deal.parties());
        all_accepted(&buyer, &in_a2cn(&deal.pending(), [init.clone()])).await;
        let key = all_accepted(
            &buyer,
            &in_a2cn(&parties, [init, ack, deal.initiator().offers(offered)]),
        )
        .await[0]
            .session
            .unwrap();
        let says = |message| Deposit::in_session(Protocol::A2cn, &parties, message);
        accepted(&seller, says(deal.responder().accepts())).await;

        let exhibit = json!({"type": "exhibit", "name": "note.txt", "sha256": FileHash::of(MARKER.as_bytes()), "bytes": MARKER.len()});
        accepted(&buyer, says(json!({"type": "complaint", "ground": "quality", "role": "requester", "text": MARKER}))).await;
        accepted(&buyer, says(exhibit)).await;
        buyer.upload_exhibit(key, MARKER.into()).await.unwrap();
        for party in [&buyer, &seller] {
            accepted(party, says(json!({"type": "settlement", "text": MARKER}))).await;
        }
        let attempt = meddler
            .deposit(&says(json!({"type": "objection", "text": MARKER})))
            .await;
        assert_eq!(codes(&attempt.unwrap()), ["NOT_SESSION_PARTY"]);

        // A restart moves the write-ahead log and the projections into compressed tables. What follows is in the new log.
        let (buyer, meddler) = (buyer.signer().clone(), meddler.signer().clone());
        ledger.restart();
        let request = json!({"type": "request_erasure", "session": key, "ground": MARKER});
        let alert = format!(
            "{}-1",
            accepted(&ledger.client(&buyer), order(request)).await.index
        );
        accepted(
            &ledger.operator(),
            order(json!({"type": "acknowledge", "alert": alert, "note": MARKER})),
        )
        .await;
        assert_eq!(forms(&ledger, MARKER), [Form::Plain, Form::Lz4, Form::Zstd]);
        Self {
            ledger,
            buyer,
            meddler,
            parties,
            key,
            other,
        }
    }

    fn erase(&self) -> Deposit {
        order(json!({"type": "erase", "session": self.key, "ground": "Ticket 481"}))
    }
}

/// The organisations whose export, with terms, holds the marker. Each export is verified.
async fn exports_with_marker(ledger: &Ledger) -> Vec<&'static str> {
    let mut found = Vec::new();
    for name in ["Buyer", "Seller", "Meddler"] {
        let request = json!({"organisation": name, "terms": true});
        let export = ledger.export(&ledger.operator(), request).await;
        found.extend(export.holds(MARKER).then_some(name));
    }
    found
}

async fn is_purged(ledger: &Ledger) -> bool {
    let erasures = ledger
        .operator()
        .erasures(RetentionQuery::default())
        .await
        .unwrap()
        .items;
    !erasures.is_empty() && erasures.iter().all(|it| it.purged)
}

async fn until_purged(ledger: &Ledger) {
    let started = Instant::now();
    while !is_purged(ledger).await {
        assert!(started.elapsed() < PATIENCE, "the purge does not end");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

#[tokio::test]
async fn a_marker_leaves_every_file_and_all_else_still_verifies_and_rebuilds() {
    let mut case = Marked::planted().await;
    let (ledger, buyer) = (&case.ledger, case.ledger.client(&case.buyer));
    ledger
        .desk
        .write("before.zip", buyer.bundle(case.key).await.unwrap());
    assert_eq!(
        exports_with_marker(ledger).await,
        ["Buyer", "Seller", "Meddler"]
    );
    let receipt = accepted(&ledger.operator(), case.erase()).await;
    until_purged(ledger).await;
    assert_gone(ledger, MARKER);
    assert_eq!(exports_with_marker(ledger).await, [""; 0]);

    let again = accepted(&ledger.operator(), case.erase()).await;
    assert_eq!((again.index, again.is_repeat()), (receipt.index, true));
    let late = Deposit::in_session(
        Protocol::A2cn,
        &case.parties,
        json!({"type": "objection", "text": MARKER}),
    );
    assert_eq!(
        buyer.deposit(&late).await.unwrap_err().code(),
        Some("ERASED")
    );
    let path = format!("/v1/sessions/{}/entries", case.key);
    assert_eq!(
        ledger.get(&path, Some(&case.buyer)).await.problem(),
        (410, "ERASED".into())
    );
    assert_eq!(ledger.get(&path, Some(&case.meddler)).await.status, 404);
    let alerts = ledger
        .operator()
        .alerts(AlertQuery::default())
        .await
        .unwrap()
        .alerts;
    assert!(alerts.iter().all(|alert| alert.session != Some(case.key)));
    run_as(ledger, &buyer, "erase list")
        .exits(0)
        .says("purged  Ticket 481");

    ledger
        .run(&format!(
            "verify before.zip --key {} --tiles {}",
            ledger.key, ledger.url
        ))
        .exits(0);
    verifies(ledger, &buyer, case.other).await;
    let mut events = ledger
        .request(
            reqwest::Method::GET,
            "/v1/events?from=0",
            Some(ledger.operator().signer()),
        )
        .timeout(PATIENCE)
        .send()
        .await
        .unwrap();
    let mut told = String::new();
    while !told.contains(r#""type":"erasure""#) {
        told += str::from_utf8(&events.chunk().await.unwrap().unwrap()).unwrap();
    }
    assert!(told.contains("NOT_SESSION_PARTY") && !told.contains("complaint"));
    drop(events);
    assert_rebuilds(&mut case.ledger);
    assert_gone(&case.ledger, MARKER);
}

#[tokio::test]
async fn a_restart_in_mid_erasure_finishes_it() {
    let mut case = Marked::planted().await;
    // An upload that is under way reads the ledger as it was, which holds the purge up.
    let mut upload = TcpStream::connect(case.ledger.url.trim_start_matches("http://")).unwrap();
    let token = AccessToken::sign(&case.buyer, ORIGIN, now(), now() + 600);
    let (key, hash) = (case.key, FileHash::of(MARKER.as_bytes()));
    write!(upload, "PUT /v1/sessions/{key}/exhibits/{hash} HTTP/1.1\r\nhost: ledger\r\nauthorization: Bearer {token}\r\nexpect: 100-continue\r\ncontent-length: 49\r\n\r\n").unwrap();
    upload.read_exact(&mut [0; "HTTP/1.1 100".len()]).unwrap();
    all_accepted(&case.ledger.operator(), &[case.erase()]).await;
    assert!(!is_purged(&case.ledger).await);

    case.ledger.kill();
    assert_eq!(
        forms(&case.ledger, MARKER),
        [Form::Plain, Form::Lz4, Form::Zstd]
    );
    case.ledger.run("fsck --data data").exits(0);
    case.ledger.resume();
    until_purged(&case.ledger).await;
    assert_gone(&case.ledger, MARKER);
    assert_eq!(exports_with_marker(&case.ledger).await, [""; 0]);
    assert_rebuilds(&mut case.ledger);
}

#[tokio::test]
async fn a_person_leaves_every_file_with_their_deals_and_cannot_come_back() {
    let mut ledger = Ledger::start();
    let did = "did:web:erika-mustermann.example";
    let person = stranger().named(format!("{did}#key-1").parse().unwrap());
    let (person, shop) = (
        ledger.enrol(&person, "Home", Role::Agent).await,
        ledger.agent("Shop").await,
    );
    let (officer, third) = (
        ledger.enrol(&stranger(), "Home", Role::Officer).await,
        ledger.outsider(),
    );
    let (first, other) = (
        completed_deal(&person, &shop, "first").await,
        completed_deal(&shop, &third, "other").await,
    );
    let record = |title| {
        let record =
            json!({"name": "erika", "title": title, "capabilities": [{"name": "Translation"}]});
        RegistryMessage::register(serde_json::from_value(record).unwrap())
    };
    accepted(&person, record(MARKER)).await;
    let aware_at = jiff::Timestamp::now().to_string();
    for message in [
        json!({"type": "declare_system", "agent": did, "name": MARKER, "version": "1", "role": "deployer"}),
        json!({"type": "incident", "agent": did, "id": MARKER, "class": "other", "aware_at": aware_at}),
    ] {
        accepted(&officer, order(message)).await;
    }
    ledger.export(&person, json!({})).await;
    let second = completed_deal(&shop, &person, "second").await;
    run_as(&ledger, &officer, "hold place first --ground Claim-7").exits(0);

    let erase = format!("erase agent {did} --ground Ticket-482 --data data");
    ledger.run(&erase).exits(1).says("SESSION_ON_HOLD");
    run_as(&ledger, &officer, "hold release first").exits(0);
    ledger
        .run("erase session first --ground Ticket-481 --data data")
        .exits(0);
    assert!(!forms(&ledger, did).is_empty() && !forms(&ledger, MARKER).is_empty());
    ledger.run(&erase).exits(0);
    until_purged(&ledger).await;
    assert_gone(&ledger, did);

    let seen = run_as(&ledger, &officer, "erase list --json")
        .exits(0)
        .json();
    let seen = Vec::from_iter(
        seen["items"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["of"].clone()),
    );
    assert_eq!(seen, ["agent", "session", "session"]);
    let late = order(json!({"type": "erase", "session": second, "ground": "Ticket-483"}));
    let receipt = ledger.operator().deposit(&late).await.unwrap();
    assert!(!receipt.accepted() && receipt.findings[0].code == "ERASED");
    assert_eq!(
        shop.session(first).await.unwrap_err().code(),
        Some("ERASED")
    );
    ledger
        .run(&format!("enrol {did} --data data"))
        .says("was erased");
    let deal = negotiation(&shop, &person, "third");
    let opened = shop
        .deposit(&in_a2cn(&deal.parties(), [deal.init()])[0])
        .await;
    assert_eq!(opened.unwrap_err().code(), Some("ERASED"));
    let asked = ledger
        .ask_export(&ledger.operator(), json!({"agent": did}))
        .await;
    assert_eq!(asked.problem(), (410, "ERASED".into()));
    for organisation in ["Home", "Shop"] {
        let request = json!({"organisation": organisation, "terms": true});
        assert!(!ledger.export(&ledger.operator(), request).await.holds(did));
    }
    assert_gone(&ledger, MARKER);
    accepted(&shop, record("The name is free again")).await;
    verifies(&ledger, &shop, other).await;
    assert_rebuilds(&mut ledger);
    assert_gone(&ledger, did);
}

#[tokio::test]
async fn a_request_alerts_the_other_party_who_can_take_its_bundle_and_object() {
    let ledger = Ledger::start();
    let (buyer, seller) = (ledger.agent("Buyer").await, ledger.outsider());
    let officer = ledger.enrol(&stranger(), "Buyer", Role::Officer).await;
    let key = completed_deal(&buyer, &seller, "renewal").await;
    run_as(&ledger, &officer, "erase request renewal").exits(0);
    run_as(&ledger, &seller, "alerts")
        .exits(0)
        .says("ERASURE_REQUESTED");
    run_as(&ledger, &seller, "erase requests")
        .exits(0)
        .says(&format!("{key:.12}"));
    run_as(&ledger, &ledger.agent("Other").await, "erase requests")
        .exits(0)
        .says("No pending");
    run_as(&ledger, &seller, "erase object renewal --ground Warranty").exits(0);
    run_as(&ledger, &buyer, "show renewal")
        .exits(0)
        .says("objected to in entry");
    run_as(&ledger, &seller, "erase requests")
        .exits(0)
        .says("No pending");
    assert_eq!(
        seller.session(key).await.unwrap().unheard,
        [seller.signer().did().clone()]
    );
    verifies(&ledger, &seller, key).await;

    // The bundle needs the officer's enrolment, so the officer cannot go before the session.
    let erase = format!(
        "erase agent {} --ground Left --data data",
        officer.signer().did()
    );
    ledger.run(&erase).exits(1).says("AGENT_RELIED_ON");
}

#[tokio::test]
async fn erasing_a_deal_launders_no_reputation_and_erasing_an_agent_forgets_it() {
    let mut ledger = Ledger::start();
    let (buyer, seller) = (ledger.agent("Buyer").await, ledger.agent("Seller").await);
    let (other, did) = (ledger.agent("Other").await, seller.signer().did().clone());
    job(&other, &seller, "good", true).await;
    let (bad, size) = (
        job(&buyer, &seller, "bad", false).await,
        ledger.size().await,
    );
    let conceded = json!({"type": "complaint_answer", "plea": "concede"});
    let parties = seller.session(bad).await.unwrap().parties;
    accepted(
        &seller,
        Deposit::in_session(Protocol::Acnbp, &parties, conceded),
    )
    .await;
    let evidence = async |ledger: &Ledger, size: Option<u64>| {
        let query = ReputationQuery {
            size,
            ..ReputationQuery::default()
        };
        let answer = ledger.operator().reputation(&did, &query).await.unwrap();
        (answer.score.evidence.good, answer.score.evidence.conceded)
    };
    assert_eq!(evidence(&ledger, None).await, (1, 1));

    accepted(
        &ledger.operator(),
        order(json!({"type": "erase", "session": bad, "ground": "Asked"})),
    )
    .await;
    assert_eq!(evidence(&ledger, None).await, (1, 1));
    assert_rebuilds(&mut ledger);
    assert_eq!(evidence(&ledger, None).await, (1, 1));
    // The last entry of that prefix is erased.
    assert_eq!(evidence(&ledger, Some(size - 1)).await, (1, 0));

    accepted(
        &ledger.operator(),
        order(json!({"type": "erase_agent", "did": did, "ground": "Asked"})),
    )
    .await;
    for size in [None, Some(size)] {
        assert_eq!(evidence(&ledger, size).await, (0, 0));
    }
    ledger
        .run(&format!("screen --candidate {did} --data data"))
        .says("1 revoked");
    assert_rebuilds(&mut ledger);
}

/// The approver's did:key is only inside the buyer's messages, so nothing keeps it from erasure.
#[tokio::test]
async fn a_bundle_outlives_an_erased_approver_whose_key_stays_revoked() {
    let ledger = Ledger::start();
    let (buyer, seller) = (ledger.agent("Buyer").await, ledger.agent("Seller").await);
    let approver = ledger.agent("Buyer").await.signer().clone();
    let approved = async |id: &str| {
        let mut deal = crate::harness::negotiation(&buyer, &seller, id);
        deal.mandates[0] = json!({"mandate_type": "declared", "principal_did": approver.did(), "requires_human_approval_above": 100});
        let mut messages = vec![deal.init(), deal.ack(), deal.initiator().offers(terms(101))];
        messages.push(deal.approval(counterfoil_session::Side::Initiator, &approver));
        let deposits = crate::harness::in_a2cn(&deal.parties(), messages);
        let last = buyer
            .deposit_all(&deposits)
            .await
            .unwrap()
            .pop()
            .unwrap()
            .unwrap();
        (
            last.session.unwrap(),
            crate::harness::codes(&last).join(" "),
        )
    };
    let orders = async |kind: &str| {
        let message = json!({"type": kind, "did": approver.did(), "ground": "Left"});
        accepted(&ledger.operator(), order(message)).await;
    };
    let before = approved("before").await;
    orders("revoke_agent").await;
    let revoked = approved("revoked").await;
    verifies(&ledger, &seller, before.0).await;
    orders("erase_agent").await;
    let erased = approved("erased").await;
    let unresolved = "APPROVAL_RECEIPT_KEY_UNRESOLVED";
    assert_eq!(
        [&before.1, &revoked.1, &erased.1],
        ["", unresolved, unresolved]
    );

    for (key, _) in [before, revoked, erased] {
        run_as(&ledger, &seller, &format!("bundle {key} --out {key}.zip")).exits(0);
        ledger
            .run(&format!("verify {key}.zip --tiles {}", ledger.url))
            .exits(0)
            .says(&format!("it has erased {}", approver.did()))
            .says("cannot be checked");
    }
    ledger.export(&buyer, json!({"from": "today"})).await;
}
