use counterfoil_governance::Level::{Advanced, Basic, Intermediate};
use counterfoil_handshake::Vouched;

use super::*;

#[test]
fn both_parties_must_show_the_level_that_the_data_needs() {
    let mut story = Story::under(json!({"levels": {"sensitive": "intermediate"}}));
    story
        .shake
        .vouch(&story.a, Side::Initiator, Some(Advanced), &[]);
    story
        .shake
        .vouch(&story.b, Side::Responder, Some(Basic), &[]);
    assert_eq!(refusal(&story.whole()), ["GOVERNANCE_LEVEL_TOO_LOW"]);
    story
        .shake
        .vouch(&story.b, Side::Responder, Some(Intermediate), &[]);
    assert_eq!(codes(&story.confirm()), NONE);
    let levels = json!({"initiator": "advanced", "responder": "intermediate"});
    assert_eq!(story.view().deal["current"]["agreed"]["levels"], levels);
}

#[test]
fn once_attesters_are_named_a_partys_own_word_does_not_count() {
    let auditor = harness::signer(9);
    let mut story = Story::under(json!({"attesters": [auditor.did()]}));
    story
        .shake
        .vouch(&auditor, Side::Responder, Some(Basic), &[]);
    assert_eq!(codes(&story.whole()), NONE);
    story
        .shake
        .vouch(&story.a, Side::Initiator, Some(Basic), &[]);
    assert_eq!(refusal(&story.whole()), ["ASSERTION_UNTRUSTED"]);
}

#[test]
fn a_capability_is_proved_only_by_anothers_word() {
    let mut story = Story::under(json!({"proven": ["redaction.pii"]}));
    story
        .shake
        .vouch(&story.b, Side::Initiator, None, &["redaction.pii"]);
    story
        .shake
        .vouch(&story.b, Side::Responder, None, &["redaction.pii"]);
    assert_eq!(refusal(&story.whole()), ["CAPABILITY_UNPROVEN"]);
    story
        .shake
        .vouch(&story.a, Side::Responder, None, &["redaction.pii"]);
    assert_eq!(codes(&story.confirm()), NONE);
}

#[test]
fn an_assertion_that_does_not_hold_refuses_the_confirm() {
    let mut story = Story::new();
    let (a, now) = (story.a.clone(), story.ledger.now_ms / 1000);
    let stranger = harness::signer(9);
    let vouched = |sub: &Signer, iat, exp| Vouched {
        sub: sub.did().clone(),
        iat,
        exp,
        level: Some(Advanced),
        capabilities: Vec::new(),
    };
    let sound = vouched(&a, now, now + 60);
    for (assertion, code) in [
        (
            sound.sign(&stranger.clone().named(a.kid().clone())),
            "ASSERTION_INVALID",
        ),
        (sound.sign(&stranger), "ASSERTION_UNTRUSTED"),
        (
            vouched(&stranger, now, now + 60).sign(&a),
            "ASSERTION_INVALID",
        ),
        (
            vouched(&a, now + 301, now + 999).sign(&a),
            "ASSERTION_INVALID",
        ),
        (
            vouched(&a, now, now + 367 * 86_400).sign(&a),
            "ASSERTION_INVALID",
        ),
        (vouched(&a, now - 60, now).sign(&a), "ASSERTION_EXPIRED"),
        (a.jws(Some("JWT"), b"{}"), "INVALID_REQUEST"),
    ] {
        story.shake.assertions = vec![assertion];
        assert_eq!(refusal(&story.whole()), [code]);
    }
}

#[test]
fn a_change_of_standing_voids_earlier_assertions_but_a_first_enrolment_does_not() {
    let mut story = Story::new();
    story.wait(-60);
    story
        .shake
        .vouch(&story.a, Side::Initiator, Some(Advanced), &[]);
    story.wait(120);
    assert_eq!(codes(&story.whole()), NONE);
    story
        .ledger
        .order(json!({"type": "enrol", "did": story.a.did(), "anchor": false}));
    assert_eq!(refusal(&story.whole()), ["ASSERTION_REVOKED"]);
}
