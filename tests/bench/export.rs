//! `--export ENTRIES`: the time and the peak memory of one organisation's export, and of verifying it.
//!
//! Memory is the kernel's high-water mark of each process, so this runs only on Linux.

use std::{
    fs,
    process::{Command, Stdio},
    thread::{available_parallelism, sleep},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::{
    checks::Checks,
    drive::{BATCH, Pace, drive, enrol},
    mix::{Load, Mix},
    server::Server,
};

const CONNECTIONS: usize = 4;
/// A load is signed beforehand, and must be sent while its `iat` is fresh.
const ROUND: usize = 100_000;
const MOST_MB: u64 = 256;
/// Of `/proc/PID/stat`, which Linux fixes for programs whatever its own clock.
const TICKS_A_SECOND: f64 = 100.0;

fn peak_mb(pid: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let kib = status.split_once("VmHWM:")?.1.split_whitespace().next()?;
    Some(kib.parse::<u64>().ok()? * 1024 / 1_000_000)
}

/// In the program and in the kernel.
fn cpu_seconds(pid: u32) -> Option<f64> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let ticks = stat.rsplit_once(')')?.1.split_whitespace().skip(11).take(2);
    Some(
        ticks
            .map(|it| it.parse::<f64>().ok())
            .sum::<Option<f64>>()?
            / TICKS_A_SECOND,
    )
}

#[derive(Default)]
struct Used {
    seconds: f64,
    cpu_seconds: f64,
    peak_mb: u64,
    printed: Vec<u8>,
}

fn run(server: &Server, arguments: &str) -> Result<Used> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_counterfoil"));
    command
        .args(arguments.split_whitespace())
        .current_dir(server.path(""));
    let (started, mut used) = (Instant::now(), Used::default());
    let mut child = command.stdout(Stdio::piped()).spawn()?;
    while child.try_wait()?.is_none() {
        used.peak_mb = peak_mb(child.id()).unwrap_or(used.peak_mb);
        used.cpu_seconds = cpu_seconds(child.id()).unwrap_or(used.cpu_seconds);
        sleep(Duration::from_millis(5));
    }
    used.seconds = started.elapsed().as_secs_f64();
    let output = child.wait_with_output()?;
    ensure!(
        output.status.success(),
        "{arguments}: {}",
        String::from_utf8_lossy(&output.stdout)
    );
    Ok(Used {
        printed: output.stdout,
        ..used
    })
}

async fn fill(server: &Server, entries: u64, agents: usize) -> Result<()> {
    let mut mix = Mix::new(agents);
    let orders = Load::enrolling(&server.operator, mix.agents(), |_| "Firm".into());
    enrol(server, &orders).await?;
    while let left @ 1.. = entries.saturating_sub(server.entries().await?) {
        eprintln!("{left} entries to go");
        drive(
            server,
            &mix.load(ROUND.min(left as usize), CONNECTIONS),
            BATCH,
            Pace::Flat,
        )
        .await?;
    }
    Ok(())
}

pub async fn measure(mut server: Server, entries: u64, agents: usize) -> Result<()> {
    fill(&server, entries, agents).await?;
    let checks_us = Checks::of(&Mix::new(agents).load(4_000, 1)).to_verify_us();
    println!("An entry's checks, with terms: {checks_us:.0} µs\n");
    let (cores, mut most_mb) = (available_parallelism()?, 0);
    println!(
        "| Terms | Step | Entries | Seconds | CPU µs an entry | Busy cores, of {cores} | Peak MB | Zip MB |"
    );
    println!("|---|---|--:|--:|--:|--:|--:|--:|");
    for (terms, flag) in [("Included", "--with-terms"), ("Left out", "")] {
        // So that the peak is this export's, and not that of the filling.
        server.restart()?;
        let unmeasured = "/proc has no figures of the server";
        let (url, cpu_before) = (
            &server.address,
            cpu_seconds(server.id()).context(unmeasured)?,
        );
        let export = format!(
            "export --organisation Firm --zone UTC --no-verify --out export.zip --data data --url http://{url} {flag}"
        );
        let saving = run(&server, &export)?;
        let serving = Used {
            seconds: saving.seconds,
            cpu_seconds: cpu_seconds(server.id()).context(unmeasured)? - cpu_before,
            peak_mb: peak_mb(server.id()).context(unmeasured)?,
            printed: Vec::new(),
        };
        let verifying = run(&server, "verify export.zip --key data/log.vkey --json")?;

        let said: Value = serde_json::from_slice(&verifying.printed)?;
        let facts: Vec<(String, String)> = serde_json::from_value(said["facts"].clone())?;
        let held = facts.iter().find(|(label, _)| label == "Entries");
        let held: u64 = held
            .context("verify names no count of entries")?
            .1
            .parse()?;
        ensure!(held >= entries, "the export has only {held} entries");
        let zip = server.path("export.zip");
        let zip_mb = fs::metadata(&zip)?.len() / 1_000_000;
        fs::remove_file(zip)?;
        for (step, used) in [
            ("The server", serving),
            ("`export`", saving),
            ("`verify`", verifying),
        ] {
            let Used {
                seconds,
                cpu_seconds,
                peak_mb,
                ..
            } = used;
            let (busy, cpu_us) = (cpu_seconds / seconds, cpu_seconds * 1e6 / held as f64);
            println!(
                "| {terms} | {step} | {held} | {seconds:.1} | {cpu_us:.0} | {busy:.2} | {peak_mb} | {zip_mb} |"
            );
            most_mb = most_mb.max(peak_mb);
        }
    }
    ensure!(
        most_mb < MOST_MB,
        "a step took {most_mb} MB, and the aim is under {MOST_MB}"
    );
    Ok(())
}
