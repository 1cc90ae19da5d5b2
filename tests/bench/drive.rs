//! Sends a load and times it. Anything but a new, accepted entry fails the run.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use counterfoil_statement::AccessToken;
use futures_util::future::try_join_all;

use crate::{
    http::Connection,
    mix::Load,
    server::{ORIGIN, Server, now_ms},
};

pub const BATCH: usize = 500;
/// Between two reads of a page of sessions, which go on during every run.
const READ_EVERY: Duration = Duration::from_millis(50);

#[derive(Clone, Copy)]
pub enum Pace {
    /// Each connection sends as soon as it has its answer.
    Flat,
    /// On a schedule. Latency counts from when a request was due, so a stall hides nothing.
    Every(Duration),
    /// Under one signer's rate limit.
    Enrolling,
}

#[derive(Clone, Copy)]
pub enum Route {
    Statements,
    Batches(usize),
    /// A peer's `POST /add`, which answers 200 once the entry is durable, with its proof.
    Peer,
}

pub struct Timed {
    pub receipts: usize,
    pub took: Duration,
    /// For each receipt. Not a number for a peer.
    pub server_cpu_us: f64,
    pub sequencer_cpu_us: f64,
    /// Of each request, sorted.
    latencies: Vec<Duration>,
}

impl Timed {
    pub fn new(receipts: usize, took: Duration, mut latencies: Vec<Duration>) -> Self {
        latencies.sort();
        Self {
            receipts,
            took,
            server_cpu_us: f64::NAN,
            sequencer_cpu_us: f64::NAN,
            latencies,
        }
    }

    pub fn together(parts: Vec<Self>) -> Self {
        let receipts = parts.iter().map(|it| it.receipts).sum();
        let took = parts.iter().map(|it| it.took).sum();
        Self::new(
            receipts,
            took,
            parts.into_iter().flat_map(|it| it.latencies).collect(),
        )
    }

    pub fn rate(&self) -> f64 {
        self.receipts as f64 / self.took.as_secs_f64()
    }

    pub fn latency_ms(&self, share: f64) -> f64 {
        self.latencies[((self.latencies.len() - 1) as f64 * share) as usize].as_secs_f64() * 1e3
    }
}

/// Three runs of one kind.
pub struct Runs<T = Timed>(Vec<T>);

impl<T> Runs<T> {
    pub async fn of(mut run: impl AsyncFnMut() -> Result<T>) -> Result<Self> {
        Ok(Self::in_turns(1, async |_| run().await).await?.remove(0))
    }

    /// Of several kinds, which `run` gets by their number.
    pub async fn in_turns(
        kinds: usize,
        mut run: impl AsyncFnMut(usize) -> Result<T>,
    ) -> Result<Vec<Self>> {
        let mut all = Vec::from_iter((0..kinds).map(|_| Self(Vec::new())));
        for kind in (0..kinds).cycle().take(3 * kinds) {
            all[kind].0.push(run(kind).await?);
        }
        Ok(all)
    }

    pub fn median(&self, figure: impl Fn(&T) -> f64) -> f64 {
        let mut figures = Vec::from_iter(self.0.iter().map(figure));
        figures.sort_by(f64::total_cmp);
        figures[1]
    }
}

impl Runs {
    pub fn rate(&self) -> f64 {
        self.median(Timed::rate)
    }

    pub fn latency_ms(&self, share: f64) -> f64 {
        self.median(|it| it.latency_ms(share))
    }
}

/// Sends the whole load to the ledger, while another connection reads.
pub async fn drive(server: &Server, load: &Load, batch: usize, pace: Pace) -> Result<Timed> {
    let route = if batch > 1 {
        Route::Batches(batch)
    } else {
        Route::Statements
    };
    let before = (server.usage().0, server.sequencer_cpu());
    let timed = tokio::select! {
        timed = send_load(&server.address, load, route, pace) => timed?,
        Err(error) = read(server) => return Err(error),
    };
    let each = |cpu: Duration| cpu.as_secs_f64() * 1e6 / timed.receipts as f64;
    let sequencer = server.sequencer_cpu().zip(before.1);
    Ok(Timed {
        server_cpu_us: each(server.usage().0 - before.0),
        sequencer_cpu_us: sequencer.map_or(f64::NAN, |(now, before)| each(now - before)),
        ..timed
    })
}

pub async fn enrol(server: &Server, orders: &Load) -> Result<Timed> {
    drive(server, orders, BATCH, Pace::Enrolling).await
}

pub async fn send_load(address: &str, load: &Load, route: Route, pace: Pace) -> Result<Timed> {
    let mut connections = Vec::new();
    for _ in &load.0 {
        connections.push(Connection::to(address).await?);
    }
    let batch = if let Route::Batches(size) = route {
        size
    } else {
        1
    };
    let gap = match pace {
        Pace::Flat => None,
        Pace::Every(gap) => Some(gap),
        Pace::Enrolling => Some(Duration::from_millis(batch as u64)),
    };
    let started = Instant::now();
    let lanes = load.0.iter().zip(connections).enumerate().map(
        async |(lane, (statements, mut connection))| {
            let mut latencies = Vec::new();
            for (turn, chunk) in statements.chunks(batch).enumerate() {
                let due = gap.map_or_else(Instant::now, |gap| {
                    started + gap * (turn * load.0.len() + lane) as u32
                });
                if due > Instant::now() {
                    tokio::time::sleep_until(due.into()).await;
                }
                send(&mut connection, chunk, route).await?;
                latencies.push(due.elapsed());
            }
            Ok::<_, anyhow::Error>(latencies)
        },
    );
    let latencies = try_join_all(lanes).await?.concat();
    let receipts = load.0.iter().map(Vec::len).sum();
    Ok(Timed::new(receipts, started.elapsed(), latencies))
}

async fn send(connection: &mut Connection, statements: &[String], route: Route) -> Result<()> {
    let (start, wanted) = match route {
        Route::Statements => ("POST /v1/statements", 201),
        Route::Batches(_) => ("POST /v1/batches", 200),
        Route::Peer => ("POST /add", 200),
    };
    let jose = "content-type: application/jose\r\n";
    let (status, answer) = connection.send(start, jose, &statements.join("\n")).await?;
    ensure!(
        status == wanted,
        "not accepted: {}",
        String::from_utf8_lossy(answer)
    );
    if let Route::Batches(_) = route {
        let lines = str::from_utf8(answer)?.lines();
        let other = lines
            .clone()
            .find(|line| !line.starts_with(r#"{"status":201"#));
        ensure!(
            other.is_none() && lines.count() == statements.len(),
            "not accepted: {other:?}"
        );
    }
    Ok(())
}

async fn read(server: &Server) -> Result<()> {
    let now = now_ms() / 1000;
    let token = AccessToken::sign(&server.operator, ORIGIN, now, now + 3_600);
    let (mut connection, bearer) = (
        Connection::to(&server.address).await?,
        format!("authorization: Bearer {token}\r\n"),
    );
    loop {
        tokio::time::sleep(READ_EVERY).await;
        let (status, _) = connection
            .send("GET /v1/sessions?limit=10", &bearer, "")
            .await?;
        ensure!(status == 200, "a read failed with {status}");
    }
}
