//! What a command that deposits does with its receipts: shows them, and keeps them if asked.

use std::{fs::File, io::Write, path::PathBuf};

use anyhow::{Context, Result};
use counterfoil_client::{CheckedReceipt, Outcome};
use counterfoil_statement::Finding;
use serde_json::json;

use crate::{
    exit::Exit,
    keys,
    output::{self, Tone},
    table::{Cell, Table, cell},
};

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Receipts {
    /// Add each checked receipt to this file, as a line of JSON
    #[arg(long, value_name = "FILE")]
    receipts: Option<PathBuf>,
    /// Print JSON, for scripts
    #[arg(long)]
    pub json: bool,
}

/// The file of `--receipts`, if there is one.
pub struct ReceiptFile {
    file: Option<(PathBuf, File)>,
    written: std::io::Result<()>,
}

impl Receipts {
    /// Open it before the first deposit, so that a bad path costs no receipt.
    pub fn open(&self) -> Result<ReceiptFile> {
        let open = |path: &PathBuf| {
            let file = keys::private().create(true).append(true).open(path);
            file.map(|file| (path.clone(), file))
                .with_context(|| format!("cannot write {}", path.display()))
        };
        Ok(ReceiptFile {
            file: self.receipts.as_ref().map(open).transpose()?,
            written: Ok(()),
        })
    }

    /// With `--json`, a receipt or a problem on each line.
    pub fn show(&self, outcomes: &[Outcome]) -> Exit {
        let mut table = Table::new(&["ENTRY", "MESSAGE", "VERDICT", "STATE", "SESSION"]);
        for outcome in outcomes {
            match outcome {
                Ok(receipt) if self.json => output::json(receipt),
                Err(problem) if self.json => output::json(problem),
                Ok(receipt) => add(&mut table, receipt),
                Err(problem) => {
                    let remark = format!("not recorded: {problem}");
                    table.row([cell("-"), Tone::Bad.cell(remark)]);
                }
            }
        }
        if !self.json && !outcomes.is_empty() {
            table.print();
        }
        let accepted = |outcome: &Outcome| outcome.as_ref().is_ok_and(CheckedReceipt::accepted);
        Exit::done_if(outcomes.iter().all(accepted))
    }
}

fn add(table: &mut Table, receipt: &CheckedReceipt) {
    let verdict = match (receipt.accepted(), receipt.is_repeat()) {
        (true, false) => Tone::Good.cell("accepted"),
        (true, true) => Tone::Good.cell("accepted before"),
        (false, _) => Tone::Bad.cell("refused"),
    };
    table.row([
        cell(receipt.index),
        cell(&receipt.entry().ruling.kind),
        verdict,
        cell(receipt.state.as_deref().unwrap_or("-")),
        receipt.session.map_or(cell("-"), cell),
    ]);
    for finding in &receipt.findings {
        table.row(remark(finding));
    }
}

/// A finding as a row under the one that it is about.
pub fn remark(finding: &Finding) -> [Cell; 2] {
    let text = format!("{}: {}", finding.code, finding.detail);
    [cell(""), Tone::Doubtful.cell(text)]
}

impl ReceiptFile {
    /// A failure is held for [`Self::close`], so that the deposits under way are still reported.
    pub fn keep(&mut self, receipt: &CheckedReceipt) {
        if let (Some((_, file)), Ok(())) = (&mut self.file, &self.written) {
            self.written = file.write_all(format!("{}\n", json!(receipt)).as_bytes());
        }
    }

    pub fn close(self) -> Result<()> {
        let Some((path, file)) = self.file else {
            return Ok(());
        };
        // A pipe or a device cannot be synced.
        let sync = |()| match file.metadata()?.is_file() {
            true => file.sync_all(),
            false => Ok(()),
        };
        self.written.and_then(sync).with_context(|| {
            let name = path.display();
            format!("cannot write {name}; run the command again to fetch the receipts")
        })
    }
}
