//! Webhooks, against receivers that each test starts on loopback.

use std::{collections::HashMap, process::Command, time::Duration};

use counterfoil_acnbp::{Outcome, Role};
use counterfoil_client::Signer;
use counterfoil_statement::{Digest, Jws};
use counterfoil_testkit::acnbp;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
    time::{sleep, timeout},
};

use crate::{
    acnbp::{deposit, example},
    harness::{Ledger, ORIGIN, Run, accepted, now, stranger},
};

/// Only so that a lost event fails its test instead of hanging it.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Receiver {
    listener: TcpListener,
    pub url: String,
}

/// A request that has not been answered yet.
pub struct Call {
    socket: BufReader<TcpStream>,
    pub signature: String,
    pub body: String,
}

impl Receiver {
    pub async fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!(
            "http://localhost:{}/in",
            listener.local_addr().unwrap().port()
        );
        Self { listener, url }
    }

    pub fn config(&self, name: &str, more: &str) -> String {
        format!(
            "[[webhooks]]\nname = {name:?}\nurl = {:?}\n{more}\n",
            self.url
        )
    }

    pub async fn call(&self) -> Call {
        let (socket, _) = timeout(PATIENCE, self.listener.accept())
            .await
            .unwrap()
            .unwrap();
        let (mut socket, mut head) = (BufReader::new(socket), String::new());
        while !head.ends_with("\r\n\r\n") {
            assert_ne!(socket.read_line(&mut head).await.unwrap(), 0);
        }
        let headers: HashMap<_, _> = head
            .lines()
            .filter_map(|line| line.split_once(": "))
            .collect();
        let mut body = vec![0; headers["content-length"].parse().unwrap()];
        socket.read_exact(&mut body).await.unwrap();
        Call {
            socket,
            signature: headers["counterfoil-signature"].into(),
            body: String::from_utf8(body).unwrap(),
        }
    }

    pub async fn take(&self) -> Value {
        self.call().await.answer("204 No Content").await
    }

    pub async fn has_no_call(&self) -> bool {
        timeout(Duration::from_millis(50), self.listener.accept())
            .await
            .is_err()
    }
}

impl Call {
    fn event(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }

    pub async fn answer(mut self, status: &str) -> Value {
        let answer = format!("HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: 0\r\n\r\n");
        self.socket.write_all(answer.as_bytes()).await.unwrap();
        self.event()
    }
}

/// Brings a new session to a terminal state, and returns that entry's index.
pub async fn rejection(ledger: &Ledger, provider: &Signer) -> u64 {
    let requester = ledger.agent("A").await;
    let mut deal = acnbp::play(requester.signer(), provider, "job", now() * 1000);
    accepted(&requester, deposit(&deal.request())).await;
    accepted(&requester, deposit(&deal.reject(Role::Requester)))
        .await
        .index
        .0
}

async fn metric_reaches(ledger: &Ledger, name: &str, least: u64) {
    let value = |text: String| {
        text.lines()
            .find_map(|line| line.strip_prefix(name)?.trim().parse::<u64>().ok())
    };
    let reached = async {
        while value(ledger.metrics().await) < Some(least) {
            sleep(Duration::from_millis(20)).await;
        }
    };
    timeout(PATIENCE, reached).await.expect(name);
}

pub fn ledger_key(ledger: &Ledger) -> Signer {
    Signer::from_jwk(&serde_json::from_str(&ledger.desk.read("data/ledger.jwk")).unwrap()).unwrap()
}

#[tokio::test]
async fn terminal_states_and_alerts_arrive_in_order_and_signed_while_another_receiver_hangs() {
    let (hanging, all, alerts) = (
        Receiver::new().await,
        Receiver::new().await,
        Receiver::new().await,
    );
    let config = [
        hanging.config("hanging", ""),
        all.config("all", ""),
        alerts.config("alerts", "events = ['alert']"),
    ];
    let ledger = Ledger::start_with(&config.concat());
    example(&ledger, "job", Outcome::Aborted).await;
    for (kind, state) in [
        ("rejection", "REJECTED"),
        ("rejection", "REJECTED"),
        ("execution_report", "EXECUTING"),
        ("abort", "ABORTED"),
        ("dispute_opened", "ABORTED"),
    ] {
        let call = all.call().await;
        let jws = Jws::parse(&call.signature).unwrap();
        jws.verify(&ledger_key(&ledger).public_key()).unwrap();
        let (_, claims) = jws.claims("counterfoil-webhook+jwt").unwrap();
        let signed = [&claims["iss"], &claims["aud"], &claims["sha256"]];
        assert_eq!(
            json!(signed),
            json!([ORIGIN, all.url, Digest::of_bytes(call.body.as_bytes())])
        );
        let event = call.answer("200 OK").await;
        assert_eq!(json!([event["type"], event["state"]]), json!([kind, state]));
    }
    assert_eq!(alerts.take().await["alert"], "medium");
    assert_eq!(alerts.take().await["type"], "dispute_opened");
    metric_reaches(
        &ledger,
        "counterfoil_webhook_cursor{webhook=\"all\"}",
        ledger.size().await,
    )
    .await;
    assert!(all.has_no_call().await && alerts.has_no_call().await);
}

