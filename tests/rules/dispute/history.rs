//! A dispute keeps all that was said in it, and however it began, the accused is told.

use counterfoil_acnbp::{AbortReason, Role};
use counterfoil_statement::{Severity, Voice};
use serde_json::json;

use super::{Arbiter, Buyer, Seller, Story, complaint, resolution};

impl Story {
    /// The type of each entry that raised the alert of a new complaint.
    fn alerted_by(&self) -> Vec<&str> {
        let rulings = self.ledger.log.iter().map(|(entry, _)| &entry.ruling);
        let alerting = rulings.filter(|ruling| {
            let mut findings = ruling.findings.iter();
            findings.any(|it| it.code == "DISPUTE_OPENED" && it.alert == Some(Severity::Medium))
        });
        alerting.map(|it| &*it.kind).collect()
    }
}

#[test]
fn no_later_word_hides_an_earlier_one() {
    let mut story = Story::agreed(json!({}));
    let answer = |text| json!({"type": "complaint_answer", "plea": "contest", "text": text});
    let referral = |kind| json!({"type": kind, "arbiter": Arbiter.did()});
    let said = [
        (
            Seller,
            json!({"type": "objection", "text": "That is not our offer."}),
        ),
        (Buyer, complaint("Forty seats are missing.")),
        (Seller, answer("All were delivered.")),
        (Seller, answer("See the log.")),
        (Buyer, json!({"type": "complaint_withdrawal"})),
        (Buyer, complaint("They are missing again.")),
        (Buyer, referral("referral")),
        (Seller, referral("referral_acceptance")),
        (Arbiter, resolution(Buyer)),
        (Seller, complaint("They have not paid.")),
        (Arbiter, resolution(Seller)),
    ];
    let entries = said.map(|(who, message)| story.says(who, message).index);
    assert_eq!(story.dispute().unwrap().history, entries);
}

#[test]
fn the_arbiters_word_says_that_it_cancels_a_notice_of_closing() {
    let mut story = Story::disputed();
    story.both_refer();
    story.operator_orders("close_dispute");
    let ruled = story.says(Arbiter, resolution(Buyer));
    assert_eq!(
        crate::harness::codes(&ruled),
        ["DISPUTE_RESOLVED", "CLOSING_CANCELLED"]
    );
}

#[test]
fn a_complaint_in_a_protocols_own_words_alerts_once() {
    let mut story = Story::agreed(json!({}));
    let notice = story.notice("buyer", "quality");
    story.says_as(Voice::Filed, Seller, notice.clone());
    assert!(story.alerted_by().is_empty());
    let raised = story.says_as(Voice::Own, Buyer, notice).index;
    story.answers(Seller, "contest");
    assert_eq!(story.alerted_by(), ["dispute_opened"]);
    assert_eq!(story.dispute().unwrap().history[0], raised);

    let (mut story, mut play) = Story::bound();
    story.says(
        Buyer,
        play.abort(Role::Requester, AbortReason::Quality).message,
    );
    assert_eq!(story.alerted_by(), ["dispute_opened"]);

    assert_eq!(Story::disputed().alerted_by(), ["complaint"]);
}
