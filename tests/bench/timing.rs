//! One row of the table of features.

use std::{
    process::{Command, Stdio},
    time::Instant,
};

use anyhow::{Context, Result, ensure};
use counterfoil_client::Client;

use crate::server::Server;

pub const RUNS: usize = 9;

/// Prints the median and the slowest of its runs, of which the first may find every cache cold.
pub async fn time<T>(
    name: &str,
    runs: usize,
    mut run: impl AsyncFnMut() -> Result<T>,
) -> Result<()> {
    let mut ms = Vec::new();
    for _ in 0..runs {
        let started = Instant::now();
        run().await.context(name.to_owned())?;
        ms.push(started.elapsed().as_secs_f64() * 1e3);
    }
    ms.sort_by(f64::total_cmp);
    println!("| {name} | {:.1} | {:.1} |", ms[runs / 2], ms[runs - 1]);
    Ok(())
}

/// `line` gives the arguments of each run, which signs as `client`.
pub async fn time_command(
    server: &Server,
    client: &Client,
    (name, runs): (&str, usize),
    line: impl Fn() -> String,
) -> Result<()> {
    let mut commands = Vec::new();
    for _ in 0..runs {
        let mut command = server.beside(env!("CARGO_BIN_EXE_counterfoil"), client.signer())?;
        command.args(line().split(' ')).stdout(Stdio::null());
        commands.push(command);
    }
    time(&format!("CLI: {name}"), runs, async || {
        succeeds(&mut commands.remove(0))
    })
    .await
}

pub fn succeeds(command: &mut Command) -> Result<()> {
    let output = command.output()?;
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(())
}
