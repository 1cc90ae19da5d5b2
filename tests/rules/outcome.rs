use counterfoil_acnbp::AbortReason;
use counterfoil_custody::{Allegation::*, DealResult, Outcomes, Sessions};
use counterfoil_rules::Observation;
use counterfoil_session::{DealRole, time::DAY_MS};
use counterfoil_statement::SessionRef;
use counterfoil_testkit::a2cn;
use serde_json::json;

use crate::dispute::*;

#[test]
fn an_accepted_delivery_is_one_outcome_that_names_the_deal_and_no_term() {
    let mut story = Story::agreed(json!({}));
    story.says(Seller, story.delivery());
    story.says(Buyer, story.acknowledgement(true));
    story.says(Seller, story.acknowledgement(true));
    let [outcome] = &story.outcomes()[..] else {
        panic!("{:?}", story.standings())
    };
    let key = story.ledger.key(story.protocol, &story.parties);
    let expected = json!({
        "session": key, "deal": outcome.deal, "requester": Buyer.did(), "provider": Seller.did(),
        "capability": "saas_renewal", "magnitude": 2, "standing": {"is": "delivered", "by": "provider"},
    });
    assert_eq!(json!(outcome), expected);
    assert_eq!(
        Outcomes::of(&story.ledger, &story.ledger.session(key).unwrap())
            .unwrap()
            .latest,
        *outcome
    );
}

#[test]
fn parties_that_both_deposit_everything_get_one_outcome_too() {
    let mut story = Story::negotiated(json!({}));
    story.deposits_transcript(Buyer);
    story.deposits_transcript(Seller);
    for message in [story.delivery(), story.acknowledgement(true)] {
        story.says(Buyer, message.clone());
        story.says(Seller, message);
    }
    assert_eq!(story.standings(), [DealResult::Completed]);
}

#[test]
fn a_seller_earns_nothing_by_depositing_its_buyers_thanks() {
    for terms in [json!({}), json!({"seller": Seller.did()})] {
        let mut story = Story::agreed(terms);
        story.says(Seller, story.delivery());
        story.says(Seller, story.acknowledgement(true));
        assert_eq!(story.standings(), []);
    }
}

#[test]
fn a_commit_is_one_outcome_and_only_on_the_requesters_signature() {
    let (mut story, mut play) = Story::bound();
    let commit = play.commit().message;
    story.says(Seller, commit.clone());
    assert_eq!(story.standings(), []);
    story.says(Buyer, commit);
    assert_eq!(story.standings(), [DealResult::Completed]);
}

#[test]
fn an_abort_is_an_allegation_unless_it_blames_nobody() {
    let aborted = |who, role, reason| {
        let (mut story, mut play) = Story::bound();
        story.says(who, play.abort(role, reason).message);
        story.standings()
    };
    assert_eq!(
        aborted(
            Buyer,
            counterfoil_acnbp::Role::Requester,
            AbortReason::Quality
        ),
        [against_seller(Open)]
    );
    assert_eq!(
        aborted(
            Buyer,
            counterfoil_acnbp::Role::Requester,
            AbortReason::Cancelled
        ),
        []
    );
    assert_eq!(
        aborted(
            Seller,
            counterfoil_acnbp::Role::Provider,
            AbortReason::Failure
        ),
        []
    );
}

#[test]
fn each_turn_of_a_dispute_is_stated_once() {
    let (mut story, mut play) = Story::bound();
    story.says(
        Buyer,
        play.abort(counterfoil_acnbp::Role::Requester, AbortReason::Failure)
            .message,
    );
    story.ledger.lapse(story.protocol, &story.parties);
    story.answers(Seller, "contest");
    story.says(Seller, json!({"type": "objection", "text": "It was sent."}));
    story.says(Arbiter, resolution(Seller));
    assert_eq!(
        story.standings(),
        [Open, Unanswered, Contested, Dismissed].map(against_seller)
    );
}

#[test]
fn after_an_allegation_a_good_outcome_needs_the_accusers_signature() {
    let (mut story, _) = Story::bound();
    story.complains(Buyer);
    let settlement = json!({"type": "settlement"});
    story.says(Arbiter, settlement.clone());
    story.says(Seller, settlement.clone());
    assert_eq!(story.standings(), [Open, Contested].map(against_seller));
    story.says(Buyer, settlement);
    assert_eq!(story.standings()[2..], [DealResult::Completed]);
}

