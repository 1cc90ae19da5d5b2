//! The commands, as a new user runs them.

use std::{fs::File, process::Stdio};

use counterfoil_client::{Receipt, Signer};
use counterfoil_testkit::a2cn::{self, terms};
use serde_json::{Value, json};

use crate::harness::{Desk, Ledger, Run, all_accepted, completed_deal, in_a2cn, negotiation, now};

fn keygen(desk: &Desk, file: &str, flags: &str) -> Signer {
    let run = desk.run(&format!("keygen {file} {flags}")).exits(0);
    let signer = Signer::from_jwk(&serde_json::from_str(&desk.read(file)).unwrap()).unwrap();
    assert_eq!(run.stdout.trim(), signer.did().as_str());
    signer
}

#[test]
fn a_new_user_goes_from_no_keys_to_a_record() {
    let mut ledger = Ledger::start();
    let desk = &ledger.desk;
    let buyer = keygen(desk, "buyer.jwk", "");
    let seller = keygen(
        desk,
        "seller.jwk",
        "--alg ES256 --did did:web:seller.example",
    );
    let transcript =
        a2cn::play(&buyer, &seller, "deal-1", now() * 1000 - 9_000).agree(&[9_500_000]);
    desk.write("opening.json", json!(transcript[..3]).to_string());
    desk.write("acceptance.json", format!("{:#}", transcript[3]));
    let open = "submit opening.json --protocol a2cn --id deal-1 --responder did:web:seller.example \
                --signer buyer.jwk --receipts receipts.jsonl";

    desk.run(open).exits(1).says("NOT_ENROLLED");
    let enrol = format!("enrol {} --organisation TechCorp --data data", buyer.did());
    desk.run(&enrol).exits(0).says("accepted");
    desk.run("pin seller.did.json --data data").exits(0);
    desk.run(open).exits(0).says("NEGOTIATING");
    desk.run("show deal-1 --record --signer buyer.jwk")
        .exits(1)
        .says("no record");
    let accept = "submit acceptance.json --session deal-1 --signer seller.jwk";
    desk.run(accept).exits(0).says("COMPLETED");
    desk.run(accept).exits(0).says("accepted before");

    let listed = desk
        .run("sessions --state completed --signer buyer.jwk")
        .exits(0);
    let short_key = listed
        .stdout
        .lines()
        .nth(1)
        .unwrap()
        .split(' ')
        .next()
        .unwrap();
    let show = format!("show {short_key} --signer seller.jwk");
    desk.run(&show)
        .exits(0)
        .says("USD 95,000.00")
        .says("only asserted by initiator");
    let record = desk.run(&format!("{show} --record")).exits(0).json();
    assert_eq!(record["agreed_terms"], terms(9_500_000));
    assert_eq!(desk.run(&format!("{show} --json")).json()["record"], record);

    let kept = desk.read("receipts.jsonl");
    assert_eq!(kept.lines().count(), 3);
    for line in kept.lines() {
        let receipt: Receipt = serde_json::from_str(line).unwrap();
        receipt
            .verify(&ledger.key, receipt.statement.as_ref().unwrap())
            .unwrap();
    }

    desk.run("fsck --data data").exits(2).says("in use");
    ledger.stop();
    let checked = ledger.run("fsck --data data --json").exits(0).json();
    assert_eq!(
        (&checked["size"], &checked["damage"]),
        (&json!(8), &json!([]))
    );
    let rebuilt = ledger.run("rebuild --data data --json").exits(0).json();
    assert_eq!(rebuilt["root"], checked["root"]);
    ledger.resume();
    assert_eq!(ledger.run(&format!("{show} --record")).json(), record);
}

#[test]
fn a_key_is_never_overwritten() {
    let desk = Desk::new();
    let first = keygen(&desk, "agent.jwk", "");
    desk.run("keygen agent.jwk")
        .exits(2)
        .says("never overwritten");
    let kept: Value = serde_json::from_str(&desk.read("agent.jwk")).unwrap();
    assert_eq!(kept, first.private_jwk());

    let init = "init --data data --origin ledger.example";
    desk.run(init).exits(0);
    let key = desk.read("data/log.vkey");
    desk.run(init).exits(2).says("not empty");
    assert_eq!(desk.read("data/log.vkey"), key);
}

