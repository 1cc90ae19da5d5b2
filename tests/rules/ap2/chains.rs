//! Signatures and links: a broken one is refused.

use counterfoil_testkit::{
    ap2::{Allowance, at_most, changed, disclosure, hash, lamps, last},
    jose::respelled,
};
use rand::{SeedableRng, rngs::StdRng, seq::SliceRandom};
use serde_json::{Value, json};

use super::{SOUND, Shop};
use crate::harness::signer;

fn token(message: &Value) -> &str {
    message["token"].as_str().unwrap()
}

#[test]
fn a_hop_must_be_tied_to_what_it_follows_and_signed_by_its_delegate() {
    let mut it = Shop::new();
    let allowance = it.usual();
    let [checkout, sound, _] =
        it.cast
            .authorises(&allowance, &it.cast.checkout(&[("lamp", 2)]), json!({}));
    let (cast, open) = (it.cast.clone(), &allowance.checkout);
    let closed = json!({"vct": "mandate.checkout.1", "checkout_hash": hash(checkout["jwt"].as_str().unwrap())});
    let hop = |claims| cast.extend(open, &cast.agent, &closed, claims);
    let saying = |changes| {
        cast.extend(
            open,
            &cast.agent,
            &changed(closed.clone(), changes),
            json!({}),
        )
    };
    let (root, good) = (open.split('~').next().unwrap(), hop(json!({})));
    let jwt = last(&good).split('~').next().unwrap();
    let cases = [
        (
            cast.extend(open, &cast.merchant, &closed, json!({})),
            "INVALID_SIGNATURE",
        ),
        (hop(json!({"sd_hash": hash(root)})), "MANDATE_LINK_BROKEN"),
        (
            hop(json!({"sd_hash": null, "issuer_jwt_hash": hash(root)})),
            "MANDATE_LINK_BROKEN",
        ),
        (
            hop(json!({"issuer_jwt_hash": hash(root)})),
            "MANDATE_LINK_BROKEN",
        ),
        (hop(json!({"nonce": null})), "MANDATE_LINK_BROKEN"),
        (
            good.replace(
                jwt,
                &respelled(jwt, &cast.agent, json!({"typ": "JWT"}), json!({})),
            ),
            "MANDATE_LINK_BROKEN",
        ),
        (
            saying(json!({"cnf": {"jwk": cast.agent.public_jwk()}})),
            "MANDATE_LINK_BROKEN",
        ),
        (
            saying(json!({"checkout_hash": hash("another")})),
            "CHECKOUT_HASH_MISMATCH",
        ),
        (
            saying(json!({"checkout_jwt": cast.merchant.jws(None, b"{}")})),
            "CHECKOUT_HASH_MISMATCH",
        ),
        (
            saying(json!({"vct": "mandate.checkout.2"})),
            "INVALID_REQUEST",
        ),
        (saying(json!({"vct": null})), "INVALID_REQUEST"),
        (hop(json!({"_sd_alg": "md5"})), "INVALID_REQUEST"),
        (
            format!("{good}{}~", disclosure(&json!("foreign"))),
            "INVALID_REQUEST",
        ),
        (good.trim_end_matches('~').into(), "INVALID_REQUEST"),
        (open.clone(), "INVALID_REQUEST"),
        ("~".repeat(100), "INVALID_REQUEST"),
    ];
    assert_eq!(it.faults(std::slice::from_ref(&checkout)), SOUND);
    for (at, (token, code)) in cases.into_iter().enumerate() {
        assert_eq!(
            it.go_on(&[changed(sound.clone(), json!({"token": token}))]),
            [format!("refused: {code}")],
            "case {at}"
        );
    }
    assert_eq!(
        it.go_on(&[changed(sound.clone(), json!({"issuer": cast.agent.did()}))]),
        ["refused: INVALID_SIGNATURE"]
    );
    assert!(
        it.view()
            .description
            .outcome
            .contains("the checkout mandate was refused")
    );
    // The checkout is withheld from this one, and known by the deposit.
    assert_eq!(it.go_on(&[changed(sound, json!({"token": good}))]), SOUND);
}

