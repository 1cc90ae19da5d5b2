use std::{
    num::NonZeroU32,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use counterfoil_client::Receipt;
use counterfoil_monitor::{Monitor, Observer, Report, Stop};
use counterfoil_tlog::{Proof, stated_head, verify_inclusion};
use counterfoil_verdict::Outcome;
use serde_json::json;

use crate::{connection::Ca, exit::Exit, input, keys, output, progress, saved_receipts, verdict};

/// Audit a ledger from outside: one history, sound tiles, and every stream one chain
#[derive(clap::Args)]
#[command(after_help = "Examples:
  counterfoil monitor --url https://ledger.example --key log.vkey
  counterfoil monitor --url https://ledger.example --policy ledger.policy --once --compare receipts.jsonl

Exit codes: 0 sound, 1 refused, 2 bad flags or files, 3 undecided: try again")]
pub struct Args {
    /// The ledger's address, or that of a copy of its tiles
    #[arg(long, env = "COUNTERFOIL_URL", default_value = "http://127.0.0.1:8470")]
    url: String,
    #[command(flatten)]
    ca: Ca,
    /// The ledger's key, or a file that holds it [env: COUNTERFOIL_KEY]
    #[arg(long, value_name = "VKEY")]
    key: Option<PathBuf>,
    /// A C2SP policy file: the ledger's key, and the witnesses that must have cosigned
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Where to keep what has been seen, and any proof of misconduct
    #[arg(long, value_name = "DIR", default_value = "counterfoil-monitor")]
    state: PathBuf,
    /// Receipts or checkpoints that the log must agree with
    #[arg(long, value_name = "FILE", num_args = 1..)]
    compare: Vec<PathBuf>,
    /// Check the log as it is now, and exit
    #[arg(long)]
    once: bool,
    /// The pause between two checks
    #[arg(
        long,
        value_name = "SECONDS",
        default_value = "10",
        conflicts_with = "once"
    )]
    every: NonZeroU32,
    /// How long the policy's witnesses get to cosign what was checked
    #[arg(long, value_name = "SECONDS", default_value = "30")]
    patience: u32,
    /// Print a line of JSON for each result, for scripts
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> Result<Exit> {
    let policy = keys::policy(args.policy.as_deref(), args.key.as_slice())?.unwrap_or_default();
    ensure!(
        !policy.logs().is_empty(),
        "no ledger key: give --key VKEY, or a --policy with a log line"
    );
    let mut given = Vec::new();
    for path in &args.compare {
        given.extend(checkpoints_in(path)?);
    }
    let patience = Duration::from_secs(args.patience.into());
    let observer = Observer {
        note: output::note,
        progress: |total| {
            let bar = progress::bar("Checking", total as usize);
            Box::new(move |done| bar.set_position(done))
        },
    };
    let roots = args.ca.roots()?;
    let mut monitor = Monitor::open(&args.url, &roots, policy, &args.state, patience, observer)?;
    let mut shown = None;
    loop {
        let failed = |outcome, reason: String| verdict::print_failure(outcome, &reason, args.json);
        let (before, found) = (shown.take(), monitor.pass(&given).await);
        let exit = match found {
            Ok(report) => {
                if before.as_ref() != Some(&report) {
                    show(&report, given.len(), args.json);
                }
                // The log only grows, so what agreed with it once always will.
                given.clear();
                shown = Some(report);
                Exit::Done
            }
            Err(Stop::Undecided(why)) => failed(Outcome::Undecided, why),
            Err(Stop::Unsound(why)) => failed(Outcome::Refused, why),
            Err(Stop::Proven(proof)) => failed(Outcome::Refused, proof.reason),
            Err(Stop::Local(error)) => return Err(error),
        };
        if args.once || exit == Exit::Refused {
            return Ok(exit);
        }
        tokio::time::sleep(Duration::from_secs(args.every.get().into())).await;
    }
}

/// Its signature is checked later. With that, the entry is in any log that extends it.
fn checkpoint_of(receipt: &Receipt) -> Result<String> {
    let (entry, proof) = receipt.unpack()?;
    let head = stated_head(&proof.checkpoint)?;
    verify_inclusion(entry.hash, proof.index, head, &proof.path)?;
    Ok(proof.checkpoint)
}

/// Each checkpoint in receipts, a `.tlog-proof` or a checkpoint, after its source.
fn checkpoints_in(path: &Path) -> Result<Vec<(String, String)>> {
    let name = path.display();
    let text = (!path.is_dir()).then(|| input::text(path)).transpose()?;
    let Some(text) = text.filter(|text| !text.trim_start().starts_with(['{', '['])) else {
        let sourced = |receipt: &Receipt| {
            let source = format!("the receipt for entry {} in {name}", receipt.index);
            let note = checkpoint_of(receipt).with_context(|| format!("{source} is not sound"))?;
            Ok((source, note))
        };
        return saved_receipts::read(path)?.iter().map(sourced).collect();
    };
    let note = match text.starts_with("c2sp.org/tlog-proof") {
        true => text.parse().map(|proof: Proof| proof.checkpoint),
        false => stated_head(&text).map(|_| text),
    };
    let note = note.with_context(|| format!("{name} holds no receipt or checkpoint"))?;
    Ok(vec![(format!("the checkpoint in {name}"), note)])
}

fn show(report: &Report, compared: usize, as_json: bool) {
    if as_json {
        let mut line = json!(report);
        (line["result"], line["compared"]) = ("sound".into(), compared.into());
        return output::json(&line);
    }
    let mut line = format!(
        "Sound: {} has {} in {}, root {}",
        report.origin,
        output::entries(report.size),
        output::count(report.streams, "stream", "streams"),
        report.root,
    );
    if !report.cosigned_by.is_empty() {
        line += &format!(", cosigned by {}", report.cosigned_by.join(", "));
    }
    if compared > 0 {
        line += &format!("; it agrees with {compared} given");
    }
    say!(Good, "{line}");
    if report.lost > 0 {
        let lost = output::entries(report.lost);
        say!(Doubtful, "It succeeds a log that has lost {lost} seen here");
    }
}
