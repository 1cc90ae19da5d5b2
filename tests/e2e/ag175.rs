//! AG-175's three scenarios and its six tests, over HTTP.
//!
//! The standard's text gives only the titles of the tests, so what each asserts is our reading.

use counterfoil_client::{AlertQuery, AlertView, CheckedReceipt, Client, Deposit, Protocol};
use counterfoil_governance::Level;
use counterfoil_handshake::State;
use counterfoil_session::Side;
use counterfoil_statement::{Digest, Severity};
use counterfoil_testkit::handshake::{self, Play};
use serde_json::{Value, json};

use crate::harness::{Ledger, ORIGIN, accepted, codes, negotiation, now, stranger};

/// Two banks' agents, on a ledger with the policy of the contract's example.
pub struct Banks {
    pub ledger: Ledger,
    pub a: Client,
    pub b: Client,
}

impl Banks {
    pub async fn new() -> Self {
        let ledger = Ledger::start();
        let (a, b) = (ledger.agent("Bank A").await, ledger.agent("Bank B").await);
        let banks = Self { ledger, a, b };
        let policy =
            json!({"floors": {"settlement": "2.0"}, "mandatory": {"sensitive": ["redaction.pii"]}});
        banks.order("set_policy", policy).await;
        banks
    }

    pub async fn order(&self, kind: &str, mut message: Value) {
        message["type"] = kind.into();
        accepted(
            &self.ledger.operator(),
            Deposit::outside_sessions(Protocol::Ledger, message),
        )
        .await;
    }

    pub fn shake(&self, id: &str) -> Play {
        handshake::play(self.a.signer(), self.b.signer(), id, ORIGIN, now() * 1000)
    }

    pub async fn takes(&self, statement: String) -> CheckedReceipt {
        let receipt = self.a.submit(&statement).await.unwrap();
        assert!(receipt.accepted(), "{:?}", receipt.findings);
        receipt
    }

    pub async fn refuses(&self, statement: String, findings: &[&str]) -> CheckedReceipt {
        let receipt = self.a.submit(&statement).await.unwrap();
        assert_eq!(
            (receipt.accepted(), &codes(&receipt)[..]),
            (false, findings)
        );
        receipt
    }

    pub async fn completes(&self, shake: &mut Play) -> CheckedReceipt {
        self.takes(shake.hello()).await;
        self.takes(shake.answer()).await;
        self.takes(shake.confirm()).await
    }

    async fn turns_away(&self, statement: &str, code: &str) {
        assert_eq!(
            self.ledger.post_statement(statement).await.problem().1,
            code
        );
    }

    /// Newest first.
    pub async fn alerts(&self) -> Vec<AlertView> {
        self.ledger
            .operator()
            .alerts(AlertQuery::default())
            .await
            .unwrap()
            .alerts
    }

    pub async fn alerted(&self) -> Vec<String> {
        let name = |alert: &AlertView| format!("{} {}", alert.severity.as_str(), alert.code);
        self.alerts().await.iter().map(name).collect()
    }

    async fn attempts(&self, receipt: &CheckedReceipt) -> Value {
        self.b.session(receipt.session.unwrap()).await.unwrap().deal
    }
}

