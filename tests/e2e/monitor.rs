//! `counterfoil monitor`, against an honest ledger and against a custodian who misuses the real key.

use std::{
    fs,
    io::{BufRead, BufReader},
    process::Stdio,
};

use counterfoil_tlog::{Hash, Head, LogSigner, Proof, leaf_hash, verify_consistency};
use serde_json::{Value, json};

use crate::{
    harness::{Desk, Ledger, ORIGIN, Run, accepted, completed_deal, stranger},
    outsiders::{Forger, Mood, Witness},
};

fn once(desk: &Desk) -> Run {
    desk.run("monitor --once --state seen")
}

async fn enrolment_receipt(ledger: &Ledger) -> String {
    let enrol = counterfoil_client::Enrol::new(stranger().did().clone());
    let order = counterfoil_client::Command::Enrol(enrol);
    json!(accepted(&ledger.operator(), order).await).to_string()
}

#[tokio::test]
async fn an_honest_ledger_is_sound_and_agrees_with_its_receipts() {
    let ledger = Ledger::start();
    once(&ledger.desk).exits(0).says("1 entry in 1 stream");
    let (buyer, seller) = (ledger.agent("a").await, ledger.agent("b").await);
    completed_deal(&buyer, &seller, "deal").await;
    let receipts = [
        enrolment_receipt(&ledger).await,
        enrolment_receipt(&ledger).await,
    ];
    let saved_on_windows = format!("\u{feff}{}\r\n", receipts.join("\r\n"));
    ledger.desk.write("receipts.jsonl", saved_on_windows);
    let proof = ledger.get("/v1/proofs/inclusion?index=1", None).await;
    ledger.desk.write("one.tlog-proof", proof.body);

    let run =
        ledger.run("monitor --once --state seen --json --compare receipts.jsonl one.tlog-proof");
    let (said, head) = (run.exits(0).json(), buyer.checkpoint().await.unwrap());
    assert_eq!(said["result"], "sound");
    assert_eq!(
        (&said["size"], &said["root"]),
        (&json!(head.size), &json!(head.root))
    );
    assert_eq!(said["compared"], 3);
}

#[test]
fn a_second_run_fetches_only_what_is_new() {
    let mut forger = Forger::with(600);
    once(&forger.desk).exits(0).says("600 entries in 7 streams");
    assert_eq!(forger.tiles_asked().len(), 7);
    once(&forger.desk).exits(0);
    assert_eq!(forger.tiles_asked(), [""; 0]);
    forger.grow_to(770);
    once(&forger.desk).exits(0).says("770 entries in 7 streams");
    let new = [
        "0/002",
        "0/003.p/2",
        "1/000.p/3",
        "entries/002",
        "entries/003.p/2",
    ];
    assert_eq!(
        forger.tiles_asked(),
        new.map(|tile| format!("/tile/{tile}"))
    );
    assert!(!forger.desk.path("seen/tile/entries/002.p").exists());
}

#[test]
fn two_histories_are_proven_wherever_they_part() {
    // (seen, the first entry that differs, then shown)
    let cases = [
        (5, 4, 5),
        (5, 2, 9),
        (600, 3, 700),
        (600, 590, 800),
        (512, 300, 1024),
        (600, 100, 300),
        (256, 0, 257),
        (300, 1, 512),
    ];
    for (seen, parts, shown) in cases {
        let mut forger = Forger::with(seen);
        let (first, honest) = (forger.publish(), forger.leaves.clone());
        once(&forger.desk).exits(0);
        forger.leaves.truncate(parts);
        let second = forger.grow_to(shown);
        once(&forger.desk).exits(1).says("two histories");

        let kept = |name: &str| forger.desk.read(&format!("seen/proof/{name}"));
        let open = |name| forger.signer.verifier().open(&kept(name)).unwrap();
        let (smaller, larger) = (open("smaller.checkpoint"), open("larger.checkpoint"));
        assert!([(first, second), (second, first)].contains(&(smaller, larger)));
        let proof = kept("prefix.proof");
        let hashes: Vec<Hash> = proof
            .lines()
            .skip(1)
            .map(|it| it.parse().unwrap())
            .collect();
        let (size, root) = (smaller.size, hashes[0]);
        verify_consistency(Head { size, root }, larger, &hashes[1..]).unwrap();
        assert_ne!(root, smaller.root);

        forger.leaves = honest;
        forger.publish();
        once(&forger.desk).exits(1).says("an earlier run found");
    }
}

