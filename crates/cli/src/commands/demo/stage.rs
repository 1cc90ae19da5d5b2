//! What every scene of the demo plays with.

use std::path::PathBuf;

use anyhow::{Result, bail};
use counterfoil_client::{CheckedReceipt, Client, Command, Deposit, Enrol, Signer};

use crate::output;

pub const ORIGIN: &str = "demo.counterfoil.example";
pub const BUYER: &str = "TechCorp";
pub const SELLER: &str = "Acme";

pub struct Stage {
    /// The ledger's data folder. A scene may leave files in it.
    pub folder: PathBuf,
    pub operator: Client,
    pub buyer: Client,
    pub seller: Client,
}

impl Stage {
    pub async fn enrol(&self, agent: &Signer, organisation: Option<&str>) -> Result<()> {
        let enrol = Enrol {
            organisation: organisation.map(String::from),
            anchor: Some(true),
            ..Enrol::new(agent.did().clone())
        };
        accepted(&self.operator, Command::Enrol(enrol))
            .await
            .map(drop)
    }
}

/// Opens a scene with its title, and a sentence on what it shows.
pub fn scene(title: &str, lead: &str) {
    say!();
    let rule = "─".repeat(74usize.saturating_sub(title.len()));
    say!(Strong, "── {title} {rule}");
    output::lines(lead);
    say!();
}

/// Deposits what the story needs to be accepted.
pub async fn accepted(client: &Client, deposit: impl Into<Deposit>) -> Result<CheckedReceipt> {
    let receipt = client.deposit(&deposit.into()).await?;
    if !receipt.accepted() {
        let (index, findings) = (receipt.index, &receipt.findings);
        bail!(refusal!("entry {index} was refused: {findings:?}"));
    }
    Ok(receipt)
}
