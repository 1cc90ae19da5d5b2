//! A request takes a small multiple of its own size, however many small values it has.
#![cfg(target_os = "linux")]

use counterfoil_client::{Client, Deposit, Protocol, SessionRef, Signer};
use counterfoil_statement::limits;
use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Ledger, Reply, accepted, stranger};

/// 55 KiB, and 7 MiB once parsed.
fn dense() -> Value {
    let nest = (0..50).fold(json!(0), |inner, _| json!({"": inner}));
    vec![nest; 220].into()
}

/// As many of those would take 450 MiB.
const LINES: usize = 64;

/// On one core, so that one statement is parsed at a time on any machine.
fn start() -> Ledger {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let allowed = status
        .split_once("Cpus_allowed_list:")
        .unwrap()
        .1
        .trim_start();
    let core = allowed
        .split(|it: char| !it.is_ascii_digit())
        .next()
        .unwrap();
    let mut ledger = Ledger::founded("");
    assert!(ledger.resume_under(&["taskset", "-c", core].map(String::from)));
    ledger
}

/// How far `work` raises the server's peak, in MiB.
async fn rise(ledger: &Ledger, work: impl Future) -> usize {
    let peak = || {
        let status = std::fs::read_to_string(format!("/proc/{}/status", ledger.pid())).unwrap();
        let kib = status
            .split_once("VmHWM:")
            .unwrap()
            .1
            .split_whitespace()
            .next();
        kib.unwrap().parse::<usize>().unwrap() >> 10
    };
    let before = peak();
    work.await;
    peak() - before
}

fn session(initiator: &Client, responder: &Signer) -> SessionRef {
    SessionRef {
        id: "deal".into(),
        initiator: initiator.signer().did().clone(),
        responder: Some(responder.did().clone()),
    }
}

#[tokio::test]
async fn no_kind_of_message_waits_or_is_kept_as_parsed_json() {
    let ledger = start();
    let (outsider, agent, dense) = (ledger.outsider(), ledger.agent("Noisy").await, dense());
    let did = agent.signer().did();
    let kinds = [
        (
            Protocol::A2cn,
            json!({"type": "objection", "text": "No.", "rows": dense}),
        ),
        (
            Protocol::Ledger,
            json!({"type": "pin", "did": did, "document": dense}),
        ),
        (
            Protocol::Ledger,
            json!({"type": "fetched", "did": did, "document": dense}),
        ),
        (
            Protocol::Registry,
            json!({"type": "register", "record": {"metadata": {"rows": dense}}}),
        ),
    ];
    let sign = |by: &Client, (protocol, message): &(Protocol, Value)| {
        let parties = protocol.has_sessions().then(|| session(by, &stranger()));
        by.sign(&Deposit::new(
            *protocol,
            parties.as_ref(),
            message.clone().into(),
        ))
    };
    let all = async {
        for by in [&outsider, &agent] {
            let lines = Vec::from_iter(kinds.iter().cycle().take(LINES).map(|it| sign(by, it)));
            let singles = join_all(
                lines[..LINES / 2]
                    .iter()
                    .map(|it| ledger.post_statement(it.clone())),
            );
            let (singles, batch) = tokio::join!(singles, ledger.post_batch(lines.join("\n")));
            assert!(singles.iter().all(|it| it.status < 429));
            assert!(
                batch
                    .lines()
                    .iter()
                    .all(|it| it["status"].as_u64().unwrap() < 429)
            );
        }
        let line = |_| {
            json!({"protocol": "a2cn", "session": session(&agent, &stranger()), "message": kinds[0].1}).to_string()
        };
        let rehearsal = ledger.request(Method::POST, "/v1/rehearsals", Some(agent.signer()));
        let forecasts = Reply::to(rehearsal.body(Vec::from_iter((0..LINES).map(line)).join("\n")))
            .await
            .lines();
        assert!(forecasts.iter().all(|it| it["verdict"] == "accepted"));
    };
    let rise = rise(&ledger, all).await;
    println!("The peak rose by {rise} MiB");
    assert!(rise < 128, "{rise} MiB");
}

#[tokio::test]
async fn a_request_of_too_many_values_is_refused_before_they_take_the_memory() {
    let ledger = Ledger::start();
    let agent = ledger.agent("Noisy").await;
    let post = |path, body: String| {
        Reply::to(
            ledger
                .request(Method::POST, path, Some(agent.signer()))
                .body(body),
        )
    };
    let screening = post(
        "/v1/screenings",
        json!({"constraints": dense()}).to_string(),
    )
    .await;
    assert_eq!(screening.problem(), (413, "REQUEST_TOO_LARGE".into()));

    let context = json!({"desiredCapabilityId": "x", "securityRequirements": {"requiredCompliance": vec![""; 60_000]}});
    let message = json!({"type": "discovery", "messageId": "1", "timestamp": "2027-01-01T00:00:00Z", "negotiationContext": context, "candidates": []});
    let line = json!({"protocol": "acnbp", "session": {"id": "1", "initiator": agent.signer().did()}, "message": message});
    let rehearsal = post("/v1/rehearsals", format!("{line}\n").repeat(12)).await;
    assert_eq!(rehearsal.problem(), (413, "BATCH_TOO_LARGE".into()));
}

#[tokio::test]
async fn short_repeats_of_a_long_statement_do_not_swell_the_answer() {
    let ledger = Ledger::start();
    let agent = ledger.agent("Noisy").await;
    let (parties, message) = (
        session(&agent, &stranger()),
        json!({"type": "objection", "text": "No."}),
    );
    let payload = json!({"aud": crate::harness::ORIGIN, "iat": crate::harness::now(), "jti": "long", "protocol": "a2cn", "session": parties, "message": message, "padding": " ".repeat(190_000)});
    let long = agent.signer().jws(
        Some("counterfoil-statement+jwt"),
        payload.to_string().as_bytes(),
    );
    assert_eq!(ledger.post_statement(long).await.status, 201);

    let short = Deposit::in_session(Protocol::A2cn, &parties, message);
    let answer = ledger
        .post_batch(Vec::from_iter((0..400).map(|_| agent.sign(&short))).join("\n"))
        .await;
    assert!(answer.body.len() < 2 * limits::BATCH_BYTES);
    let statuses = Vec::from_iter(
        answer
            .lines()
            .iter()
            .map(|it| it["status"].as_u64().unwrap()),
    );
    assert!(statuses[0] == 200 && statuses[399] == 503);
    assert!(accepted(&agent, short).await.statement.is_some());
}