#[test]
fn a_withdrawal_clears_the_accused_and_leaves_its_counter_complaint() {
    let (mut story, _) = Story::bound();
    story.complains(Buyer);
    story.complains(Seller);
    story.says(Buyer, json!({"type": "complaint_withdrawal"}));
    let counter = DealResult::Alleged {
        against: DealRole::Requester,
        state: Open,
    };
    assert_eq!(
        story.standings(),
        [against_seller(Open), counter, DELIVERED]
    );
}

#[test]
fn an_unheard_party_moves_no_score_and_its_time_to_answer_starts_when_it_is_heard() {
    let mut story = Story::negotiated(json!({"seller": Seller.did()}));
    story.deposits_transcript(Buyer);
    story.complains(Buyer);
    story.says(
        Seller,
        json!({"type": "objection", "text": "That offer was made to another."}),
    );
    let answer_by = |story: &Story| story.dispute().unwrap().complaints[0].answer_by_ms;
    assert_eq!((story.standings(), answer_by(&story)), (vec![], None));
    story.ledger.now_ms += 100 * DAY_MS;
    story.deposits_transcript(Seller);
    assert_eq!(story.standings(), [against_seller(Open)]);
    assert_eq!(answer_by(&story), Some(story.ledger.now_ms + 14 * DAY_MS));
}

#[test]
fn walking_away_is_no_fault_even_if_the_other_party_complains() {
    let mut story = Story::negotiated(json!({}));
    story.transcript.pop();
    story.deposits_transcript(Seller);
    story.deposits_transcript(Buyer);
    story.complains(Seller);
    story.answers(Buyer, "concede");
    assert_eq!(story.standings(), []);
}

#[test]
fn accepting_a_stale_offer_gives_no_power_over_its_offerors_score() {
    let mut story = Story::negotiated(json!({}));
    let (_, acceptance) = story.transcript.pop().unwrap();
    for (author, message) in story.transcript.clone() {
        story.says(author, message);
    }
    story.ledger.now_ms += 100 * DAY_MS;
    story.says(Buyer, acceptance);
    story.complains(Buyer);
    assert_eq!(story.standings(), []);
}

#[test]
fn one_deal_in_two_sessions_has_one_name() {
    let mut story = Story::agreed(json!({}));
    story.complains(Buyer);
    let mut record = story.ledger.record(story.protocol, &story.parties).unwrap();
    // Nobody signs which party opened the session.
    let parties = record["parties"].take();
    record["parties"] =
        json!({"initiator": parties["responder"], "responder": parties["initiator"]});
    record["negotiation_summary"]["initiating_party_did"] = json!(Buyer.did());
    record["record_hash"] = "".into();
    record["record_hash"] = json!(counterfoil_statement::Digest::of_json(&record));
    story.parties = SessionRef {
        initiator: Buyer.did(),
        responder: Some(Seller.did()),
        ..story.parties
    };
    story.says(Buyer, record.clone());
    story.says(Seller, record);
    story.complains(Buyer);
    let [first, second] = &story.outcomes()[..] else {
        panic!("{:?}", story.standings())
    };
    assert_ne!(first.session, second.session);
    assert_eq!(first.deal, second.deal);
}

#[test]
fn proven_equivocation_is_an_outcome_though_its_proof_is_a_refused_entry() {
    let mut story = Story::agreed(json!({"seller": Seller.did()}));
    let mut rival = story.transcript[2].1.clone();
    rival["terms"]["total_value"] = 99_000.into();
    a2cn::sign(&mut rival, &Seller.signer(), "0.3");
    story.is_refused(Seller, rival, "CONTESTED");
    assert_eq!(
        story.standings(),
        [DealResult::Equivocated {
            by: DealRole::Provider
        }]
    );
}

#[test]
fn not_even_the_ledger_may_state_an_outcome_that_does_not_follow() {
    let mut story = Story::disputed();
    let mut invented = story.outcomes().remove(0);
    invented.standing = DealResult::Completed;
    assert_eq!(
        story
            .ledger
            .own_refusal(Observation::Outcome(invented.into())),
        "SESSION_WRONG_STATE"
    );
}
