//! The flags that many commands share. Plain comments, since clap would show a doc comment as help.

use std::collections::BTreeMap;

use anyhow::Result;
use counterfoil_client::{Client, Deposit, Outcome, SessionView};
use serde::Serialize;

use crate::{connection::Connection, exit::Exit, output, receipts::Receipts, session_name};

// Of a command that reads from a ledger.
#[derive(clap::Args)]
pub struct ReadArgs {
    /// Print JSON, for scripts
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    connection: Connection,
}

impl ReadArgs {
    pub fn client(&self) -> Result<Client> {
        self.connection.client()
    }

    /// Prints the answer as JSON if that was asked for, and otherwise with `show`.
    pub fn print<T: Serialize>(&self, answer: &T, show: impl FnOnce(&T)) -> Result<Exit> {
        match self.json {
            true => output::json(answer),
            false => show(answer),
        }
        Ok(Exit::Done)
    }
}

// Of a command that deposits.
#[derive(clap::Args)]
pub struct SendArgs {
    #[command(flatten)]
    pub receipts: Receipts,
    #[command(flatten)]
    pub connection: Connection,
}

impl SendArgs {
    pub fn client(&self) -> Result<Client> {
        self.connection.client()
    }

    pub async fn session(&self, name: &str) -> Result<SessionView> {
        session_name::resolve(&self.client()?, name).await
    }

    /// Deposits one message, and reports its receipt.
    pub async fn one(&self, deposit: impl Into<Deposit>) -> Result<Exit> {
        let (client, mut file) = (self.client()?, self.receipts.open()?);
        let receipt = client.deposit(&deposit.into()).await?;
        file.keep(&receipt);
        let exit = self.receipts.show(&[Ok(receipt)]);
        file.close().map(|()| exit)
    }

    /// Deposits several. If the ledger stops answering, the receipts so far are still reported.
    pub async fn all(&self, deposits: &[Deposit]) -> Result<Exit> {
        let (mut file, mut outcomes) = (self.receipts.open()?, BTreeMap::new());
        let settled = |position, outcome: Outcome| {
            outcome.iter().for_each(|receipt| file.keep(receipt));
            outcomes.insert(position, outcome);
        };
        let sent = self.client()?.deposit_each(deposits, settled).await;
        let exit = self.receipts.show(&Vec::from_iter(outcomes.into_values()));
        file.close()?;
        Ok(sent.map(|()| exit)?)
    }
}
