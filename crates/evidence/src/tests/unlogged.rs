//! Evidence with no fresh cut-off, from a ledger that cannot write or that only says so.

use serde_json::json;

use super::{
    Story, assert_refused,
    custodian::Custodian,
    exports::{export_to, request},
    member, pack, unpack, verified,
};
use crate::{
    Draft, NO_FRESH_CUT_OFF, Trust,
    manifest::{MANIFEST, Manifest, REPORT},
};

impl Story {
    fn unlogged_bundle(&self, log: &Custodian) -> Vec<u8> {
        let draft = Draft::new(&log.snapshot(), log.unlogged(log.cut_off(self.key()))).unwrap();
        log.seal(&draft, log.anchor(&draft.indices()), None)
    }

    /// The bundle and the export.
    fn unlogged(&self, log: &Custodian) -> [Vec<u8>; 2] {
        let buyer = self.buyer.did();
        [
            self.unlogged_bundle(log),
            export_to(
                log,
                log.unlogged(request(buyer, true)),
                buyer,
                &[self.key()],
            ),
        ]
    }
}

#[test]
fn it_verifies_and_says_everywhere_that_it_may_be_incomplete() {
    let mut upgraded = Story::under(1);
    upgraded
        .log
        .order(&json!({"type": "quarantine", "did": upgraded.seller.did()}));
    upgraded.log.upgrade();
    let mut asked_before = Story::agreed();
    asked_before.bundle();
    for mut story in [Story::agreed(), Story::under(1), upgraded, asked_before] {
        for file in story.unlogged(&story.log) {
            let said = verified(&file, &story.given_tiles(&story.log));
            assert_eq!(json!(said)["fresh_cut_off"], false);
            assert!(said.on_trust[0].contains(NO_FRESH_CUT_OFF));
            assert!(!said.checked.concat().contains("to the cut-off"));
            assert!(member(&file, MANIFEST).contains(NO_FRESH_CUT_OFF));
            let page = member(&file, REPORT);
            assert!(
                page.split_once("1. Summary")
                    .unwrap()
                    .0
                    .contains(NO_FRESH_CUT_OFF)
            );
            assert!(
                !page.contains("Everything that was deposited")
                    && !page.contains("ledger logged the request")
            );
        }
        story.seller_says(|_| json!({"type": "objection", "text": "It writes again."}));
        for file in story.bundle_and_export() {
            assert_eq!(
                verified(&file, &story.log.trust()).fresh_cut_off,
                Some(true)
            );
            assert!(!member(&file, REPORT).contains("FRESH"));
        }
    }
}

#[test]
fn the_mark_cannot_be_removed_reworded_or_hidden_behind_an_older_renderer() {
    for story in [Story::agreed(), Story::under(1)] {
        let (log, trust) = (&story.log, story.log.trust());
        for file in story.unlogged(log) {
            let forged = |edit: fn(&mut Manifest)| log.forge(&file, |manifest, _| edit(manifest));
            assert_refused(
                &forged(|it| it.no_fresh_cut_off = None),
                &trust,
                "does not end with a cut-off",
            );
            assert_refused(&forged(|it| it.report = 1), &trust, "hides what that means");
            assert_refused(
                &forged(|it| it.no_fresh_cut_off.as_mut().unwrap().notice.clear()),
                &trust,
                "hides what that means",
            );

            let page = member(&file, REPORT).replace(NO_FRESH_CUT_OFF, "");
            let silent = log.resign(&file, |members| {
                drop(members.insert(REPORT.into(), page.into()))
            });
            assert_refused(&silent, &trust, "report.html is not the one");

            let mut members = unpack(&file);
            let moved = member(&file, MANIFEST).replace("\"time_ms\": 1", "\"time_ms\": 2");
            members.insert(MANIFEST.into(), moved.into());
            assert_refused(&pack(&members), &trust, "not the ledger's signature");
        }
    }
}

#[test]
fn a_withdrawal_that_is_dropped_under_the_mark_shows_in_its_receipt_and_in_the_tiles() {
    let mut story = Story::new();
    let (withdrawal, before) = (story.withdrawal(), story.log.clone());
    let entry = story.log.take_as(&withdrawal, |_| {});
    let (receipt, left_out) = (
        story.log.receipt(&entry),
        format!("has left out entry {}", entry.index),
    );

    let mut buried = story.log.clone();
    buried.bury_last(before.world.clone());
    for file in story.unlogged(&buried) {
        assert_eq!(
            verified(&file, &story.log.trust()).fresh_cut_off,
            Some(false)
        );
        assert_refused(&file, &story.given(receipt.clone()), &left_out);
        assert_refused(&file, &story.given_tiles(&story.log), &left_out);
    }

    // A copy of the folder from before the withdrawal is served afterwards.
    let mut rolled_back = before.clone();
    rolled_back.now_ms = story.log.now_ms;
    for file in story.unlogged(&rolled_back) {
        assert_refused(&file, &story.given(receipt.clone()), &left_out);
    }

    // What truly came later is no fault, and is counted.
    let both = Trust {
        tiles: story.log.tiles(),
        ..story.given(receipt)
    };
    let [bundle, export] = story.unlogged(&before);
    verified(&export, &both);
    assert!(
        verified(&bundle, &both)
            .facts
            .contains(&("Entries after the cut-off", "1".into()))
    );
}

#[test]
fn no_entry_but_the_sessions_last_can_be_dropped_even_under_the_mark() {
    let mut story = Story::new();
    let quarantine = story
        .log
        .order(&json!({"type": "quarantine", "did": story.seller.did()}));
    let policy = story
        .log
        .order(&json!({"type": "set_policy", "enrolment": "open"}));
    let (bundle, trust) = (story.unlogged_bundle(&story.log), story.log.trust());
    verified(&story.log.reselect(&bundle, |_| {}), &trust);
    for (index, reason) in [
        (4, "left out"),
        (quarantine.index.0 + 1, "STALE_CUT_OFF"),
        (policy.index.0, "STALE_CUT_OFF"),
    ] {
        let without = story
            .log
            .reselect(&bundle, |entries| entries.retain(|it| it.index.0 != index));
        assert_refused(&without, &trust, reason);
    }
}
