//! Who said it: what one party deposits in the other's name.

use counterfoil_acnbp::{AbortReason, Role, State::*};
use counterfoil_statement::Protocol;
use counterfoil_testkit::acnbp::{Move, Play};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::json;

use super::Story;

/// The requester deposits a whole deal. Returns the provider's offer and confirmation.
fn one_sided(story: &mut Story) -> [Move; 2] {
    story.clean(Play::request);
    let offer = story.asserts(Play::offer);
    story.clean(Play::accept);
    let confirmation = story.asserts(Play::confirm);
    story.clean(Play::commit);
    [offer, confirmation]
}

#[test]
fn one_side_alone_reaches_a_provisional_end_and_binds_nobody() {
    let mut story = Story::new();
    let [offer, confirmation] = one_sided(&mut story);
    story.clean(|_| confirmation);
    assert_eq!((story.state(), story.record()), ((Committed, true), None));
    assert_eq!(story.open_findings(), ["BINDING_NOT_SIGNED"]);
    assert!(story.commitment_updates().is_empty());

    story.clean(|_| offer);
    assert_eq!(story.state(), (Committed, false));
    assert_eq!(
        story.commitment_updates()[0]["binding"],
        story.record().unwrap()["hash"]
    );
}

#[test]
fn what_rested_on_a_false_offer_falls_when_the_provider_speaks() {
    let mut story = Story::new();
    let [offer, confirmation] = one_sided(&mut story);
    let dearer =
        json!({"offeredCosts": {"currency": "EUR", "pricingModel": "fixed", "fixedCost": 900}});
    story.accepts(|_| offer.with(dearer), &["ASSERTION_REPLACED"]);
    story.clean(|_| confirmation);
    assert_eq!(
        (story.state(), story.record()),
        ((Negotiating, false), None)
    );
    assert_eq!(story.open_findings(), ["ACCEPTANCE_STRANDED"]);
}

#[test]
fn an_asserted_rejection_or_offer_refuses_no_signed_act() {
    let mut story = Story::offered();
    let mut real = story.deal.clone();
    story.asserts(Play::offer);
    story.asserts(|deal| deal.reject(Role::Requester));
    assert_eq!(story.state(), (Rejected, true));
    story.clean(|_| real.accept());
    story.clean(|_| real.confirm());
    assert_eq!(story.state(), (Bound, false));
}

#[test]
fn an_asserted_acceptance_does_not_stop_the_requester_from_rejecting() {
    let mut story = Story::offered();
    story.asserts(Play::accept);
    story.clean(Play::confirm);
    assert_eq!((story.state(), story.record()), ((Bound, true), None));
    story.clean(|deal| deal.reject(Role::Requester));
    assert_eq!((story.state(), story.record()), ((Rejected, false), None));
}

#[test]
fn an_asserted_commit_gives_way_to_the_requesters_abort() {
    let mut story = Story::bound();
    story.asserts(Play::commit);
    assert_eq!(
        (story.state(), story.negotiation().conclusion()),
        ((Committed, true), None)
    );
    story.accepts(
        |deal| deal.abort(Role::Requester, AbortReason::Quality),
        &["ASSERTION_REPLACED"],
    );
    assert_eq!(story.state(), (Aborted, false));
    assert_eq!(story.commitment_updates().len(), 1);
}

#[test]
fn a_corroboration_that_changes_the_deal_changes_its_state() {
    let mut story = Story::offered();
    story.clean(Play::accept);
    let later = story.asserts(Play::offer);
    assert_eq!(story.state(), (Agreed, false));
    story.clean(|_| later);
    assert_eq!(story.state(), (Negotiating, false));
}

/// Two versions of one story, with the same ids, are deposited by anyone in nearly any order.
#[test]
fn in_any_order_a_record_needs_both_signatures_and_the_state_matches_what_is_held() {
    let mut bound = 0;
    for seed in 0..60 {
        let (mut story, mut random) = (Story::new(), StdRng::seed_from_u64(seed));
        let scripts = [400, 900].map(|price| {
            let mut deal = story.deal.clone();
            deal.terms["offeredCosts"]["fixedCost"] = price.into();
            [
                deal.request(),
                deal.offer(),
                deal.accept(),
                deal.confirm(),
                deal.commit(),
                deal.reject(Role::Provider),
            ]
        });
        for turn in 0..20 {
            let step = &scripts[usize::from(random.random_bool(0.2))]
                [random.random_range(0..=turn / 3).min(5)];
            let step = if random.random_bool(0.6) {
                step.clone()
            } else {
                story.by_other(step)
            };
            let _repeat = story.ledger.try_deposit(
                &step.signer,
                Protocol::Acnbp,
                Some(&step.session),
                &step.message,
            );
            assert_eq!(
                story.state().0,
                story.negotiation().state().0,
                "seed {seed}"
            );
        }
        let Some(record) = story.record() else {
            assert!(story.commitment_updates().is_empty(), "seed {seed}");
            continue;
        };
        bound += 1;
        let script = &scripts[usize::from(record["binding"]["terms"]["costs"]["fixedCost"] == 900)];
        for step in &script[1..4] {
            let signed = story.ledger.log.iter().any(|(entry, reading)| {
                entry.ruling.accepted()
                    && entry.ruling.signer == *step.signer.did()
                    && *reading.statement.message() == step.message
            });
            assert!(signed, "seed {seed}: {}", step.message["type"]);
        }
    }
    assert!(bound >= 5, "only {bound} stories reached a binding");
}
