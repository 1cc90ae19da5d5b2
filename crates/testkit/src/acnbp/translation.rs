//! The example of the paper's section VI: a confidential contract goes from English to French.
//! The agents and their ranking are the paper's. The figures are ours.

use counterfoil_acnbp::{AbortReason, Outcome, Role};
use counterfoil_registry::AgentRecord;
use counterfoil_reputation::ScreeningRequest;
use counterfoil_session::time;
use counterfoil_statement::{Algorithm, Signer};
use serde_json::{Value, json};

use super::play::{Move, Play, play};

const HOUR_MS: i64 = 3_600_000;
/// From the discovery to the decision, with time to spare.
const SPAN_MS: i64 = 12 * HOUR_MS;

pub struct Cast {
    /// LegalBot_Prime.
    pub requester: Signer,
    /// In the order of [`Cast::TRANSLATORS`].
    pub translators: [Signer; 4],
}

impl Cast {
    /// As pre-screening ranks them. The first is bound, and the last is never asked.
    pub const TRANSLATORS: [&str; 4] = [
        "TranslatorC_Gov",
        "TranslatorA_Corp",
        "TranslatorB_Fast",
        "TranslatorD_Basic",
    ];

    /// What the translators register, in the same order.
    pub fn records() -> [AgentRecord; 4] {
        let offers = [
            ("highest", true, 1100, 10, 0.999),
            ("high", true, 1400, 8, 0.999),
            ("basic", false, 350, 2, 0.97),
            ("minimal", false, 100, 24, 0.9),
        ];
        offers.map(|(security, legal, price, hours, quality)| {
            let record = json!({"security_level": security, "capabilities": [{
                "name": "DocumentTranslation", "attributes": {"to": ["fr"], "legal": legal},
                "cost": {"amount": price, "currency": "EUR"}, "seconds": hours * 3600, "quality": quality,
            }]});
            serde_json::from_value(record).expect("it is a record")
        })
    }

    /// What the requester asks, before it requires any security.
    pub fn screening() -> ScreeningRequest {
        let request = json!({
            "capability": "DocumentTranslation", "constraints": {"to": "fr"},
            "preferences": {"legal": true}, "max_seconds": 86_400,
        });
        serde_json::from_value(request).expect("it is a request")
    }

    pub fn generate() -> Self {
        let signer = || Signer::generate(Algorithm::EdDsa);
        Self {
            requester: signer(),
            translators: std::array::from_fn(|_| signer()),
        }
    }
}

fn terms(price: u32, hours: u32, error_rate: f64, secure: bool) -> Value {
    let mut terms = json!({
        "offeredCosts": {"currency": "EUR", "pricingModel": "fixed", "fixedCost": price},
        "offeredQoS": {"turnaroundTime": {"value": hours, "unit": "hours"}, "errorRate": error_rate},
    });
    if secure {
        terms["offeredClauses"] = json!({"confidentiality": "No copy is kept after delivery.", "penalty": {"currency": "EUR", "amount": 300}});
        terms["complianceAttestations"] =
            json!([{"standard": "ISO 17100", "attestationDate": "2025-01-15"}]);
        terms["securityFeatures"] = json!([{"featureName": "end-to-end encryption", "description": "Only the two agents can read the document."}]);
    }
    terms
}

/// Four candidates, three sessions, one binding, its execution and its `ending`, all over by
/// `now_ms`. Each message is deposited by its author, and only the requester needs to be enrolled.
pub fn translation(cast: &Cast, id: &str, now_ms: i64, ending: Outcome) -> Vec<Move> {
    let start_ms = now_ms - SPAN_MS;
    let context = json!({
        "desiredCapabilityId": "DocumentTranslation",
        "requiredSkills": [{"skillIdPattern": "translate.legal.*"}],
        "qualityOfServiceRequirements": {"errorRate": 0.5},
        "costConstraints": {"currency": "EUR", "pricingModel": "fixed", "fixedCost": 1500},
        "securityRequirements": {"requiredCompliance": ["ISO 17100"], "requiredSecurityFeatures": ["end-to-end encryption"]},
        "contextualParameters": {"sourceLanguage": "en", "targetLanguage": "fr"},
        "executionDeadline": time::format_ms(start_ms + 24 * HOUR_MS),
    });
    let offers = [
        terms(1100, 10, 0.1, true),
        terms(1400, 8, 0.1, true),
        terms(350, 2, 3.0, false),
    ];
    let [mut government, mut corporate, mut fast] = std::array::from_fn(|rank| {
        let mut deal = play(
            &cast.requester,
            &cast.translators[rank],
            id,
            start_ms + 60_000,
        );
        deal.context = context.clone();
        deal.terms = offers[rank].clone();
        deal
    });

    let mut script = screening(&government, start_ms);
    for deal in [&mut government, &mut corporate, &mut fast] {
        script.extend([
            deal.request(),
            deal.offer(),
            deal.establish(Role::Requester),
        ]);
    }
    government.terms["offeredCosts"]["fixedCost"] = 950.into();
    script.extend([
        government.offer(),
        government.accept(),
        corporate.reject(Role::Requester),
        fast.reject(Role::Requester),
        government.confirm(),
    ]);

    government.wait(9 * HOUR_MS);
    let delivered = json!({"turnaroundTime": {"value": 9, "unit": "hours"}});
    let charged = json!({"charged": {"currency": "EUR", "amount": 950}});
    script.push(government.report(Role::Provider, delivered).with(charged));
    script.extend(match ending {
        Outcome::Committed => [government.report(Role::Requester, json!({"errorRate": 0.05})), government.commit()],
        Outcome::Aborted => [
            government.report(Role::Requester, json!({"errorRate": 2.4})),
            government.abort(Role::Requester, AbortReason::Quality).with(json!({
                "compensation": {"payer": "provider", "payment": {"currency": "EUR", "amount": 300}},
            })),
        ],
    });
    script
}

/// Steps 1 and 2, which no provider sees.
fn screening(deal: &Play, start_ms: i64) -> Vec<Move> {
    let mut alone = deal.without_provider(start_ms);
    let names = Cast::TRANSLATORS.map(|name| format!("ans://{name}.DocumentTranslation.example"));
    let candidates: Vec<_> = names.iter().map(|name| json!({"ansName": name})).collect();
    let found = json!({"negotiationContext": deal.context, "candidates": candidates});
    let discovery = alone.says(Role::Requester, "discovery", found);
    let ranked = json!({
        "inReplyToMessageId": discovery.message["messageId"],
        "shortlist": names[..3],
        "eliminated": [{"ansName": names[3], "reason": "Its security is not enough for a confidential contract."}],
    });
    vec![discovery, alone.says(Role::Requester, "screening", ranked)]
}
