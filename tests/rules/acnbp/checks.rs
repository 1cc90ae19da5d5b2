//! The five consistency checks, and the policy.

use counterfoil_acnbp::Role;
use counterfoil_testkit::acnbp::Play;
use serde_json::{Value, json};

use super::{HOUR_MS, Story};

/// With `needs` in the context, an offer with `fitting` is clean, and one with `unfit` is not.
fn found(code: &str, needs: Value, fitting: Value, unfit: Value) {
    let mut story = Story::new();
    story.deal.context = needs;
    story.deal.context["desiredCapabilityId"] = "DocumentTranslation".into();
    story.clean(Play::request);
    story.clean(|deal| deal.offer().with(fitting));
    story.accepts(|deal| deal.offer().with(unfit), &[code]);
}

fn skill(id: &str, languages: Value) -> Value {
    json!({"offeredSkillSet": [{"skillId": id, "parametersSchema": {"properties": {"language": languages}}}]})
}

#[test]
fn syntactic_a_skill_must_take_the_requesters_parameters() {
    let code = "SYNTACTIC_MISMATCH";
    let (french, german) = (
        skill("a", json!({"enum": ["fr"]})),
        skill("a", json!({"enum": ["de"]})),
    );
    found(
        code,
        json!({"contextualParameters": {"language": "fr"}}),
        french.clone(),
        german,
    );
    let needs = json!({"requiredSkills": [{"skillIdPattern": "a", "parametersConstraints": {"language": "fr"}}]});
    found(code, needs, french, skill("a", json!({"type": "integer"})));

    let mut story = Story::new();
    story.clean(|deal| deal.request().with(json!({"requesterProtocolExtension": {"a2aAgentCard": {"defaultOutputModes": ["application/pdf"]}}})));
    story.accepts(|deal| deal.offer().with(json!({"providerProtocolExtension": {"a2aAgentCard": {"defaultInputModes": ["text/plain"]}}})), &[code]);
}

#[test]
fn semantic_the_capability_and_each_mandatory_skill_must_be_offered() {
    let code = "SEMANTIC_MISMATCH";
    found(
        code,
        json!({}),
        json!({}),
        json!({"offeredCapabilityId": "Summary"}),
    );
    found(
        code,
        json!({}),
        json!({}),
        json!({"offeredSkillSet": [{"skillId": "a", "dependencies": ["b"]}]}),
    );
    let needs = json!({"requiredSkills": [{"skillIdPattern": "tr*.legal.*fr"}, {"skillIdPattern": "ocr", "isMandatory": false}]});
    found(
        code,
        needs,
        json!({}),
        skill("translate.legal.fr-en", json!({})),
    );
}

#[test]
fn operational_quality_and_costs_are_compared_across_units() {
    let code = "OPERATIONAL_MISMATCH";
    for (bound, fitting, unfit) in [
        (
            json!({"latency": {"p95": 1.1, "unit": "s"}}),
            json!({"latency": {"p95": 1100, "unit": "ms"}}),
            json!({"latency": {"p95": 1101, "unit": "ms"}}),
        ),
        (
            json!({"uptimePercentage": 99.9}),
            json!({"uptimePercentage": 100}),
            json!({"uptimePercentage": 99}),
        ),
        (
            json!({"throughput": {"value": 5, "unit": "pages/h"}}),
            json!({"throughput": {"value": 1, "unit": "pages/min"}}),
            json!({"throughput": {"value": 1, "unit": "pages/h"}}),
        ),
        (
            json!({"customParameters": {"accuracy": {"min": 99}}}),
            json!({"customParameters": {"accuracy": 99}}),
            json!({"customParameters": {"accuracy": {"min": 98}}}),
        ),
    ] {
        found(
            code,
            json!({"qualityOfServiceRequirements": bound}),
            json!({"offeredQoS": fitting}),
            json!({"offeredQoS": unfit}),
        );
    }
    let costs = |currency, amount| json!({"currency": currency, "pricingModel": "fixed", "fixedCost": amount});
    for unfit in [costs("EUR", 401), costs("USD", 1)] {
        found(
            code,
            json!({"costConstraints": costs("EUR", 400)}),
            json!({}),
            json!({"offeredCosts": unfit}),
        );
    }
}

