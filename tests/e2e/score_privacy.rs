//! A rival polls and searches the scores of others, over HTTP, on a ledger whose clock we set.

use std::sync::{
    Arc,
    atomic::{AtomicI64, Ordering},
};

use counterfoil_acnbp::AbortReason;
use counterfoil_api::{Config, Server};
use counterfoil_client::{Client, LogKey, Protocol, ReputationQuery, SessionRef, Signer};
use counterfoil_ledger::{Ledger, Options};
use counterfoil_session::time::{DAY_MS, format_ms};
use counterfoil_statement::{AccessToken, Seal, Statement};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use crate::harness::{Desk, ORIGIN, Reply, now, stranger};

const MINUTE: i64 = 60_000;
const HOUR: i64 = 60 * MINUTE;

/// It opens at nine in the morning, with a buyer, a seller and a rival of three organisations.
struct Market {
    server: Server,
    clock: Arc<AtomicI64>,
    http: reqwest::Client,
    midnight: i64,
    key: LogKey,
    operator: Signer,
    buyer: Signer,
    seller: Signer,
    rival: Signer,
    _desk: Desk,
}

impl Market {
    async fn open() -> Self {
        let (desk, midnight) = (Desk::new(), (now() * 1000 / DAY_MS - 3) * DAY_MS);
        let clock = Arc::new(AtomicI64::new(midnight + 9 * HOUR));
        let founded = counterfoil_ledger::init_at(&desk.path("data"), ORIGIN, midnight).unwrap();
        let time = clock.clone();
        let options = Options {
            clock: counterfoil_ledger::Clock::scripted(move || time.load(Ordering::SeqCst)),
            ..Options::default()
        };
        let ledger = Ledger::open_with(&desk.path("data"), options).unwrap();
        let mut config = Config {
            listen: ([127, 0, 0, 1], 0).into(),
            ..Config::default()
        };
        config.did_web.look_up = false;
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]);
        let market = Self {
            server: Server::start(ledger, config).await.unwrap(),
            clock,
            http: http.pool_max_idle_per_host(0).build().unwrap(),
            midnight,
            key: founded.log_key,
            operator: founded.operator,
            buyer: stranger(),
            seller: stranger(),
            rival: stranger(),
            _desk: desk,
        };
        market.enrol(&market.buyer, "Buyer", "agent").await;
        market.enrol(&market.seller, "Seller", "agent").await;
        market.enrol(&market.rival, "Rival", "agent").await;
        market
    }

    fn now_ms(&self) -> i64 {
        self.clock.load(Ordering::SeqCst)
    }

    /// Counted from the midnight before it opened.
    fn set_clock(&self, elapsed_ms: i64) {
        self.clock
            .store(self.midnight + elapsed_ms, Ordering::SeqCst);
    }

    fn request(&self, method: Method, path: &str, caller: &Signer) -> RequestBuilder {
        let (url, now) = (
            format!("http://{}{path}", self.server.address()),
            self.now_ms() / 1000,
        );
        let token = AccessToken::sign(caller, ORIGIN, now, now + 600);
        self.http.request(method, url).bearer_auth(token)
    }

    async fn says(&self, by: &Signer, session: Option<&SessionRef>, message: Value) {
        let protocol = session.map_or(Protocol::Ledger, |_| Protocol::Acnbp);
        let jws = Statement::sign(
            by,
            ORIGIN,
            self.now_ms() / 1000,
            protocol,
            session,
            &message,
        );
        let request = self.request(Method::POST, "/v1/statements", by);
        let reply = Reply::to(request.header("content-type", "application/jose").body(jws)).await;
        assert_eq!(reply.json()["verdict"], "accepted", "{}", reply.text());
    }

    async fn enrol(&self, agent: &Signer, organisation: &str, role: &str) {
        let enrol = json!({"type": "enrol", "did": agent.did(), "organisation": organisation, "role": role, "anchor": true});
        self.says(&self.operator, None, enrol).await;
    }

    /// A binding that the buyer then commits, or aborts for its quality.
    async fn job(&self, id: &str, good: bool) -> SessionRef {
        let start_ms = self.now_ms() - MINUTE;
        let mut deal = counterfoil_testkit::acnbp::play(&self.buyer, &self.seller, id, start_ms);
        let mut steps = vec![deal.request(), deal.offer(), deal.accept(), deal.confirm()];
        steps.push(match good {
            true => deal.commit(),
            false => deal.abort(counterfoil_acnbp::Role::Requester, AbortReason::Quality),
        });
        for step in &steps {
            (self.says(&step.signer, Some(&step.session), step.message.clone())).await;
        }
        steps.remove(0).session
    }

    async fn concede(&self, session: &SessionRef) {
        let conceded = json!({"type": "complaint_answer", "plea": "concede"});
        self.says(&self.seller, Some(session), conceded).await;
    }

    async fn answer(request: RequestBuilder) -> Value {
        let reply = Reply::to(request).await;
        assert_eq!(reply.status, 200, "{}", reply.text());
        reply.json()
    }

    async fn ask(&self, asker: &Signer, agent: &Signer, rest: &str) -> Value {
        let path = format!("/v1/agents/{}/reputation{rest}", agent.did());
        Self::answer(self.request(Method::GET, &path, asker)).await
    }

    async fn screen(&self, asker: &Signer, agent: &Signer) -> Value {
        let request = self.request(Method::POST, "/v1/screenings", asker);
        Self::answer(request.json(&json!({"candidates": [agent.did()]}))).await
    }

    /// All that the rival is told of `agent`.
    async fn poll(&self, agent: &Signer) -> Value {
        let mut answers = vec![self.screen(&self.rival, agent).await];
        let task = "?role=provider&capability=DocumentTranslation";
        for rest in ["", "?role=requester", task, "/history"] {
            answers.push(self.ask(&self.rival, agent, rest).await);
        }
        figures(json!(answers))
    }

    /// Asked by a new member of the rival's gang, since each may ask only ten times a minute.
    async fn search(&self, query: &str) -> [Value; 2] {
        let asker = stranger();
        self.enrol(&asker, "Rival", "agent").await;
        [
            self.ask(&asker, &self.buyer, query).await,
            self.ask(&asker, &self.seller, query).await,
        ]
    }

    async fn size(&self) -> u64 {
        let answer = self.ask(&self.operator, &self.operator, "").await;
        answer["seal"]["size"].as_u64().unwrap()
    }
}