#[tokio::test]
async fn a_restored_backup_shows_as_a_rollback_and_then_as_two_histories() {
    let mut ledger = Ledger::start();
    ledger.copy_folder("data", "backup");
    ledger
        .desk
        .write("receipt.json", enrolment_receipt(&ledger).await);
    once(&ledger.desk).exits(0);
    ledger.copy_folder("backup", "data");
    once(&ledger.desk).exits(1).says("rolled back");
    assert!(ledger.desk.path("seen/proof/larger.checkpoint").exists());
    assert_eq!(
        ledger.get("/readyz", None).await.status,
        503,
        "the monitor has shown it"
    );
    ledger.copy_folder("backup", "data");

    // A monitor that never saw the first history learns of it from one party's receipt.
    let newcomer = |state| format!("monitor --once --state {state} --compare receipt.json");
    ledger.run(&newcomer("a")).exits(1).says("rolled back");
    ledger.agent("x").await;
    ledger.agent("y").await;
    ledger.run("monitor --once --state b").exits(0);
    let run = ledger.run(&newcomer("b")).exits(1);
    run.says("two histories: the receipt for entry 1 in receipt.json");
}

#[test]
fn every_way_to_break_a_chain_is_named_and_proven() {
    type Change = fn(&mut counterfoil_statement::Leaf, &[counterfoil_statement::Leaf]);
    let cases: [(Change, &str); 4] = [
        (
            |leaf, log| (leaf.position, leaf.previous) = (log[10].position, log[10].previous),
            "position 1 of stream 0303",
        ),
        (
            |leaf, _| (leaf.position, leaf.previous) = (0, None),
            "which an earlier entry has",
        ),
        (|leaf, _| leaf.position += 1, "which leaves a gap"),
        (
            |leaf, log| leaf.previous = log[10].previous,
            "does not name the entry before it",
        ),
    ];
    for (change, reason) in cases {
        let mut forger = Forger::with(300);
        once(&forger.desk).exits(0);
        let mut leaf = forger.next_in(3);
        change(&mut leaf, &forger.leaves);
        forger.leaves.push(leaf);
        forger.grow_to(310);
        once(&forger.desk).exits(1).says("entry 300").says(reason);
        let proof: Proof = forger
            .desk
            .read("seen/proof/entry.tlog-proof")
            .parse()
            .unwrap();
        let key = forger.signer.verifier();
        proof.verify(leaf_hash(&leaf.encode()), &key).unwrap();
    }
}

#[test]
fn a_damaged_tile_is_named_but_proves_nothing_against_the_ledger() {
    let mut forger = Forger::with(260);
    once(&forger.desk).exits(0);
    forger.grow_to(600);
    for tile in [
        "entries/001",
        "entries/002.p/88",
        "0/001",
        "0/002.p/88",
        "1/000.p/2",
    ] {
        let path = format!("tile/{tile}");
        let sound = forger.withdraw(&path);
        once(&forger.desk).exits(3).says("404");
        let mut flipped = sound.clone();
        flipped[20] ^= 1;
        for damaged in [&flipped[..], &sound[..sound.len() - 1]] {
            forger.serve(&path, damaged);
            once(&forger.desk)
                .exits(1)
                .says(&format!("{path} is damaged"));
        }
        forger.serve(&path, sound);
    }
    once(&forger.desk).exits(0).says("600 entries");
}

#[test]
fn losing_its_tiles_does_not_make_the_monitor_forget() {
    let mut forger = Forger::with(300);
    let damage = |desk: &Desk| fs::write(desk.path("seen/tile/entries/000"), "x").unwrap();
    once(&forger.desk).exits(0);
    damage(&forger.desk);
    once(&forger.desk).exits(0).says("fetched again");
    damage(&forger.desk);
    forger.leaves.truncate(10);
    forger.grow_to(400);
    once(&forger.desk).exits(1).says("two histories");
}

