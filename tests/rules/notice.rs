//! No timer erases without fresh notice, and 30 days to object.

use counterfoil_session::time::DAY_MS;
use counterfoil_statement::Severity;
use serde_json::json;

use crate::{
    dispute::{Buyer, Seller, Story, complaint},
    harness::codes,
};

type Step = fn(&mut Story);

fn keeps(story: &mut Story, days: u32) {
    let entry = story
        .ledger
        .order(json!({"type": "set_policy", "retention_days": days}));
    assert!(entry.ruling.accepted());
}

/// A deal that is to be erased in 30 days on request, and one that is to be by the policy.
fn under_notice() -> [Story; 2] {
    let [mut asked, mut old] = [(); 2].map(|()| Story::agreed(json!({})));
    asked.commands(&Seller.signer(), "request_erasure");
    keeps(&mut old, 184);
    old.ledger.now_ms += 154 * DAY_MS;
    old.ledger.sweep();
    [asked, old].map(|mut story| {
        story.ledger.order(json!({"type": "confirm_clock"}));
        story.ledger.keep_own_time();
        story
    })
}

fn notices(story: &Story) -> usize {
    story.ledger.all("erasure_notice").len()
}

/// The next sweep gives notice, and the session goes 30 days later.
#[track_caller]
fn gets_fresh_notice(story: &mut Story) {
    let before = notices(story);
    story.ledger.sweep();
    assert_eq!(notices(story), before + 1);
    let notice = story.ledger.all("erasure_notice")[before];
    assert!(notice.leaf.stream == story.key() && notice.ruling.findings[0].alert.is_some());
    story.ledger.runs_for(29);
    assert!(!story.is_erased());
    story.ledger.runs_for(1);
    assert!(story.is_erased());
    assert_eq!(notices(story), before + 1);
}

#[test]
fn a_timer_that_nothing_disturbs_erases_on_its_day() {
    for (mut story, expected) in under_notice().into_iter().zip([0, 1]) {
        story.ledger.runs_for(29);
        assert!(!story.is_erased());
        story.ledger.runs_for(1);
        assert_eq!((story.is_erased(), notices(&story)), (true, expected));
    }
}

#[test]
fn a_request_gets_fresh_notice_after_a_dispute_whichever_came_first() {
    let complains: Step = |story| drop(story.says(Buyer, complaint("Nothing came.")));
    let asks: Step = |story| drop(story.commands(&Seller.signer(), "request_erasure"));
    for (steps, days) in [
        ([complains, asks], 45),
        ([asks, complains], 45),
        ([asks, complains], 1),
    ] {
        let mut story = Story::agreed(json!({}));
        steps.iter().for_each(|step| step(&mut story));
        story.ledger.runs_for(days);
        let shown = |story: &Story| {
            story
                .ledger
                .view(story.protocol, &story.parties)
                .erasure_request
                .unwrap()
        };
        assert!(shown(&story).suspended);
        story.answers(Seller, "concede");
        gets_fresh_notice(&mut story);
        assert_eq!(
            story.ledger.all("erasure_notice")[0].ruling.findings[0].alert,
            Some(Severity::High)
        );
    }
}

#[test]
fn a_request_that_version_1_had_suspended_gets_fresh_notice_after_the_upgrade() {
    let mut story = Story::agreed_under(1);
    story.commands(&Seller.signer(), "request_erasure");
    story.operator_orders("hold");
    story.ledger.now_ms += 45 * DAY_MS;
    story.operator_orders("release_hold");
    story.ledger.upgrade();
    gets_fresh_notice(&mut story);
}

#[test]
fn a_dispute_starts_the_period_of_retention_again() {
    let [_, mut story] = under_notice();
    story.says(Buyer, complaint("Nothing came."));
    story.ledger.runs_for(45);
    story.answers(Seller, "concede");
    story.ledger.runs_for(183);
    assert_eq!((story.is_erased(), notices(&story)), (false, 2));
    story.ledger.runs_for(1);
    assert!(story.is_erased());
}

#[test]
fn both_timers_give_fresh_notice_after_a_hold_downtime_or_a_succession() {
    let held: Step = |story| {
        story.operator_orders("hold");
        story.ledger.runs_for(5);
        story.operator_orders("release_hold");
    };
    let down: Step = |story| {
        story.ledger.is_off_for(2 * DAY_MS);
        story.ledger.order(json!({"type": "confirm_clock"}));
    };
    for disturb in [held, down, |story| story.ledger.succeed()] {
        for mut story in under_notice() {
            story.ledger.runs_for(29);
            disturb(&mut story);
            gets_fresh_notice(&mut story);
        }
    }
}

#[test]
fn a_hold_shows_in_the_session_only_once_the_notice_has_run_out() {
    for mut story in under_notice() {
        let shown = |story: &Story| story.ledger.view(story.protocol, &story.parties);
        let before = shown(&story);
        story.operator_orders("hold");
        story.ledger.runs_for(10);
        story.operator_orders("release_hold");
        story.ledger.runs_for(19);
        assert_eq!(shown(&story), before);
        story.ledger.now_ms += DAY_MS;
        gets_fresh_notice(&mut story);
    }
}

#[test]
fn a_period_that_is_new_or_shorter_or_set_again_erases_nothing_for_thirty_days() {
    for earlier in [&[][..], &[3_650], &[184, 0]] {
        let mut story = Story::agreed(json!({}));
        story.ledger.now_ms += 1_000 * DAY_MS;
        for days in earlier {
            keeps(&mut story, *days);
            story.ledger.runs_for(20);
        }
        keeps(&mut story, 184);
        gets_fresh_notice(&mut story);
    }
}

#[test]
fn an_objection_to_a_fresh_notice_ends_the_request_and_one_to_the_policys_prolongs_retention() {
    for (mut story, code) in under_notice()
        .into_iter()
        .zip(["ERASURE_OBJECTED", "RETENTION_PROLONGED"])
    {
        story.ledger.succeed();
        story.ledger.runs_for(29);
        assert_eq!(
            codes(&story.commands(&Buyer.signer(), "object_to_erasure")),
            [code]
        );
        story.ledger.runs_for(183);
        assert!(!story.is_erased());
        story.ledger.runs_for(1);
        assert_eq!(story.is_erased(), code == "RETENTION_PROLONGED");
    }
}

#[test]
fn a_hold_on_a_deal_keeps_the_session_in_which_it_was_opened() {
    let mut story = Story::negotiated(json!({}));
    let init = story.transcript[0].1.clone();
    let id = std::mem::replace(
        &mut story.parties.id,
        init["message_id"].as_str().unwrap().into(),
    );
    story.says(Seller, init);
    let first = std::mem::replace(&mut story.parties.id, id);
    story.deposits_transcript(Seller);
    story.operator_orders("hold");
    story.parties.id = first;
    assert!(
        story
            .ledger
            .view(story.protocol, &story.parties)
            .superseded_by
            .is_some()
    );
    assert_eq!(codes(&story.operator_orders("erase")), ["SESSION_ON_HOLD"]);
}
