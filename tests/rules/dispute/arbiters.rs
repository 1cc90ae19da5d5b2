use counterfoil_custody::Authority;
use counterfoil_session::Unrecorded;
use counterfoil_statement::limits;
use serde_json::json;

use super::*;

fn is_shut_out(story: &mut Story, who: Who) -> bool {
    let attempt = story.try_say(who, &resolution(Buyer));
    story.scope(who).is_none() && attempt.is_err_and(|it| it == Unrecorded::NotEnrolled(who.did()))
}

#[test]
fn an_arbiter_whom_one_party_names_is_a_stranger_until_the_other_accepts() {
    let mut story = Story::disputed();
    story.says(Buyer, json!({"type": "referral", "arbiter": Arbiter.did()}));
    let acceptance = |who: Who| json!({"type": "referral_acceptance", "arbiter": who.did()});
    story.is_refused(Buyer, acceptance(Arbiter), "INVALID_REFERENCE");
    story.is_refused(Seller, acceptance(Stranger), "INVALID_REFERENCE");
    assert!(is_shut_out(&mut story, Arbiter));

    story.says(Seller, acceptance(Arbiter));
    assert_eq!(story.scope(Arbiter), Some(Scope::Full));
    assert!(is_shut_out(&mut story, Stranger));
    let ruling = story.says(Arbiter, resolution(Seller));
    let ended = story.dispute().unwrap().resolution.unwrap();
    assert_eq!(
        (ended.by, ended.prevailing),
        (Authority::Arbiter(Arbiter.did()), Some(Seller.did()))
    );
    assert_eq!(
        story.try_say(Arbiter, &resolution(Seller)).unwrap_err(),
        Unrecorded::Repeat(ruling.index)
    );
    story.is_refused(Arbiter, resolution(Buyer), "NO_OPEN_DISPUTE");
}

#[test]
fn an_arbiter_named_in_the_signed_terms_enters_only_with_a_dispute() {
    for mut story in [
        Story::agreed(json!({"arbiter": Arbiter.did()})),
        Story::bound().0,
    ] {
        assert!(is_shut_out(&mut story, Arbiter));
        story.complains(Buyer);
        story.says(Arbiter, resolution(Buyer));
        assert_eq!(story.statuses(), [ComplaintStatus::Upheld]);
    }
}

#[test]
fn an_arbiter_named_in_an_offer_that_was_never_accepted_is_nobody() {
    let mut story = Story::negotiated(json!({"arbiter": Arbiter.did()}));
    story.transcript.pop();
    story.deposits_transcript(Seller);
    story.complains(Seller);
    assert!(is_shut_out(&mut story, Arbiter));
}

#[test]
fn an_arbiter_whom_both_accept_replaces_the_one_in_the_terms() {
    let mut story = Story::agreed(json!({"arbiter": Stranger.did()}));
    story.complains(Buyer);
    story.is_refused(
        Buyer,
        json!({"type": "referral", "arbiter": Buyer.did()}),
        "INVALID_ARBITER",
    );
    story.both_refer();
    story.answers(Seller, "contest");
    assert!(is_shut_out(&mut story, Stranger));
}

#[test]
fn an_arbiter_speaks_for_no_party_and_uses_up_only_its_own_room() {
    let mut story = Story::disputed();
    story.both_refer();
    story.is_refused(
        Arbiter,
        json!({"type": "complaint_answer", "plea": "concede"}),
        "NOT_AUTHORISED",
    );
    let grant = json!({"type": "grant", "grantee": Stranger.did(), "scope": "full", "expires": "2027-02-01T00:00:00Z"});
    story.is_refused(Arbiter, grant, "NOT_AUTHORISED");
    for _ in 2..limits::STATEMENTS_PER_SESSION {
        story.is_refused(Arbiter, story.transcript[0].1.clone(), "NOT_AUTHORISED");
    }
    assert_eq!(
        story.try_say(Arbiter, &resolution(Buyer)).unwrap_err(),
        Unrecorded::SessionFull
    );
    story.answers(Seller, "contest");
}

#[test]
fn the_loser_cannot_take_up_a_settlement_offered_before_the_ruling() {
    let mut story = Story::disputed();
    story.both_refer();
    let settlement = json!({"type": "settlement", "text": "Half is refunded."});
    story.says(Buyer, settlement.clone());
    story.says(Arbiter, resolution(Buyer));
    story.says(Seller, settlement);
    assert_eq!(story.statuses(), [ComplaintStatus::Upheld]);
}
