//! Nobody keeps a session, or a person, from erasure for ever.

use counterfoil_custody::ComplaintStatus::{Closed, Contested, Lapsed, Open, Unanswered};
use counterfoil_session::time::DAY_MS;
use counterfoil_statement::Protocol;
use counterfoil_testkit::a2cn;
use serde_json::{Value, json};

use super::*;

/// The seller opens a session with the buyer, who never hears of it.
fn opened_by_a_stranger(rules: u32) -> Story {
    let later = Story::negotiated(json!({}));
    let mut story = Story::on(TestLedger::under(rules), later.protocol, later.parties);
    story.transcript = later.transcript;
    story.says(Seller, story.transcript[0].1.clone());
    story
}

fn trolled() -> Story {
    let mut story = opened_by_a_stranger(2);
    story.complains(Seller);
    story
}

/// The code with which the order is refused. One that is accepted goes with the agent.
fn erases_buyer(story: &mut Story) -> Option<String> {
    let order = json!({"type": "erase_agent", "did": Buyer.did(), "ground": "Ticket 1"});
    let ledger = &mut story.ledger;
    ledger.submit_all([ledger.sign(&ledger.operator, Protocol::Ledger, None, &order)]);
    let (last, _) = ledger.log.last().unwrap();
    (last.ruling.kind != "erasure").then(|| codes(last)[0].into())
}

fn objection() -> Value {
    json!({"type": "objection", "text": "The hearing is in June."})
}

#[test]
fn a_complaint_lapses_after_thirty_days_if_the_accused_has_signed_nothing() {
    let mut story = trolled();
    let shown = story.dispute().unwrap().complaints.remove(0);
    assert_eq!(shown.lapses_ms, Some(START_MS + 30 * DAY_MS));
    story.ledger.runs_for(29);
    assert_eq!(erases_buyer(&mut story).unwrap(), "SESSION_IN_DISPUTE");
    story.ledger.runs_for(2);
    assert_eq!(
        (story.statuses(), story.standings()),
        (vec![Lapsed], vec![])
    );
    assert_eq!(
        codes(story.ledger.all("dispute_lapse")[0]),
        ["COMPLAINT_LAPSED"]
    );
    assert_eq!(erases_buyer(&mut story), None);
    assert!(story.is_erased());
}

#[test]
fn a_complaint_under_version_1_lapses_30_days_after_the_rules_have_risen() {
    let mut story = opened_by_a_stranger(1);
    story.complains(Seller);
    story.ledger.runs_for(40);
    assert_eq!(story.statuses(), [Open]);
    story.ledger.upgrade();
    story.ledger.runs_for(30);
    assert_eq!(story.statuses(), [Open]);
    story.ledger.runs_for(2);
    assert_eq!(story.statuses(), [Lapsed]);
}

#[test]
fn an_act_that_the_accused_signed_keeps_the_complaint_whoever_deposits_it_and_an_assertion_does_not()
 {
    for (messages, status) in [(3, Lapsed), (4, Open)] {
        let mut story = opened_by_a_stranger(2);
        for (_, message) in story.transcript.clone().drain(1..messages) {
            story.says(Seller, message);
        }
        story.complains(Seller);
        story.ledger.runs_for(31);
        assert_eq!(story.statuses(), [status]);
    }
}

#[test]
fn asking_for_erasure_does_not_keep_the_complaint_alive() {
    let mut story = trolled();
    story.ledger.runs_for(2);
    assert!(
        story
            .commands(&Buyer.signer(), "request_erasure")
            .ruling
            .accepted()
    );
    story.ledger.runs_for(58);
    assert!(!story.is_erased());
    story.ledger.runs_for(1);
    assert!(story.is_erased());
}

#[test]
fn withdrawing_and_complaining_again_gains_no_time() {
    let mut story = trolled();
    story.ledger.runs_for(29);
    story.says(Seller, json!({"type": "complaint_withdrawal"}));
    story.says(Seller, complaint("Again."));
    story.ledger.runs_for(2);
    assert_eq!(story.statuses(), [Lapsed]);
}

#[test]
fn a_lapsed_complaint_can_be_made_again_only_with_something_that_the_accused_signed() {
    let mut story = trolled();
    story.ledger.runs_for(31);
    story.is_refused(Seller, complaint("Again."), "COMPLAINT_CLOSED");
    story.is_refused(
        Seller,
        json!({"type": "complaint_withdrawal"}),
        "COMPLAINT_CLOSED",
    );
    for (_, message) in story.transcript.clone().drain(1..) {
        story.says(Seller, message);
    }
    story.says(Seller, complaint("With proof."));
    story.ledger.runs_for(31);
    assert_eq!(story.statuses(), [Open]);
}

#[test]
fn new_sessions_and_complaints_do_not_keep_a_revoked_agent_from_erasure() {
    let mut story = trolled();
    story
        .ledger
        .order(json!({"type": "revoke_agent", "did": Buyer.did()}));
    assert_eq!(erases_buyer(&mut story).unwrap(), "SESSION_IN_DISPUTE");
    story.ledger.runs_for(31);
    let play = a2cn::play(
        &Seller.signer(),
        &Buyer.signer(),
        "another",
        story.ledger.now_ms,
    );
    for message in [play.init(), complaint("And another.")] {
        let entry =
            story
                .ledger
                .deposit(&Seller.signer(), Protocol::A2cn, &play.parties(), &message);
        assert!(entry.ruling.accepted());
    }
    assert_eq!(erases_buyer(&mut story), None);
}

