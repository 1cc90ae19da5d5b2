//! Bundles from a real ledger, verified on the command line. The dishonest ledger is played in the
//! evidence crate's own tests.

use counterfoil_acnbp::Outcome;
use counterfoil_client::{Deposit, Protocol, Role};
use counterfoil_testkit::acnbp;
use reqwest::Method;
use serde_json::json;

use crate::harness::{
    Ledger, Reply, accepted, all_accepted, completed_deal, in_a2cn, negotiation, now, stranger,
};

#[tokio::test]
async fn a_bundle_verifies_with_the_server_gone() {
    let mut ledger = Ledger::start();
    let seller = stranger().named("did:web:seller.example#key-1".parse().unwrap());
    let seller = ledger.enrol(&seller, "Acme", Role::Agent).await;
    let buyer = ledger.agent("TechCorp").await;
    completed_deal(&buyer, &seller, "renewal-7").await;
    ledger.desk.sign_as(seller.signer());
    ledger
        .run("bundle renewal-7 --out deal.zip")
        .exits(0)
        .says("(never heard)");
    ledger
        .run("bundle renewal-7 --out deal.zip")
        .exits(2)
        .says("never overwritten");
    ledger.stop();

    ledger.desk.set("COUNTERFOIL_KEY", "");
    std::fs::remove_dir_all(ledger.desk.path("data")).unwrap();
    let verify = format!("verify deal.zip --key {}", ledger.key);
    ledger
        .run(&verify)
        .exits(0)
        .says("COMPLETED")
        .says("known only by the ledger's word");
    ledger
        .desk
        .write("seller.json", seller.signer().document().to_string());
    let run = ledger
        .run(&format!("{verify} --document seller.json"))
        .exits(0);
    run.says("is in your own copy of its document");

    ledger.run("verify deal.zip").exits(2).says("--key VKEY");
    ledger
        .run("init --data other --origin ledger.example/test")
        .exits(0);
    let run = ledger
        .run("verify deal.zip --key other/log.vkey --json")
        .exits(1);
    assert_eq!(run.json()["result"], "refused");
}

#[tokio::test]
async fn receipts_and_tiles_agree_with_an_honest_bundle() {
    let mut ledger = Ledger::start();
    let (buyer, seller) = (ledger.agent("TechCorp").await, ledger.outsider());
    let mut deal = negotiation(&buyer, &seller, "renewal-7");
    let receipts = all_accepted(&buyer, &in_a2cn(&deal.parties(), deal.agree(&[9_500_000]))).await;
    ledger.desk.write(
        "deal.zip",
        buyer.bundle(receipts[0].session.unwrap()).await.unwrap(),
    );
    ledger
        .desk
        .write("kept/all.json", format!("{:#}", json!(receipts)));
    ledger
        .desk
        .write("last.json", json!(receipts[3]).to_string());
    let objection = json!({"type": "objection", "text": "That offer was for another buyer."});
    accepted(
        &seller,
        Deposit::in_session(Protocol::A2cn, &deal.parties(), objection),
    )
    .await;

    let run = ledger.run(&format!(
        "verify deal.zip --receipts kept --tiles {}",
        ledger.url
    ));
    run.exits(0)
        .says("None of your 4 receipts")
        .says("fork none of its streams");
    for path in [
        "checkpoint".into(),
        format!("tile/entries/000.p/{}", ledger.size().await),
    ] {
        let copy = ledger.get(&format!("/{path}"), None).await.body;
        ledger.desk.write(&format!("copy/{path}"), copy);
    }
    let record = ledger.run("show renewal-7 --record --data data").exits(0);
    ledger.desk.write("record.json", record.stdout);
    ledger.stop();

    let run = ledger.run("verify deal.zip --tiles copy --json").exits(0);
    assert!(
        run.json()["facts"]
            .as_array()
            .unwrap()
            .contains(&json!(["Entries after the cut-off", "1"]))
    );
    ledger
        .run("verify last.json --tiles copy")
        .exits(0)
        .says("Verified: a receipt");
    ledger
        .run("verify record.json")
        .exits(0)
        .says("Verified: a record");
    ledger
        .run(&format!("verify deal.zip --tiles {}", ledger.url))
        .exits(3)
        .says("the tiles cannot be used");
}

#[tokio::test]
async fn asking_for_a_bundle_is_logged_once_and_only_for_readers() {
    let ledger = Ledger::start();
    let (buyer, seller) = (ledger.agent("TechCorp").await, ledger.outsider());
    let key = completed_deal(&buyer, &seller, "renewal-7").await;
    let (path, before) = (format!("/v1/sessions/{key}/evidence"), ledger.size().await);
    let refused = Reply::to(ledger.request(Method::POST, &path, Some(&stranger()))).await;
    assert_eq!(refused.problem(), (404, "SESSION_NOT_FOUND".into()));

    let reply = Reply::to(ledger.request(Method::POST, &path, Some(seller.signer()))).await;
    assert_eq!(
        (reply.status, reply.header("content-type")),
        (200, Some("application/zip"))
    );
    assert_eq!(seller.bundle(key).await.unwrap(), reply.body);
    // The buyer's differs only in the names that it may know.
    let [ours, theirs] =
        [buyer.bundle(key).await.unwrap(), reply.body].map(|it| crate::harness::unzip(&it));
    let differing = ours.keys().filter(|name| ours[*name] != theirs[*name]);
    assert_eq!(
        Vec::from_iter(differing),
        ["manifest.json", "manifest.jws", "report.html"]
    );
    assert_eq!(ledger.size().await, before + 1);
    let cut_off = buyer.entries(key).await.unwrap().pop().unwrap();
    assert_eq!(cut_off.message["requester"], seller.signer().did().as_str());
}

#[tokio::test]
async fn every_session_of_a_binding_and_a_superseded_request_has_a_bundle_that_verifies() {
    let ledger = Ledger::start();
    let cast = acnbp::Cast::generate();
    let requester = ledger.enrol(&cast.requester, "LegalBot", Role::Agent).await;
    for step in acnbp::translation(
        &cast,
        "contract-9",
        (now() - 120) * 1000,
        Outcome::Committed,
    ) {
        let deposit = Deposit::in_session(Protocol::Acnbp, &step.session, step.message);
        ledger.client(&step.signer).deposit(&deposit).await.unwrap();
    }
    let deal = negotiation(&requester, &ledger.outsider(), "renewal-7");
    all_accepted(&requester, &in_a2cn(&deal.pending(), [deal.init()])).await;
    all_accepted(
        &requester,
        &in_a2cn(&deal.parties(), [deal.init(), deal.ack()]),
    )
    .await;

    let sessions = requester.all_sessions(Default::default()).await.unwrap();
    assert!(sessions.len() > 4);
    for session in sessions {
        let run = ledger.run(&format!("bundle {} --data data", session.key));
        run.exits(0).says(session.state.as_str());
    }
}
