//! One receipt, checked with nothing but the ledger's public key, and then altered to fail.

use anyhow::{Context, Result, bail};
use counterfoil_client::{CheckedReceipt, Receipt, Verdict};

use super::stage::{BUYER, Stage, scene};
use crate::{
    output::{Tone, count},
    table::Table,
};

pub fn play(stage: &Stage, receipt: &CheckedReceipt) -> Result<()> {
    let lead = format!(
        "{BUYER} keeps this for its acceptance. It can check it with the ledger's public\n\
         key alone, today or in ten years."
    );
    scene("A receipt", &lead);
    let key = stage.buyer.key();
    let sent = receipt.statement.as_deref();
    let sent = sent.context("the receipt keeps no statement")?;
    let (entry, head) = receipt.verify(key, sent)?;
    let (_, proof) = receipt.unpack()?;

    let altered = Receipt {
        verdict: Verdict::Refused,
        ..Receipt::clone(receipt)
    };
    let Err(caught) = altered.verify(key, sent) else {
        bail!(refusal!("an altered receipt verified"));
    };

    let (ruling, index) = (entry.ruling, entry.index);
    let hashes = count(proof.path.len(), "hash", "hashes");
    let (state, size, origin) = (ruling.state.unwrap_or_default(), head.size, key.origin());
    let mut table = Table::default();
    let mut holds = |name: &str, found: String| {
        table.row([Tone::Good.cell("✓"), name.into(), found.into()]);
    };
    holds(
        "Statement",
        format!("is the one sent, SHA-256 {}", ruling.statement),
    );
    holds(
        "Ruling",
        format!("accepts it, and leaves the session {state}"),
    );
    holds(
        "Leaf",
        format!("is entry {index} of the log, by a proof of {hashes}"),
    );
    holds(
        "Checkpoint",
        format!("of {size} entries is signed by {origin}"),
    );
    table.print();
    say!();
    say!("Change its verdict to \"refused\", and the same check fails:");
    say!();
    Table::default()
        .row([Tone::Bad.cell("✗"), caught.into()])
        .print();
    Ok(())
}
