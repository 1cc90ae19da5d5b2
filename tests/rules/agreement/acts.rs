//! Who may sign which act, and what it must hold.

use counterfoil_agreement::PROTOCOL;
use counterfoil_session::Phase;
use counterfoil_statement::{SessionRef, Voice};
use counterfoil_testkit::{agreement::order, ap2::changed, jose::respelled};
use serde_json::json;

use super::{Story, replacing};
use crate::harness::{codes, signer};

#[test]
fn one_party_deposits_a_whole_deal_and_nobody_is_unheard() {
    let mut story = Story::new();
    let proposal = story.stands(story.buyer.proposes(order("1250.5")), "PROPOSED");
    assert_eq!(story.view().unheard, [story.seller.signer.did().clone()]);
    assert_eq!(story.record(), None);
    let acceptance = story.stands(story.seller.does("accept", &proposal), "AGREED");
    story.stands(story.seller.does("deliver", &proposal), "DELIVERED");
    story.stands(story.buyer.does("confirm", &proposal), "COMPLETED");

    let (view, record) = (story.view(), story.record().unwrap());
    assert!(view.unheard.is_empty() && !view.provisional && view.phase == Phase::Performed);
    assert_eq!(view.description.price.unwrap().price.text, "CHF 1,250.50");
    assert_eq!(
        [&record["proposal"], &record["acceptance"]],
        [proposal.as_str(), acceptance.as_str()]
    );
}

#[test]
fn each_act_is_for_one_party_to_sign() {
    let mut story = Story::new();
    let sale = changed(order("10"), json!({"buyer": story.seller.signer.did()}));
    let proposal = story.stands(story.buyer.proposes(sale), "PROPOSED");
    assert_eq!(story.view().description.roles, ["Seller", "Buyer"]);
    for act in [
        story.buyer.does("accept", &proposal),
        story.buyer.does("decline", &proposal),
        story.seller.does("withdraw", &proposal),
    ] {
        story.refuses(act, "NOT_AUTHOR");
    }
    story.stands(story.seller.does("accept", &proposal), "AGREED");
    story.refuses(story.seller.does("deliver", &proposal), "NOT_AUTHOR");
    story.refuses(story.buyer.does("confirm", &proposal), "NOT_AUTHOR");
    let same_buyer = changed(
        replacing(&proposal, "12"),
        json!({"buyer": story.seller.signer.did()}),
    );
    let amendment = story.stands(story.buyer.proposes(same_buyer), "AGREED");
    story.stands(story.seller.does("accept", &amendment), "AGREED");
    story.stands(story.seller.does("confirm", &amendment), "COMPLETED");
}

#[test]
fn an_act_cannot_be_forged_or_used_with_anyone_else() {
    let mut story = Story::new();
    let proposal = story.stands(story.buyer.proposes(order("10")), "PROPOSED");
    let (buyer, acceptance) = (story.buyer.clone(), story.seller.does("accept", &proposal));
    let by_buyer = |header, claims| json!({"type": "act", "jws": respelled(acceptance.as_str(), &buyer.signer, header, claims)});
    let cases = [
        (by_buyer(json!({}), json!({})), "INVALID_SIGNATURE"),
        (
            by_buyer(json!({"kid": signer(3).kid()}), json!({})),
            "NOT_SESSION_PARTY",
        ),
        (
            by_buyer(json!({"typ": "JWT"}), json!({})),
            "INVALID_REQUEST",
        ),
        (
            by_buyer(json!({}), json!({"type": "sign"})),
            "WRONG_MESSAGE_TYPE",
        ),
    ];
    for (message, code) in cases {
        assert_eq!(codes(&story.deposits(&buyer, Voice::Own, &message)), [code]);
    }
    assert_eq!(story.view().unheard.len(), 1);

    let other = story.ledger.enrolled(4);
    let sessions = [
        SessionRef {
            id: "order-2".into(),
            ..buyer.session.clone()
        },
        SessionRef {
            responder: Some(other.did().clone()),
            ..buyer.session.clone()
        },
    ];
    for session in sessions {
        let entry = story
            .ledger
            .deposit(&buyer.signer, PROTOCOL, &session, &proposal.to_message());
        assert_eq!(codes(&entry), ["OTHER_SESSION"]);
    }
}

#[test]
fn a_malformed_proposal_is_refused_by_its_member_and_no_term_is_quoted() {
    let mut story = Story::new();
    let (buyer, sound) = (story.buyer.clone(), story.buyer.proposes(order("10")));
    let cases = [
        (json!({"document": null}), "document"),
        (json!({"document_sha256": "ab".repeat(32)}), "not both"),
        (
            json!({"document": null, "document_sha256": "secret"}),
            "hexadecimal",
        ),
        (
            json!({"amount": {"value": "1,250", "currency": "CHF"}}),
            "amount",
        ),
        (
            json!({"amount": {"value": "-5", "currency": "CHF"}}),
            "amount",
        ),
        (
            json!({"amount": {"value": 4417, "currency": "CHF"}}),
            "amount.value",
        ),
        (
            json!({"amount": {"value": "5", "currency": "secret 1"}}),
            "currency",
        ),
        (json!({"due": "secret"}), "due"),
        (json!({"buyer": signer(9).did()}), "buyer"),
        (json!({"arbiter": buyer.signer.did()}), "arbiter"),
        (json!({"iat": null}), "iat"),
    ];
    for (claims, named) in cases {
        let message = json!({"type": "act", "jws": respelled(sound.as_str(), &buyer.signer, json!({}), claims)});
        let entry = story.deposits(&buyer, Voice::Own, &message);
        let detail = &entry.ruling.findings[0].detail;
        assert!(
            !entry.ruling.accepted() && detail.contains(named),
            "{detail}"
        );
        assert!(
            !detail.contains("secret") && !detail.contains("4417"),
            "{detail}"
        );
    }
}

#[test]
fn unanswered_proposals_are_bounded_and_a_withdrawal_makes_room() {
    let mut story = Story::new();
    let bulky = |story: &Story, n: usize| {
        story
            .buyer
            .proposes(json!({"document": [n, "x".repeat(135_000)]}))
    };
    let first = story.stands(bulky(&story, 0), "PROPOSED");
    for n in 1..23 {
        story.stands(bulky(&story, n), "PROPOSED");
    }
    story.refuses(bulky(&story, 23), "TOO_MANY_PROPOSALS");
    story.stands(story.buyer.does("withdraw", &first), "PROPOSED");
    story.stands(bulky(&story, 23), "PROPOSED");
}

#[test]
fn the_policy_can_require_a_handshake() {
    let mut story = Story::new();
    story
        .ledger
        .order(json!({"type": "set_policy", "require_handshake": ["agreement"]}));
    story.refuses(story.buyer.proposes(order("10")), "HANDSHAKE_REQUIRED");
}
