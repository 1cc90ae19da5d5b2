//! What an ending orders, and the reasons that a ruling gives.

use counterfoil_custody::Remedy;
use counterfoil_session::time::{DAY_MS, format_ms};
use serde_json::{Value, json};

use super::{Arbiter, Buyer, Seller, Story};
use crate::harness::START_MS;

fn refund() -> Value {
    let amount = json!({"value": "4200.5", "currency": "usd"});
    json!({"by": Seller.did(), "amount": amount, "due": format_ms(START_MS + 30 * DAY_MS)})
}

fn ruling(text: &str, remedy: Value) -> Value {
    json!({"type": "resolution", "prevailing": Buyer.did(), "text": text, "remedy": remedy})
}

fn ordered(story: &Story) -> Option<Remedy> {
    story.dispute()?.resolution?.remedy
}

#[test]
fn a_ruling_orders_a_remedy_until_both_parties_agree_on_another_ending() {
    let mut story = Story::disputed();
    story.both_refer();
    let ruled = story
        .says(Arbiter, ruling("The terms say 100.", refund()))
        .index;
    assert_eq!(
        ordered(&story).unwrap().money().unwrap().to_string(),
        "USD 4,200.50"
    );

    let again = story
        .try_say(Arbiter, &ruling("In other words.", refund()))
        .unwrap();
    assert!(
        again.ruling.findings[0]
            .detail
            .contains(&format!("ruling in entry {ruled} stands"))
    );

    let waiver = json!({"type": "settlement", "text": "Set off against the next order."});
    story.says(Buyer, waiver.clone());
    assert!(ordered(&story).is_some());
    story.says(Seller, waiver);
    assert_eq!(ordered(&story), None);
}

#[test]
fn a_settlement_binds_only_if_both_sign_the_same_remedy() {
    let mut story = Story::disputed();
    let settlement = |remedy: Value| json!({"type": "settlement", "remedy": remedy});
    let mut less = refund();
    less["amount"]["value"] = "1".into();
    story.says(Buyer, settlement(refund()));
    story.says(Seller, settlement(less));
    assert!(story.dispute().unwrap().open);
    story.says(Seller, settlement(refund()));
    assert_eq!(ordered(&story).unwrap().by, Seller.did());
}

#[test]
fn a_ruling_with_blank_reasons_or_a_remedy_that_cannot_be_met_is_refused() {
    let mut story = Story::disputed();
    story.both_refer();
    for text in ["  ", "\n\u{a0}", ""] {
        story.is_refused(Arbiter, ruling(text, refund()), "INVALID_REQUEST");
    }
    story.is_refused(
        Arbiter,
        json!({"type": "settlement", "text": "  "}),
        "INVALID_REQUEST",
    );
    let faults = [
        ("by", json!(Arbiter.did())),
        ("amount", Value::Null),
        ("amount", json!({"value": "4,200", "currency": "USD"})),
        ("amount", json!({"value": "-1", "currency": "USD"})),
        ("amount", json!({"value": "0.00", "currency": "USD"})),
        ("action", json!(" ")),
        ("due", json!("soon")),
        ("due", json!(format_ms(START_MS - 1))),
    ];
    for (member, value) in faults {
        let mut remedy = refund();
        remedy[member] = value;
        story.is_refused(
            Arbiter,
            ruling("The terms say 100.", remedy),
            "INVALID_REQUEST",
        );
    }
    assert!(story.dispute().unwrap().open);
}

#[test]
fn the_first_rules_know_no_remedy() {
    let mut story = Story::agreed_under(1);
    story.complains(Buyer);
    story.is_refused(Buyer, ruling("Pay.", refund()), "INVALID_REQUEST");
}