#[test]
fn security_a_required_standard_needs_a_current_attestation() {
    let until =
        |date| json!({"complianceAttestations": [{"standard": "gdpr", "expiryDate": date}]});
    for current in ["2027-01-01", "9999-12-31"] {
        found(
            "SECURITY_MISMATCH",
            json!({"securityRequirements": {"requiredCompliance": ["GDPR"]}}),
            until(current),
            until("2026-12-31"),
        );
    }
}

#[test]
fn temporal_the_turnaround_must_fit_the_deadline_and_the_bindings_term() {
    let slow = json!({"offeredQoS": {"turnaroundTime": {"value": 1, "unit": "days"}}});
    found(
        "TEMPORAL_MISMATCH",
        json!({"executionDeadline": "2027-01-01T05:00:00Z"}),
        json!({}),
        slow,
    );

    let mut story = Story::offered();
    story.clean(Play::accept);
    let short = json!({"bindingValidUntil": story.deal.time(HOUR_MS)});
    story.accepts(|deal| deal.confirm().with(short), &["TEMPORAL_MISMATCH"]);
}

#[test]
fn the_acceptance_is_checked_again_against_the_context_that_it_confirms() {
    let mut story = Story::offered();
    story.deal.context["qualityOfServiceRequirements"] = json!({"errorRate": 0.1});
    story.accepts(Play::accept, &["SEMANTIC_MISMATCH", "OPERATIONAL_MISMATCH"]);
}

#[test]
fn the_floor_holds_on_request_offer_and_establishment() {
    let mut story = Story::new();
    story
        .ledger
        .order(json!({"type": "set_policy", "floors": {"acnbp": "2.0"}}));
    let at = |version| json!({"governance": {"version": version}});
    let below = ["VERSION_BELOW_FLOOR", "DOWNGRADE"];
    story.refuses(Play::request, &below[..1]);
    story.clean(|deal| {
        deal.request()
            .with(json!({"requesterProtocolExtension": {"version": "2.0"}}))
    });
    story.refuses(|deal| deal.offer().with(at("1.9")), &below);
    story.clean(|deal| deal.offer().with(at("2.0")));
    story.refuses(
        |deal| deal.establish(Role::Provider).with(at("1.9")),
        &below,
    );
    story.clean(|deal| deal.establish(Role::Provider));
}

#[test]
fn a_mandatory_safeguard_cannot_be_dropped_by_silence_or_imposed_by_assertion() {
    let sensitive = || json!({"governance": {"classification": "sensitive", "capabilities": ["redaction.pii"]}});
    let missing = ["MANDATORY_CAPABILITY_MISSING"];
    let mut story = Story::new();
    story.asserts(|deal| deal.request().with(sensitive()));
    story.accepts(Play::offer, &missing);
    story.clean(|deal| deal.request().with(sensitive()));
    story.asserts(Play::request);
    story.refuses(Play::offer, &missing);
    story.clean(|deal| deal.offer().with(sensitive()));
}

#[test]
fn an_extension_off_the_allow_list_is_refused_wherever_it_appears() {
    let refused = ["EXTENSION_NOT_ALLOWED"];
    let mut story = Story::offered();
    for extension in [
        json!({"shell": true}),
        json!({"extensions": ["shell"]}),
        json!({"extensions": {"shell": {}}}),
    ] {
        story.refuses(
            |deal| {
                deal.clone()
                    .offer()
                    .with(json!({"providerProtocolExtension": extension}))
            },
            &refused,
        );
    }
    let acceptance = story
        .deal
        .accept()
        .with(json!({"confirmedRequesterProtocolExtension": {"shell": true}}));
    story.verdict(false, &acceptance, &refused);
    story
        .ledger
        .order(json!({"type": "set_policy", "extensions": ["shell"]}));
    story.verdict(true, &acceptance, &[]);
}