#[test]
fn another_key_a_foreign_state_and_bad_files_are_refused_with_the_cause() {
    let (forger, other) = (Forger::with(3), Forger::with(3));
    let run = |more: &str| forger.desk.run(&format!("monitor --once {more}"));
    once(&other.desk).exits(0);
    let foreign = format!("--state {}", other.desk.path("seen").display());
    run(&foreign).exits(2).says("of another log");
    forger.desk.write("notes.txt", "call the arbiter\n");
    run("--compare notes.txt")
        .exits(2)
        .says("holds no receipt or checkpoint");
    run("--policy notes.txt")
        .exits(2)
        .says("line 1 of the policy");
    run("--url ledger.example").exits(2).says("http://");
    let impostor = LogSigner::new(ORIGIN, [9; 32]).unwrap();
    forger.serve("checkpoint", impostor.sign(forger.publish()));
    run("").exits(1).says("no signature by the key");
}

#[test]
fn a_following_monitor_outlasts_an_outage_and_stops_at_misconduct() {
    let mut forger = Forger::with(5);
    let mut command = forger.desk.command("monitor --state seen --every 1 --json");
    let mut monitor = command.stdout(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(monitor.stdout.take().unwrap()).lines();
    let mut said = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    assert_eq!(said.next().unwrap()["size"], 5);
    once(&forger.desk)
        .exits(2)
        .says("in use by another monitor");
    forger.withdraw("checkpoint");
    assert_eq!(said.next().unwrap()["result"], "undecided");
    let mut decided = said.filter(|line| line["result"] != "undecided");
    forger.grow_to(300);
    assert_eq!(decided.next().unwrap()["size"], 300);
    forger.leaves.push(forger.leaves[0]);
    forger.publish();
    assert_eq!(decided.next().unwrap()["result"], "refused");
    assert_eq!(monitor.wait().unwrap().code(), Some(1));
}

#[tokio::test]
async fn under_a_policy_the_quorum_must_cover_all_that_was_checked() {
    let (mut ledger, witness) = (Ledger::start(), Witness::start("w", Mood::Honest));
    ledger.witness_by(std::slice::from_ref(&witness.line), 1, "");
    ledger.agent("a").await;
    let run = ledger.run("monitor --once --policy policy");
    run.exits(0).says("cosigned by w");
    witness.turn(Mood::Down);
    ledger.agent("b").await;
    let run = ledger.run("monitor --once --policy policy --patience 0");
    run.exits(3)
        .says("3 entries are sound, but a quorum has cosigned only 2");
}

#[tokio::test]
async fn a_history_that_was_shown_only_to_a_witness_is_found_there() {
    let (mut ledger, witness) = (Ledger::start(), Witness::start("w", Mood::Honest));
    ledger.copy_folder("data", "backup");
    ledger.witness_by(std::slice::from_ref(&witness.line), 1, "");
    ledger.agent("a").await;
    ledger.witnessed().await;
    ledger.desk.write("config.toml", "");
    ledger.copy_folder("backup", "data");
    ledger.agent("b").await;
    let run = ledger.run("monitor --once --policy policy").exits(1);
    run.says("two histories: the checkpoint at witness w");
}

/// The forger announces a new key from `head` on, and takes it up. Gives the old one.
fn hand_over(forger: &mut Forger, head: Head) -> LogSigner {
    let new = LogSigner::new(ORIGIN, rand::random()).unwrap();
    let rotations = [forger.signer.hand_over(&new, head)];
    forger.serve("v1/log/keys", json!({"rotations": rotations}).to_string());
    std::mem::replace(&mut forger.signer, new)
}

#[test]
fn a_change_of_key_is_followed_and_cannot_be_taken_back() {
    let mut forger = Forger::with(5);
    once(&forger.desk).exits(0);
    let head = forger.grow_to(8);
    let retired = hand_over(&mut forger, head);
    forger.grow_to(12);
    once(&forger.desk).exits(0).says("12 entries");
    forger.withdraw("v1/log/keys");
    forger.signer = retired;
    forger.grow_to(15);
    once(&forger.desk).exits(1).says("no signature by the key");
}

#[test]
fn a_backdated_change_of_key_does_not_excuse_a_second_history() {
    let mut forger = Forger::with(9);
    once(&forger.desk).exits(0);
    forger.leaves.truncate(4);
    let head = forger.publish();
    hand_over(&mut forger, head);
    forger.grow_to(12);
    once(&forger.desk).exits(1).says("two histories");
}
