use counterfoil_governance::{CLAIMS_PER_DAY, Claimed};
use counterfoil_rules::Observation;
use counterfoil_session::time::DAY_MS;
use counterfoil_statement::Statement;
use counterfoil_testkit::handshake;
use serde_json::json;

use crate::harness::{self, TestLedger, codes};

fn claimed(shake: &mut handshake::Play) -> Claimed {
    counterfoil_handshake::claimed(&Statement::parse(&shake.hello()).unwrap(), "STALE_IAT").unwrap()
}

#[test]
fn claims_stop_at_the_days_limit_and_go_on_the_next_day() {
    let mut ledger = TestLedger::new();
    let mut shake = handshake::play(&harness::signer(1), &harness::signer(2), "s", "any", 0);
    let order = Observation::Claim(claimed(&mut shake).into());
    let kept = (0..=CLAIMS_PER_DAY).filter(|_| ledger.observe(order.clone()).is_ok());
    assert_eq!(kept.count(), CLAIMS_PER_DAY as usize);
    assert_eq!(ledger.own_refusal(order.clone()), "CLAIM_LIMIT_REACHED");
    ledger.now_ms += DAY_MS;
    assert_eq!(
        codes(&ledger.observe(order).unwrap()),
        ["HANDSHAKE_UNAUTHENTICATED"]
    );
}

#[test]
fn the_largest_attempt_makes_a_small_claim_that_the_ledger_can_state() {
    let long = |seed: u8| {
        let kid = format!("did:web:{}#k", seed.to_string().repeat(500));
        harness::signer(seed).named(kid.parse().unwrap())
    };
    let mut shake = handshake::play(&long(1), &long(2), &"\u{1}".repeat(256), "any", 0);
    shake.now_ms = ((1 << 53) - 1) * 1000;
    shake.hello["capabilities"] = json!(vec!["\"".repeat(64); 32]);
    shake.hello["versions"] = json!(vec![["999999999"; 4].join("."); 32]);
    shake.hello["padding"] = "x".repeat(100_000).into();
    let mut ledger = TestLedger::new();
    ledger
        .observe(Observation::Claim(claimed(&mut shake).into()))
        .unwrap();
    let (entry, reading) = ledger.log.last().unwrap();
    assert!(entry.ruling.accepted() && reading.statement.message()["message"].is_object());
    assert!(reading.statement.jws().as_str().len() < 13 << 10);
}
