//! A bundle with every kind of member, and an export, made anew by this release and as `tests/golden` keeps them.

use std::{fs, path::Path};

use counterfoil_client::{Client, Command, Deposit, Enrol, Protocol};
use serde_json::{Value, json};

use crate::{
    harness::{Desk, DidHost, Ledger, accepted, all_accepted, in_a2cn, negotiation, stranger},
    outsiders::{Authority, Mood, Witness},
};

pub const GOLDEN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/golden/bundle-v1");
const GOLDEN_V2: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/golden/bundle-v2");
const FILES: [&str; 6] = [
    "evidence.zip",
    "first.vkey",
    "policy",
    "receipts.json",
    "roots.pem",
    "seller.json",
];

const GOLDEN_EXPORT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/golden/export-v1");
const GOLDEN_EXPORT_V2: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/golden/export-v2");
const EXPORT_FILES: [&str; 4] = ["export.zip", "first.vkey", "policy", "roots.pem"];

const GOLDEN_ANSWERS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/golden/answers-v1");

/// With UPDATE_GOLDEN set, which is only for a format that has not been released.
pub fn keep(desk: &Desk, folder: &str, names: &[&str]) {
    if std::env::var_os("UPDATE_GOLDEN").is_some() {
        fs::create_dir_all(folder).unwrap();
        for name in names {
            fs::copy(desk.path(name), Path::new(folder).join(name)).unwrap();
        }
    }
}

pub fn desk_with(folder: &str, names: &[&str]) -> Desk {
    let desk = Desk::new();
    for name in names {
        desk.write(name, fs::read(Path::new(folder).join(name)).unwrap());
    }
    desk
}

fn assert_export_verifies(desk: &Desk) {
    desk.run("verify export.zip --policy policy --timestamp-roots roots.pem")
        .exits(0)
        .says("quorum had cosigned")
        .says("stamped the tree at");
    desk.run("verify export.zip --key first.vkey").exits(0);
}

/// With all that an arbiter can bring, and nothing to ask.
fn assert_verifies(desk: &Desk) {
    let verify = "verify evidence.zip --policy policy --timestamp-roots roots.pem \
                  --document seller.json --receipts receipts.json";
    desk.run(verify)
        .exits(0)
        .says("that the Initiator prevails")
        .says("1, of which 1 enclosed")
        .says("quorum had cosigned")
        .says("stamped the tree at")
        .says("is in your own copy of its document")
        .says("None of your 5 receipts");
    desk.run("verify evidence.zip --key first.vkey")
        .exits(0)
        .says("handed the log over");
}

#[test]
fn the_golden_bundles_still_verify() {
    for folder in [GOLDEN, GOLDEN_V2] {
        assert_verifies(&desk_with(folder, &FILES));
    }
}

#[test]
fn the_golden_exports_still_verify() {
    for folder in [GOLDEN_EXPORT, GOLDEN_EXPORT_V2] {
        assert_export_verifies(&desk_with(folder, &EXPORT_FILES));
    }
}

#[test]
fn answers_of_formula_1_still_verify_and_are_given_no_figure_that_they_lack() {
    let files = ["log.vkey", "score.json", "screening.json"];
    let desk = desk_with(GOLDEN_ANSWERS, &files);
    let score = desk.run("verify score.json --key log.vkey").exits(0);
    assert!(!score.says("0.125").stdout.contains("Chance of a fault"));
    desk.run("verify screening.json --key log.vkey")
        .exits(0)
        .says("Shortlisted");
}

#[test]
fn an_older_renderers_wording_is_called_unchecked_and_a_report_is_written_beside_it() {
    let cases = [
        (GOLDEN, &FILES[..], "evidence", "USD 105,000.00"),
        (GOLDEN_EXPORT, &EXPORT_FILES, "export", "TechCorp"),
    ];
    for (folder, names, file, words) in cases {
        let desk = desk_with(folder, names);
        let verify = format!("verify {file}.zip --key first.vkey");
        let (taken, written) = (
            format!("{file}.report.html"),
            format!("{file}.report-2.html"),
        );
        desk.write(&taken, "mine");
        for _ in 0..2 {
            desk.run(&verify).exits(0).says("UNCHECKED").says(&written);
        }
        assert_eq!(desk.read(&taken), "mine");
        assert!(desk.read(&written).contains(words));

        let answer = desk
            .run(&format!("{verify} --json --report own.html"))
            .exits(0)
            .json();
        assert_eq!(
            (&answer["wording_checked"], &answer["report"]),
            (&json!(false), &json!("own.html"))
        );
        assert_eq!(desk.read("own.html"), desk.read(&written));
        desk.run(&format!("{verify} --report {taken}"))
            .exits(2)
            .says("cannot write");
        assert_eq!(desk.read(&taken), "mine");

        // Even root cannot write a name that is too long.
        let long = "x".repeat(250);
        fs::rename(desk.path(format!("{file}.zip")), desk.path(&long)).unwrap();
        desk.run(&format!("verify {long} --key first.vkey"))
            .exits(0)
            .says("No report was written");
    }
}

