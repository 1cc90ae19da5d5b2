//! The copy of every receipt that the command line keeps by itself.

use std::{fs, os::unix::fs::PermissionsExt, path::PathBuf};

use serde_json::json;
use walkdir::WalkDir;

use crate::harness::{Ledger, Run, negotiation, stranger};

const HOME: &str = "home/counterfoil/receipts";

fn kept_in(ledger: &Ledger, folder: &str) -> Vec<PathBuf> {
    let all = WalkDir::new(ledger.desk.path(folder)).into_iter().flatten();
    all.map(|it| it.into_path())
        .filter(|it| it.is_file())
        .collect()
}

fn count(ledger: &Ledger, folder: &str) -> usize {
    let lines = |file| fs::read_to_string(file).unwrap().lines().count();
    kept_in(ledger, folder).into_iter().map(lines).sum()
}

fn enrol() -> String {
    format!("enrol {} --data data", stranger().did())
}

#[tokio::test]
async fn receipts_are_kept_once_each_in_a_private_folder_of_their_signer() {
    let mut ledger = Ledger::start();
    let (buyer, seller) = (ledger.agent("Buyer").await, ledger.outsider());
    let deal = negotiation(&buyer, &seller, "deal").agree(&[1]);
    ledger.desk.write("deal.json", json!(deal).to_string());
    ledger.desk.sign_as(buyer.signer());
    for _ in 0..2 {
        ledger
            .run("deposit deal.json")
            .exits(0)
            .says("Receipts are kept in");
    }
    let [file] = &kept_in(&ledger, HOME)[..] else {
        panic!("one file")
    };
    let (mode, folder) = (
        |it: &std::path::Path| fs::metadata(it).unwrap().permissions().mode() & 0o777,
        file.parent().unwrap(),
    );
    assert_eq!(
        (count(&ledger, HOME), mode(file), mode(folder)),
        (4, 0o600, 0o700)
    );

    ledger.run("bundle deal --out deal.zip").exits(0);
    let mut verify = ledger.desk.command("verify deal.zip --receipts");
    Run::of(verify.arg(folder))
        .exits(0)
        .says("None of your 4 receipts");

    ledger.run(&enrol()).exits(0);
    assert_eq!(
        (count(&ledger, HOME), fs::read_dir(folder).unwrap().count()),
        (5, 1)
    );
}

#[test]
fn runs_at_the_same_time_lose_no_receipt() {
    let ledger = Ledger::start();
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| ledger.run(&enrol()).exits(0));
        }
    });
    assert_eq!(count(&ledger, HOME), 8);
}

#[test]
fn the_folder_can_be_moved_or_done_without_and_one_that_cannot_be_written_is_named() {
    let mut ledger = Ledger::start();
    ledger
        .run(&format!("{} --no-keep --receipts mine.jsonl", enrol()))
        .exits(0);
    ledger
        .run(&format!("{} --receipts-dir elsewhere", enrol()))
        .exits(0);
    assert_eq!(
        [HOME, "mine.jsonl", "elsewhere"].map(|it| count(&ledger, it)),
        [0, 1, 1]
    );

    ledger.desk.write(
        HOME,
        "A file, so that not even root can make a folder here.",
    );
    ledger
        .run(&enrol())
        .exits(0)
        .says("accepted")
        .says("no copy of your receipts is kept: cannot write in");

    ledger.desk.set("COUNTERFOIL_NO_KEEP", "1");
    assert_eq!(ledger.run(&enrol()).exits(0).stderr, "");
}
