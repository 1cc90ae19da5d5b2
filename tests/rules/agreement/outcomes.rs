//! What follows from a deal: being overdue, complaints, scores and erasure.

use counterfoil_agreement::PROTOCOL;
use counterfoil_custody::ComplaintStatus;
use counterfoil_session::{
    Phase,
    time::{DAY_MS, format_ms},
};
use counterfoil_statement::Voice;
use counterfoil_testkit::{agreement::order, ap2::changed};
use serde_json::json;

use super::{Story, replacing};
use crate::harness::{ORIGIN, START_MS, codes, signer};

#[test]
fn expiry_goes_by_the_signed_date_and_a_late_arrival_binds_to_no_complaint() {
    let mut story = Story::new();
    let members = json!({"expires": format_ms(START_MS + 60_000), "ledger": ORIGIN});
    let proposal = story.stands(
        story.seller.proposes(changed(order("10"), members)),
        "PROPOSED",
    );
    story.ledger.lapse(PROTOCOL, &story.buyer.session.clone());
    assert_eq!(story.view().phase, Phase::Ended);
    story.ledger.now_ms += 3_600_000;
    story.buyer.time += 61;
    story.refuses(story.buyer.does("accept", &proposal), "OFFER_EXPIRED");
    story.buyer.time -= 1;
    assert_eq!(
        codes(&story.add(&story.buyer.does("accept", &proposal))),
        ["ACCEPTANCE_ARRIVED_LATE"]
    );
    story.complain();
    assert_eq!(story.outcomes(), json!([]));
    story.stands(story.seller.does("deliver", &proposal), "DELIVERED");
    assert_eq!(story.outcomes()[0]["state"], "open");
}

#[test]
fn a_deal_past_its_due_time_is_overdue_and_still_binds() {
    let mut story = Story::new();
    let proposal = story.agree(json!({"due": format_ms(START_MS + 60_000)}));
    story.ledger.lapse(PROTOCOL, &story.buyer.session.clone());
    let view = story.view();
    assert_eq!(
        (view.phase, view.description.status.as_deref()),
        (Phase::Agreed, Some("Overdue"))
    );
    story.stands(story.seller.does("deliver", &proposal), "DELIVERED");
}

#[test]
fn an_outcome_counts_for_a_party_that_never_deposits_only_at_the_ledger_that_it_signed_for() {
    let mut story = Story::new();
    for (ledger, outcomes) in [
        (json!(null), json!([])),
        (json!("other.example/log"), json!([])),
        (json!(ORIGIN), json!([{"is": "completed"}])),
    ] {
        story.next_session();
        let proposal = story.agree(json!({"ledger": ledger}));
        story.stands(story.buyer.does("confirm", &proposal), "COMPLETED");
        assert_eq!(story.outcomes(), outcomes);
    }
}

#[test]
fn silence_is_an_established_fault_only_of_a_party_that_has_been_here() {
    let mut story = Story::new();
    story.agree(json!({"ledger": ORIGIN, "arbiter": signer(7).did()}));
    story.complain();
    story.ledger.runs_for(40);
    let dispute = story.view().dispute.unwrap();
    assert_eq!(
        (dispute.complaints[0].status, dispute.arbiter.is_some()),
        (ComplaintStatus::Open, true)
    );
    assert_eq!(
        story.outcomes(),
        json!([{"is": "alleged", "against": "provider", "state": "open"}])
    );

    story.deposits(
        &story.seller.clone(),
        Voice::Own,
        &json!({"type": "objection", "text": "Who is this?"}),
    );
    story.ledger.runs_for(13);
    assert_eq!(story.outcomes()[0]["state"], "open");
    story.ledger.runs_for(2);
    assert_eq!(story.outcomes()[0]["state"], "unanswered");
}

#[test]
fn a_deal_that_nobody_confirms_can_be_erased_once_nothing_is_due_and_both_have_left_it() {
    let mut story = Story::new();
    let mut keys = Vec::new();
    for due in [json!(null), json!(format_ms(START_MS + 99 * DAY_MS))] {
        story.next_session();
        story.agree(json!({"due": due}));
        keys.push(story.view().key);
    }
    let mut erases = |days, at: usize| {
        story.ledger.now_ms = START_MS + days * DAY_MS;
        let order = json!({"type": "erase", "session": keys[at], "ground": "asked"});
        story.ledger.order(order).ruling.accepted()
    };
    assert_eq!(
        [erases(29, 0), erases(31, 1), erases(31, 0)],
        [false, false, true]
    );
}

#[test]
fn a_confirmation_of_earlier_terms_does_not_end_a_complaint() {
    let mut story = Story::new();
    let first = story.agree(json!({"ledger": ORIGIN}));
    let kept_back = story.buyer.does("confirm", &first);
    let amendment = story.stands(story.buyer.proposes(replacing(&first, "2000")), "AGREED");
    story.stands(story.seller.does("accept", &amendment), "AGREED");
    story.complain();
    story.deposits(&story.seller.clone(), Voice::Filed, &kept_back.to_message());
    assert!(story.view().dispute.unwrap().open);
    assert_eq!(story.outcomes()[0]["is"], "alleged");
}

#[test]
fn a_concession_counts_though_the_terms_name_no_ledger() {
    let mut story = Story::new();
    story.agree(json!({}));
    story.complain();
    assert_eq!(story.outcomes(), json!([]));
    let concession = json!({"type": "complaint_answer", "plea": "concede"});
    story.deposits(&story.seller.clone(), Voice::Own, &concession);
    assert_eq!(story.outcomes()[0]["state"], "conceded");
}

#[test]
fn the_magnitude_is_the_power_of_ten_that_the_price_reaches_in_euros() {
    let mut story = Story::new();
    story
        .ledger
        .order(json!({"type": "set_policy", "rates": {"gold": 2500, "chf": 0.01}}));
    for (value, currency, magnitude) in [
        ("0", "EUR", Some(-2)),
        ("0.0001", "EUR", Some(-2)),
        ("0.10", "EUR", Some(-1)),
        ("999.99", "EUR", Some(2)),
        ("1000", "EUR", Some(3)),
        ("5000000000000", "EUR", Some(9)),
        ("1000", "JPY", Some(0)),
        ("50", "USDC", Some(1)),
        ("4", "GOLD", Some(4)),
        ("500", "CHF", Some(0)),
        ("500", "SHELLS", None),
    ] {
        story.next_session();
        let amount = json!({"value": value, "currency": currency});
        let proposal = story.agree(json!({"ledger": ORIGIN, "amount": amount}));
        story.stands(story.buyer.does("confirm", &proposal), "COMPLETED");
        assert_eq!(story.ledger.magnitude(), magnitude, "{currency} {value}");
    }
}

#[test]
fn an_amendment_that_only_one_party_signed_does_not_move_the_magnitude() {
    let mut story = Story::new();
    let first = story.agree(json!({"ledger": ORIGIN}));
    story.stands(story.buyer.proposes(replacing(&first, "9000000")), "AGREED");
    story.complain();
    assert_eq!(story.ledger.magnitude(), Some(2));
}
