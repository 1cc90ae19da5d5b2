//! The time of each feature through each interface, on the ledger as the load has left it.

use std::fs;

use anyhow::{Context, Result, ensure};
use counterfoil_client::{Algorithm, Client, Deposit, Protocol, RegistryMessage, Signer};
use counterfoil_statement::{SessionKey, SessionRef};
use counterfoil_testkit::a2cn;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{
    mix::Mix,
    protocols,
    server::{Server, now_ms},
    timing::{RUNS, time, time_command},
};

const CLIENTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/bench/clients.py");

async fn get(client: &Client, path: &str) -> Result<usize> {
    let request = client.request(reqwest::Method::GET, path);
    Ok(client.send(request).await?.body.len())
}

/// A time just after the oldest sessions were opened, found by halving.
pub async fn first_sessions(operator: &Client) -> Result<Timestamp> {
    let (mut early, mut late) = (0, now_ms());
    while late - early > 1 {
        let middle = early.midpoint(late);
        let until = Timestamp::from_millisecond(middle)?;
        let page: Value = operator
            .get(
                "/v1/sessions",
                &json!({"until": until.to_string(), "limit": 100}),
            )
            .await?;
        match page["sessions"].as_array().map(Vec::len) {
            Some(100) => late = middle,
            _ => early = middle,
        }
    }
    Ok(Timestamp::from_millisecond(late)?)
}

fn objection(parties: &SessionRef, text: String) -> Deposit {
    let message = json!({"type": "objection", "text": text});
    Deposit::in_session(Protocol::A2cn, parties, message)
}

/// Two agents of the mix.
struct Pair {
    buyer: Client,
    seller: Client,
}

impl Pair {
    fn transcript(&self, terms: impl Fn(i64) -> Value) -> (SessionRef, Vec<Value>) {
        let id = format!("{:016x}", rand::random::<u64>());
        let (buyer, seller) = (self.buyer.signer(), self.seller.signer());
        let mut play = a2cn::play(buyer, seller, &id, now_ms() - 60_000);
        let messages = vec![
            play.init(),
            play.ack(),
            play.initiator().offers(terms(9_500_000)),
            play.responder().offers(terms(10_500_000)),
            play.initiator().accepts(),
        ];
        (play.parties(), messages)
    }

    /// Each message is deposited by its author, in a request of its own.
    async fn deal(&self, terms: impl Fn(i64) -> Value) -> Result<(SessionRef, SessionKey)> {
        let ((parties, messages), mut key) = (self.transcript(terms), None);
        let authors = [&self.buyer, &self.seller].into_iter().cycle();
        for (message, author) in messages.into_iter().zip(authors) {
            let deposit = Deposit::in_session(Protocol::A2cn, &parties, message);
            let receipt = author.deposit(&deposit).await?;
            ensure!(receipt.accepted(), "refused: {:?}", receipt.findings);
            key = receipt.session;
        }
        Ok((parties, key.context("no session")?))
    }

    /// A deal, and then objections up to both parties' limit.
    async fn long_session(&self) -> Result<SessionKey> {
        let (parties, key) = self.deal(a2cn::terms).await?;
        for (client, said) in [(&self.buyer, 3), (&self.seller, 2)] {
            let objections = (said..1_000).map(|n| objection(&parties, format!("Point {n}")));
            for outcome in client.deposit_all(&Vec::from_iter(objections)).await? {
                ensure!(outcome.is_ok_and(|receipt| receipt.accepted()));
            }
        }
        Ok(key)
    }
}

/// Terms that bring a statement close to its limit.
fn bulky(total: i64) -> Value {
    let mut terms = a2cn::terms(total);
    let item = |n| json!({"id": n, "description": format!("{:032x}", rand::random::<u128>())});
    terms["custom_terms"] = json!({"parts": Vec::from_iter((0..3_100).map(item))});
    terms
}

pub async fn measure(server: &Server, mix: &Mix, with_clients: bool) -> Result<()> {
    let [buyer, seller] = [0, 1].map(|n| server.client(&mix.agents[n]));
    let pair = Pair {
        buyer: buyer?,
        seller: seller?,
    };
    println!("\n| Feature | Median ms | Slowest ms |\n|---|--:|--:|");
    let (_, short) = pair.deal(a2cn::terms).await?;
    let long = pair.long_session().await?;
    over_http(server, &pair, short, long).await?;
    by_command(server, &pair, short, long).await?;
    protocols::agreements(server, [&pair.buyer, &pair.seller]).await?;
    protocols::purchases(server).await?;
    by_officer(server, &pair).await?;
    if with_clients {
        let seller = pair.seller.signer().did().as_str();
        let mut python = server.beside("python3", pair.buyer.signer())?;
        python.args([CLIENTS, seller, &short.to_string(), &long.to_string()]);
        ensure!(python.status()?.success(), "clients.py failed");
    }
    Ok(())
}