/// An answer without what only tells when it was given, and to whom.
fn figures(answer: Value) -> Value {
    match answer {
        Value::Array(items) => items.into_iter().map(figures).collect(),
        Value::Object(mut members) => {
            members.retain(|name, _| !["as_of", "seal", "view", "time_ms"].contains(&&**name));
            Value::Object(
                members
                    .into_iter()
                    .map(|(name, it)| (name, figures(it)))
                    .collect(),
            )
        }
        other => other,
    }
}

fn counts(answer: &Value) -> [u64; 3] {
    ["good", "open", "conceded"].map(|kind| answer["evidence"][kind].as_u64().unwrap())
}

#[tokio::test]
async fn a_rival_that_polls_sees_a_concession_within_minutes_and_the_rest_at_midnight() {
    let market = Market::open().await;
    let (buyer, seller, rival) = (&market.buyer, &market.seller, &market.rival);
    let poll = async || [market.poll(buyer).await, market.poll(seller).await];
    let morning = poll().await;
    market.job("good", true).await;
    let bad = market.job("bad", false).await;
    market.set_clock(11 * HOUR + MINUTE);
    assert_eq!(poll().await, morning);
    market.concede(&bad).await;
    market.set_clock(11 * HOUR + 5 * MINUTE - 1);
    assert_eq!(poll().await, morning);

    market.set_clock(11 * HOUR + 6 * MINUTE);
    let answer = market.ask(rival, seller, "").await;
    assert_eq!(counts(&answer), [0, 0, 1]);
    let cut_off = json!({
        "deals_before_ms": market.midnight,
        "faults_before_ms": market.midnight + 11 * HOUR + 5 * MINUTE,
    });
    let view = json!({"asker": rival.did(), "cut_off": cut_off});
    assert_eq!(answer["view"], view);
    Seal::verify(&answer, &market.key).unwrap();
    let screening = market.screen(rival, seller).await;
    assert_eq!(screening["shortlist"][0]["assessment"], "unfavourable");
    assert_eq!(screening["view"], view);
    let noon = poll().await;
    assert_eq!(noon[0], morning[0]);

    // For a few seconds an entry from before midnight could still be on its way.
    market.set_clock(DAY_MS + 1000);

    assert_eq!(poll().await, noon);
    let midnight = format!("?time={}", format_ms(market.midnight + DAY_MS));
    assert_eq!(counts(&market.ask(rival, buyer, &midnight).await)[0], 1);
    market.set_clock(DAY_MS + MINUTE);
    for agent in [buyer, seller] {
        let exact = market.ask(agent, agent, "").await;
        assert_eq!(counts(&exact)[0], 1);
        assert_eq!(exact["seal"]["size"], answer["seal"]["size"]);
        assert_eq!(figures(market.ask(rival, agent, "").await), figures(exact));
    }
    market.server.stop().await;
}

#[tokio::test]
async fn a_clock_that_was_ahead_for_a_moment_publishes_no_deal_early() {
    let market = Market::open().await;
    let (seller, rival) = (&market.seller, &market.rival);
    market.set_clock(2 * DAY_MS + HOUR);
    market.ask(rival, seller, "").await;
    market.set_clock(10 * HOUR);
    market.job("good", true).await;
    assert_eq!(counts(&market.ask(rival, seller, "").await), [0, 0, 0]);
    assert_eq!(counts(&market.ask(seller, seller, "").await), [1, 0, 0]);
    market.server.stop().await;
}

