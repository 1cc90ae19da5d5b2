//! The size of a deal in its outcomes, and the policy's rates that give it.

use counterfoil_governance::Policy;
use counterfoil_statement::Protocol;
use counterfoil_testkit::acnbp;
use serde_json::{Value, json};

use crate::{
    dispute::*,
    harness::{START_MS, TestLedger, codes},
};

fn set(mut members: Value) -> Value {
    members["type"] = "set_policy".into();
    members
}

#[test]
fn the_first_outcome_fixes_the_magnitude_whatever_the_rates_become() {
    let mut story = Story::disputed();
    story.ledger.order(set(json!({"rates": {"USD": 1000}})));
    story.answers(Seller, "concede");
    let magnitudes = Vec::from_iter(story.outcomes().iter().map(|it| it.magnitude));
    assert_eq!(magnitudes, [Some(2); 2]);
}

#[test]
fn a_deal_from_version_1_has_a_magnitude_only_if_its_first_outcome_is_later() {
    for (complains_early, magnitude) in [(true, None), (false, Some(2))] {
        let mut story = Story::agreed_under(1);
        if complains_early {
            story.complains(Buyer);
            assert!(json!(story.outcomes()[0]).get("magnitude").is_none());
        }
        story.ledger.upgrade();
        if !complains_early {
            story.complains(Buyer);
        }
        story.answers(Seller, "concede");
        assert_eq!(story.standings().len(), 2);
        assert_eq!(story.ledger.magnitude(), magnitude);
    }
}

#[test]
fn a_binding_has_a_magnitude_only_for_one_total_that_both_signed() {
    let fixed = json!({"currency": "EUR", "pricingModel": "fixed", "fixedCost": 40_000});
    let by_unit = json!({"currency": "EUR", "pricingModel": "perUnit", "perUnitCost": 3});
    for (costs, acceptance, magnitude) in [
        (&fixed, json!({}), Some(4)),
        (&fixed, json!({"offerHash": null}), None),
        (&by_unit, json!({}), None),
    ] {
        let mut play = acnbp::play(&Buyer.signer(), &Seller.signer(), "job", START_MS);
        play.terms["offeredCosts"] = costs.clone();
        let mut story = Story::new(Protocol::Acnbp, play.session().clone());
        story.says(Buyer, play.request().message);
        story.says(Seller, play.offer().message);
        story.says(Buyer, play.accept().with(acceptance).message);
        story.says(Seller, play.confirm().message);
        story.says(Buyer, play.commit().message);
        assert_eq!(story.ledger.magnitude(), magnitude, "{costs}");
    }
}

#[test]
fn the_operators_rates_override_the_built_in_ones_one_by_one() {
    let mut ledger = TestLedger::new();
    assert_eq!(Policy::of(&ledger).newcomer_exposure(), 100.0);
    ledger.order(set(json!({"rates": {"Usd": 0.5}, "newcomer_exposure": 0})));
    let policy = Policy::of(&ledger);
    let rates = ["uSD", "gbp", "eur", "XXX"].map(|it| policy.euros_per_unit(it));
    assert_eq!(rates, [Some(0.5), Some(1.2), Some(1.0), None]);
    assert_eq!(policy.newcomer_exposure(), 0.0);
}

#[test]
fn a_rate_or_an_exposure_that_cannot_be_meant_is_refused_by_name() {
    let mut ledger = TestLedger::new();
    for (members, cause) in [
        (json!({"rates": {"USD": 0}}), "USD must be"),
        (json!({"rates": {"USD": -1}}), "above 0"),
        (json!({"rates": {"eur": 2}}), "EUR is always 1"),
        (json!({"rates": {"usd": 1, "USD": 2}}), "USD is given twice"),
        (json!({"rates": {"XXX": 1}}), "no currency code"),
        (
            json!({"rates": {"newcomer_exposure": 5}}),
            "above the first table",
        ),
        (json!({"newcomer_exposure": -1}), "0 or more"),
    ] {
        let entry = ledger.order(set(members));
        assert_eq!(codes(&entry), ["INVALID_POLICY"]);
        assert!(entry.ruling.findings[0].detail.contains(cause), "{cause}");
    }
    assert_eq!(*Policy::of(&ledger), Policy::default());
}

#[test]
fn version_1_knows_neither_member_of_the_policy() {
    let mut ledger = TestLedger::under(1);
    let founded = ledger.log[0].1.statement.message()["policy"].clone();
    for (member, value) in [
        ("rates", json!({"USD": 1})),
        ("newcomer_exposure", json!(5)),
    ] {
        assert!(founded.get(member).is_none());
        assert_eq!(
            codes(&ledger.order(set(json!({member: value})))),
            ["INVALID_REQUEST"]
        );
    }
    let classified = set(json!({"mandatory": {"rates": ["audit.full"]}}));
    assert!(ledger.order(classified).ruling.accepted());
}
