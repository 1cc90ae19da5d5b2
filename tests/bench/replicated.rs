//! Three nodes on the given brokers, beside a ledger alone: receipts a second, and the time that
//! writes stop for when the writer is killed.

use std::{
    fs,
    path::Path,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use counterfoil_kafka::ClusterConfig;
use counterfoil_ledger::Options;

use crate::{
    drive::{BATCH, Pace, drive, enrol},
    http::Connection,
    mix::Mix,
    server::{ORIGIN, Server},
};

const KILLS: usize = 5;

/// Founds the cluster `name` in `folder`, or joins `first` in it.
async fn node(folder: &Path, brokers: &str, name: &str, first: Option<&Server>) -> Result<Server> {
    let section = format!("brokers = [{brokers:?}]\nname = {name:?}\n");
    let config: ClusterConfig = toml::from_str(&section)?;
    fs::create_dir(folder)?;
    fs::write(folder.join("config.toml"), format!("[cluster]\n{section}"))?;
    let data = folder.join("data");
    if let Some(first) = first {
        counterfoil_kafka::join(&data, &first.path("data"), &config).await?;
        fs::copy(first.path("data/operator.jwk"), data.join("operator.jwk"))?;
    } else {
        counterfoil_ledger::init(&data, ORIGIN)?;
        counterfoil_kafka::found(&data, &config, Options::default()).await?;
    }
    Server::start(folder)
}

pub async fn run(
    mut alone: Server,
    brokers: &str,
    agents: usize,
    statements: usize,
    connections: usize,
) -> Result<()> {
    println!("| Requests go to | Statements in each | Receipts/s | p50 ms | p99 ms |");
    println!("|---|--:|--:|--:|--:|");
    let measure = async |server: &Server, mix: &mut Mix, name: &str| -> Result<()> {
        for (batch, connections) in [(1, connections), (BATCH, 4)] {
            let timed = drive(
                server,
                &mix.load(statements, connections),
                batch,
                Pace::Flat,
            )
            .await?;
            let [p50, p99] = [0.5, 0.99].map(|share| timed.latency_ms(share));
            println!(
                "| {name} | {batch} | {:.0} | {p50:.1} | {p99:.1} |",
                timed.rate()
            );
        }
        Ok(())
    };
    let enrolled = async |server: &Server| -> Result<Mix> {
        let mix = Mix::new(agents);
        enrol(server, &mix.enrolments(&server.operator)).await?;
        Ok(mix)
    };
    measure(&alone, &mut enrolled(&alone).await?, "A ledger alone").await?;
    alone.stop()?;

    // The first is chosen while it is the only one.
    let name = format!("bench-{:x}", rand::random::<u64>());
    let mut nodes = vec![node(&alone.path("1"), brokers, &name, None).await?];
    let mut mix = enrolled(&nodes[0]).await?;
    for folder in ["2", "3"] {
        nodes.push(node(&alone.path(folder), brokers, &name, Some(&nodes[0])).await?);
    }
    measure(&nodes[0], &mut mix, "The writer").await?;
    measure(&nodes[1], &mut mix, "Another node").await?;

    // Each node is killed in turn, and the one that is not is the writer by the next turn.
    nodes[2].stop()?;
    let mut gaps = Vec::new();
    for turn in 0..KILLS {
        let (load, started) = (mix.load(1, 1), Instant::now());
        nodes[turn % 2].kill();
        let mut other = Connection::to(&nodes[1 - turn % 2].address).await?;
        let jose = "content-type: application/jose\r\n";
        while other
            .send("POST /v1/statements", jose, &load.0[0][0])
            .await?
            .0
            >= 300
        {
            ensure!(
                started.elapsed() < Duration::from_secs(60),
                "writes did not resume"
            );
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        gaps.push(started.elapsed());
        nodes[turn % 2] = Server::start(&nodes[turn % 2].path(""))?;
        tokio::time::sleep(Duration::from_secs(2)).await;
    }
    println!("\nFrom killing the writer to the next receipt: {gaps:.1?}");
    Ok(())
}
