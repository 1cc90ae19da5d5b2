//! Whose word each artefact is.

use counterfoil_statement::{Attribution, Voice};
use counterfoil_testkit::ap2::{Allowance, changed, hash};
use serde_json::json;

use super::{SOUND, Shop};
use crate::harness::{codes, signer};

#[test]
fn the_agents_part_is_asserted_unless_its_key_closed_the_mandate_or_it_says_so() {
    let mut it = Shop::new();
    let (merchant, other) = (it.cast.merchant.clone(), signer(5));
    let [_, mandate, ..] = it.cast.buys_lamps(&it.usual(), 2);
    assert_eq!(
        it.deposit(&merchant, Voice::Filed, &mandate)
            .ruling
            .attribution,
        Attribution::Signed
    );
    assert!(!it.view().provisional);

    it.session.initiator = other.did().clone();
    for (by, voice) in [(&merchant, Voice::Own), (&other, Voice::Filed)] {
        assert_eq!(
            it.deposit(by, voice, &mandate).ruling.attribution,
            Attribution::Asserted
        );
        assert!(it.view().provisional);
    }
    assert_eq!(
        it.deposit(&other, Voice::Own, &mandate).ruling.attribution,
        Attribution::Signed
    );
    assert!(!it.view().provisional);
}

#[test]
fn a_mandate_that_the_merchant_made_up_gives_way_with_its_receipt_and_its_findings() {
    let mut it = Shop::new();
    let (merchant, mut forger) = (it.cast.merchant.clone(), it.cast.clone());
    let [checkout, real, _, order, _] = it.cast.buys_lamps(&it.usual(), 2);
    let closed = json!({"vct": "mandate.checkout.1", "checkout_hash": hash(checkout["jwt"].as_str().unwrap()), "iat": 9_000, "exp": 1});
    forger.user = signer(6);
    let forged = changed(
        real.clone(),
        json!({"token": forger.extend("", &forger.user, &closed, json!({})), "issuer": forger.user.did()}),
    );
    for message in [&checkout, &forged, &forger.answers(&forged, false)] {
        assert!(it.deposit(&merchant, Voice::Own, message).ruling.accepted());
    }
    let view = it.view();
    assert!(
        view.provisional
            && view.findings.len() == 1
            && view.description.cautions[0].starts_with("Only the Merchant vouches")
    );

    assert!(it.add(&order).ruling.waiting);
    assert_eq!(codes(&it.add(&real)), ["ASSERTION_REPLACED"]);
    let view = it.view();
    assert!(view.state.as_str() == "COMPLETED" && view.findings.is_empty() && !view.contested);
}

#[test]
fn a_second_try_in_one_session_is_turned_away_and_is_no_equivocation() {
    let mut it = Shop::new();
    let agent = it.cast.agent.clone();
    let [first, second] = [(); 2].map(|()| it.cast.buys_lamps(&Allowance::default(), 1));
    for message in &first {
        assert!(it.deposit(&agent, Voice::Own, message).ruling.accepted());
    }
    for message in &second[..3] {
        assert_eq!(
            codes(&it.deposit(&agent, Voice::Own, message)),
            ["ANOTHER_PURCHASE"]
        );
    }
    assert!(!it.view().contested);
}

#[test]
fn receipts_that_contradict_each_other_alert() {
    let mut it = Shop::new();
    let purchase = it.cast.buys_lamps(&it.usual(), 2);
    assert_eq!(it.faults(&purchase), SOUND);
    assert!(
        it.deposit(&it.cast.merchant.clone(), Voice::Filed, &purchase[4])
            .ruling
            .findings
            .is_empty()
    );
    assert_eq!(
        it.go_on(&[it.cast.answers(&purchase[2], true)]),
        ["RECEIPTS_DISAGREE"]
    );

    let mut purchase = it.cast.buys_lamps(&it.usual(), 2);
    purchase[3] = it.cast.answers(&purchase[1], false);
    assert_eq!(it.faults(&purchase), ["RECEIPTS_DISAGREE"]);
}