#[tokio::test]
async fn an_asserted_end_is_sent_as_provisional_and_again_once_it_is_signed() {
    let receiver = Receiver::new().await;
    let ledger = Ledger::start_with(&receiver.config("ops", ""));
    let (requester, provider) = (ledger.agent("A").await, ledger.outsider());
    let mut deal = acnbp::play(requester.signer(), provider.signer(), "job", now() * 1000);
    accepted(&requester, deposit(&deal.request())).await;
    let rejection = deposit(&deal.reject(Role::Provider));
    for (depositor, provisional) in [(&requester, true), (&provider, false)] {
        accepted(depositor, rejection.clone()).await;
        assert_eq!(receiver.take().await["session"]["provisional"], provisional);
    }
}

#[tokio::test]
async fn an_event_is_tried_again_through_errors_a_crash_and_a_rebuild_and_no_redirect_is_followed()
{
    let (receiver, elsewhere) = (Receiver::new().await, Receiver::new().await);
    let mut ledger = Ledger::start_with(&receiver.config("ops", ""));
    let (first, second) = (
        rejection(&ledger, &stranger()).await,
        rejection(&ledger, &stranger()).await,
    );
    let redirect = format!("307 Temporary Redirect\r\nlocation: {}", elsewhere.url);
    for status in ["500 Internal Server Error", &redirect, "200 OK"] {
        assert_eq!(receiver.call().await.answer(status).await["index"], first);
    }
    assert!(elsewhere.has_no_call().await);
    assert_eq!(
        receiver
            .call()
            .await
            .answer("503 Service Unavailable")
            .await["index"],
        second
    );
    let unanswered = receiver.call().await;
    ledger.kill();
    drop(unanswered);
    ledger.run("rebuild --data data").exits(0);
    ledger.resume();
    assert_eq!(receiver.take().await["index"], second);
}

#[tokio::test]
async fn a_webhook_gets_only_what_its_reader_may_read_from_when_it_was_added() {
    let (receiver, provider) = (Receiver::new().await, stranger());
    let mut ledger = Ledger::start();
    rejection(&ledger, &provider).await;
    ledger.desk.write(
        "config.toml",
        receiver.config("own", &format!("reader = '{}'", provider.did())),
    );
    ledger.restart();
    rejection(&ledger, &stranger()).await;
    let own = rejection(&ledger, &provider).await;
    assert_eq!(receiver.take().await["index"], own);

    let revoke = format!("agent revoke {} --data data", provider.did());
    ledger.run(&revoke).exits(0);
    metric_reaches(
        &ledger,
        r#"counterfoil_webhook_failures_total{webhook="own"}"#,
        1,
    )
    .await;
    assert!(
        ledger
            .desk
            .read("server.log")
            .contains("its reader is revoked")
    );
}

#[tokio::test]
async fn a_host_that_resolves_outside_the_allowed_networks_is_not_called() {
    let receiver = Receiver::new().await;
    let ledger = Ledger::start_with(&receiver.config("ops", "allow = ['192.0.2.0/24']"));
    rejection(&ledger, &stranger()).await;
    metric_reaches(
        &ledger,
        "counterfoil_webhook_failures_total{webhook=\"ops\"}",
        2,
    )
    .await;
    assert!(receiver.has_no_call().await);
    assert!(
        ledger
            .desk
            .read("server.log")
            .contains("no address that is allowed")
    );
}

#[tokio::test]
async fn a_bad_config_or_a_damaged_cursor_stops_the_start_and_names_the_cause() {
    let receiver = Receiver::new().await;
    let good = receiver.config("ops", "");
    let mut ledger = Ledger::start_with(&good);
    ledger.stop();
    let refuses = |config: &str, cause: &str| {
        ledger.desk.write("config.toml", config);
        let run = ledger.run("serve --data data --config config.toml --listen 127.0.0.1:0");
        assert_ne!(run.says(cause).code, Some(0));
    };
    refuses(&good.repeat(2), "two webhooks have this name");
    refuses(&receiver.config("Ops team", ""), "lower-case letters");
    refuses(
        &receiver.config("ops", "events = ['alerts']"),
        "expected `terminal` or `alert`",
    );
    ledger
        .desk
        .write("data/webhooks/ops.json", r#"{"version": 1, "next": 99}"#);
    refuses(&good, "it is at entry 99");
}

#[tokio::test]
#[ignore = "needs PyJWT"]
async fn the_manuals_verifier_takes_a_delivery_and_refuses_another_body_or_target() {
    let receiver = Receiver::new().await;
    let ledger = Ledger::start_with(&receiver.config("ops", ""));
    let index = rejection(&ledger, &stranger()).await;
    let call = receiver.call().await;
    let manual = include_str!("../../docs/events.md");
    let (verifier, _) = manual
        .split_once("```python")
        .unwrap()
        .1
        .split_once("```")
        .unwrap();
    let program = format!(
        "{verifier}\nimport sys\n_, body, signature, jwk, url = sys.argv\nprint(verify(body.encode(), signature, json.loads(jwk), url)['index'])"
    );
    let jwk = ledger_key(&ledger).public_jwk().to_string();
    let verify = |body: &str, url: &str| {
        Run::of(Command::new("python3").args(["-c", &program, body, &call.signature, &jwk, url]))
    };
    assert_eq!(verify(&call.body, &receiver.url).exits(0).json(), index);
    verify("{}", &receiver.url)
        .exits(1)
        .says("not the one that was signed");
    verify(&call.body, "https://other.example/")
        .exits(1)
        .says("InvalidAudienceError");
}
