//! Alerts, claims and the policy, as an operator and an officer meet them.

mod sides;

use counterfoil_client::{
    Acknowledge, AlertId, AlertQuery, AlertStatus, CheckedReceipt, Client, Command, Role,
    SessionKey,
};
use counterfoil_statement::Severity;
use serde_json::json;

use crate::{
    ag175::Banks,
    harness::{Ledger, codes, stranger},
};

impl Banks {
    /// Raises one alert of high severity.
    async fn strips_redaction(&self, id: &str) -> (AlertId, SessionKey) {
        let mut shake = self.shake(id);
        shake.hello["capabilities"] = json!([]);
        let receipt = self
            .refuses(shake.hello(), &["MANDATORY_CAPABILITY_MISSING"])
            .await;
        (AlertId::new(receipt.index, 1), receipt.session.unwrap())
    }

    async fn staff(&self, organisation: &str, role: Role) -> Client {
        self.ledger.enrol(&stranger(), organisation, role).await
    }
}

async fn found(caller: &Client, query: AlertQuery) -> Vec<AlertId> {
    let page = caller.alerts(query).await.unwrap();
    page.alerts.iter().map(|alert| alert.id).collect()
}

async fn with_status(caller: &Client, status: AlertStatus) -> Vec<AlertId> {
    let status = Some(status);
    found(
        caller,
        AlertQuery {
            status,
            ..Default::default()
        },
    )
    .await
}

async fn open(caller: &Client) -> Vec<AlertId> {
    with_status(caller, AlertStatus::Open).await
}

async fn acknowledges(caller: &Client, alert: AlertId, note: &str) -> CheckedReceipt {
    let note = Some(note.into());
    let order = Command::Acknowledge(Acknowledge {
        alert,
        alert_hash: None,
        note,
    });
    caller.deposit(&order.into()).await.unwrap()
}

#[tokio::test]
async fn an_alert_is_shown_only_to_those_who_may_read_its_session() {
    let banks = Banks::new().await;
    let (alert, session) = banks.strips_redaction("one").await;
    let auditor = banks.staff("Bank B", Role::Auditor).await;
    for reader in [&banks.a, &banks.b, &auditor, &banks.ledger.operator()] {
        assert_eq!(open(reader).await, [alert]);
    }
    let rival = banks.staff("Bank C", Role::Officer).await;
    for other in [
        &rival,
        &banks.ledger.agent("Bank A").await,
        &banks.ledger.outsider(),
    ] {
        let (party, session) = (Some(banks.a.signer().did().clone()), Some(session));
        assert_eq!(open(other).await, []);
        assert_eq!(
            found(
                other,
                AlertQuery {
                    party,
                    session,
                    ..Default::default()
                }
            )
            .await,
            []
        );
    }
    assert_eq!(banks.ledger.get("/v1/alerts", None).await.status, 401);
    assert_eq!(
        codes(&acknowledges(&rival, alert, "").await),
        ["ALERT_NOT_FOUND"]
    );
    assert_eq!(
        codes(&acknowledges(&auditor, alert, "").await),
        ["NOT_AUTHORISED"]
    );
}

#[tokio::test]
async fn an_officer_closes_an_alert_only_for_their_own_organisation() {
    let mut banks = Banks::new().await;
    let (alert, _) = banks.strips_redaction("one").await;
    let (officer, operator) = (
        banks.staff("Bank A", Role::Officer).await,
        banks.ledger.operator(),
    );
    assert!(
        acknowledges(&officer, alert, "Our mistake")
            .await
            .accepted()
    );
    assert!(
        acknowledges(&officer, alert, "Our mistake")
            .await
            .is_repeat()
    );
    assert_eq!(
        codes(&acknowledges(&officer, alert, "Again").await),
        ["ALREADY_ACKNOWLEDGED"]
    );
    assert_eq!(open(&officer).await, []);
    assert_eq!(
        with_status(&banks.a, AlertStatus::Acknowledged).await,
        [alert]
    );
    assert_eq!(
        (open(&banks.b).await, open(&operator).await),
        (vec![alert], vec![alert])
    );
    let theirs = banks.b.alerts(AlertQuery::default()).await.unwrap();
    assert_eq!(theirs.alerts[0].acknowledgements, []);

    assert!(acknowledges(&operator, alert, "Seen").await.accepted());
    assert_eq!(open(&banks.b).await, [alert]);
    banks.strips_redaction("two").await;
    let before = banks.alerts().await;
    assert_eq!(
        before[1].acknowledgements[0].note.as_deref(),
        Some("Our mistake")
    );

    banks.ledger.stop();
    banks.ledger.run("fsck --data data").exits(0);
    banks.ledger.run("rebuild --data data").exits(0);
    banks.ledger.resume();
    assert_eq!(banks.alerts().await, before);
    let metrics = banks.ledger.metrics().await;
    assert!(
        metrics.contains("counterfoil_alerts_total{severity=\"high\"} 2\n"),
        "{metrics}"
    );
    assert!(
        metrics.contains("counterfoil_alerts_open{severity=\"high\"} 1\n"),
        "{metrics}"
    );
}

