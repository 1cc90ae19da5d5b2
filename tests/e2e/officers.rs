//! Officers who speak for their agents: on the command line, in the evidence, and through the screens.

use counterfoil_client::{Client, Role, SessionKey, Signer};
use serde_json::json;

use crate::{
    console::{Browser, in_each_browser},
    harness::{Ledger, Run, all_accepted, in_a2cn, negotiation, stranger, unzip},
};

/// A deal that both have deposited, with their keys as buyer.jwk and seller.jwk. The seller is a did:web.
async fn deal(ledger: &Ledger) -> (Client, Client, SessionKey) {
    let web = stranger().named("did:web:acme.example".parse().unwrap());
    let buyer = ledger.agent("TechCorp").await;
    let seller = ledger.enrol(&web, "Acme", Role::Agent).await;
    keep(ledger, "buyer.jwk", buyer.signer());
    keep(ledger, "seller.jwk", seller.signer());
    let mut play = negotiation(&buyer, &seller, "renewal");
    let deposits = in_a2cn(&play.parties(), play.agree(&[9_500_000, 10_500_000]));
    all_accepted(&buyer, &deposits).await;
    let key = all_accepted(&seller, &deposits).await[0].session.unwrap();
    (buyer, seller, key)
}

fn keep(ledger: &Ledger, file: &str, signer: &Signer) {
    ledger.desk.write(file, signer.private_jwk().to_string());
}

#[tokio::test]
async fn an_officer_conducts_a_dispute_and_the_other_partys_bundle_names_her() {
    let ledger = Ledger::start();
    let ((buyer, seller, key), officer) = (deal(&ledger).await, stranger());
    keep(&ledger, "officer.jwk", &officer);
    let (did, owes) = (officer.did(), seller.signer().did());
    let hers = |command: &str| ledger.run(&format!("{command} --signer officer.jwk"));
    let enrol =
        format!("enrol {did} --role officer --organisation Acme --name Counsel --data data");
    ledger
        .run(&format!("{enrol} --speaks-for buyer.jwk"))
        .exits(1)
        .says("not enrolled as an agent of Acme");
    ledger.run(&enrol).exits(0);
    ledger
        .run("dispute open renewal --text Missing. --signer buyer.jwk")
        .exits(0);
    hers("dispute answer renewal --contest")
        .exits(1)
        .says(&format!("counterfoil authorise {did}"));

    ledger
        .run(&format!("{enrol} --speaks-for seller.jwk"))
        .exits(0);
    // The authorisation outlasts the key that signed it.
    let rotated = stranger().named(owes.as_str().parse().unwrap());
    ledger.pin(&rotated.document()).await;
    keep(&ledger, "seller.jwk", &rotated);
    hers("dispute answer renewal --contest --text Delivered.").exits(0);
    hers("dispute answer renewal --contest --text Twice.").exits(0);
    ledger.desk.write("seats.csv", "seats\n100\n");
    hers("dispute exhibit renewal seats.csv")
        .exits(0)
        .says("holds the file");
    hers(&format!("grant give renewal {}", stranger().did())).exits(0);
    let mut settle = ledger.desk.command(&format!("dispute settle renewal --text Credited. --json --signer officer.jwk --owed-by {owes} --due 2099-03-31 --zone UTC"));
    let proposal = Run::of(settle.args(["--pay", "4200 USD"])).exits(0).json();
    ledger
        .run(&format!(
            "dispute agree renewal {} --signer buyer.jwk",
            proposal["index"]
        ))
        .exits(0);
    let shown = ledger
        .run("dispute show renewal --signer buyer.jwk")
        .exits(0);
    shown
        .says("> Delivered.")
        .says("> Twice.")
        .says("pay USD 4,200.00")
        .says("authorised officer \"Counsel\"");

    ledger
        .run("authorise --signer seller.jwk")
        .exits(0)
        .says("Counsel");
    ledger
        .run(&format!("authorise {did} --end --signer seller.jwk"))
        .exits(0);
    hers("dispute object renewal --text Late.")
        .exits(1)
        .says("has not authorised you");
    assert_eq!(json!(buyer.agent(owes).await.unwrap().officers), json!([]));

    let until = format!("authorise {did} --name Counsel --until 2099-01-01 --signer seller.jwk");
    ledger.run(&until).exits(0);
    let (spent, newer) = (
        rotated.public_key().key_id(),
        stranger().named(owes.as_str().parse().unwrap()),
    );
    ledger
        .run(&format!(
            "agent revoke-key {} --of {owes} --data data",
            spent.did()
        ))
        .exits(0);
    ledger.pin(&newer.document()).await;
    keep(&ledger, "seller.jwk", &newer);
    ledger
        .run("authorise --signer seller.jwk")
        .exits(0)
        .says("Nobody is authorised");

    ledger
        .run(&format!("bundle {key} --out deal.zip --signer buyer.jwk"))
        .exits(0);
    ledger.run("verify deal.zip --key data/log.vkey").exits(0);
    let bundle = unzip(&std::fs::read(ledger.desk.path("deal.zip")).unwrap());
    let report = String::from_utf8_lossy(&bundle["report.html"]);
    for said in ["Counsel", "Delivered.", "Twice.", "USD 4,200.00"] {
        assert!(report.contains(said), "the report lacks {said}");
    }
    for signer in ["officer.jwk", "buyer.jwk"] {
        ledger
            .run(&format!("export --out {signer}.zip --signer {signer}"))
            .exits(0);
        ledger
            .run(&format!("verify {signer}.zip --key data/log.vkey"))
            .exits(0);
    }
}

in_each_browser!(two_officers_and_an_arbiter_conduct_a_dispute_through_the_screens);
async fn two_officers_and_an_arbiter_conduct_a_dispute_through_the_screens(browser: Browser) {
    let ledger = Ledger::start();
    let (buyer, seller, key) = deal(&ledger).await;
    Run::of(
        browser
            .script_at(&ledger, "disputes.py")
            .arg(key.to_string()),
    )
    .exits(0);

    let dispute = buyer.session(key).await.unwrap().dispute.unwrap();
    let remedy = dispute.resolution.unwrap().remedy.unwrap();
    assert_eq!(
        (&remedy.by, remedy.action.as_deref()),
        (seller.signer().did(), Some("Switch on forty seats"))
    );
    assert!(dispute.exhibits.iter().all(|it| it.held.is_some()));
}