#[tokio::test]
async fn a_private_key_given_by_mistake_is_neither_sent_nor_shown() {
    let ledger = Ledger::start();
    let secret = keygen(&ledger.desk, "a.jwk", "--did did:web:a.example").private_jwk();
    let slips = [
        "pin a.jwk --data data".to_owned(),
        "enrol did:web:a.example --document a.jwk --data data".to_owned(),
        "submit a.jwk --protocol ledger --data data".to_owned(),
        "sessions --key a.jwk --data data".to_owned(),
        format!("sessions --signer {secret}"),
    ];
    for slip in slips {
        let run = ledger.run(&slip).exits(2);
        assert!(
            !run.stderr.contains(&secret["d"].as_str().unwrap()[..12]),
            "{slip}"
        );
    }
    assert_eq!(ledger.size().await, 1);
}

#[tokio::test]
async fn the_exit_code_tells_a_refusal_from_a_slip_and_from_no_answer() {
    let mut ledger = Ledger::start();
    let agent = ledger.agent("Acme").await;
    ledger.desk.sign_as(agent.signer());
    let enrol = "enrol did:web:a.example";

    ledger.run(enrol).exits(1).says("NOT_AUTHORISED");
    // The flag outranks the signer in the environment.
    ledger.run(&format!("{enrol} --data data")).exits(0);
    ledger.run("show no-such-deal").exits(1).says("no session");
    ledger
        .run("sessions --signer missing.jwk")
        .exits(2)
        .says("missing.jwk");
    ledger
        .run("sessions --since 01/02/2026")
        .exits(2)
        .says("2026-03-24");
    ledger.run("sessions --url ledger").exits(2).says("http://");
    ledger.stop();
    ledger.run("sessions").exits(3).says(&ledger.url);
}

#[tokio::test]
async fn a_receipt_under_another_key_is_not_taken() {
    let ledger = Ledger::start();
    let twin = format!("init --data twin --origin {}", ledger.key.origin());
    ledger.run(&twin).exits(0);
    let enrol = "enrol did:web:a.example --data data --key twin/log.vkey";
    ledger.run(enrol).exits(1).says("receipt does not hold");
}

#[tokio::test]
async fn signed_statements_are_sent_as_they_are_without_a_private_key() {
    let ledger = Ledger::start();
    let buyer = ledger.agent("TechCorp").await;
    let mut deal = negotiation(&buyer, &ledger.outsider(), "deal-1");
    let deposits = in_a2cn(&deal.parties(), deal.agree(&[1]));
    let statements: Vec<_> = deposits.iter().map(|one| buyer.sign(one)).collect();
    let saved = format!("\u{feff}{}\r\n\r\n", statements.join("\r\n"));
    ledger.desk.write("statements.txt", saved);

    let run = ledger.run("submit statements.txt --json").exits(0);
    let receipts = run
        .stdout
        .lines()
        .map(|line| serde_json::from_str::<Receipt>(line).unwrap());
    let recorded: Vec<_> = receipts.filter_map(|receipt| receipt.statement).collect();
    assert_eq!(recorded, statements);
}

#[tokio::test]
async fn an_agents_text_cannot_steer_the_terminal() {
    const UNRULY: &str = "a\u{1b}[2J\n\u{9b}\u{202e}b";
    let ledger = Ledger::start();
    let buyer = ledger.agent("TechCorp").await;
    let mut deal = negotiation(&buyer, &ledger.outsider(), UNRULY);
    deal.params["subject"] = UNRULY.into();
    let deposits = in_a2cn(&deal.parties(), deal.agree(&[1]));
    let key = all_accepted(&buyer, &deposits).await[0].session.unwrap();

    let views = [
        "sessions",
        "sessions --json",
        "show KEY",
        "show KEY --json",
        "show KEY --record",
    ];
    for view in views.map(|view| view.replace("KEY", &key.to_string())) {
        let run = ledger
            .run(&format!("{view} --data data"))
            .exits(0)
            .says(r"\u202eb");
        assert!(
            !run.stdout.contains(['\u{1b}', '\u{9b}', '\u{202e}']),
            "{view}"
        );
    }
    let record = ledger
        .run(&format!("show {key} --record --data data"))
        .json();
    assert_eq!(record["subject"], UNRULY);
}

#[tokio::test]
async fn a_closed_pipe_is_no_failure_but_a_full_disk_is() {
    let ledger = Ledger::start();
    completed_deal(
        &ledger.agent("TechCorp").await,
        &ledger.outsider(),
        "deal-1",
    )
    .await;
    let show = |stdout: Stdio| {
        Run::of(
            ledger
                .desk
                .command("show deal-1 --data data")
                .stdout(stdout),
        )
    };

    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(show(writer.into()).exits(0).stderr, "");
    if cfg!(target_os = "linux") {
        let full = File::options().write(true).open("/dev/full").unwrap();
        show(full.into()).exits(2).says("cannot write");
    }
}