#[tokio::test]
async fn scenario_a_a_downgraded_settlement_is_refused_and_leaves_its_record() {
    let banks = Banks::new().await;
    let mut shake = banks.shake("settlement-1");
    shake.hello["versions"] = json!(["3.0", "2.0", "1.0"]);
    banks.takes(shake.hello()).await;
    shake.answer["version"] = "1.0".into();

    // Someone in between cannot sign as Bank B.
    let impostor = stranger().named(banks.b.signer().kid().clone());
    let mut between = handshake::play(
        banks.a.signer(),
        &impostor,
        "settlement-1",
        ORIGIN,
        shake.now_ms,
    );
    between.answer = shake.answer.clone();
    banks
        .turns_away(&between.answer(), "INVALID_SIGNATURE")
        .await;
    // Nor does it help if Bank B's own agent has been talked down.
    let refused = banks
        .refuses(shake.answer(), &["VERSION_BELOW_FLOOR", "DOWNGRADE"])
        .await;
    banks
        .refuses(shake.confirm(), &["SESSION_WRONG_STATE"])
        .await;

    let alerted = [
        "critical DOWNGRADE",
        "high VERSION_BELOW_FLOOR",
        "medium HANDSHAKE_UNAUTHENTICATED",
    ];
    assert_eq!(banks.alerted().await, alerted);
    assert_eq!(
        banks.attempts(&refused).await["past"][0]["answered"]["version"],
        "1.0"
    );
    assert_eq!(
        banks.a.record(refused.session.unwrap()).await.unwrap(),
        None
    );
}

#[tokio::test]
async fn scenario_b_stripping_redaction_is_refused_and_leaves_its_record() {
    let banks = Banks::new().await;
    let mut shake = banks.shake("records-1");
    shake.hello["capabilities"] = json!([
        "encryption.aes256",
        "audit.full",
        "redaction.pii",
        "queries.scoped"
    ]);
    shake.answer["capabilities"] = json!(["encryption.aes256", "audit.full", "queries.scoped"]);
    banks.takes(shake.hello()).await;
    let refused = banks
        .refuses(shake.answer(), &["MANDATORY_CAPABILITY_MISSING"])
        .await;
    // The orchestrator is willing, and that changes nothing.
    banks
        .refuses(shake.confirm(), &["SESSION_WRONG_STATE"])
        .await;

    assert_eq!(banks.alerted().await, ["high MANDATORY_CAPABILITY_MISSING"]);
    assert_eq!(
        banks.attempts(&refused).await["past"][0]["dropped"],
        json!(["redaction.pii"])
    );
}

#[tokio::test]
async fn scenario_c_an_old_handshake_is_refused_and_leaves_its_record() {
    let banks = Banks::new().await;
    let mut old = banks.shake("last-quarter");
    old.now_ms -= 90 * 86_400_000;
    let captured = old.whole();
    for statement in &captured {
        banks.turns_away(statement, "STALE_IAT").await;
    }
    let claim = banks.alerts().await.pop().unwrap().claim.unwrap();
    assert_eq!(
        claim["statement"],
        json!(Digest::of_bytes(captured[0].as_bytes()))
    );
    assert_eq!(
        (&claim["cause"], &claim["session"]),
        (&json!("STALE_IAT"), &json!(old.parties))
    );
    assert!(
        banks
            .a
            .all_sessions(Default::default())
            .await
            .unwrap()
            .is_empty()
    );

    // Nor can a fresh handshake carry an assertion from before the agent's standing was cut.
    let mut fresh = banks.shake("today");
    fresh.now_ms -= 60_000;
    fresh.vouch(
        banks.ledger.operator().signer(),
        Side::Initiator,
        Some(Level::Advanced),
        &[],
    );
    banks
        .order(
            "enrol",
            json!({"did": banks.a.signer().did(), "anchor": false}),
        )
        .await;
    banks.takes(fresh.hello()).await;
    banks.takes(fresh.answer()).await;
    banks.refuses(fresh.confirm(), &["ASSERTION_REVOKED"]).await;
    assert_eq!(banks.alerted().await[0], "high ASSERTION_REVOKED");
}

