//! Each constraint, on both sides of its edge.

use counterfoil_session::time::format_ms;
use counterfoil_testkit::ap2::{Allowance, at_most, changed, disclosure, hash, lamps, shop};
use serde_json::{Value, json};

use super::{SOUND, Shop};

impl Shop {
    fn pays(&mut self, allowance: &Allowance, payment: Value) -> Vec<String> {
        let authorised =
            self.cast
                .authorises(allowance, &self.cast.checkout(&[("lamp", 2)]), payment);
        self.faults(&self.cast.completes(authorised, true))
    }
}

#[test]
fn a_payment_is_held_to_each_constraint() {
    let mut it = Shop::new();
    let pisp =
        |name: &str| json!({"legal_name": name, "brand_name": "Pay", "domain_name": "pay.example"});
    let list = |kind: &str, allowed: Value| json!({"type": format!("payment.allowed_{kind}"), "allowed": allowed});
    let dates = |bounds| changed(json!({"type": "payment.execution_date"}), bounds);
    let budget =
        |max: f64, currency| json!({"type": "payment.budget", "max": max, "currency": currency});
    let by_name = changed(shop("Lumen"), json!({"id": null}));
    let cases = [
        (at_most(5_000), json!({}), ""),
        (at_most(4_999), json!({}), "CONSTRAINT_AMOUNT_RANGE"),
        (
            changed(at_most(6_000), json!({"min": 5_001})),
            json!({}),
            "CONSTRAINT_AMOUNT_RANGE",
        ),
        (
            changed(at_most(6_000), json!({"currency": "EUR"})),
            json!({}),
            "CONSTRAINT_AMOUNT_RANGE",
        ),
        (
            changed(at_most(6_000), json!({"max": 6000.5})),
            json!({}),
            "UNKNOWN_CONSTRAINT",
        ),
        (
            at_most(6_000),
            json!({"payment_amount": {"amount": 5_001, "currency": "USD"}}),
            "AMOUNT_MISMATCH",
        ),
        (
            list("payees", json!([shop("Other"), by_name])),
            json!({}),
            "",
        ),
        (
            list("payees", json!([shop("Other")])),
            json!({}),
            "CONSTRAINT_ALLOWED_PAYEES",
        ),
        (
            list("payees", json!([{"...": hash("withheld")}])),
            json!({}),
            "CONSTRAINT_ALLOWED_PAYEES",
        ),
        (
            list(
                "payment_instruments",
                json!([{"id": "card-4417", "type": "card"}]),
            ),
            json!({}),
            "",
        ),
        (
            list(
                "payment_instruments",
                json!([{"id": "card-1", "type": "card"}]),
            ),
            json!({}),
            "CONSTRAINT_ALLOWED_PAYMENT_INSTRUMENTS",
        ),
        (
            list("pisps", json!([pisp("A")])),
            json!({"pisp": pisp("A")}),
            "",
        ),
        (
            list("pisps", json!([pisp("A")])),
            json!({"pisp": pisp("B")}),
            "CONSTRAINT_ALLOWED_PISPS",
        ),
        (
            list("pisps", json!([pisp("A")])),
            json!({}),
            "CONSTRAINT_ALLOWED_PISPS",
        ),
        (
            dates(json!({"not_after": "2027-01-05"})),
            json!({"execution_date": "2027-01-05T23:00:00Z"}),
            "",
        ),
        (
            dates(json!({"not_after": "2027-01-05T23:00:00Z"})),
            json!({"execution_date": "2027-01-05T22:00:00-02:00"}),
            "CONSTRAINT_EXECUTION_DATE",
        ),
        (
            dates(json!({"not_before": format_ms(it.cast.time * 1000)})),
            json!({}),
            "",
        ),
        (
            dates(json!({"not_before": "2027-02-01"})),
            json!({}),
            "CONSTRAINT_EXECUTION_DATE",
        ),
        (budget(50.0, "USD"), json!({}), ""),
        (budget(49.999, "USD"), json!({}), "CONSTRAINT_BUDGET"),
        (budget(500.0, "EUR"), json!({}), "CONSTRAINT_BUDGET"),
        (
            json!({"type": "payment.reference", "conditional_transaction_id": hash("another")}),
            json!({}),
            "CONSTRAINT_REFERENCE",
        ),
        (
            json!({"type": "payment.agent_recurrence", "frequency": "HOURLY"}),
            json!({}),
            "UNKNOWN_CONSTRAINT",
        ),
        (lamps(2), json!({}), "UNKNOWN_CONSTRAINT"),
        (
            json!({"...": hash(&disclosure(&at_most(1)))}),
            json!({}),
            "CONSTRAINT_WITHHELD",
        ),
    ];
    for (constraint, payment, code) in cases {
        let allowance = it
            .cast
            .allows(&[lamps(2)], std::slice::from_ref(&constraint));
        assert_eq!(it.pays(&allowance, payment).join(" "), code, "{constraint}");
        let view = it.view();
        assert_eq!(
            (view.state.as_str(), &view.deal["within_mandate"]),
            ("COMPLETED", &json!(code.is_empty()))
        );
    }
}

