//! The time of one page of each kind of search, on a real store, without HTTP.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use clap::Parser;
use counterfoil_ledger::Ledger;
use counterfoil_registry::Search;
use counterfoil_rules::authenticate;
use counterfoil_statement::{Algorithm, Protocol, Signer, Statement};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use rayon::prelude::*;
use serde_json::{Value, json};

#[derive(Parser)]
struct Args {
    #[arg(long, default_value_t = 100_000)]
    agents: usize,
    /// Passed by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}

const ORIGIN: &str = "ledger.example/bench";
const BATCH: usize = 500;
const PAGE: usize = 50;
const RUNS: usize = 21;

/// One of 20 capabilities, 10 languages and 50 tags, and 20 words out of 2,000.
fn record(number: usize) -> Value {
    let mut random = StdRng::seed_from_u64(number as u64);
    let mut pick = |kind: &str, choices: u32| format!("{kind}{}", random.random_range(0..choices));
    let words = Vec::from_iter((0..20).map(|_| pick("word", 2_000)));
    json!({"name": format!("agent-{number}"), "description": words.join(" "), "tags": [pick("tag", 50)],
        "location": [{"url": format!("https://agent-{number}.example/v1")}],
        "capabilities": [{"name": pick("task", 20),
            "attributes": {"to": [pick("language", 10)], "pages": number % 1_000}}]})
}

async fn deposit(ledger: &Ledger, protocol: Protocol, batch: Vec<(Signer, Value)>) -> Result<()> {
    let (view, iat) = (ledger.view(), ledger.now_ms() / 1000);
    let authenticated = batch.par_iter().map(|(signer, message)| {
        let jws = Statement::sign(signer, ORIGIN, iat, protocol, None, message);
        let statement = Statement::parse(&jws)?;
        Ok(view.consult(|world| authenticate(world, statement))??)
    });
    for answer in ledger.submit(authenticated.collect::<Result<_>>()?).await {
        let findings = answer?.receipt()?.findings;
        ensure!(findings.is_empty(), "{findings:?}");
    }
    Ok(())
}

async fn measure(agents: usize) -> Result<()> {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let operator = counterfoil_ledger::init(&folder.path().join("data"), ORIGIN)?.operator;
    let ledger = Ledger::open(&folder.path().join("data"))?;
    for start in (0..agents).step_by(BATCH) {
        let (mut enrolments, mut records) = (Vec::new(), Vec::new());
        for number in start..agents.min(start + BATCH) {
            let agent = Signer::generate(Algorithm::EdDsa);
            enrolments.push((
                operator.clone(),
                json!({"type": "enrol", "did": agent.did()}),
            ));
            records.push((agent, json!({"type": "register", "record": record(number)})));
        }
        deposit(&ledger, Protocol::Ledger, enrolments).await?;
        deposit(&ledger, Protocol::Registry, records).await?;
    }

    println!("| Search among {agents} agents | Found | Median ms | Worst ms |\n|---|--:|--:|--:|");
    let view = ledger.view();
    for (name, query) in [
        ("Name", json!({"name": format!("agent-{}", agents / 2)})),
        ("Capability", json!({"capability": "task7"})),
        (
            "Last page of all",
            json!({"cursor": view.head().size.saturating_sub(PAGE as u64)}),
        ),
        ("Two words", json!({"text": "word7 word11"})),
        (
            "Capability, tag and value",
            json!({"capability": "task7", "tag": "tag7", "constraints": r#"{"to": "language7"}"#}),
        ),
        (
            "A range that none meets",
            json!({"constraints": r#"{"pages": {"min": 1000}}"#}),
        ),
    ] {
        let span = (query["cursor"].as_u64().unwrap_or(0), PAGE);
        let search = Search::new(&serde_json::from_value(query)?).map_err(|it| anyhow!(it))?;
        let (mut times, mut found) = ([Duration::ZERO; RUNS], 0);
        for time in &mut times {
            let started = Instant::now();
            let page = view.search_registry(&search, span, ledger.now_ms(), |_| true)?;
            (*time, found) = (started.elapsed(), page.agents.len());
        }
        times.sort();
        let [median, worst] = [RUNS / 2, RUNS - 1].map(|at| times[at].as_secs_f64() * 1e3);
        println!("| {name} | {found} | {median:.2} | {worst:.2} |");
    }
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    measure(Args::parse().agents).await
}
