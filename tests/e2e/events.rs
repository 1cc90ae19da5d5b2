//! The event stream: who sees what, resumption, and how it ends.

use std::time::Duration;

use counterfoil_acnbp::Outcome;
use counterfoil_client::{Client, Deposit, Protocol, Role, SessionRef, Signer};
use counterfoil_statement::AccessToken;
use reqwest::{Method, RequestBuilder, Response};
use serde_json::{Value, json};

use crate::{
    acnbp::example,
    harness::{Ledger, ORIGIN, Reply, accepted, all_accepted, now, stranger},
    overload::Peer,
};

/// Only so that a broken stream fails its test instead of hanging it.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Stream {
    response: Response,
    text: String,
    last_id: Option<u64>,
}

impl Stream {
    async fn open(request: RequestBuilder) -> Self {
        let response = request.timeout(PATIENCE).send().await.unwrap();
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        Self {
            response,
            text: String::new(),
            last_id: None,
        }
    }

    pub async fn of(ledger: &Ledger, caller: &Signer, query: &str) -> Self {
        Self::open(ledger.request(Method::GET, &format!("/v1/events{query}"), Some(caller))).await
    }

    /// The data of the next event, or `None` once the stream has closed.
    pub async fn next(&mut self) -> Option<Value> {
        loop {
            while let Some(end) = self.text.find('\n') {
                let line: String = self.text.drain(..=end).collect();
                match line.trim_end().split_once(": ") {
                    Some(("id", id)) => self.last_id = Some(id.parse().unwrap()),
                    Some(("data", data)) => return Some(serde_json::from_str(data).unwrap()),
                    _ => {}
                }
            }
            self.text += str::from_utf8(&self.response.chunk().await.unwrap()?).unwrap();
        }
    }

    /// The indices of the events up to and with entry `last`.
    async fn through(&mut self, last: u64) -> Vec<u64> {
        let mut indices = Vec::new();
        while indices.last().is_none_or(|index| *index < last) {
            indices.push(self.next().await.unwrap()["index"].as_u64().unwrap());
            assert_eq!(self.last_id.as_ref(), indices.last());
        }
        indices
    }
}

fn objection(from: &Client, to: &Signer, text: impl ToString) -> Deposit {
    let session = SessionRef {
        id: "talk".into(),
        initiator: from.signer().did().clone(),
        responder: Some(to.did().clone()),
    };
    Deposit::in_session(
        Protocol::Acnbp,
        &session,
        json!({"type": "objection", "text": text.to_string()}),
    )
}

async fn say(from: &Client, to: &Signer, text: &str) -> u64 {
    accepted(from, objection(from, to, text)).await.index.0
}

#[tokio::test]
async fn each_caller_gets_exactly_the_entries_that_it_may_read() {
    let ledger = Ledger::start();
    let (requester, translators) = example(&ledger, "job", Outcome::Committed).await;
    for client in translators.iter().chain([&requester]) {
        // Entry 1 enrols the requester. One more entry that it may read marks the end.
        let sender = ledger.agent("Marker").await;
        let last = say(&sender, client.signer(), "end").await;
        let mut readable = Vec::new();
        for session in client.all_sessions(Default::default()).await.unwrap() {
            readable.extend(
                client
                    .entries(session.key)
                    .await
                    .unwrap()
                    .iter()
                    .map(|entry| entry.index.0),
            );
        }
        readable.sort();
        assert_eq!(
            Stream::of(&ledger, client.signer(), "?from=2")
                .await
                .through(last)
                .await,
            readable
        );
    }
    let size = ledger.size().await;
    let mut all = Stream::of(&ledger, ledger.operator().signer(), "?from=0").await;
    assert_eq!(all.through(size - 1).await, Vec::from_iter(0..size));
}

#[tokio::test]
async fn an_attempt_on_anothers_session_is_shown_to_its_signer_and_tells_nothing_of_it() {
    let ledger = Ledger::start();
    let (owner, outsider, other) = (ledger.agent("A").await, ledger.agent("B").await, stranger());
    let mut owners = Stream::of(&ledger, owner.signer(), "").await;
    let mut outsiders = Stream::of(&ledger, outsider.signer(), "").await;
    let first = say(&owner, &other, "one").await;
    outsider
        .deposit(&objection(&owner, &other, "mine"))
        .await
        .unwrap();
    let last = say(&owner, &other, "two").await;
    assert_eq!(owners.through(last).await, [first, last]);
    let event = outsiders.next().await.unwrap();
    assert_eq!(
        (&event["verdict"], &event["session"], &event["state"]),
        (&json!("refused"), &Value::Null, &Value::Null)
    );
}