#[tokio::test]
async fn pages_and_filters_miss_no_alert() {
    let banks = Banks::new().await;
    let (first, session) = banks.strips_redaction("first").await;
    let mut shake = banks.shake("many");
    shake.hello["versions"] = json!(["1.0"]);
    let batch: Vec<String> = (0..150).map(|_| shake.hello()).collect();
    banks.ledger.post_batch(batch.join("\n")).await;
    // Both parties are this officer's, so each alert is in two of the lists that are merged.
    banks
        .ledger
        .enrol(banks.b.signer(), "Bank A", Role::Agent)
        .await;
    let officer = banks.staff("Bank A", Role::Officer).await;

    let (mut paged, mut cursor) = (Vec::new(), None);
    for _ in 0..4 {
        let query = AlertQuery {
            cursor,
            limit: Some(100),
            ..Default::default()
        };
        let page = officer.alerts(query).await.unwrap();
        paged.extend(page.alerts);
        cursor = page.next;
    }
    assert_eq!((paged.len(), cursor), (301, None));
    assert!(paged.is_sorted_by(|newer, older| newer.id > older.id));
    assert_eq!(paged, banks.alerts().await);

    let (severity, session) = (Some(Severity::Critical), Some(session));
    let code = Some("MANDATORY_CAPABILITY_MISSING".into());
    assert_eq!(
        found(
            &officer,
            AlertQuery {
                severity,
                ..Default::default()
            }
        )
        .await
        .len(),
        150
    );
    assert_eq!(
        found(
            &officer,
            AlertQuery {
                session,
                ..Default::default()
            }
        )
        .await,
        [first]
    );
    assert_eq!(
        found(
            &officer,
            AlertQuery {
                code,
                ..Default::default()
            }
        )
        .await,
        [first]
    );
    for query in ["cursor=41", "severity=dire", "limit=0", "open=true"] {
        let reply = banks
            .ledger
            .get(&format!("/v1/alerts?{query}"), Some(officer.signer()))
            .await;
        assert_eq!(reply.problem(), (400, "INVALID_PARAMETER".into()));
    }
    let reply = banks
        .ledger
        .get("/v1/alerts?cursor=0-0", Some(officer.signer()))
        .await;
    assert_eq!(reply.json(), json!({"alerts": [], "next": null}));
}

#[tokio::test]
async fn a_flood_of_stale_handshakes_leaves_few_claims_and_a_count_of_the_rest() {
    let mut banks = Banks::new().await;
    let mut shake = banks.shake("flood");
    shake.now_ms -= 3_600_000;
    let flood = vec![shake.hello(); 500].join("\n");
    assert_eq!(banks.ledger.post_batch(flood).await.lines().len(), 500);
    let claims = banks
        .alerts()
        .await
        .iter()
        .filter(|alert| alert.claim.is_some())
        .count();
    assert!((30..200).contains(&claims), "{claims}");
    // The agent whose name was used is not held to it.
    assert_eq!(open(&banks.a).await, []);
    let omitted = format!(
        "counterfoil_claims_total{{result=\"omitted\"}} {}\n",
        500 - claims
    );
    assert!(banks.ledger.metrics().await.contains(&omitted));

    banks.ledger.restart();
    let tally = banks.alerts().await.remove(0);
    assert!(
        tally.detail.ends_with(&format!(": {} more.", 500 - claims)),
        "{}",
        tally.detail
    );
}