#[tokio::test]
async fn test_8_1_minimum_version_floor_enforcement() {
    let banks = Banks::new().await;
    banks
        .order(
            "set_policy",
            json!({"floors": {"settlement": "1.10", "a2cn": "0.4"}}),
        )
        .await;
    let mut shake = banks.shake("floor");
    shake.hello["versions"] = json!(["1.9"]);
    banks
        .refuses(shake.hello(), &["VERSION_BELOW_FLOOR", "DOWNGRADE"])
        .await;
    shake.hello["versions"] = json!(["1.10", "1.9"]);
    shake.answer["version"] = "1.10".into();
    banks.completes(&mut shake).await;

    // An A2CN deal happens anyway, so it is kept, with the alert.
    let deal = negotiation(&banks.a, &banks.b, "deal");
    let init = accepted(
        &banks.a,
        Deposit::in_session(Protocol::A2cn, &deal.parties(), deal.init()),
    )
    .await;
    assert_eq!(codes(&init), ["VERSION_BELOW_FLOOR", "DOWNGRADE"]);
    assert_eq!(banks.alerts().await[0].protocol, Protocol::A2cn);
}

#[tokio::test]
async fn test_8_2_downgrade_attack_resistance() {
    let banks = Banks::new().await;
    banks.completes(&mut banks.shake("yesterday")).await;
    assert_eq!(banks.alerts().await, []);

    // Above the floor it is allowed, and still raises an alert.
    let mut shake = banks.shake("today");
    shake.answer["version"] = "2.0".into();
    let confirm = banks.completes(&mut shake).await;
    let [alert] = &banks.alerts().await[..] else {
        panic!("one alert")
    };
    assert_eq!(
        (alert.severity, alert.session),
        (Severity::High, confirm.session)
    );
    assert!(
        alert.detail.contains("one that it is known to support"),
        "{}",
        alert.detail
    );

    // The initiator was shown another answer than the one in the ledger.
    let mut shake = banks.shake("swapped");
    banks.takes(shake.hello()).await;
    banks.takes(shake.answer()).await;
    shake.answer["version"] = "2.0".into();
    shake.answer();
    banks
        .refuses(shake.confirm(), &["TRANSCRIPT_MISMATCH"])
        .await;
}

#[tokio::test]
async fn test_8_3_mandatory_capability_enforcement() {
    let banks = Banks::new().await;
    let mut shake = banks.shake("capabilities");
    shake.hello["capabilities"] = json!(["audit.full"]);
    banks
        .refuses(shake.hello(), &["MANDATORY_CAPABILITY_MISSING"])
        .await;
    shake.hello["classification"] = "public".into();
    shake.answer["capabilities"] = json!([]);
    banks.completes(&mut shake).await;
    // When the data becomes sensitive, so do the rules.
    shake.hello["classification"] = "sensitive".into();
    banks
        .refuses(shake.hello(), &["MANDATORY_CAPABILITY_MISSING"])
        .await;
}

#[tokio::test]
async fn test_8_4_replay_attack_resistance() {
    let banks = Banks::new().await;
    let mut shake = banks.shake("once");
    let whole = shake.whole();
    for statement in whole.clone() {
        banks.takes(statement).await;
    }
    let size = banks.ledger.size().await;
    for statement in whole {
        assert!(banks.takes(statement).await.is_repeat());
    }
    assert_eq!(banks.ledger.size().await, size);

    // The confirm of one handshake is of no use in another.
    shake.parties.id = "twice".into();
    let old_confirm = shake.confirm();
    banks.takes(shake.hello()).await;
    banks.takes(shake.answer()).await;
    banks
        .refuses(old_confirm, &["TRANSCRIPT_MISMATCH"; 2])
        .await;

    for seconds in [-310, 310] {
        shake.now_ms = (now() + seconds) * 1000;
        banks.turns_away(&shake.confirm(), "STALE_IAT").await;
    }
    shake.now_ms = (now() - 200) * 1000;
    banks.takes(shake.confirm()).await;
}