#[tokio::test]
#[ignore = "needs openssl"]
async fn a_bundle_carries_a_dispute_across_both_rotations_and_outlives_everyone() {
    let (host, authority) = (DidHost::start(), Authority::start());
    let mut ledger = Ledger::start_with(&host.config(300));
    let web = stranger().named("did:web:seller.example#key-1".parse().unwrap());
    host.publish(&web);
    let enrol = Command::Enrol(Enrol::new(web.did().clone()));
    accepted(&ledger.operator(), enrol).await;
    let (buyer, seller) = (ledger.agent("TechCorp").await, ledger.client(&web));
    let mut deal = negotiation(&buyer, &seller, "renewal");
    let deposits = in_a2cn(&deal.parties(), deal.agree(&[9_500_000, 10_500_000]));
    let receipts = all_accepted(&buyer, &deposits).await;
    let desk = &ledger.desk;
    desk.write("receipts.json", format!("{:#}\n", json!(receipts)));
    desk.write("receipt.json", json!(receipts[0]).to_string());
    desk.write("first.vkey", desk.read("data/log.vkey"));
    desk.write("seller.json", format!("{:#}\n", web.document()));
    desk.write("roots.pem", authority.roots());

    ledger.run("rotate-operator-key --data data").exits(0);
    ledger.stop();
    let rotation = ledger.run("rotate-log-key --data data").exits(0);
    let new_key = rotation.says(&ledger.key.to_string()).stdout;
    ledger.key = new_key.parse().unwrap();
    ledger.resume();
    let witness = Witness::start("w", Mood::Honest);
    let more = authority.settings(&authority) + &host.config(300);
    ledger.witness_by(std::slice::from_ref(&witness.line), 1, &more);

    let (buyer, seller) = (ledger.client(buyer.signer()), ledger.client(&web));
    let (arbiter, parties) = (ledger.outsider(), deal.parties());
    let say = async |who: &Client, message: Value| {
        accepted(who, Deposit::in_session(Protocol::A2cn, &parties, message)).await;
    };
    let (judge, winner) = (arbiter.signer().did(), buyer.signer().did());
    say(
        &buyer,
        json!({"type": "complaint", "ground": "quality", "text": "It is down."}),
    )
    .await;
    say(
        &seller,
        json!({"type": "complaint_answer", "plea": "contest"}),
    )
    .await;
    say(&buyer, json!({"type": "referral", "arbiter": judge})).await;
    say(
        &seller,
        json!({"type": "referral_acceptance", "arbiter": judge}),
    )
    .await;
    ledger.desk.sign_as(arbiter.signer());
    ledger.desk.write("uptime.csv", "day,uptime\n1,0.62\n");
    ledger.run("dispute exhibit renewal uptime.csv").exits(0);
    say(
        &arbiter,
        json!({"type": "resolution", "prevailing": winner}),
    )
    .await;
    ledger.run("bundle renewal --out evidence.zip").exits(0);
    for command in [
        &format!("system declare Buyer 2.1 --role deployer --agent {winner}"),
        &format!("incident state INC-1 --class other --aware now --zone UTC --agent {winner}"),
        "hold place renewal --ground Claim-7",
        "export --organisation TechCorp --with-terms --zone UTC --out export.zip",
    ] {
        ledger.run(&format!("{command} --data data")).exits(0);
    }
    ledger.stop();
    drop((host, authority, witness));

    assert_verifies(&ledger.desk);
    assert_export_verifies(&ledger.desk);
    keep(&ledger.desk, GOLDEN_V2, &FILES);
    keep(&ledger.desk, GOLDEN_EXPORT_V2, &EXPORT_FILES);
    ledger.run("verify receipt.json --key first.vkey").exits(0);
    let run = ledger.run("verify receipt.json");
    run.exits(1).says("give the key of that time");

    let run = ledger.run("verify evidence.zip --policy policy --report own.html");
    assert!(!run.exits(0).stdout.contains("UNCHECKED"));
    assert!(ledger.desk.read("own.html").contains("The Arbiter ruled"));
}
