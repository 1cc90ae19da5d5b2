//! Receipts at a steady rate, while the ledger has something large to do beside them.

use std::{
    cell::Cell,
    process::Stdio,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use counterfoil_client::{Client, Deposit, Protocol};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::{
    drive::{BATCH, Pace, Runs, Timed, drive},
    features::first_sessions,
    mix::Mix,
    server::{Server, now_ms},
    timing::succeeds,
};

const RATE: u32 = 4_000;
/// A job that is shorter is done again.
const AT_LEAST: Duration = Duration::from_secs(8);
const POLL: Duration = Duration::from_millis(100);
/// Sessions are opened faster than this, a second, so that none lapses before the last is open.
const OPENING_RATE: i64 = 2_500;
/// After a deadline, the ledger waits this long before it records a lapse.
const GRACE_MS: i64 = 60_000;

/// Sends two seconds of load at a time, until `job` has ended.
async fn during(
    server: &Server,
    mix: &mut Mix,
    job: impl Future<Output = Result<()>>,
) -> Result<Timed> {
    let (is_done, pace) = (Cell::new(false), Pace::Every(Duration::from_secs(1) / RATE));
    let rounds = async {
        let mut rounds = Vec::new();
        while !is_done.get() {
            let load = mix.load(2 * RATE as usize, 128);
            rounds.push(drive(server, &load, 1, pace).await?);
        }
        Ok(Timed::together(rounds))
    };
    let job = async { job.await.map(|()| is_done.set(true)) };
    Ok(tokio::try_join!(biased; rounds, job)?.0)
}

pub async fn upkeep(server: &Server, mix: &mut Mix) -> Result<()> {
    println!(
        "\n| At {RATE} receipts a second, during | Its seconds | p50 ms | p99 ms |\n|---|--:|--:|--:|"
    );
    let operator = server.client(&server.operator)?;
    // Deleted only at the end, since that would hold up the load.
    let saved = tempfile::tempdir_in(server.path(""))?;
    let run = async |words: &[&str]| {
        let mut command = server.beside(env!("CARGO_BIN_EXE_counterfoil"), &server.operator)?;
        let place = saved.path().join(rand::random::<u64>().to_string());
        command.args(words).arg(place).stdout(Stdio::null());
        tokio::task::spawn_blocking(move || succeeds(&mut command)).await?
    };
    time("Nothing", server, mix, async || {
        sleep(AT_LEAST).await;
        Ok(())
    })
    .await?;
    time("An erasure's purge", server, mix, async || {
        erase(&operator).await
    })
    .await?;
    let export = [
        "export",
        "--organisation=Firm 0",
        "--zone=UTC",
        "--with-terms",
        "--no-verify",
        "--out",
    ];
    time("An export", server, mix, async || run(&export).await).await?;
    let backup = ["backup", "--data=data", "--to"];
    time("A first backup", server, mix, async || run(&backup).await).await
}

async fn time(
    name: &str,
    server: &Server,
    mix: &mut Mix,
    job: impl AsyncFn() -> Result<()>,
) -> Result<()> {
    let runs = Runs::of(async || {
        let (started, mut times, mut seconds) = (Instant::now(), 0.0, 0.0);
        let repeated = async {
            while started.elapsed() < AT_LEAST {
                job().await?;
                times += 1.0;
                seconds = started.elapsed().as_secs_f64() / times;
            }
            Ok(())
        };
        let timed = during(server, mix, repeated).await?;
        Ok((seconds, timed))
    })
    .await?;
    let [p50, p99] = [0.5, 0.99].map(|share| runs.median(|it| it.1.latency_ms(share)));
    println!(
        "| {name} | {:.1} | {p50:.1} | {p99:.1} |",
        runs.median(|it| it.0)
    );
    Ok(())
}

/// Erases a session from the start of the log, and waits until it has left every file.
async fn erase(operator: &Client) -> Result<()> {
    let until = first_sessions(operator).await?.to_string();
    let page: Value = operator
        .get("/v1/sessions", &json!({"until": until}))
        .await?;
    let order =
        json!({"type": "erase", "session": page["sessions"][0]["key"], "ground": "A benchmark"});
    let receipt = operator
        .deposit(&Deposit::outside_sessions(Protocol::Ledger, order))
        .await?;
    ensure!(receipt.accepted(), "refused: {:?}", receipt.findings);
    loop {
        let page: Value = operator
            .get("/v1/erasures", &json!({"limit": 1000}))
            .await?;
        let erasures = page["items"].as_array().context("no erasures")?;
        if erasures.iter().all(|it| it["purged"] == true) {
            return Ok(());
        }
        sleep(POLL).await;
    }
}

pub async fn lapses(server: &Server, mix: &mut Mix, sessions: usize) -> Result<()> {
    let due_ms = now_ms() + 5_000 + sessions as i64 * 1_000 / OPENING_RATE;
    for round in Vec::from_iter(0..sessions).chunks(50_000) {
        drive(
            server,
            &mix.openings(round.len(), 4, due_ms),
            BATCH,
            Pace::Flat,
        )
        .await?;
    }
    let left_ms = u64::try_from(due_ms + GRACE_MS - now_ms()).context("some lapsed too early")?;
    sleep(Duration::from_millis(left_ms)).await;

    let (operator, started) = (server.client(&server.operator)?, Instant::now());
    let (before, mut most_bytes) = (server.entries().await?, 0);
    let open = json!({"state": "ACTIVE", "party": mix.agents[1].did(), "limit": 1});
    let recorded = async {
        while operator.get::<Value>("/v1/sessions", &open).await?["sessions"] != json!([]) {
            most_bytes = server.usage().1.max(most_bytes);
            sleep(10 * POLL).await;
        }
        Ok(())
    };
    let timed = during(server, mix, recorded).await?;
    ensure!(server.entries().await? - before >= (sessions + timed.receipts) as u64);
    let [p50, p99] = [0.5, 0.99].map(|share| timed.latency_ms(share));
    println!(
        "\n{sessions} lapses took {:.0} s and at most {} MiB. Meanwhile {:.0} receipts a second: p50 {p50:.1} ms, p99 {p99:.1} ms",
        started.elapsed().as_secs_f64(),
        most_bytes >> 20,
        timed.rate()
    );
    Ok(())
}
