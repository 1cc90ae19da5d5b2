//! `counterfoil demo`.

use crate::harness::{Desk, Run};

#[test]
fn the_demo_plays_from_a_negotiation_to_verified_evidence_and_leaves_nothing_behind() {
    let desk = Desk::new();
    let run = Run::of(desk.command("demo").env("TMPDIR", desk.path(""))).exits(0);
    let mut rest = run.stdout.as_str();
    let story = [
        "USD 95,000.00",
        "USD 115,000.00",
        "USD 103,000.00",
        "USD 105,000.00, net-45",
        "COMPLETED",
        "Record hash",
        "✓  Checkpoint",
        "CHF 1,250.50",
        "Confirmation",
        "was within the user's mandate",
        "NOT within the user's mandate",
        "MANDATE_REUSED",
        "1  “TranslatorC_Gov”",
        "(“TranslatorD_Basic”): Its security level",
        "EUR 950.00",
        "COMMITTED",
        " favourable",
        "GUARANTEE_MISSED",
        "ABORTED",
        "3  “TranslatorC_Gov”",
        "DISPUTE_OPENED",
        "DISPUTE_RESOLVED",
        "Verified: a bundle",
        "that the Initiator prevails",
        "Each enclosed exhibit",
    ];
    for step in story {
        (_, rest) = rest.split_once(step).expect(&run.stdout);
    }
    assert_eq!(desk.path("").read_dir().unwrap().count(), 0);
}

#[test]
fn a_kept_demo_is_a_sound_ledger() {
    let desk = Desk::new();
    desk.run("demo --keep kept").exits(0);
    desk.run("fsck --data kept").exits(0).says("Sound");
    desk.run("verify kept/evidence.zip --key kept/log.vkey")
        .exits(0);
    desk.run("demo --keep kept").exits(2).says("not empty");
}