#[tokio::test]
async fn no_search_by_size_or_time_finds_the_entry_of_a_deal_or_a_concession() {
    let market = Market::open().await;
    let first = market.size().await;
    market.job("good", true).await;
    market.set_clock(10 * HOUR + MINUTE);
    let (bad, before_concession) = (market.job("bad", false).await, market.size().await);
    market.set_clock(10 * HOUR + 2 * MINUTE);
    market.concede(&bad).await;
    market.set_clock(10 * HOUR + 3 * MINUTE);
    market.enrol(&stranger(), "Other", "agent").await;
    let last = market.size().await;
    market.set_clock(10 * HOUR + 7 * MINUTE);
    market.enrol(&stranger(), "Other", "agent").await;
    market.set_clock(2 * DAY_MS + HOUR);

    let at = |elapsed_ms| format!("time={}", format_ms(market.midnight + elapsed_ms));
    let search = async |query: String| market.search(&query).await.map(figures);
    let nothing = search(format!("?size={first}")).await;
    assert_eq!(nothing.each_ref().map(counts), [[0; 3]; 2]);
    for size in first..last {
        for time in [String::new(), at(10 * HOUR + 6 * MINUTE), at(2 * DAY_MS)] {
            assert_eq!(
                search(format!("?size={size}&{time}")).await,
                nothing,
                "{size} {time}"
            );
        }
    }
    // The size of an answer is that of the whole log then, whichever entries are outcomes.
    let [_, early] = market.search(&format!("?{}", at(10 * HOUR + MINUTE))).await;
    assert_eq!(early["as_of"]["log_size"], before_concession);
    assert_eq!(early["seal"]["size"], before_concession);

    for (elapsed_ms, buyers, sellers) in [
        (10 * HOUR + 5 * MINUTE - 1, [0, 0, 0], [0, 0, 0]),
        (10 * HOUR + 5 * MINUTE, [0, 0, 0], [0, 0, 1]),
        (DAY_MS - 1, [0, 0, 0], [0, 0, 1]),
        (DAY_MS, [1, 0, 0], [1, 0, 1]),
    ] {
        let answers = search(format!("?{}", at(elapsed_ms))).await;
        assert_eq!(answers.each_ref().map(counts), [buyers, sellers]);
    }

    // The client accepts an answer whose time was brought back to its size.
    market.set_clock(now() * 1000 - market.midnight);
    let url = format!("http://{}", market.server.address());
    let rival = Client::new(&url, market.key.clone(), market.rival.clone()).unwrap();
    let query = ReputationQuery {
        size: Some(before_concession),
        time: Some(format_ms(market.midnight + DAY_MS)),
        ..ReputationQuery::default()
    };
    let answer = rival.reputation(market.seller.did(), &query).await.unwrap();
    let elapsed_ms = answer.score.as_of.time_ms as i64 - market.midnight;
    assert_eq!(elapsed_ms, 10 * HOUR + 5 * MINUTE - 1);
    drop(rival);
    market.server.stop().await;
}

#[tokio::test]
async fn the_parties_and_those_who_oversee_them_see_a_deal_at_once_and_the_same_later() {
    let market = Market::open().await;
    let (buyer, seller) = (&market.buyer, &market.seller);
    let [officer, auditor, colleague, rivals_officer] = [(); 4].map(|()| stranger());
    market.enrol(&officer, "Buyer", "officer").await;
    market.enrol(&auditor, "Seller", "auditor").await;
    market.enrol(&colleague, "Buyer", "agent").await;
    market.enrol(&rivals_officer, "Rival", "officer").await;
    market.job("good", true).await;
    market.job("bad", false).await;

    let mut answers = Vec::new();
    for (asker, sees, is_exact) in [
        (seller, [1, 1, 0], true),
        (&auditor, [1, 1, 0], true),
        (&market.operator, [1, 1, 0], true),
        (buyer, [1, 1, 0], false),
        (&officer, [1, 1, 0], false),
        (&colleague, [0, 0, 0], false),
        (&rivals_officer, [0, 0, 0], false),
    ] {
        let answer = market.ask(asker, seller, "").await;
        assert_eq!(counts(&answer), sees);
        assert_eq!(answer["view"]["cut_off"].is_null(), is_exact);
        let screened = &market.screen(asker, seller).await["shortlist"][0];
        assert_eq!(screened["assessment"], answer["assessment"]);
        answers.push((asker, answer));
    }

    market.set_clock(DAY_MS + HOUR);
    market.job("later", true).await;
    let again = |answer: &Value| {
        let time = format_ms(answer["as_of"]["time_ms"].as_i64().unwrap());
        format!("?size={}&time={time}", answer["as_of"]["log_size"])
    };
    for (asker, answer) in &answers {
        let repeated = market.ask(asker, seller, &again(answer)).await;
        assert_eq!(figures(repeated.clone()), figures(answer.clone()));
        assert_eq!(
            [&repeated["view"], &repeated["as_of"]],
            [&answer["view"], &answer["as_of"]]
        );
    }
    // Having been in the buyer's organisation then gives no sight of its deals now.
    market.enrol(&colleague, "Rival", "officer").await;
    let moved = market.ask(&colleague, seller, &again(&answers[0].1)).await;
    assert_eq!(counts(&moved), [0, 0, 0]);
    market.server.stop().await;
}
