//! Pre-screening, on the four translators of the ACNBP paper's section VI.

use serde_json::{Value, json};

use super::story::Story;
use crate::ExclusionCode as Code;
use crate::SecurityLevel::{Basic, High, Highest, Minimal};
use crate::{
    Allegation, Assessment, Basis, Candidate, CandidateStatus, Credential, Offer, Outcome, Price,
    Profile, Screening, ScreeningRequest, SecurityLevel, Stakes, Viewer, screen,
};

/// The agent's number is its name's byte.
fn translator(name: char, level: SecurityLevel, cost: f64, hours: u64, quality: f64) -> Candidate {
    let is_legal = level >= High;
    let attributes = json!({"languages": ["en", "fr"], "legal": is_legal, "pages": 200});
    let offer = Offer {
        capability: "Translation".into(),
        attributes: serde_json::from_value(attributes).unwrap(),
        cost: Some(Price {
            amount: cost,
            currency: "EUR".into(),
        }),
        seconds: Some(hours * 3600),
        quality: Some(quality),
    };
    let certificate = Credential {
        name: "legal-certification".into(),
        verified: level == Highest,
        ..Credential::default()
    };
    Candidate {
        did: name.into(),
        agent: u64::from(name).into(),
        status: CandidateStatus::Active,
        profile: Some(Profile {
            names: Default::default(),
            offers: vec![offer],
            security_level: level,
            credentials: is_legal.then_some(certificate).into_iter().collect(),
        }),
    }
}

/// The paper describes them in words; the figures are ours.
fn translators() -> Vec<Candidate> {
    vec![
        translator('A', High, 900.0, 12, 0.99),
        translator('B', Basic, 250.0, 2, 0.85),
        translator('C', Highest, 500.0, 18, 0.99),
        translator('D', Minimal, 100.0, 24, 0.75),
    ]
}

fn screened(story: &Story, candidates: &[Candidate], more: Value) -> Screening {
    let mut request = json!({
        "capability": "translation",
        "constraints": {"languages": "fr", "pages": {"min": 40}},
        "preferences": {"legal": true},
        "max_seconds": 86_400,
    });
    for (name, value) in more.as_object().unwrap() {
        request[name] = value.clone();
    }
    let request: ScreeningRequest = serde_json::from_value(request).unwrap();
    let stakes = request.stake.as_ref().map(|it| Stakes::of_euros(it.amount));
    let scores = story.scores();
    let exactly = scores.seen_by(&Viewer::Operator);
    screen(
        &request,
        candidates,
        &exactly.staking(stakes.unwrap_or_default()),
    )
    .unwrap()
}

fn order(screening: &Screening) -> String {
    screening.shortlist.iter().map(|it| &*it.did).collect()
}

fn exclusions(screening: &Screening) -> Vec<(&str, Code)> {
    let excluded = screening.excluded.iter();
    excluded
        .flat_map(|it| it.reasons.iter().map(|why| (&*it.did, why.code)))
        .collect()
}

#[test]
fn the_papers_translators_rank_c_a_b_d_and_security_excludes_d() {
    let mut known = Story::with_anchors([1]);
    for name in 'A'..='D' {
        known.completes(1, name.into());
    }
    for story in [Story::default(), known] {
        assert_eq!(order(&screened(&story, &translators(), json!({}))), "CABD");
        let secure = screened(
            &story,
            &translators(),
            json!({"security": {"min_level": "basic"}}),
        );
        assert_eq!(order(&secure), "CAB");
        assert_eq!(exclusions(&secure), [("D", Code::SecurityLevelTooLow)]);
        let passed: Vec<_> = secure.excluded[0]
            .phases
            .iter()
            .map(|it| it.passed)
            .collect();
        assert_eq!(passed, [true, false, true, true, true]);
    }
}

#[test]
fn each_requirement_excludes_with_its_own_reason() {
    let mut story = Story::with_anchors([1]);
    story.deal(
        1,
        'A'.into(),
        Outcome::against_provider(Allegation::Conceded),
    );
    let certified = json!({"credentials": ["legal-certification"], "verified_only": true});
    for (more, code) in [
        (
            json!({"constraints": {"languages": ["fr", "de"]}}),
            Code::ConstraintUnmet,
        ),
        (
            json!({"constraints": {"pages": {"max": 100}}}),
            Code::ConstraintUnmet,
        ),
        (
            json!({"security": {"credentials": ["iso-27001"]}}),
            Code::CredentialMissing,
        ),
        (json!({"security": certified}), Code::CredentialUnverified),
        (json!({"min_earned": 0.2}), Code::ReputationTooLow),
        (
            json!({"max_cost": {"amount": 899, "currency": "eur"}}),
            Code::OverBudget,
        ),
        (
            json!({"max_cost": {"amount": 999, "currency": "USD"}}),
            Code::CostUnknown,
        ),
        (json!({"max_seconds": 3600}), Code::TooSlow),
        (json!({"max_risk": 0.5}), Code::RiskTooHigh),
        (json!({"max_chance": 0.5}), Code::ChanceTooHigh),
    ] {
        assert_eq!(
            exclusions(&screened(&story, &translators()[..1], more)),
            [("A", code)]
        );
    }
}

#[test]
fn an_agent_with_no_offer_for_the_task_is_excluded() {
    let mut field = vec![translator('C', Highest, 1.0, 1, 1.0)];
    field[0].profile.as_mut().unwrap().offers.clear();
    let screening = screened(&Story::default(), &field, json!({"max_seconds": null}));
    assert_eq!(exclusions(&screening), [("C", Code::CapabilityMissing)]);
}

