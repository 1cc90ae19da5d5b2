//! Receipts a second, latency and CPU over HTTP, beside the cost of the signature checks alone.
//!
//! It runs the real binary with default settings. `docs/performance.md` has the method.

mod backlog;
mod checks;
mod compare;
mod drive;
mod export;
mod features;
mod http;
mod meanwhile;
mod mix;
mod plot;
mod postgres;
mod protocols;
#[cfg(feature = "cluster")]
mod replicated;
mod scores;
mod server;
mod timing;

use std::{fs, path::PathBuf, time::Duration};

use anyhow::Result;
use clap::Parser;

use crate::{
    checks::Checks,
    compare::System,
    drive::{BATCH, Pace, Runs, drive, enrol},
    mix::Mix,
    server::Server,
};

#[derive(Parser)]
struct Args {
    /// Entries that the log holds before anything is timed
    #[arg(long, default_value_t = 100_000)]
    prefill: usize,
    /// Open this many sessions with one agent, which all lapse at once, and time receipts meanwhile
    #[arg(long, default_value_t = 0)]
    lapses: usize,
    /// Keep the ledger here, and go on from what an earlier run left
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
    /// What to time
    #[arg(
        long,
        value_delimiter = ',',
        default_value = "load,backlog,features,upkeep,replay"
    )]
    time: Vec<Part>,
    /// Statements in each timed run
    #[arg(long, default_value_t = 60_000)]
    statements: usize,
    #[arg(long, default_value_t = 2_000)]
    agents: usize,
    /// Connections, when each request is one statement
    #[arg(long, default_value_t = 128)]
    connections: usize,
    /// Compare with the log whose `POST /add` answers 200 once its body is durable and provable
    #[arg(long, value_name = "NAME=HOST:PORT", value_parser = peer)]
    peer: Vec<(String, String)>,
    /// Compare with a hash-chained table, made and dropped in this database
    #[arg(long, value_name = "URL")]
    postgres: Option<String>,
    /// The length of each run of the comparison
    #[arg(long, default_value_t = 5)]
    seconds: u32,
    /// Where to write the comparison's plot, as SVG
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// Instead, export a log of this many entries and verify it
    #[arg(long, value_name = "ENTRIES")]
    export: Option<u64>,
    /// Instead, conclude this many deals, and time scores and screenings
    #[arg(long, value_name = "DEALS")]
    scores: Option<usize>,
    /// Measure three nodes on these brokers beside a ledger alone, and nothing else
    #[cfg(feature = "cluster")]
    #[arg(long, value_name = "HOST:PORT,…")]
    kafka: Option<String>,
    /// Passed by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    Load,
    /// One agent's deposits behind another's backlog
    Backlog,
    Features,
    /// The features, also through Python, TypeScript, MCP and the console. It needs `ops/test-tools`
    Clients,
    /// Receipts during an erasure's purge, an export and a backup
    Upkeep,
    /// Rebuild and fsck
    Replay,
}

fn peer(text: &str) -> Result<(String, String), &'static str> {
    let (name, address) = text.split_once('=').ok_or("expected NAME=HOST:PORT")?;
    Ok((name.into(), address.into()))
}