#[test]
fn every_open_mandate_of_a_longer_chain_is_evaluated() {
    let mut it = Shop::new();
    for (narrowed, code) in [(5_000, ""), (4_000, "CONSTRAINT_AMOUNT_RANGE")] {
        let (first, mut cast) = (it.usual(), it.cast.clone());
        cast.agent = signer(8);
        let pass_on = |chain: &str, kind, constraint| {
            cast.extend(
                chain,
                &it.cast.agent,
                &cast.open(kind, &[constraint]),
                json!({}),
            )
        };
        let second = Allowance {
            checkout: pass_on(&first.checkout, "checkout", lamps(2)),
            payment: pass_on(&first.payment, "payment", at_most(narrowed)),
        };
        assert_eq!(it.faults(&cast.buys_lamps(&second, 2)).join(" "), code);
        let again = it.buys(&first, 3);
        assert!(
            ["CONSTRAINT_LINE_ITEMS", "MANDATE_REUSED"]
                .iter()
                .all(|code| again.contains(&code.to_string())),
            "{again:?}"
        );
    }
}

#[test]
fn the_root_may_be_a_credential_whose_holder_is_the_user() {
    let mut it = Shop::new();
    let (bank, cast) = (signer(9), it.cast.clone());
    let claims = json!({"vct": "com.example.card", "cnf": {"jwk": cast.user.public_jwk()}});
    let credential = format!(
        "{}~",
        bank.jws(Some("dc+sd-jwt"), claims.to_string().as_bytes())
    );
    for _ in 0..2 {
        let checkout = cast.extend(
            &credential,
            &cast.user,
            &cast.open("checkout", &[lamps(2)]),
            json!({}),
        );
        let reference = json!({"type": "payment.reference", "conditional_transaction_id": hash(last(&checkout))});
        let payment = cast.extend(
            &credential,
            &cast.user,
            &cast.open("payment", &[reference]),
            json!({}),
        );
        let mut purchase = cast.buys_lamps(&Allowance { checkout, payment }, 2);
        purchase[1..3]
            .iter_mut()
            .for_each(|it| it["issuer"] = json!(bank.did()));
        assert_eq!(it.faults(&purchase), SOUND);
    }
    assert!(it.view().description.cautions[0].contains("the issuer of the user's credential"));
}

#[test]
fn a_receipt_names_its_mandate_in_either_form_under_its_own_signers_key() {
    let mut it = Shop::new();
    let [checkout, first, second, order, payment] = it.cast.buys_lamps(&it.usual(), 2);
    let (cast, bare) = (
        it.cast.clone(),
        last(token(&first)).split('~').next().unwrap(),
    );
    let again = |signer, claims| {
        changed(
            order.clone(),
            json!({"jwt": respelled(order["jwt"].as_str().unwrap(), signer, json!({}), claims)}),
        )
    };
    let wrong = [
        again(&cast.processor, json!({})),
        again(
            &cast.merchant,
            json!({"reference": hash(last(token(&second)))}),
        ),
        changed(payment, json!({"issuer": cast.merchant.did()})),
    ];
    let right = again(&cast.merchant, json!({"reference": hash(bare)}));
    it.faults(&[checkout, first.clone(), second]);
    assert_eq!(
        it.go_on(&wrong),
        [
            "INVALID_SIGNATURE",
            "RECEIPT_REFERENCE_MISMATCH",
            "INVALID_SIGNATURE"
        ]
        .map(|it| format!("refused: {it}"))
    );
    assert_eq!(it.go_on(&[right]), SOUND);
    assert_eq!(it.view().deal["reference_form"], "jwt");
}

#[test]
fn the_order_of_arrival_changes_neither_the_state_nor_the_findings() {
    let (mut it, mut random) = (Shop::new(), StdRng::seed_from_u64(2));
    for round in 0..16 {
        let other =
            json!({"type": "payment.reference", "conditional_transaction_id": hash("another")});
        let (constraint, code) =
            [(at_most(6_000), ""), (other, "CONSTRAINT_REFERENCE")][round % 2].clone();
        let mut purchase = it
            .cast
            .buys_lamps(&it.cast.allows(&[lamps(2)], &[constraint]), 2);
        purchase.shuffle(&mut random);
        assert_eq!(it.faults(&purchase).join(" "), code);
        let view = it.view();
        assert!(
            view.state.as_str() == "COMPLETED"
                && view.waiting.is_empty()
                && view.deal["paid"] == true
        );
    }
}