#[test]
fn an_honest_newcomer_with_the_best_offer_wins_a_small_stake_and_not_a_large_one() {
    let mut story = Story::with_anchors(1..9);
    let mut field = vec![translator('N', High, 60.0, 6, 0.95)];
    for name in 'A'..='F' {
        field.push(translator(name, High, 80.0, 8, 0.95));
        (1..9).for_each(|anchor| story.deals(1, 3, [anchor, name.into()], Outcome::Completed));
    }
    let place = |more: Value| order(&screened(&story, &field, more)).find('N').unwrap() + 1;
    let staking = |euros: f64| json!({"stake": {"amount": euros, "currency": "EUR"}});
    assert_eq!(
        [80.0, 100.0, 5000.0].map(|it| place(staking(it))),
        [1, 1, 7]
    );
    assert_eq!(place(json!({})), 7);
    // Reputation's weight is no switch: a slight one makes a slight difference.
    assert_eq!(place(json!({"weights": {"reputation": 0.005}})), 1);

    let shortlist = screened(&story, &field, staking(5000.0)).shortlist;
    let exposures = [0, 6].map(|it| shortlist[it].exposure.amount);
    assert_eq!(exposures, [3000.0, 100.0]);
}

#[test]
fn an_expired_credential_is_not_held() {
    let mut field = vec![translator('C', Highest, 1.0, 1, 1.0)];
    field[0].profile.as_mut().unwrap().credentials[0].expires_ms = Some(0);
    let more = json!({"security": {"credentials": ["legal-certification"]}});
    let screening = screened(&Story::default(), &field, more);
    assert_eq!(exclusions(&screening), [("C", Code::CredentialLapsed)]);
}

#[test]
fn too_little_evidence_is_said_and_is_no_middling_score() {
    let story = Story::default();
    let first = screened(&story, &translators(), json!({}))
        .shortlist
        .remove(0);
    assert_eq!(
        (first.assessment, first.reputation),
        (Assessment::TooLittleEvidence, None)
    );
    assert_eq!(
        (first.phases[2].basis, first.phases[2].value),
        (Basis::TooLittleEvidence, 0.0)
    );
    let gated = screened(&story, &translators()[..1], json!({"min_score": 0.4}));
    assert_eq!(exclusions(&gated), [("A", Code::TooLittleEvidence)]);
}

#[test]
fn newcomers_with_perfect_claims_neither_pass_nor_move_a_proven_agent() {
    let mut story = Story::with_anchors([1]);
    story.completes(1, 'D'.into());
    let alone = screened(&story, &translators(), json!({}));
    let mut field = translators();
    field.extend(('a'..='z').map(|name| translator(name, Highest, 0.0, 0, 1.0)));
    let flooded = screened(&story, &field, json!({}));
    assert_eq!(flooded.shortlist[0].did, "D");
    assert_eq!(flooded.shortlist[0], alone.shortlist[0]);
    assert_eq!((flooded.shortlist.len(), flooded.eligible), (10, 30));
}

#[test]
fn weights_change_the_order() {
    let weights = json!({"compatibility": 0, "security": 0, "reputation": 0, "risk": 0});
    let thrifty = screened(
        &Story::default(),
        &translators(),
        json!({"weights": weights}),
    );
    assert_eq!(order(&thrifty), "BDCA");
}

#[test]
fn revoked_and_quarantined_agents_never_appear() {
    let mut field = translators();
    field[0].status = CandidateStatus::Revoked;
    field[2].status = CandidateStatus::Quarantined;
    field.extend(translators());
    let screening = screened(&Story::default(), &field, json!({}));
    assert_eq!((&*order(&screening), screening.excluded_count), ("BD", 0));
    assert_eq!(
        (screening.revoked_count, screening.quarantined_count),
        (1, 1)
    );
}

#[test]
fn named_agents_without_a_record_in_the_registry_rank_by_reputation() {
    let mut story = Story::with_anchors([1]);
    story.completes(1, 'B'.into());
    story.deal(
        1,
        'A'.into(),
        Outcome::against_provider(Allegation::Unanswered),
    );
    let mut field = translators();
    field.iter_mut().for_each(|it| it.profile = None);
    let more = json!({"candidates": ["A", "B", "D"], "constraints": {}, "max_seconds": null});
    assert_eq!(order(&screened(&story, &field, more)), "BDA");
}

#[test]
fn a_bad_request_is_refused_with_its_cause() {
    for (body, cause) in [
        (json!({}), "needs a capability"),
        (json!({"capability": "x", "min_erned": 1}), "min_erned"),
        (
            json!({"capability": "x", "min_earned": 50}),
            "min_earned is 50",
        ),
        (json!({"capability": "x", "limit": 0}), "limit is 0"),
        (
            json!({"capability": "x", "stake": {"amount": 0, "currency": "EUR"}}),
            "stake is 0",
        ),
        (
            json!({"capability": "x", "trusts": vec!["did:web:a"; 17]}),
            "you trust is 17",
        ),
        (
            json!({"capability": "x", "weights": {"risk": -1}}),
            "negative",
        ),
        (
            json!({"capability": "x", "constraints": {"a": {"least": 1}}}),
            "min or max",
        ),
        (
            json!({"capability": "x", "constraints": {"a": {"min": 2, "max": 1}}}),
            "\"a\"",
        ),
    ] {
        let error = match serde_json::from_value::<ScreeningRequest>(body) {
            Ok(request) => request.check().unwrap_err().to_string(),
            Err(error) => error.to_string(),
        };
        assert!(error.contains(cause), "{error}");
    }
}
