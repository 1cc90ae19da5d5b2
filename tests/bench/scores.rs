//! Scores and screenings over HTTP, on a ledger of real deals: a tenth as many agents as deals, of
//! whom one in a hundred is an anchor, and one is the provider in every twentieth deal.

use std::time::Instant;

use anyhow::{Result, ensure};
use counterfoil_client::{Client, Deposit, RegistryMessage};
use counterfoil_statement::{Protocol, Signer, Statement};
use counterfoil_testkit::agreement::{order, parties};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use rayon::prelude::*;
use reqwest::{Method, RequestBuilder};
use serde_json::json;

use crate::{
    drive::{BATCH, Pace, drive, enrol},
    mix::Load,
    server::{ORIGIN, Server, now_ms},
};

const LANES: usize = 4;
/// A round is signed beforehand, and must be sent while its `iat` is fresh.
const ROUND: usize = 50_000;
const QUERIES: usize = 1_000;
/// The agents that offer each capability.
const PROVIDERS: usize = 100;

fn agent(number: usize) -> Signer {
    let mut seed = [7; 32];
    seed[..8].copy_from_slice(&(number as u64).to_be_bytes());
    Signer::from_seed(seed)
}

fn signed(signer: &Signer, deposit: Deposit) -> String {
    let Deposit {
        protocol,
        session,
        message,
        ..
    } = deposit;
    Statement::sign(
        signer,
        ORIGIN,
        now_ms() / 1000,
        protocol,
        session.as_ref(),
        &message,
    )
}

/// Each lane gets the statements of every fourth number.
fn load(numbers: std::ops::Range<usize>, make: impl Fn(usize) -> Vec<String> + Sync) -> Load {
    let lane = |lane| {
        numbers
            .clone()
            .into_par_iter()
            .skip(lane)
            .step_by(LANES)
            .flat_map_iter(&make)
            .collect()
    };
    Load((0..LANES).map(lane).collect())
}

/// Providers are skewed: the first thousandth have a tenth of the deals.
fn deal(agents: &[Signer], number: usize) -> Vec<String> {
    let mut rng = StdRng::seed_from_u64(number as u64);
    let skew = if number.is_multiple_of(20) {
        0.0
    } else {
        rng.random::<f64>().powi(3)
    };
    let seller = (skew * agents.len() as f64) as usize;
    let buyer = (seller + rng.random_range(1..agents.len())) % agents.len();
    let task = format!("task{}", seller / PROVIDERS);
    let [buyer, seller] = parties(
        &agents[buyer],
        &agents[seller],
        &number.to_string(),
        now_ms() / 1000,
    );
    let mut members = order(["25.00", "250.00", "2500.00"][number % 3]);
    members["capability"] = task.into();
    let proposal = buyer.proposes(members);
    let acts = [
        (&seller, seller.does("accept", &proposal)),
        (&buyer, buyer.does("confirm", &proposal)),
    ];
    let acts = [(&buyer, proposal)].into_iter().chain(acts);
    acts.map(|(by, act)| signed(&by.signer, (&act).into()))
        .collect()
}

async fn fill(server: &Server, agents: &[Signer], deals: usize) -> Result<()> {
    for start in (0..agents.len()).step_by(ROUND) {
        let numbers = start..agents.len().min(start + ROUND);
        let orders = load(numbers.clone(), |n| {
            let order = json!({"type": "enrol", "did": agents[n].did(), "anchor": n % 100 == 1});
            vec![signed(
                &server.operator,
                Deposit::outside_sessions(Protocol::Ledger, order),
            )]
        });
        enrol(server, &orders).await?;
        let records = load(numbers, |n| {
            let cost = json!({"amount": n % 97, "currency": "EUR"});
            let offer = json!({"name": format!("task{}", n / PROVIDERS), "cost": cost});
            let record = json!({"name": format!("agent-{n}"), "capabilities": [offer]});
            let record = serde_json::from_value(record).expect("it is a record");
            vec![signed(&agents[n], RegistryMessage::register(record).into())]
        });
        drive(server, &records, BATCH, Pace::Flat).await?;
    }
    for start in (0..deals).step_by(ROUND) {
        let end = deals.min(start + ROUND);
        drive(
            server,
            &load(start..end, |n| deal(agents, n)),
            BATCH,
            Pace::Flat,
        )
        .await?;
        eprintln!("{end} deals, in {} MiB", server.usage().1 >> 20);
    }
    Ok(())
}