#[test]
fn a_budget_is_in_whole_units_of_its_own_currency_and_is_not_rounded() {
    let mut it = Shop::new();
    for (max, currency, minor, code) in [
        (19.99, "USD", 1_999, ""),
        (19.99, "USD", 2_000, "CONSTRAINT_BUDGET"),
        (500.0, "JPY", 501, "CONSTRAINT_BUDGET"),
        (1.5, "KWD", 1_500, ""),
    ] {
        let allowance = it.cast.allows(
            &[lamps(1)],
            &[json!({"type": "payment.budget", "max": max, "currency": currency})],
        );
        let totals = json!({"currency": currency, "totals": [{"type": "total", "amount": minor}]});
        let authorised = it.cast.authorises(
            &allowance,
            &changed(it.cast.checkout(&[("lamp", 1)]), totals),
            json!({}),
        );
        assert_eq!(it.faults(&authorised).join(" "), code, "{max} {currency}");
    }
}

#[test]
fn a_cart_must_be_exactly_what_was_asked_for() {
    let mut it = Shop::new();
    let wants = |ids: Value| json!({"id": "want", "quantity": 1, "acceptable_items": ids});
    let overlapping = json!([
        wants(json!([{"id": "red"}, {"id": "blue"}])),
        wants(json!([{"id": "red"}]))
    ]);
    let cases: [(_, &[_], _); 7] = [
        (&overlapping, &[("red", 1), ("blue", 1)], true),
        (&overlapping, &[("red", 1), ("red", 1)], true),
        (&overlapping, &[("blue", 2)], false),
        (&overlapping, &[("red", 1)], false),
        (&overlapping, &[("red", 2), ("blue", 1)], false),
        (&overlapping, &[], false),
        (
            &json!([wants(json!([{"...": hash("withheld")}]))]),
            &[("red", 1)],
            false,
        ),
    ];
    for (items, cart, fits) in cases {
        let allowance = it.cast.allows(
            &[json!({"type": "checkout.line_items", "items": items})],
            &[],
        );
        let faults = it.faults(
            &it.cast
                .authorises(&allowance, &it.cast.checkout(cart), json!({})),
        );
        assert_eq!(
            faults.join(" "),
            if fits { "" } else { "CONSTRAINT_LINE_ITEMS" },
            "{cart:?}"
        );
    }
}

#[test]
fn an_open_mandate_needs_what_the_schemas_require_and_keeps_its_presets() {
    let mut it = Shop::new();
    assert_eq!(
        it.buys(&it.cast.allows(&[], &[]), 2),
        ["CONSTRAINT_MISSING"]
    );
    let untied = it
        .cast
        .allows_with(&[lamps(2)], &[], json!({"constraints": [at_most(6_000)]}));
    assert_eq!(it.buys(&untied, 2), ["CONSTRAINT_MISSING"]);
    let elsewhere = json!({"type": "checkout.allowed_merchants", "allowed": [shop("Other")]});
    assert_eq!(
        it.buys(&it.cast.allows(&[lamps(2), elsewhere], &[]), 2),
        ["CONSTRAINT_ALLOWED_MERCHANTS"]
    );

    let pisp = json!({"pisp": {"legal_name": "A"}});
    for (payment, code) in [
        (pisp.clone(), ""),
        (json!({"pisp": {"legal_name": "B"}}), "PRESET_CHANGED"),
        (json!({}), "PRESET_CHANGED"),
    ] {
        let allowance = it.cast.allows_with(&[lamps(2)], &[], pisp.clone());
        assert_eq!(it.pays(&allowance, payment).join(" "), code);
    }
}

