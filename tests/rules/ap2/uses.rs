//! What only a ledger of many merchants can find.

use counterfoil_testkit::ap2::{Allowance, lamps};
use serde_json::{Value, json};

use super::{SOUND, Shop};
use crate::harness::codes;

const REUSED: [&str; 2] = ["CHECKOUT_MANDATE_REUSED", "MANDATE_REUSED"];
const DAY: i64 = 86_400;

fn recurs(frequency: &str, most: Option<u32>) -> Value {
    json!({"type": "payment.agent_recurrence", "frequency": frequency, "max_occurrences": most})
}

impl Shop {
    /// A minute later, at another merchant.
    fn move_to(&mut self, name: &str) {
        self.cast = self.cast.at(name);
        self.cast.time += 60;
    }

    fn tries(&self, allowance: &Allowance, succeeds: bool) -> [Value; 5] {
        self.cast.completes(
            self.cast
                .authorises(allowance, &self.cast.checkout(&[("lamp", 2)]), json!({})),
            succeeds,
        )
    }
}

#[test]
fn a_second_use_is_found_before_the_merchant_answers_also_after_a_restart_and_tells_nothing_of_the_first()
 {
    let mut it = Shop::new();
    let allowance = it.usual();
    assert_eq!(it.buys(&allowance, 2), SOUND);
    let (first, seller) = (it.view(), it.cast.merchant.did().to_string());
    it.ledger.is_off_for(1);
    it.move_to("Brightside");
    let second = it.tries(&allowance, true);
    assert_eq!(it.faults(&second[..3]), REUSED);
    assert_eq!(it.go_on(&second[3..]), SOUND);

    let shown = json!(it.view()).to_string();
    assert!(
        !["Lumen", &seller, &first.key.to_string()]
            .iter()
            .any(|it| shown.contains(it))
    );
    assert_eq!(it.ledger.view(first.protocol, &first.parties), first);
}

#[test]
fn uses_in_one_commit_see_each_other() {
    let mut it = Shop::new();
    let (allowance, mut statements) = (it.usual(), Vec::new());
    for name in ["One", "Two"] {
        it.move_to(name);
        it.session = it.cast.session(name);
        let sign = |message: &Value| {
            it.ledger.sign(
                &it.cast.agent,
                counterfoil_ap2::PROTOCOL,
                Some(&it.session),
                message,
            )
        };
        statements.extend(it.tries(&allowance, true).iter().map(sign));
    }
    it.ledger.submit_all(statements);
    assert_eq!(
        Vec::from_iter(it.view().findings.into_iter().map(|it| it.code)),
        REUSED
    );
}

#[test]
fn one_purchase_under_two_ids_is_one_use() {
    let mut it = Shop::new();
    let budget = json!({"type": "payment.budget", "max": 100, "currency": "USD"});
    let twice = it
        .cast
        .allows(&[lamps(2)], &[recurs("ON_DEMAND", Some(2)), budget]);
    for (allowance, has_room) in [(it.usual(), false), (twice, true)] {
        let purchase = it.tries(&allowance, true);
        for _ in 0..3 {
            assert_eq!(it.faults(&purchase), SOUND);
        }
        assert_eq!(it.buys(&allowance, 2).is_empty(), has_room);
    }
}

#[test]
fn only_the_merchants_signed_error_frees_a_use() {
    let mut it = Shop::new();
    let allowance = it.usual();
    let declined = it.tries(&allowance, false);
    it.faults(&declined[..3]);
    it.faults(&declined);
    assert_eq!(it.view().state.as_str(), "DECLINED");
    it.move_to("Second");
    let [checkout, first, second, _, payment_error] = it.tries(&allowance, false);
    assert_eq!(it.faults(&[checkout, first, second, payment_error]), SOUND);
    it.move_to("Third");
    assert_eq!(it.buys(&allowance, 2), REUSED);
}

#[test]
fn a_merchant_that_signs_both_an_error_and_a_success_frees_nothing() {
    let mut it = Shop::new();
    for is_one_session in [true, false] {
        let allowance = it.usual();
        let mut purchase = it.tries(&allowance, false);
        it.faults(&purchase);
        purchase[3] = it.cast.answers(&purchase[1], true);
        match is_one_session {
            true => assert_eq!(it.go_on(&purchase[3..4]), ["refused: CONTESTED"]),
            false => assert_eq!(it.faults(&purchase[..4]), SOUND),
        }
        it.move_to("Next");
        assert_eq!(it.buys(&allowance, 2), REUSED);
    }
}

