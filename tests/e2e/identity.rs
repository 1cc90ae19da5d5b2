//! Identity over time: did:web over real HTTPS, revocation, quarantine, and the ledger's own keys.

use std::{fs, os::unix::fs::PermissionsExt, time::Duration};

use counterfoil_client::{Client, Command, Deposit, Enrol, Protocol, Signer};
use counterfoil_session::{AgentStatus, Source};
use futures_util::future::join_all;
use serde_json::json;

use crate::harness::*;

const UNRESOLVED: &str = "DID_RESOLUTION_FAILURE";

/// A new key, as `#key-1` of `did:web:<id>`.
fn web(id: &str) -> Signer {
    stranger().named(format!("did:web:{id}#key-1").parse().unwrap())
}

async fn enrol_unpinned(ledger: &Ledger, signer: &Signer) -> Client {
    accepted(
        &ledger.operator(),
        Command::Enrol(Enrol::new(signer.did().clone())),
    )
    .await;
    ledger.client(signer)
}

async fn read(ledger: &Ledger, signer: &Signer) -> Reply {
    ledger.get("/v1/sessions", Some(signer)).await
}

/// Reads until the answer has this status, since a failing host is asked again in the background.
async fn read_until(ledger: &Ledger, signer: &Signer, status: u16) -> Reply {
    for _ in 0..300 {
        let reply = read(ledger, signer).await;
        if reply.status == status {
            return reply;
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    panic!("the answer never became {status}");
}

fn batch(lines: &[(&Client, &Deposit)]) -> String {
    let signed = lines.iter().map(|(client, deposit)| client.sign(deposit));
    signed.collect::<Vec<_>>().join("\n")
}

async fn statuses(ledger: &Ledger, lines: &[(&Client, &Deposit)]) -> Vec<u64> {
    let lines = ledger.post_batch(batch(lines)).await.lines();
    lines
        .iter()
        .map(|line| line["status"].as_u64().unwrap())
        .collect()
}

#[tokio::test]
#[ignore = "needs openssl"]
async fn a_document_is_fetched_once_for_a_reason_and_logged_once() {
    let (host, seller) = (DidHost::start(), web("seller.example"));
    let mut ledger = Ledger::start_with(&host.config(300));
    host.publish(&seller);
    assert_eq!(
        read(&ledger, &seller).await.problem(),
        (401, "UNKNOWN_KEY".into())
    );
    let (outsider, unknown) = (ledger.outsider(), ledger.client(&seller));
    let mut deal = negotiation(&outsider, &unknown, "uninvited");
    let acceptance = in_a2cn(&deal.parties(), deal.agree(&[100])).pop().unwrap();
    let lines = [(&outsider, &acceptance), (&unknown, &acceptance)];
    assert_eq!(statuses(&ledger, &lines).await, [403, 401]);
    assert_eq!((host.asked(&seller), ledger.size().await), (0, 1));

    enrol_unpinned(&ledger, &seller).await;
    let replies = join_all((0..20).map(|_| read(&ledger, &seller))).await;
    assert!(
        replies.iter().all(|reply| reply.status == 200),
        "{}",
        replies[0].text()
    );
    assert_eq!((host.asked(&seller), ledger.size().await), (1, 4));
    let shown = ledger.operator().agent(seller.did()).await.unwrap();
    assert_eq!(shown.keys[0].source, Some(Source::Fetched));

    ledger.restart();
    assert_eq!(read(&ledger, &seller).await.status, 200);
    assert_eq!((host.asked(&seller), ledger.size().await), (2, 4));
    ledger.stop();
    ledger.run("fsck --data data").exits(0);
}

#[tokio::test]
#[ignore = "needs openssl"]
async fn a_counterparty_that_was_never_enrolled_signs_and_answers_in_the_opening_batch() {
    let (host, key) = (DidHost::start(), web("seller.example:sales:eu"));
    let ledger = Ledger::start_with(&host.config(300));
    host.publish(&key);
    let (buyer, seller) = (ledger.agent("TechCorp").await, ledger.client(&key));
    let mut deal = negotiation(&buyer, &seller, "deal");
    let deposits = in_a2cn(&deal.parties(), deal.agree(&[100]));
    let lines: Vec<_> = [&buyer, &seller, &buyer, &seller]
        .into_iter()
        .zip(&deposits)
        .collect();
    assert_eq!(statuses(&ledger, &lines).await, [201; 4]);
    completed_deal(&buyer, &seller, "second").await;
    assert_eq!(host.asked(&key), 1);
}

#[tokio::test]
#[ignore = "needs openssl"]
async fn a_new_key_works_at_once_and_the_old_one_then_only_in_old_transcripts() {
    let (host, old, new) = (
        DidHost::start(),
        web("seller.example"),
        web("seller.example"),
    );
    let ledger = Ledger::start_with(&host.config(300));
    host.publish(&old);
    let (buyer, seller) = (
        ledger.agent("TechCorp").await,
        enrol_unpinned(&ledger, &old).await,
    );
    assert_eq!(read(&ledger, &old).await.status, 200);
    host.publish(&new);
    assert_eq!(read(&ledger, &new).await.status, 200);
    assert_eq!(
        read(&ledger, &old).await.problem(),
        (401, "INVALID_SIGNATURE".into())
    );

    let mut deal = negotiation(&buyer, &seller, "old");
    let receipts = all_accepted(&buyer, &in_a2cn(&deal.parties(), deal.agree(&[100]))).await;
    assert!(codes(&receipts[3]).contains(&"KEY_RETIRED"));

    host.publish(&old);
    ledger.pin(&new.document()).await;
    let asked = host.asked(&old);
    assert_eq!(read(&ledger, &old).await.status, 401);
    assert_eq!(host.asked(&old), asked);
    ledger
        .run("agent unpin did:web:seller.example --data data")
        .exits(0);
    assert_eq!(read(&ledger, &old).await.status, 200);
}

#[tokio::test]
#[ignore = "needs openssl"]
async fn the_logged_keys_outlast_a_failing_host_but_not_a_withdrawn_document() {
    let (host, seller) = (DidHost::start(), web("seller.example"));
    let ledger = Ledger::start_with(&host.config(1));
    host.publish(&seller);
    enrol_unpinned(&ledger, &seller).await;
    assert_eq!(read(&ledger, &seller).await.status, 200);
    host.answer(&seller, "500 Broken", "");
    while host.asked(&seller) < 2 {
        assert_eq!(read(&ledger, &seller).await.status, 200);
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    host.answer(&seller, "410 Gone", "");
    read_until(&ledger, &seller, 503).await;
    host.publish(&seller);
    read_until(&ledger, &seller, 200).await;
}

#[tokio::test]
#[ignore = "needs openssl"]
async fn a_document_that_breaks_a_rule_means_try_again_and_is_not_logged() {
    let (host, target) = (DidHost::start(), web("seller.example"));
    let ledger = Ledger::start_with(&host.config(300));
    let moved = "302 Found\r\nlocation: https://seller.example/.well-known/did.json";
    let same: fn(String) -> String = |body| body;
    let cases = [
        ("seller.example:moved", moved, same, "status 302"),
        (
            "seller.example:packed",
            "200 OK\r\ncontent-encoding: gzip",
            same,
            "compressed",
        ),
        (
            "seller.example:large",
            "200 OK",
            |body| body + &" ".repeat(65_536),
            "64 KiB",
        ),
        (
            "seller.example:other",
            "200 OK",
            |body| body.replace("other", "Other"),
            "its id",
        ),
        (
            "seller.example:page",
            "200 OK",
            |_| "<html>".into(),
            "not JSON",
        ),
        (
            "seller.example:keyless",
            "200 OK",
            |body| body.replace("OKP", "RSA"),
            "lists no",
        ),
        ("unnamed.example", "200 OK", same, "over HTTPS"),
        ("unmapped.example", "200 OK", same, "public DNS"),
        ("127.0.0.1", "200 OK", same, "IP address"),
    ];
    for (id, head, body, cause) in cases {
        let signer = web(id);
        host.answer(&signer, head, &body(signer.document().to_string()));
        enrol_unpinned(&ledger, &signer).await;
        let (size, reply) = (ledger.size().await, read(&ledger, &signer).await);
        let due = match cause {
            "IP address" => (401, "UNRESOLVABLE_DID".into()),
            _ => (503, UNRESOLVED.into()),
        };
        assert_eq!(reply.problem(), due, "{id}");
        assert!(reply.text().contains(cause), "{}", reply.text());
        assert_eq!(ledger.size().await, size);
    }
    assert_eq!(host.asked(&target), 0);
}

#[tokio::test]
#[ignore = "needs openssl"]
async fn a_hanging_host_holds_up_only_its_own_deal_and_nothing_is_refused() {
    let (host, slow, quick) = (DidHost::start(), web("slow.example"), web("seller.example"));
    let ledger = Ledger::start_with(&host.config(300));
    host.hang(&slow);
    host.publish(&quick);
    let buyer = ledger.agent("TechCorp").await;
    let mut deal = negotiation(&buyer, &ledger.client(&slow), "slow");
    let deposits = in_a2cn(&deal.parties(), deal.agree(&[100, 110]));
    let next = negotiation(&buyer, &ledger.client(&slow), "next");
    let next = in_a2cn(&next.parties(), vec![next.init()]);
    let lines = Vec::from_iter(
        deposits
            .iter()
            .chain(&next)
            .map(|deposit| (&buyer, deposit)),
    );

    let mut held = std::pin::pin!(statuses(&ledger, &lines));
    let meanwhile = async {
        while host.asked(&slow) == 0 {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        completed_deal(&buyer, &ledger.client(&quick), "quick").await
    };
    tokio::select! {
        _ = &mut held => panic!("the other deal waited for the hanging host"),
        _ = meanwhile => {}
    }
    assert_eq!(held.await, [201, 201, 201, 503, 503, 201]);
    host.publish(&slow);
    let receipts = all_accepted(&buyer, &deposits).await;
    assert_eq!(receipts[4].state.as_deref(), Some("COMPLETED"));
}

#[tokio::test]
async fn a_party_revokes_its_own_key_but_a_stranger_adds_no_entry() {
    let mut ledger = Ledger::start();
    let (buyer, seller, other) = (
        ledger.agent("TechCorp").await,
        ledger.outsider(),
        stranger(),
    );
    let session = completed_deal(&buyer, &seller, "deal").await;
    for (signer, said) in [(&other, "not enrolled"), (seller.signer(), "accepted")] {
        ledger.desk.sign_as(signer);
        ledger
            .run(&format!("agent revoke-key {}", signer.did()))
            .says(said);
    }
    assert_eq!(
        read(&ledger, seller.signer()).await.problem(),
        (403, "AGENT_REVOKED".into())
    );
    let shown = buyer.agent(seller.signer().did()).await.unwrap();
    assert_eq!(shown.standing, AgentStatus::Revoked);
    let record = format!("/v1/sessions/{session}/record");
    assert_eq!(ledger.get(&record, Some(buyer.signer())).await.status, 200);
}

#[tokio::test]
async fn a_revoked_key_reads_nothing_even_if_it_is_pinned_again() {
    let (ledger, seller) = (Ledger::start(), web("seller.example%3A8443"));
    ledger.enrol(&seller, "Acme", Default::default()).await;
    ledger
        .run(&format!("agent revoke-key {} --data data", seller.kid()))
        .exits(0);
    ledger.pin(&seller.document()).await;
    assert_eq!(
        read(&ledger, &seller).await.problem(),
        (401, "KEY_REVOKED".into())
    );
    let show = format!("agent show {} --data data", seller.did());
    ledger
        .run(&show)
        .exits(0)
        .says("revoked since entry 3")
        .says("Acme");
}

#[tokio::test]
async fn in_quarantine_an_agent_reads_and_answers_its_own_and_asks_about_nobody_else() {
    let ledger = Ledger::start();
    let (buyer, seller) = (ledger.agent("TechCorp").await, ledger.agent("Acme").await);
    let (session, did) = (
        completed_deal(&buyer, &seller, "deal").await,
        seller.signer().did(),
    );
    ledger
        .run(&format!(
            "agent quarantine {did} --ground incident-17 --data data"
        ))
        .exits(0);
    let shown = buyer.agent(did).await.unwrap();
    assert_eq!(
        (shown.standing, shown.organisation),
        (AgentStatus::Quarantined, None)
    );

    let path = format!("/v1/sessions/{session}");
    assert_eq!(ledger.get(&path, Some(seller.signer())).await.status, 200);
    let objection = json!({"type": "objection", "text": "Not so."});
    let parties = negotiation(&buyer, &seller, "deal").parties();
    accepted(
        &seller,
        Deposit::in_session(Protocol::A2cn, &parties, objection),
    )
    .await;
    assert!(seller.agent(did).await.is_ok() && seller.agent(buyer.signer().did()).await.is_err());
    let next = negotiation(&seller, &buyer, "next");
    let opening = Deposit::in_session(Protocol::A2cn, &next.parties(), next.init());
    assert_eq!(
        codes(&seller.deposit(&opening).await.unwrap()),
        ["AGENT_QUARANTINED"]
    );

    ledger
        .run(&format!("agent release {did} --data data"))
        .exits(0);
    accepted(&seller, opening).await;
}

#[tokio::test]
async fn the_operators_key_is_replaced_in_its_file_even_after_an_interruption() {
    let ledger = Ledger::start();
    let (desk, file) = (&ledger.desk, "data/operator.jwk");
    let old = desk.read(file);
    ledger.run("rotate-operator-key --data data").exits(0);
    let new = desk.read(file);
    assert_ne!(new, old);
    assert_eq!(
        fs::metadata(desk.path(file)).unwrap().permissions().mode() & 0o777,
        0o600
    );

    // As if it had stopped once the ledger had recorded the order.
    desk.write("data/operator.jwk.next", &new);
    desk.write(file, &old);
    ledger.run("rotate-operator-key --data data").exits(0);
    assert_eq!((desk.read(file), ledger.size().await), (new, 2));

    let enrol = Command::Enrol(Enrol::new(stranger().did().clone()));
    let by_old = ledger.operator().deposit(&enrol.into()).await;
    assert_eq!(by_old.unwrap_err().code(), Some("NOT_ENROLLED"));
    ledger
        .run(&format!("enrol {} --data data", stranger().did()))
        .exits(0);
}

#[tokio::test]
async fn a_client_that_holds_the_first_log_key_follows_two_rotations() {
    let mut ledger = Ledger::start();
    let enrol = || Command::Enrol(Enrol::new(stranger().did().clone()));
    let early = accepted(&ledger.operator(), enrol()).await;
    ledger.run("rotate-log-key --data data").says("in use");
    ledger.stop();
    for _ in 0..2 {
        ledger.run("rotate-log-key --data data").exits(0);
        ledger.run("fsck --data data").exits(0);
    }
    ledger.run("rebuild --data data").exits(0);
    ledger.resume();

    let operator = ledger.operator();
    let late = accepted(&operator, enrol()).await;
    operator
        .check_consistency(early.head(), late.head())
        .await
        .unwrap();
    operator.prove(early.entry()).await.unwrap();
    operator.cose_receipt(early.entry()).await.unwrap();
    assert!(
        ledger
            .key
            .open(&ledger.get("/checkpoint", None).await.text())
            .is_err()
    );

    let newest = ledger.desk.read("data/log.vkey").parse().unwrap();
    let keys = Client::new(&ledger.url, newest, stranger())
        .unwrap()
        .log_keys()
        .await
        .unwrap();
    assert_eq!(keys.iter().count(), 3);
    assert_eq!(
        keys.open(&early.unpack().unwrap().1.checkpoint).unwrap(),
        early.head()
    );
}