/// The same objections from a party and from its officer, whose statements carry an authorisation.
async fn by_officer(server: &Server, pair: &Pair) -> Result<()> {
    let operator = server.client(&server.operator)?;
    let [agent, officer] = [(); 2].map(|()| operator.acting_as(Signer::generate(Algorithm::EdDsa)));
    let order = |message| Deposit::outside_sessions(Protocol::Ledger, message);
    for (who, role) in [(&agent, "agent"), (&officer, "officer")] {
        let enrol = json!({"type": "enrol", "did": who.signer().did(), "role": role, "organisation": "Bench"});
        ensure!(operator.deposit(&order(enrol)).await?.accepted());
    }
    let authorise =
        json!({"type": "authorise", "officer": officer.signer().did(), "name": "Legal desk"});
    ensure!(agent.deposit(&order(authorise)).await?.accepted());
    let pair = Pair {
        buyer: agent,
        seller: pair.seller.clone(),
    };
    let (parties, key) = pair.deal(a2cn::terms).await?;
    for (name, who) in [("a party", &pair.buyer), ("its officer", &officer)] {
        let authorisation = who.speakers(key).await?.remove(0).authorisation;
        time(
            &format!("Rust client: an objection by {name}"),
            RUNS,
            async || {
                let said = objection(&parties, rand::random::<u64>().to_string())
                    .under(authorisation.clone());
                ensure!(who.deposit(&said).await?.accepted());
                Ok(())
            },
        )
        .await?;
    }
    Ok(())
}

async fn over_http(
    server: &Server,
    pair: &Pair,
    short: SessionKey,
    long: SessionKey,
) -> Result<()> {
    let (buyer, operator) = (&pair.buyer, &server.client(&server.operator)?);
    let record = json!({"capabilities": [{"name": "saas_renewal"}]});
    let register = RegistryMessage::register(serde_json::from_value(record)?);
    ensure!(pair.seller.deposit(&register.into()).await?.accepted());

    let deal = async || pair.deal(a2cn::terms).await;
    time("Rust client: a deal of 5 statements", RUNS, deal).await?;
    let deal = async || pair.deal(bulky).await;
    time("Rust client: the same, with 2 of 256 KiB", RUNS, deal).await?;
    let session = async || pair.long_session().await;
    time("Rust client: a session of 2,000, in batches", 1, session).await?;

    let hub = pair.seller.signer().did();
    let began = first_sessions(operator).await?;
    let reads = [
        ("a session", format!("/v1/sessions/{short}")),
        ("its record", format!("/v1/sessions/{short}/record")),
        ("a session of 2,000", format!("/v1/sessions/{long}")),
        (
            "1,000 of its entries",
            format!("/v1/sessions/{long}/entries?limit=1000"),
        ),
        ("100 sessions, first page", "/v1/sessions?limit=100".into()),
        (
            "100 sessions, last page",
            format!("/v1/sessions?limit=100&until={began}"),
        ),
        (
            "100 of the busiest agent",
            format!("/v1/sessions?limit=100&party={hub}"),
        ),
        (
            "100 in a state that most have left",
            "/v1/sessions?limit=100&state=NEGOTIATING".into(),
        ),
        ("a page and its total", "/v1/sessions?total=true".into()),
        (
            "a search that finds a page",
            "/v1/sessions?text=renewal".into(),
        ),
        (
            "one request of a search that finds nothing",
            "/v1/sessions?text=zqzq".into(),
        ),
        ("ended disputes", "/v1/sessions?dispute=ended".into()),
        ("100 people", "/v1/people?limit=100".into()),
        ("deadlines", "/v1/deadlines".into()),
        ("the worst alerts", "/v1/alerts?order=worst".into()),
        ("a reputation", format!("/v1/agents/{hub}/reputation")),
        (
            "an old entry's proof",
            "/v1/proofs/inclusion?index=1000".into(),
        ),
        ("a tile of entries", "/tile/entries/002".into()),
    ];
    for (name, path) in reads {
        time(&format!("HTTP: {name}"), RUNS, async || {
            get(operator, &path).await
        })
        .await?;
    }
    let candidates = serde_json::from_value(json!({"capability": "saas_renewal"}))?;
    time("HTTP: a screening", RUNS, async || {
        Ok(buyer.screen(&candidates).await?)
    })
    .await?;
    time("HTTP: a bundle", RUNS, async || {
        Ok(buyer.bundle(short).await?)
    })
    .await?;
    time("HTTP: a bundle of 2,000", 3, async || {
        Ok(buyer.bundle(long).await?)
    })
    .await
}

async fn by_command(
    server: &Server,
    pair: &Pair,
    short: SessionKey,
    long: SessionKey,
) -> Result<()> {
    let (buyer, seller) = (&pair.buyer, pair.seller.signer().did());
    let transcripts = Vec::from_iter((0..200).flat_map(|_| pair.transcript(a2cn::terms).1));
    fs::write(
        server.path("deals.json"),
        Value::from(transcripts).to_string(),
    )?;
    fs::write(server.path("short.zip"), buyer.bundle(short).await?)?;
    fs::write(server.path("long.zip"), buyer.bundle(long).await?)?;
    let commands = [
        ("deposit, 1,000 messages", 1, "deposit deals.json".into()),
        ("sessions", RUNS, "sessions".into()),
        ("sessions, by words", RUNS, "sessions renewal".into()),
        ("deadlines", RUNS, "deadlines".into()),
        ("show", RUNS, format!("show {short}")),
        ("show, 2,000 entries", 3, format!("show {long}")),
        ("reputation", RUNS, format!("reputation {seller}")),
        ("verify", RUNS, "verify short.zip".into()),
        ("verify, 2,000 entries", 3, "verify long.zip".into()),
    ];
    for (name, runs, line) in commands {
        time_command(server, buyer, (name, runs), || String::clone(&line)).await?;
    }
    Ok(())
}
