//! What the record holds, and what can change it.

use counterfoil_acnbp::{AbortReason, Role, State::*};
use counterfoil_statement::Digest;
use counterfoil_testkit::acnbp::Play;
use serde_json::{Value, json};

use super::Story;
use crate::harness;

fn dearer() -> Value {
    json!({"newTerms": {"newCosts": {"currency": "EUR", "pricingModel": "fixed", "fixedCost": 900}}})
}

fn price(story: &Story) -> Value {
    story.record().unwrap()["binding"]["terms"]["costs"]["fixedCost"].clone()
}

#[test]
fn the_record_is_addressed_by_its_content_and_names_the_entries_that_sign_it() {
    let mut story = Story::bound();
    story.clean(|deal| deal.update(dearer()));
    story.clean(|deal| deal.acknowledge(true));
    let record = story.record().unwrap();
    assert_eq!(record["hash"], json!(Digest::of_json(&record["binding"])));
    let signatures = record["signatures"].as_array().unwrap();
    assert_eq!(signatures.len(), 5);
    for named in signatures {
        let statement = &story.ledger.log[named["entry"].as_u64().unwrap() as usize]
            .1
            .statement;
        let logged = json!({"signer": statement.signer(), "type": statement.message()["type"], "messageHash": Digest::of_json(statement.message()), "entry": named["entry"]});
        assert_eq!(*named, logged);
    }
}

#[test]
fn no_binding_forms_on_other_capabilities_or_terms() {
    let mut story = Story::offered();
    let other =
        json!([{"skillId": "translate.legal.en-fr", "name": "Gist", "description": "Roughly"}]);
    for change in [
        json!({"acceptedSkillSet": other}),
        json!({"acceptedCapabilityId": "Other"}),
        json!({"offerHash": Digest::of_bytes(b"")}),
    ] {
        story.refuses(|deal| deal.accept().with(change), &["TERMS_DIFFER"]);
    }
    story.clean(Play::accept);
    let context = json!({"confirmedNegotiationContextSnapshot": {"desiredCapabilityId": "Other"}});
    for change in [
        json!({"confirmedSkillSet": []}),
        json!({"confirmedCapabilityId": "Other"}),
        context,
    ] {
        story.refuses(|deal| deal.confirm().with(change), &["TERMS_DIFFER"]);
    }
    assert_eq!((story.state(), story.record()), ((Agreed, false), None));
}

#[test]
fn skills_are_a_set() {
    let mut story = Story::new();
    let [one, two] = ["one", "two"].map(|id| json!({"skillId": id, "name": id, "description": id}));
    story.deal.skills = json!([one, two]);
    story.clean(Play::request);
    story.clean(Play::offer);
    story.refuses(
        |deal| deal.accept().with(json!({"acceptedSkillSet": [one, one]})),
        &["INVALID_REQUEST"],
    );
    story.refuses(
        |deal| {
            deal.accept()
                .with(json!({"acceptedSkillSet": vec![&one; 129]}))
        },
        &["LIMIT_EXCEEDED"],
    );
    story.clean(Play::accept);
    story.clean(|deal| {
        deal.confirm()
            .with(json!({"confirmedSkillSet": [two, one]}))
    });
    assert_eq!(story.state(), (Bound, false));
}

#[test]
fn terms_named_by_id_alone_stay_out_of_the_binding_until_the_requester_signs_them() {
    let mut story = Story::new();
    let arbiter = harness::signer(7);
    story.deal.terms["offeredClauses"] = json!({"arbiter": arbiter.did()});
    story.clean(Play::request);
    let offer = story.clean(Play::offer);
    story.accepts(
        |deal| deal.accept().with(json!({"offerHash": null})),
        &["TERMS_NOT_SIGNED"],
    );
    story.clean(Play::confirm);
    let before = story.record().unwrap();
    assert_eq!(
        (price(&story), story.negotiation().arbiter()),
        (Value::Null, None)
    );
    assert_eq!(before["statedBy"]["provider"]["costs"]["fixedCost"], 400);
    assert_eq!(story.open_findings(), ["TERMS_NOT_SIGNED"]);

    story.asserts(|_| offer);
    assert_eq!(
        (price(&story), story.negotiation().arbiter()),
        (json!(400), Some(arbiter.did()))
    );
    assert_eq!(
        story.record().unwrap()["binding"]["previous"],
        before["hash"]
    );
    assert!(story.open_findings().is_empty());
}