/// Each request is sent twice. A token is signed beforehand, and no seal is checked.
async fn time(
    name: &str,
    client: &Client,
    runs: usize,
    request: impl Fn(usize) -> RequestBuilder,
) -> Result<()> {
    let mut ms = [Vec::new(), Vec::new()];
    for run in 0..runs {
        for times in &mut ms {
            let (request, started) = (request(run), Instant::now());
            ensure!(!client.send(request).await?.body.is_empty());
            times.push(started.elapsed().as_secs_f64() * 1e3);
        }
    }
    let [first, again] = ms.map(|mut it| {
        it.sort_by(f64::total_cmp);
        format!("{:.2} | {:.2}", it[runs / 2], it[runs * 99 / 100])
    });
    println!("| {name} | {first} | {again} |");
    Ok(())
}

/// A folder that is kept is filled once. Others see its deals from the next UTC day on, so the
/// operator asks, who sees them at once.
pub async fn measure(mut server: Server, deals: usize) -> Result<()> {
    let agents = Vec::from_par_iter((0..(deals / 10).max(PROVIDERS)).into_par_iter().map(agent));
    if server.entries().await? < deals as u64 {
        fill(&server, &agents, deals).await?;
    }
    let (entries, folder) = (server.entries().await?, server.path(""));
    server.stop()?;
    let (started, server) = (Instant::now(), Server::start(&folder)?);
    let operator = server.client(&server.operator)?;
    let score = |n: usize, query: &str| {
        operator.request(
            Method::GET,
            &format!("/v1/agents/{}/reputation{query}", agents[n].did()),
        )
    };
    operator.send(score(agents.len() - 1, "")).await?;
    let (seconds, mib) = (started.elapsed().as_secs_f64(), server.usage().1 >> 20);
    println!("{deals} deals: the first score {seconds:.1} s after the start, in {mib} MiB\n");

    println!("| Request | p50 ms | p99 ms | Again, p50 | Again, p99 |\n|---|--:|--:|--:|--:|");
    let any = |run: usize| StdRng::seed_from_u64(run as u64).random_range(0..agents.len());
    let earlier = format!("?size={}", entries / 2);
    time("A score of any agent", &operator, QUERIES, |run| {
        score(any(run), "")
    })
    .await?;
    time("The busiest agent's", &operator, QUERIES, |_| score(0, "")).await?;
    time("An earlier score of any agent", &operator, QUERIES, |run| {
        score(any(run), &earlier)
    })
    .await?;
    time("The busiest agent's", &operator, 10, |_| score(0, &earlier)).await?;
    let (tasks, stake) = (
        agents.len() / PROVIDERS,
        json!({"amount": 500, "currency": "EUR"}),
    );
    time("A screening of 100", &operator, tasks, |run| {
        let request = json!({"capability": format!("task{run}"), "stake": stake});
        operator
            .request(Method::POST, "/v1/screenings")
            .json(&request)
    })
    .await?;
    time("The same, of 100 named agents", &operator, 200, |run| {
        let named = Vec::from_iter(
            (0..PROVIDERS).map(|n| agents[any(QUERIES + run * PROVIDERS + n)].did()),
        );
        let request = json!({"candidates": named, "stake": stake});
        operator
            .request(Method::POST, "/v1/screenings")
            .json(&request)
    })
    .await?;
    println!("\nServer memory: {} MiB", server.usage().1 >> 20);
    Ok(())
}
