//! The flags that the dispute's commands share: which session, and what to say in it.

use anyhow::Result;
use counterfoil_client::{Client, Deposit, Did, SessionView};
use counterfoil_custody::{Aside, Remedy};
use counterfoil_session::Money;

use crate::{
    commands::speaking::{ForParty, Speaking},
    connection::Connection,
    exit::Exit,
    flags::{Zone, amount},
    receipts::Receipts,
};

#[derive(clap::Args)]
pub struct SessionArgs {
    /// Its key, the start of its key, or its id
    pub session: String,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Args)]
pub struct AsideArgs {
    /// Your own words, which all who may read the session can read
    #[arg(long, allow_hyphen_values = true)]
    pub text: Option<String>,
    #[command(flatten)]
    pub session: SpeakerArgs,
    #[command(flatten)]
    pub receipts: Receipts,
}

#[derive(clap::Args)]
pub struct SpeakerArgs {
    #[command(flatten)]
    party: ForParty,
    #[command(flatten)]
    session: SessionArgs,
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("remedy").multiple(true).requires_all(["owed_by", "due"]))]
pub struct RemedyArgs {
    /// A remedy: what is to be paid, such as "1250.50 CHF"
    #[arg(long, value_name = "AMOUNT", value_parser = amount, group = "remedy")]
    pay: Option<Money>,
    /// A remedy: what is to be done
    #[arg(long = "do", value_name = "TEXT", group = "remedy")]
    action: Option<String>,
    /// The party that owes the remedy
    #[arg(long, value_name = "DID", requires = "remedy")]
    owed_by: Option<Did>,
    /// The last day for it
    #[arg(long, value_name = "DATE", requires = "remedy")]
    due: Option<String>,
    #[command(flatten)]
    zone: Zone,
}

impl RemedyArgs {
    pub fn read(self) -> Result<Option<Box<Remedy>>> {
        let given = self.owed_by.zip(self.zone.end_of(self.due.as_deref())?);
        Ok(given.map(|(by, due)| {
            Box::new(Remedy {
                by,
                amount: self.pay,
                action: self.action,
                due,
            })
        }))
    }
}

impl SpeakerArgs {
    pub async fn find(&self) -> Result<(Client, Speaking)> {
        let (client, session) = self.session.find().await?;
        let speaking = self.party.of(&client, session).await?;
        Ok((client, speaking))
    }
}

impl SessionArgs {
    pub async fn find(&self) -> Result<(Client, SessionView)> {
        let session = self.connection.session(&self.session).await?;
        Ok((self.connection.client()?, session))
    }
}

impl AsideArgs {
    pub async fn say(&self, aside: impl FnOnce(String) -> Aside) -> Result<Exit> {
        self.say_in(|_, _, text| aside(text)).await
    }

    /// For one that depends on the session, or on whose word it is.
    pub async fn say_in(
        &self,
        aside: impl FnOnce(&SessionView, &Did, String) -> Aside,
    ) -> Result<Exit> {
        let (client, speaking) = self.session.find().await?;
        let aside = aside(
            &speaking.session,
            &speaking.name,
            self.text.clone().unwrap_or_default(),
        );
        send(&client, &speaking.say(&aside), &self.receipts).await
    }
}

pub async fn send(client: &Client, deposit: &Deposit, receipts: &Receipts) -> Result<Exit> {
    let mut kept = receipts.open()?;
    let receipt = client.deposit(deposit).await?;
    if receipt.is_repeat() {
        note!(
            "You had said just this before, so it changes nothing. To say it anew, use another --text."
        );
    }
    kept.settle(0, Ok(receipt));
    kept.report()
}