#[tokio::test]
async fn the_operator_lists_and_acknowledges_alerts_on_the_command_line() {
    let banks = Banks::new().await;
    let (alert, _) = banks.strips_redaction("one").await;
    let run = |arguments: &str| banks.ledger.run(&format!("alerts {arguments} --data data"));
    run("--session one --worst")
        .exits(0)
        .says(&alert.to_string())
        .says("redaction.pii");
    run("--severity critical").exits(0).says("No open alerts");
    run("ack 9999-1").exits(1).says("ALERT_NOT_FOUND");
    run(&format!("ack {alert} --note seen\u{1b}[2J")).exits(0);
    assert_eq!(run("--json").json()["alerts"], json!([]));
    run("--acknowledged").says(r"seen\u001b[2J");
}

#[tokio::test]
async fn a_policy_file_is_applied_and_what_is_shown_can_be_applied_again() {
    let ledger = Ledger::start();
    let manual = include_str!("../../docs/policy.md");
    let example = manual
        .split("```")
        .nth(1)
        .unwrap()
        .trim_start_matches("toml");
    ledger.desk.write(
        "policy.toml",
        format!("\u{feff}{}", example.replace('\n', "\r\n")),
    );
    ledger.run("policy apply policy.toml --data data").exits(0);
    let applied = ledger.agent("Bank A").await.policy().await.unwrap();
    assert_eq!(
        applied.policy.floor("settlement").unwrap().to_string(),
        "2.0"
    );
    assert_eq!(
        ledger.outsider().policy().await.unwrap_err().code(),
        Some("NOT_ENROLLED")
    );

    let other = Ledger::start();
    other.desk.write(
        "shown.toml",
        ledger.run("policy show --data data").exits(0).stdout,
    );
    other.run("policy apply shown.toml --data data").exits(0);
    assert_eq!(
        other.operator().policy().await.unwrap().policy,
        applied.policy
    );
}

#[tokio::test]
async fn a_doubtful_policy_file_is_refused_with_its_cause_and_nothing_is_applied() {
    let ledger = Ledger::start();
    for (text, words) in [
        (
            "[floors]\nsettlement = 1.10",
            "policy.toml:2: settlement: a version typed as a number is ambiguous",
        ),
        (
            "[floors]\nsettlement = \"latest\"",
            "settlement: a version is",
        ),
        ("[flors]", "unknown field `flors`"),
        (
            "[mandatory]\nsensitive = []\nrequire_handshake = [\"acnbp\"]",
            "above the first table",
        ),
        ("# nothing", "names no member"),
    ] {
        ledger.desk.write("policy.toml", text);
        ledger
            .run("policy apply policy.toml --data data")
            .exits(2)
            .says(words);
    }
    assert_eq!(ledger.size().await, 1);
}

#[tokio::test]
async fn an_acknowledgement_closes_the_alert_of_its_hash_whatever_its_id_now_names() {
    let mut banks = Banks::new().await;
    let (first, _) = banks.strips_redaction("one").await;
    let (second, _) = banks.strips_redaction("two").await;
    let operator = banks.ledger.operator();
    let order = |alert_hash| {
        Command::Acknowledge(Acknowledge {
            alert: first,
            alert_hash,
            note: None,
        })
        .into()
    };
    let unknown = order(Some(counterfoil_statement::Digest([0; 32])));
    assert_eq!(
        codes(&operator.deposit(&unknown).await.unwrap()),
        ["ALERT_NOT_FOUND"]
    );

    let named = order(operator.alert(second).await.unwrap().unwrap().hash);
    for is_repeat in [false, true] {
        let receipt = operator.deposit(&named).await.unwrap();
        assert_eq!((receipt.accepted(), receipt.is_repeat()), (true, is_repeat));
    }
    banks.ledger.stop();
    banks.ledger.run("rebuild --data data").exits(0);
    banks.ledger.resume();
    assert_eq!(open(&banks.ledger.operator()).await, [first]);
}