#[test]
fn validity_goes_by_the_signed_times_and_the_agent_cannot_backdate_past_a_receipt() {
    let mut it = Shop::new();
    let issued = it.cast.time - 400 * 86_400;
    for (closed, answered, code) in [
        (3_900, 3_900, ""),
        (3_901, 3_901, "MANDATE_EXPIRED"),
        (10, 9_000, "MANDATE_EXPIRED"),
        (-301, 0, "MANDATE_NOT_YET_VALID MANDATE_NOT_YET_VALID"),
    ] {
        it.cast.time = issued;
        let allowance = it
            .cast
            .allows_with(&[lamps(2)], &[], json!({"exp": issued + 3_600}));
        it.cast.time = issued + closed;
        let authorised =
            it.cast
                .authorises(&allowance, &it.cast.checkout(&[("lamp", 2)]), json!({}));
        it.cast.time = issued + answered;
        assert_eq!(
            it.faults(&it.cast.completes(authorised, true)).join(" "),
            code
        );
    }
    assert_eq!(it.buys(&Allowance::default(), 7), SOUND);
}

#[test]
fn an_agent_cannot_issue_its_own_payment_mandate() {
    let mut it = Shop::new();
    let usual = it.usual();
    let mut own = it.cast.clone();
    own.user = own.agent.clone();
    let [checkout, first, _] =
        it.cast
            .authorises(&usual, &it.cast.checkout(&[("lamp", 2)]), json!({}));
    let named = json!({"transaction_id": hash(checkout["jwt"].as_str().unwrap())});
    let [.., second] = own.authorises(&Allowance::default(), &own.checkout(&[("lamp", 2)]), named);
    assert_eq!(it.faults(&[checkout, first, second]), ["SELF_ISSUED"]);
}

#[test]
fn a_mandate_that_a_party_issued_itself_shows_no_users_approval() {
    let mut it = Shop::new();
    let (user, [agent, merchant]) = (
        it.cast.user.clone(),
        [&it.cast.agent, &it.cast.merchant].map(Clone::clone),
    );
    it.cast.user = merchant;
    assert_eq!(it.buys(&Allowance::default(), 2), ["SELF_ISSUED"; 2]);
    it.cast.user = agent;
    assert_eq!(it.buys(&it.usual(), 2), ["SELF_ISSUED"; 2]);
    assert_eq!(it.buys(&Allowance::default(), 2), SOUND);
    assert!(it.view().description.cautions[1].contains("nobody else's approval"));

    let [checkout, first, _] = it.cast.authorises(
        &Allowance::default(),
        &it.cast.checkout(&[("lamp", 2)]),
        json!({}),
    );
    it.cast.user = user;
    let named = json!({"transaction_id": hash(checkout["jwt"].as_str().unwrap())});
    let [.., second] = it.cast.authorises(
        &Allowance::default(),
        &it.cast.checkout(&[("lamp", 2)]),
        named,
    );
    assert_eq!(it.faults(&[checkout, first, second]), SOUND);
    assert!(it.view().description.outcome.contains("not settled"));
}

#[test]
fn a_payment_that_cannot_be_compared_with_a_total_is_not_called_within_the_mandate() {
    let mut it = Shop::new();
    let totals =
        json!({"totals": [{"type": "total", "amount": 5_000}, {"type": "total", "amount": 9_000}]});
    let authorised = it.cast.authorises(
        &it.usual(),
        &changed(it.cast.checkout(&[("lamp", 2)]), totals),
        json!({}),
    );
    assert_eq!(it.faults(&authorised), SOUND);
    let view = it.view();
    assert!(view.deal["within_mandate"].is_null() && view.findings[0].code == "TOTAL_NOT_READ");
}

#[test]
fn a_receipt_shows_a_payment_that_was_backdated_into_its_dates() {
    let mut it = Shop::new();
    let start = it.cast.time;
    let until =
        json!({"type": "payment.execution_date", "not_after": format_ms((start + 60) * 1000)});
    let cases = [
        (
            vec![until],
            json!({}),
            json!({}),
            "CONSTRAINT_EXECUTION_DATE",
        ),
        (
            vec![],
            json!({"exp": start + 60}),
            json!({"execution_date": format_ms(start * 1000)}),
            "MANDATE_EXPIRED",
        ),
        (
            vec![],
            json!({"exp": start + 60}),
            json!({"execution_date": "2027-01-04"}),
            "",
        ),
    ];
    for (constraints, open, closed, code) in cases {
        it.cast.time = start;
        let allowance = it.cast.allows_with(&[lamps(2)], &constraints, open);
        let authorised = it
            .cast
            .authorises(&allowance, &it.cast.checkout(&[("lamp", 2)]), closed);
        it.cast.time += 3 * 86_400;
        assert_eq!(
            it.faults(&it.cast.completes(authorised, true)).join(" "),
            code
        );
    }
}