#[test]
fn a_session_that_one_party_never_signed_counts_as_closed_after_thirty_days_whatever_its_deadline()
{
    let next_century = START_MS + 36_500 * DAY_MS;
    let mut play = acnbp::play(&Seller.signer(), &Buyer.signer(), "job", next_century);
    let mut story = Story::new(Protocol::Acnbp, play.session().clone());
    story.says(Seller, play.request().message);
    story.ledger.runs_for(29);
    story.says(Seller, objection());
    assert_eq!(codes(&story.operator_orders("erase")), ["SESSION_OPEN"]);
    story.ledger.runs_for(1);
    assert!(story.ledger.all("lapse").is_empty());
    assert!(story.operator_orders("erase").ruling.accepted());
}

#[test]
fn a_negotiation_that_both_have_left_counts_as_closed_and_a_binding_does_not() {
    let mut story = opened_by_a_stranger(2);
    story.says(Buyer, story.transcript[1].1.clone());
    let (mut bound, _) = Story::bound();
    for (story, is_erased) in [(&mut story, true), (&mut bound, false)] {
        // No sweep runs, so no lapse closes either.
        story.ledger.now_ms += 30 * DAY_MS - 1;
        assert_eq!(codes(&story.operator_orders("erase")), ["SESSION_OPEN"]);
        story.ledger.now_ms += 1;
        story.operator_orders("erase");
        assert_eq!(story.is_erased(), is_erased);
    }
}

#[test]
fn the_operator_closes_a_dead_dispute_on_thirty_days_notice_and_that_decides_nothing() {
    let mut story = Story::agreed(json!({"seller": Seller.did()}));
    story.complains(Buyer);
    story.ledger.runs_for(15);
    assert_eq!(
        codes(&story.commands(&Buyer.signer(), "close_dispute")),
        ["NOT_AUTHORISED"]
    );
    let notice = story.operator_orders("close_dispute");
    assert_eq!(codes(&notice), ["DISPUTE_CLOSING"]);
    assert_eq!(
        codes(&story.operator_orders("close_dispute")),
        ["NO_CHANGE"]
    );
    let closing = story.dispute().unwrap().closing.unwrap();
    assert_eq!(
        (closing.entry, closing.due_ms),
        (notice.index, START_MS + 45 * DAY_MS)
    );
    story.ledger.runs_for(29);
    assert_eq!(story.statuses(), [Unanswered]);
    let before = story.standings();
    story.ledger.runs_for(2);
    assert_eq!(
        (story.statuses(), story.standings()),
        (vec![Closed], before)
    );
    assert_eq!(
        codes(&story.operator_orders("close_dispute")),
        ["NO_OPEN_DISPUTE"]
    );

    story.answers(Seller, "contest");
    assert_eq!(
        story.standings().last(),
        Some(&against_seller(Allegation::Contested))
    );
    story.is_refused(Buyer, complaint("Again."), "COMPLAINT_CLOSED");
    assert_eq!(story.statuses(), [Closed]);
    story.says(Buyer, json!({"type": "complaint_withdrawal"}));
    story.is_refused(Buyer, complaint("And again."), "COMPLAINT_CLOSED");
    assert!(story.operator_orders("erase").ruling.accepted());
}

#[test]
fn either_partys_objection_cancels_each_notice_also_in_the_same_words() {
    let mut story = Story::disputed();
    story.answers(Seller, "contest");
    for who in [Buyer, Seller, Buyer] {
        story.operator_orders("close_dispute");
        story.ledger.runs_for(29);
        assert_eq!(codes(&story.says(who, objection())), ["CLOSING_CANCELLED"]);
        story.ledger.runs_for(2);
        assert_eq!(story.statuses(), [Contested]);
    }
    story.operator_orders("close_dispute");
    story.ledger.order(json!({"type": "close_dispute", "session": story.key(), "ground": "A typo", "cancel": true}));
    story.ledger.runs_for(31);
    assert_eq!(story.statuses(), [Contested]);
}

#[test]
fn the_notice_of_closing_is_given_anew_after_downtime_or_a_succession() {
    let down = |ledger: &mut TestLedger| {
        ledger.is_off_for(3 * DAY_MS);
        ledger.order(json!({"type": "confirm_clock"}));
    };
    for interrupt in [down, TestLedger::succeed] {
        let mut story = Story::disputed();
        story.answers(Seller, "contest");
        story.ledger.keep_own_time();
        story.operator_orders("close_dispute");
        story.ledger.runs_for(29);
        interrupt(&mut story.ledger);
        story.ledger.runs_for(29);
        assert_eq!(story.statuses(), [Contested]);
        assert_eq!(codes(story.ledger.all("extension")[0]), ["TIME_EXTENDED"]);
        story.ledger.runs_for(2);
        assert_eq!(story.statuses(), [Closed]);
    }
}
