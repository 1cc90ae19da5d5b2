use counterfoil_a2cn::State;
use counterfoil_custody::{ANSWER_DAYS, Authority, EXHIBITS_PER_SIGNER, FileHash};
use counterfoil_session::time::DAY_MS;
use serde_json::json;

use super::*;

fn withdrawal() -> Value {
    json!({"type": "complaint_withdrawal"})
}

#[test]
fn a_complaint_holds_the_session_until_it_is_conceded() {
    let mut story = Story::disputed();
    story.answers(Seller, "contest");
    assert!(story.dispute().unwrap().open);
    story.answers(Seller, "concede");
    assert!(!story.dispute().unwrap().open);
    let again = json!({"type": "complaint_answer", "plea": "contest", "text": "On reflection."});
    story.is_refused(Seller, again, "COMPLAINT_CLOSED");
}

#[test]
fn nobody_answers_or_withdraws_for_the_other_party() {
    let mut story = Story::disputed();
    story.is_refused(
        Buyer,
        json!({"type": "complaint_answer", "plea": "concede"}),
        "NO_COMPLAINT",
    );
    story.is_refused(Seller, withdrawal(), "NO_COMPLAINT");
    story.is_refused(Buyer, complaint("And another thing."), "ALREADY_COMPLAINED");
    assert_eq!(story.statuses(), [ComplaintStatus::Open]);
}

#[test]
fn a_session_with_no_negotiation_has_nothing_to_complain_of() {
    let mut story = Story::negotiated(json!({}));
    story.is_refused(Buyer, complaint("Nothing came."), "SESSION_WRONG_STATE");
    assert_eq!(story.dispute(), None);
}

#[test]
fn silence_is_recorded_leaves_the_deal_alone_and_can_still_be_broken() {
    let mut story = Story::disputed();
    let complained_ms = story.ledger.now_ms;
    let lapse = story.ledger.lapse(story.protocol, &story.parties);
    assert_eq!(codes(&lapse), ["COMPLAINT_UNANSWERED"]);
    assert_eq!(story.ledger.now_ms - complained_ms, ANSWER_DAYS * DAY_MS);
    assert_eq!(
        story.ledger.view(story.protocol, &story.parties).state,
        State::Completed
    );
    assert_eq!(story.statuses(), [ComplaintStatus::Unanswered]);
    story.answers(Seller, "contest");
    assert_eq!(story.statuses(), [ComplaintStatus::Contested]);
}

#[test]
fn withdrawing_and_complaining_again_does_not_undo_an_answer() {
    let mut story = Story::disputed();
    story.answers(Seller, "contest");
    story.says(Buyer, withdrawal());
    assert!(!story.dispute().unwrap().open);
    story.says(Buyer, complaint("They are missing after all."));
    assert_eq!(story.statuses(), [ComplaintStatus::Contested]);
}

#[test]
fn a_resolution_by_the_parties_counts_only_if_both_sign_the_same() {
    let mut story = Story::disputed();
    let settlement = |text| json!({"type": "settlement", "text": text});
    let proposed = story.says(Seller, settlement("A tenth is refunded."));
    assert_eq!(codes(&proposed), ["RESOLUTION_PROPOSED"]);
    story.says(Buyer, settlement("Half is refunded."));
    assert_eq!(story.dispute().unwrap().resolution, None);
    story.says(Seller, settlement("Half is refunded."));
    let ended = story.dispute().unwrap().resolution.unwrap();
    assert_eq!((ended.by, ended.prevailing), (Authority::Parties, None));
    assert_eq!(story.statuses(), [ComplaintStatus::Settled]);
    story.is_refused(Buyer, complaint("I want the rest."), "COMPLAINT_CLOSED");
}

#[test]
fn only_a_party_can_prevail() {
    Story::disputed().is_refused(Buyer, resolution(Stranger), "INVALID_REQUEST");
}

#[test]
fn each_signer_has_its_own_room_for_exhibits() {
    let mut story = Story::disputed();
    let exhibit = |number: usize, name| json!({"type": "exhibit", "name": name, "sha256": FileHash::of(&number.to_be_bytes()), "bytes": 8});
    for number in 0..EXHIBITS_PER_SIGNER {
        story.says(Buyer, exhibit(number, "log.txt"));
    }
    story.is_refused(Buyer, exhibit(0, "copy.txt"), "DUPLICATE_EXHIBIT");
    story.is_refused(Buyer, exhibit(99, "log.txt"), "TOO_MANY_EXHIBITS");
    let entry = story
        .says(Seller, exhibit(99, "../\"Prüfung\"\r\n.pdf"))
        .index;
    let name = story
        .dispute()
        .unwrap()
        .exhibits
        .last()
        .unwrap()
        .file_name();
    assert_eq!(name, format!("exhibit-{entry}-..__Prüfung___.pdf"));
}
