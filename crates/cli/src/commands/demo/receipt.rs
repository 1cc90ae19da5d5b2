//! One receipt, checked with nothing but the ledger's public key, and then altered to fail.

use anyhow::{Context, Result, bail};
use counterfoil_client::{CheckedReceipt, Receipt, Verdict};

use super::stage::{BUYER, Stage, scene};
use crate::{
    exit::Refusal,
    output::{Tone, count},
    table::{Table, cell},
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
        bail!(Refusal("an altered receipt verified".into()));
    };

    let (hashes, size) = (proof.path.len(), head.size);
    let checks = [
        (
            "Statement",
            format!("is the one sent, SHA-256 {}", entry.ruling.statement),
        ),
        (
            "Ruling",
            format!(
                "accepts it, and leaves the session {}",
                entry.ruling.state.unwrap_or_default()
            ),
        ),
        (
            "Leaf",
            format!(
                "is entry {} of the log, by a proof of {}",
                entry.index,
                count(hashes, "hash", "hashes")
            ),
        ),
        (
            "Checkpoint",
            format!("of {size} entries is signed by {}", key.origin()),
        ),
    ];
    let mut table = Table::default();
    for (name, found) in checks {
        table.row([Tone::Good.cell("✓"), cell(name), cell(found)]);
    }
    table.print();
    say!();
    say!("Change its verdict to \"refused\", and the same check fails:");
    say!();
    Table::default()
        .row([Tone::Bad.cell("✗"), cell(caught)])
        .print();
    Ok(())
}