#[tokio::test]
async fn a_stream_resumes_after_its_last_id_across_pages_and_a_restart() {
    let mut ledger = Ledger::start();
    let (agent, other) = (ledger.agent("A").await, stranger());
    let mut stream = Stream::of(&ledger, &other, "").await;
    let seen = say(&agent, &other, "live").await;
    assert_eq!(stream.through(seen).await, [seen]);
    let missed: Vec<_> = (0..600)
        .map(|number| objection(&agent, &other, number))
        .collect();
    all_accepted(&agent, &missed).await;
    drop(agent);
    ledger.restart();
    // The old stream is closed by the stop.
    while stream.next().await.is_some() {}

    let request = ledger.request(Method::GET, "/v1/events?from=0", Some(&other));
    let mut stream = Stream::open(request.header("last-event-id", seen)).await;
    assert_eq!(
        stream.through(seen + 600).await,
        Vec::from_iter(seen + 1..=seen + 600)
    );
}

#[tokio::test]
async fn an_officer_who_is_dismissed_gets_no_more() {
    let ledger = Ledger::start();
    let (agent, officer) = (ledger.agent("A").await, stranger());
    ledger.enrol(&officer, "A", Role::Officer).await;
    let mut stream = Stream::of(&ledger, &officer, "").await;
    let overseen = say(&agent, &stranger(), "before").await;
    assert_eq!(stream.through(overseen).await, [overseen]);
    let dismissal = ledger.size().await;
    ledger.enrol(&officer, "B", Role::Agent).await;
    say(&agent, &stranger(), "after").await;
    let own = say(&agent, &officer, "to you").await;
    assert_eq!(stream.through(own).await, [dismissal, dismissal + 1, own]);
}

#[tokio::test]
async fn a_stream_ends_when_its_token_expires() {
    let ledger = Ledger::start();
    let token = AccessToken::sign(&stranger(), ORIGIN, now(), now() + 4);
    let mut stream = Stream::open(
        ledger
            .request(Method::GET, "/v1/events", None)
            .bearer_auth(token),
    )
    .await;
    assert_eq!(stream.next().await.unwrap()["status"], 401);
    assert_eq!(stream.next().await, None);
}

#[tokio::test]
async fn a_bad_start_or_one_stream_too_many_is_a_problem() {
    let (ledger, caller) = (Ledger::start(), stranger());
    assert_eq!(ledger.get("/v1/events", None).await.problem().0, 401);
    let request = || ledger.request(Method::GET, "/v1/events", Some(&caller));
    for last in ["soon", "-1", "1", "18446744073709551615"] {
        let reply = Reply::to(request().header("last-event-id", last)).await;
        assert_eq!(reply.problem(), (400, "INVALID_PARAMETER".into()), "{last}");
    }
    let mut open = Vec::new();
    for _ in 0..16 {
        open.push(Stream::open(request()).await);
    }
    assert_eq!(
        Reply::to(request()).await.problem(),
        (429, "TOO_MANY_STREAMS".into())
    );
    Stream::of(&ledger, &stranger(), "").await;
}

#[tokio::test]
async fn a_follower_that_does_not_read_holds_up_no_other_and_loses_nothing() {
    let ledger = Ledger::start();
    let (sender, other) = (ledger.agent("Sender").await, stranger());
    let mut stalled = Peer::begin(&ledger, "GET /v1/events", Some(&other), 0);
    assert_eq!(stalled.status(), Some(200));
    let mut prompt = Stream::of(&ledger, &other, "").await;

    let flood = Vec::from_iter((0..900).map(|number| objection(&sender, &other, number)));
    let last = all_accepted(&sender, &flood).await[899].index.0;
    assert_eq!(prompt.through(last).await.len(), 900);
    let lines = stalled.lines().filter(|line| line.starts_with("data: "));
    assert!(
        lines
            .take(900)
            .last()
            .unwrap()
            .contains(&format!("\"index\":{last},"))
    );
}