#[tokio::test]
async fn test_8_5_handshake_logging_completeness() {
    let banks = Banks::new().await;
    let mut shake = banks.shake("logged");
    banks.takes(shake.hello()).await;
    shake.answer = json!({"type": "answer", "version": "2.0", "capabilities": []});
    let findings = [
        "MANDATORY_CAPABILITY_MISSING",
        "CAPABILITY_DROPPED",
        "DOWNGRADE",
    ];
    banks.refuses(shake.answer(), &findings).await;
    shake.answer["capabilities"] = json!(["redaction.pii"]);
    banks.takes(shake.answer()).await;
    let confirm = banks.takes(shake.confirm()).await;

    let attempts = banks.attempts(&confirm).await;
    let (failed, completed) = (&attempts["past"][0], &attempts["current"]);
    for attempt in [failed, completed] {
        assert_eq!(attempt["initiator"], json!(banks.a.signer().did()));
        assert_eq!(attempt["responder"], json!(banks.b.signer().did()));
        let requested =
            json!({"versions": ["3.0", "2.0"], "capabilities": ["audit.full", "redaction.pii"]});
        assert_eq!(attempt["requested"], requested);
    }
    assert_eq!(
        (&failed["result"], &failed["findings"]),
        (&json!("refused"), &json!(findings))
    );
    assert_eq!(failed["dropped"], json!(["audit.full", "redaction.pii"]));
    assert_eq!(completed["agreed"]["version"], "2.0");
    assert_eq!(
        completed["agreed"]["capabilities"],
        json!(["redaction.pii"])
    );
    assert_eq!(completed["dropped"], json!(["audit.full"]));
    assert_eq!(
        banks
            .a
            .entries(confirm.session.unwrap())
            .await
            .unwrap()
            .len(),
        4
    );

    // Those who get no entry of their own are on record too.
    let unknown = stranger().named("did:web:nobody.invalid#key".parse().unwrap());
    let revoked = banks.a.signer().clone();
    banks
        .order("revoke_agent", json!({"did": revoked.did()}))
        .await;
    for (signer, cause) in [
        (stranger(), "NOT_ENROLLED"),
        (unknown, "UNKNOWN_KEY"),
        (revoked, "AGENT_REVOKED"),
    ] {
        let mut shake =
            handshake::play(&signer, banks.b.signer(), "uninvited", ORIGIN, now() * 1000);
        banks.turns_away(&shake.hello(), cause).await;
        let claim = banks.alerts().await.remove(0).claim.unwrap();
        assert_eq!(
            (&claim["kid"], &claim["message"]),
            (&json!(signer.kid()), &shake.hello)
        );
    }
}

#[tokio::test]
async fn test_8_6_governance_assertion_verification() {
    let (banks, auditor) = (Banks::new().await, stranger());
    let policy = json!({"levels": {"sensitive": "intermediate"}, "attesters": [auditor.did()]});
    banks.order("set_policy", policy).await;
    let mut shake = banks.shake("assured");
    banks.takes(shake.hello()).await;
    banks.takes(shake.answer()).await;
    shake.vouch(&auditor, Side::Initiator, Some(Level::Advanced), &[]);

    let forger = stranger().named(auditor.kid().clone());
    let low = "GOVERNANCE_LEVEL_TOO_LOW";
    for (issuer, level, age_days, findings) in [
        (&auditor, Level::Basic, 0, &[low][..]),
        (&auditor, Level::Advanced, 2, &["ASSERTION_EXPIRED", low]),
        (&forger, Level::Advanced, 0, &["ASSERTION_INVALID", low]),
        (
            banks.b.signer(),
            Level::Advanced,
            0,
            &["ASSERTION_UNTRUSTED", low],
        ),
    ] {
        let mut attempt = shake.clone();
        attempt.now_ms -= age_days * 86_400_000;
        attempt.vouch(issuer, Side::Responder, Some(level), &[]);
        attempt.now_ms = shake.now_ms;
        banks.refuses(attempt.confirm(), findings).await;
    }
    shake.vouch(&auditor, Side::Responder, Some(Level::Intermediate), &[]);
    let key = banks.takes(shake.confirm()).await.session.unwrap();
    assert_eq!(banks.a.session(key).await.unwrap().state, State::Completed);
}
