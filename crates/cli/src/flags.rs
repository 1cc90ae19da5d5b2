//! The flags that many commands share. Plain comments, since clap would show a doc comment as help.

use anyhow::{Context, Result, anyhow};
use counterfoil_client::{Deposit, Did};
use counterfoil_evidence::Calendar;
use counterfoil_session::Money;
use derive_more::Deref;
use itertools::Itertools;
use serde::Serialize;

use crate::{connection::Connection, exit::Exit, output, receipts::Receipts};

// Of a command that reads from a ledger.
#[derive(clap::Args, Deref)]
pub struct ReadArgs {
    /// Print JSON, for scripts
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    #[deref]
    connection: Connection,
}

impl ReadArgs {
    /// Prints the answer, which ends the command.
    pub fn print<T: Serialize>(&self, answer: &T, show: impl FnOnce(&T)) -> Result<Exit> {
        output::answer(self.json, answer, show);
        Ok(Exit::Done)
    }
}

// Of a command that deposits.
#[derive(clap::Args, Deref)]
pub struct SendArgs {
    #[command(flatten)]
    pub receipts: Receipts,
    #[command(flatten)]
    #[deref]
    connection: Connection,
}

impl SendArgs {
    /// Deposits one message, and reports its receipt.
    pub async fn one(&self, deposit: impl Into<Deposit>) -> Result<Exit> {
        let (client, mut kept) = (self.client()?, self.receipts.open()?);
        kept.settle(0, Ok(client.deposit(&deposit.into()).await?));
        kept.report()
    }

    /// Deposits several. If the ledger stops answering, the receipts so far are still reported.
    pub async fn all(&self, deposits: &[Deposit]) -> Result<Exit> {
        let mut kept = self.receipts.open()?;
        let settled = |position, outcome| kept.settle(position, outcome);
        let sent = self.client()?.deposit_each(deposits, settled).await;
        let exit = kept.report()?;
        Ok(sent.map(|()| exit)?)
    }
}

#[derive(clap::Args)]
pub struct Insist {
    /// Give the order although the ledger does not know what it names
    #[arg(long)]
    insist: bool,
}

impl Insist {
    pub fn on(&self, order: Deposit) -> Deposit {
        if self.insist {
            order.insisting()
        } else {
            order
        }
    }
}

// Of a command that gives an order about something that the ledger should know.
#[derive(clap::Args, Deref)]
pub struct OrderArgs {
    #[command(flatten)]
    insist: Insist,
    #[command(flatten)]
    #[deref]
    send: SendArgs,
}

impl OrderArgs {
    pub async fn one(&self, order: impl Into<Deposit>) -> Result<Exit> {
        self.send.one(self.insist.on(order.into())).await
    }
}

// Of a command about an organisation's agents, or one agent.
#[derive(clap::Args)]
pub struct WhoseArgs {
    /// All agents enrolled under this name [default: your own organisation, or you]
    #[arg(
        long,
        visible_alias = "org",
        alias = "organization",
        value_name = "NAME",
        conflicts_with = "agent"
    )]
    pub organisation: Option<String>,
    /// One agent
    #[arg(long, value_name = "DID")]
    pub agent: Option<Did>,
}

// Of a command that takes dates.
#[derive(clap::Args)]
pub struct Zone {
    /// The time zone of the dates, such as Europe/Berlin or +02:00 [default: this computer's]
    #[arg(
        long,
        visible_alias = "tz",
        value_name = "ZONE",
        allow_hyphen_values = true
    )]
    zone: Option<String>,
}

impl Zone {
    pub fn calendar(&self) -> Result<Calendar> {
        let system = jiff::tz::TimeZone::system();
        let own = system.iana_name().or(system.is_unknown().then_some("UTC"));
        let name = self.zone.as_deref().or(own);
        let name = name.context("this computer's time zone has no name: give --zone")?;
        Calendar::new(name, jiff::Timestamp::now().as_millisecond()).map_err(|cause| anyhow!(cause))
    }

    /// When a day, or a time, that someone typed has passed, in RFC 3339.
    pub fn end_of(&self, date: Option<&str>) -> Result<Option<String>> {
        let Some(date) = date else { return Ok(None) };
        let period = self.calendar()?.period(None, Some(date));
        Ok(period.map_err(|cause| anyhow!(cause))?.until)
    }
}

/// Parses a flag whose value is one of an enum's names, however it is typed.
pub fn choice<T: std::str::FromStr + strum::VariantNames>(text: &str) -> Result<T, String> {
    let name = text.trim().replace(['-', ' '], "_");
    name.parse()
        .map_err(|_| format!("expected one of: {}", T::VARIANTS.join(", ")))
}

pub fn amount(text: &str) -> Result<Money, &'static str> {
    let words = text.split_whitespace().collect_tuple();
    let money =
        words.and_then(|(one, other)| Money::parse(one, other).or(Money::parse(other, one)));
    money.ok_or("expected a number and a currency, such as \"1250.50 CHF\", with a point for decimals and nothing between thousands")
}