const BATCH_CONNECTIONS: usize = 4;
/// A load is signed beforehand, and must be sent while its `iat` is fresh.
const ROUND: usize = 200_000;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let args = Args::parse();
    // Not the system's temporary folder, which may be memory, where a sync costs nothing.
    let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let mut server = Server::start(args.keep.as_deref().unwrap_or(scratch.path()))?;
    if let Some(entries) = args.export {
        return export::measure(server, entries, args.agents).await;
    }
    if let Some(deals) = args.scores {
        return scores::measure(server, deals).await;
    }
    #[cfg(feature = "cluster")]
    if let Some(brokers) = &args.kafka {
        return replicated::run(
            server,
            brokers,
            args.agents,
            args.statements,
            args.connections,
        )
        .await;
    }
    let mut mix = Mix::new(args.agents);
    fill(&args, &server, &mut mix).await?;
    if args.lapses > 0 {
        meanwhile::lapses(&server, &mut mix, args.lapses).await?;
    }
    let times = |part| args.time.contains(&part);
    if times(Part::Load) {
        under_load(&args, &server, &mut mix).await?;
    }
    if times(Part::Backlog) {
        backlog::measure(&server).await?;
    }
    if !args.peer.is_empty() || args.postgres.is_some() {
        side_by_side(&args, &server, &mut mix).await?;
    }
    if times(Part::Features) || times(Part::Clients) {
        features::measure(&server, &mix, times(Part::Clients)).await?;
    }
    if times(Part::Upkeep) {
        meanwhile::upkeep(&server, &mut mix).await?;
    }

    let (entries, bytes) = (server.entries().await?, mix.mean_bytes());
    println!("\n{entries} entries; statements average {bytes} bytes");
    println!("Server memory: {} MiB", server.usage().1 >> 20);
    server.stop()?;
    for command in ["rebuild", "fsck"].iter().filter(|_| times(Part::Replay)) {
        let runs = Runs::of(async || server.time(command)).await?;
        let rate = entries as f64 / runs.median(Duration::as_secs_f64);
        println!("{command}: {rate:.0} entries/s");
    }
    let mut server = Server::start(&server.path(""))?;
    println!("Start-up: {} ms", server.started_in.as_millis());
    server.stop()?;
    println!("Disk: {} bytes an entry", server.disk_bytes()? / entries);
    Ok(())
}

async fn fill(args: &Args, server: &Server, mix: &mut Mix) -> Result<()> {
    enrol(server, &mix.enrolments(&server.operator)).await?;
    while let room @ 1.. = args
        .prefill
        .saturating_sub(server.entries().await? as usize)
    {
        let load = mix.load(room.min(ROUND), BATCH_CONNECTIONS);
        let rate = drive(server, &load, BATCH, Pace::Flat).await?.rate();
        eprintln!(
            "{room} entries to go, at {rate:.0} a second, in {} MiB",
            server.usage().1 >> 20
        );
    }
    Ok(())
}

async fn under_load(args: &Args, server: &Server, mix: &mut Mix) -> Result<()> {
    println!(
        "| Run | Receipts/s | p50 ms | p99 ms | Sequencer µs | Server CPU µs | Checks µs | Ratio |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|");
    let mut run = async |name: &str, statements, connections, batch, pace| -> Result<f64> {
        let runs = Runs::of(async || {
            let load = mix.load(statements, connections);
            let checks = Checks::of(&load).to_record_us();
            Ok((checks, drive(server, &load, batch, pace).await?))
        })
        .await?;
        let [p50, p99] = [0.5, 0.99].map(|share| runs.median(|it| it.1.latency_ms(share)));
        let (rate, checks) = (runs.median(|it| it.1.rate()), runs.median(|it| it.0));
        let cpu = runs.median(|it| it.1.server_cpu_us);
        let (sequencer, ratio) = (runs.median(|it| it.1.sequencer_cpu_us), cpu / checks);
        println!(
            "| {name} | {rate:.0} | {p50:.1} | {p99:.1} | {sequencer:.1} | {cpu:.0} | {checks:.0} | {ratio:.2} |"
        );
        Ok(rate)
    };
    let (count, lanes, flat) = (args.statements, args.connections, Pace::Flat);
    let peak = run("Singly, at peak", count, lanes, 1, flat).await?;
    let half = Pace::Every(Duration::from_secs_f64(2.0 / peak));
    run("Singly, at half of peak", count / 2, lanes, 1, half).await?;
    run("Singly, one connection", count / 20, 1, 1, flat).await?;
    let batches = format!("Batches of {BATCH}");
    run(&batches, count, BATCH_CONNECTIONS, BATCH, flat).await?;
    Ok(())
}

async fn side_by_side(args: &Args, server: &Server, mix: &mut Mix) -> Result<()> {
    let chain = args
        .postgres
        .as_deref()
        .map(postgres::Chain::create)
        .transpose()?;
    let mut systems = vec![("Counterfoil", System::Counterfoil(server))];
    systems.extend(
        args.peer
            .iter()
            .map(|(name, address)| (name.as_str(), System::Peer(address))),
    );
    systems.extend(
        chain
            .iter()
            .map(|chain| ("PostgreSQL", System::Postgres(chain))),
    );
    let curves = compare::measure(&systems, mix, args.seconds).await?;
    compare::print(&curves);
    if let Some(path) = &args.plot {
        fs::write(path, plot::svg(&curves))?;
    }
    Ok(())
}
