//! A server whose clock the test moves.

use std::sync::{
    Arc,
    atomic::{AtomicI64, Ordering::SeqCst},
};

use counterfoil_api::{Config, Server};
use counterfoil_client::{Act, DeadlinePage, Protocol, SessionRef, Signer};
use counterfoil_ledger::{Clock, Ledger, Options};
use counterfoil_session::time::{DAY_MS, format_ms};
use counterfoil_statement::{AccessToken, Statement};
use counterfoil_testkit::agreement;
use serde_json::{Value, json};

use super::PRIVATE;
use crate::harness::{Desk, ORIGIN, Reply, now, stranger};

pub struct Calendar {
    server: Server,
    clock: Arc<AtomicI64>,
    opened_ms: i64,
    http: reqwest::Client,
    pub operator: Signer,
    /// Of the organisations Buyer and Seller.
    pub buyer: Signer,
    pub seller: Signer,
    pub desk: Desk,
}

/// What the ledger takes the days for that the test skips.
pub enum Gaps {
    Served,
    Downtime,
}

pub struct Deal {
    pub key: Value,
    pub session: SessionRef,
    pub proposal: Act,
}

impl Calendar {
    pub async fn open() -> Self {
        Self::open_with(Gaps::Served, "").await
    }

    pub async fn open_with(gaps: Gaps, config: &str) -> Self {
        let (desk, opened_ms) = (Desk::new(), now() * 1000);
        let clock = Arc::new(AtomicI64::new(opened_ms));
        let founded = counterfoil_ledger::init_at(&desk.path("data"), ORIGIN, opened_ms).unwrap();
        let time = clock.clone();
        let wall = move || time.load(SeqCst);
        let options = Options {
            clock: match gaps {
                Gaps::Served => Clock::scripted(wall),
                Gaps::Downtime => Clock::new(wall, || 0),
            },
            ..Options::default()
        };
        let ledger = Ledger::open_with(&desk.path("data"), options).unwrap();
        let config = format!("listen = '127.0.0.1:0'\ndid_web.look_up = false\n{config}");
        let config: Config = toml::from_str(&config).unwrap();
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]);
        let calendar = Self {
            server: Server::start(ledger, config).await.unwrap(),
            http: http.pool_max_idle_per_host(0).build().unwrap(),
            operator: founded.operator,
            buyer: stranger(),
            seller: stranger(),
            clock,
            opened_ms,
            desk,
        };
        calendar.enrol(&calendar.buyer, "Buyer", "agent").await;
        calendar.enrol(&calendar.seller, "Seller", "agent").await;
        calendar
    }

    pub async fn close(self) {
        self.server.stop().await;
    }

    /// So many days after it opened.
    pub fn day(&self, day: i64) -> String {
        format_ms(self.opened_ms + day * DAY_MS)
    }

    /// To a minute into that day.
    pub fn turn_to(&self, day: i64) {
        (self.clock).store(self.opened_ms + day * DAY_MS + 60_000, SeqCst);
    }

    fn seconds(&self) -> i64 {
        self.clock.load(SeqCst) / 1000
    }

    pub async fn get(&self, caller: &Signer, path: &str) -> Reply {
        let token = AccessToken::sign(caller, ORIGIN, self.seconds(), self.seconds() + 600);
        let url = format!("http://{}{path}", self.server.address());
        Reply::to(self.http.get(url).bearer_auth(token)).await
    }

    /// Gives the receipt, whatever its verdict.
    pub async fn tries(&self, by: &Signer, session: Option<&SessionRef>, message: Value) -> Value {
        let protocol = session.map_or(Protocol::Ledger, |_| counterfoil_agreement::PROTOCOL);
        let jws = Statement::sign(by, ORIGIN, self.seconds(), protocol, session, &message);
        let url = format!("http://{}/v1/statements", self.server.address());
        let request = self
            .http
            .post(url)
            .header("content-type", "application/jose");
        Reply::to(request.body(jws)).await.json()
    }

    pub async fn says(&self, by: &Signer, session: &SessionRef, message: Value) -> Value {
        accepted(self.tries(by, Some(session), message).await)
    }

    pub async fn orders(&self, by: &Signer, message: Value) {
        accepted(self.tries(by, None, message).await);
    }

    pub async fn enrol(&self, signer: &Signer, organisation: &str, role: &str) {
        let enrol = json!({"type": "enrol", "did": signer.did(), "organisation": organisation, "role": role});
        self.orders(&self.operator, enrol).await;
    }

    /// The buyer proposes these terms to `seller`.
    pub async fn proposal(&self, seller: &Signer, id: &str, mut terms: Value) -> Deal {
        let [buyer, _] = agreement::parties(&self.buyer, seller, id, self.seconds());
        (terms["document"], terms["title"]) = (json!({"item": PRIVATE}), json!(PRIVATE));
        let proposal = buyer.proposes(terms);
        let receipt = self.says(&self.buyer, &buyer.session, act(&proposal)).await;
        Deal {
            key: receipt["session"].clone(),
            session: buyer.session,
            proposal,
        }
    }

    pub fn act_of_seller(&self, deal: &Deal, kind: &str) -> Value {
        let id = &deal.session.id;
        let [_, seller] = agreement::parties(&self.buyer, &self.seller, id, self.seconds());
        act(&seller.does(kind, &deal.proposal))
    }

    pub async fn seller_does(&self, deal: &Deal, kind: &str) {
        let act = self.act_of_seller(deal, kind);
        self.says(&self.seller, &deal.session, act).await;
    }

    pub async fn deal(&self, id: &str, terms: Value) -> Deal {
        let deal = self.proposal(&self.seller, id, terms).await;
        self.seller_does(&deal, "accept").await;
        deal
    }

    /// A proposal that was declined, so that its session can be erased.
    pub async fn ended(&self, id: &str) -> Deal {
        let deal = self.proposal(&self.seller, id, json!({})).await;
        self.seller_does(&deal, "decline").await;
        deal
    }

    pub async fn complain(&self, deal: &Deal) {
        let complaint = json!({"type": "complaint", "ground": "quality", "text": PRIVATE});
        self.says(&self.buyer, &deal.session, complaint).await;
    }

    /// Each deadline as `day kind name`, with `!` if it is overdue. It is read two to a page.
    pub async fn due_for(&self, caller: &Signer) -> Vec<String> {
        let (mut all, mut cursor) = (Vec::new(), String::new());
        loop {
            let path = format!("/v1/deadlines?limit=2{cursor}");
            let page = self.get(caller, &path).await.json();
            let page: DeadlinePage = serde_json::from_value(page).unwrap();
            for it in page.deadlines {
                let (day, kind) = (
                    (it.duty.due_ms - self.opened_ms) / DAY_MS,
                    json!(it.duty.kind),
                );
                let mark = if it.duty.overdue { "!" } else { "" };
                all.push(format!(
                    "{day} {} {}{mark}",
                    kind.as_str().unwrap(),
                    it.name
                ));
            }
            let Some(next) = page.next else { return all };
            cursor = format!("&cursor={next}");
        }
    }
}

fn act(act: &Act) -> Value {
    json!({"type": "act", "jws": act.as_str()})
}

#[track_caller]
fn accepted(receipt: Value) -> Value {
    assert_eq!(receipt["verdict"], "accepted", "{receipt}");
    receipt
}