#[test]
fn a_try_that_is_dated_earlier_alerts_only_once_it_succeeds() {
    let mut it = Shop::new();
    for succeeds in [false, true] {
        let allowance = it.usual();
        let earlier = it.tries(&allowance, succeeds);
        it.cast.time += 60;
        assert_eq!(it.buys(&allowance, 2), SOUND);
        assert_eq!(it.faults(&earlier[..2]), SOUND);
        assert_eq!(codes(&it.add(&earlier[2])), ["MANDATE_REUSED"]);
        assert_eq!(it.go_on(&earlier[3..]), REUSED[..usize::from(succeeds) * 2]);
        assert_eq!(it.view().deal["within_mandate"], !succeeds);
    }
}

#[test]
fn merchants_that_hold_no_payment_mandate_are_told_of_a_second_sale() {
    let mut it = Shop::new();
    let allowance = it.cast.allows(&[lamps(2)], &[recurs("ON_DEMAND", None)]);
    for (allowance, then) in [(allowance, &REUSED[..0]), (it.usual(), &REUSED[..1])] {
        for expected in ["", "CHECKOUT_MANDATE_MAYBE_REUSED"] {
            it.move_to("Next");
            let [checkout, first, second, order, _] = it.tries(&allowance, true);
            assert_eq!(it.faults(&[checkout, first, order]).join(" "), expected);
            if !expected.is_empty() {
                assert!(it.view().deal["within_mandate"].is_null());
                assert_eq!(it.go_on(&[second]), then);
                assert_eq!(it.view().deal["within_mandate"], then.is_empty());
            }
        }
    }
}

#[test]
fn a_budget_and_a_number_of_uses_hold_across_merchants() {
    let mut it = Shop::new();
    let budget = json!({"type": "payment.budget", "max": 100.0, "currency": "USD"});
    let cases = [
        (vec![recurs("ON_DEMAND", None), budget], "CONSTRAINT_BUDGET"),
        (
            vec![recurs("ON_DEMAND", Some(2))],
            "CONSTRAINT_AGENT_RECURRENCE",
        ),
    ];
    for (constraints, code) in cases {
        let allowance = it.cast.allows(&[lamps(2)], &constraints);
        for (succeeds, expected) in [(true, ""), (false, ""), (true, ""), (true, code)] {
            it.move_to("Next");
            assert_eq!(
                it.faults(&it.tries(&allowance, succeeds)).join(" "),
                expected
            );
        }
    }
}

#[test]
fn uses_must_be_a_period_apart_and_backdating_one_is_noticed() {
    let mut it = Shop::new();
    let allowance = it.cast.allows(&[lamps(2)], &[recurs("WEEKLY", None)]);
    for (days, expected) in [
        (0, ""),
        (7, ""),
        (6, "CONSTRAINT_AGENT_RECURRENCE"),
        (30, ""),
    ] {
        it.cast.time += days * DAY;
        assert_eq!(it.buys(&allowance, 2).join(" "), expected);
    }
    it.cast.time -= 15 * DAY;
    let backdated = it
        .cast
        .authorises(&allowance, &it.cast.checkout(&[("lamp", 2)]), json!({}));
    it.cast.time += 16 * DAY;
    assert_eq!(
        it.faults(&it.cast.completes(backdated, true)),
        ["DATES_DISAGREE"]
    );
    assert!(it.view().deal["within_mandate"].is_null());
}

#[test]
fn payments_that_are_set_for_later_are_a_period_apart_by_those_dates() {
    let mut it = Shop::new();
    let allowance = it.cast.allows(&[lamps(2)], &[recurs("DAILY", None)]);
    for (date, expected) in [
        ("2027-03-27T09:00:00+01:00", ""),
        ("2027-03-28T09:00:00+02:00", ""),
        ("2027-03-28T20:00:00Z", "CONSTRAINT_AGENT_RECURRENCE"),
    ] {
        let authorised = it.cast.authorises(
            &allowance,
            &it.cast.checkout(&[("lamp", 2)]),
            json!({"execution_date": date}),
        );
        assert_eq!(it.faults(&authorised).join(" "), expected);
    }
}