#[test]
fn a_binding_is_amended_only_with_both_signatures() {
    let mut story = Story::bound();
    let before = story.record().unwrap();
    let unasked = json!({"requesterAcknowledgementRequired": false});
    story.accepts(
        |deal| deal.update(dearer()).with(unasked),
        &["ACKNOWLEDGEMENT_REQUIRED"],
    );
    story.clean(|deal| deal.acknowledge(false));
    story.clean(|deal| deal.update(dearer()));
    story.refuses(
        |deal| deal.acknowledge(true).with(json!({"updateHash": null})),
        &["TERMS_NOT_SIGNED"],
    );
    story.refuses(
        |deal| {
            deal.acknowledge(true)
                .with(json!({"updateHash": Digest::of_bytes(b"")}))
        },
        &["TERMS_DIFFER"],
    );
    let answer = story.asserts(|deal| deal.acknowledge(true));
    assert_eq!(story.record().unwrap(), before);

    story.clean(|_| answer);
    assert_eq!(price(&story), 900);
    assert_eq!(
        story.record().unwrap()["binding"]["previous"],
        before["hash"]
    );
}

#[test]
fn an_asserted_update_amends_nothing_until_the_provider_signs_it() {
    let mut story = Story::bound();
    let added =
        json!({"skillId": "proofread", "name": "Proofreading", "description": "A second pass"});
    let changes = json!({"capabilityUpdates": [
        {"skillId": "proofread", "updateType": "added", "newSkillDefinition": added},
        {"skillId": "translate.legal.en-fr", "updateType": "removed"},
    ]});
    let update = story.asserts(|deal| deal.update(changes));
    story.clean(|deal| deal.acknowledge(true).with(json!({"updateHash": null})));
    assert_eq!(
        story.record().unwrap()["binding"]["skills"],
        story.deal.skills
    );
    story.clean(|_| update);
    assert_eq!(story.record().unwrap()["binding"]["skills"], json!([added]));
}

#[test]
fn reports_are_held_to_the_guarantees_in_force_at_their_date() {
    let mut story = Story::bound();
    let took = |minutes: u32| json!({"turnaroundTime": {"value": minutes, "unit": "minutes"}});
    let charged = |amount: u32| json!({"charged": {"currency": "eur", "amount": amount}});
    story.clean(|deal| deal.report(Role::Provider, took(240)).with(charged(400)));
    assert_eq!(story.state(), (Executing, false));
    story.accepts(
        |deal| deal.report(Role::Provider, took(240)).with(charged(401)),
        &["GUARANTEE_MISSED"],
    );
    let before = story.deal.report(Role::Requester, took(241));
    story.clean(|deal| deal.update(json!({"newTerms": {"newQoS": took(300)}})));
    story.clean(|deal| deal.acknowledge(true));
    story.clean(|deal| deal.report(Role::Requester, took(241)));
    let findings = story.deposit(&before).ruling.findings;
    assert_eq!(
        (&*findings[0].code, findings[0].alert.is_some()),
        ("GUARANTEE_MISSED", true)
    );
}

#[test]
fn a_claim_for_compensation_is_held_to_the_signed_penalty() {
    for (by, amount, findings) in [
        (Role::Requester, 100, &[][..]),
        (Role::Requester, 101, &["COMPENSATION_NOT_AGREED"]),
        (Role::Provider, 101, &[]),
    ] {
        let mut story = Story::new();
        story.deal.terms["offeredClauses"] = json!({"penalty": {"currency": "EUR", "amount": 100}});
        story.bind();
        let compensation = json!({"compensation": {"payer": "provider", "payment": {"currency": "EUR", "amount": amount}}});
        story.accepts(
            |deal| deal.abort(by, AbortReason::Failure).with(compensation),
            findings,
        );
        assert_eq!(story.negotiation().conclusion().unwrap().by, by);
    }
}
