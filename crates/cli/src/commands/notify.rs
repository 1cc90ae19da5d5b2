use anyhow::{Result, bail};
use counterfoil_client::{AddressStatus, Command, Contact, ContactStatus};

use crate::{exit::Exit, flags::SendArgs, output};

/// Show or change where you are told of complaints, erasures and deadlines
#[derive(clap::Args)]
#[command(after_help = "Examples:
  counterfoil notify --email desk@example.com
  counterfoil notify --webhook https://agent.example.com/notices --no-email
  counterfoil notify")]
pub struct Args {
    /// Send notices to this mailbox
    #[arg(long, value_name = "ADDRESS")]
    email: Option<String>,
    /// POST notices to this address
    #[arg(long, value_name = "URL")]
    webhook: Option<String>,
    /// Send no more mail
    #[arg(long, conflicts_with = "email")]
    no_email: bool,
    /// Call the webhook no more
    #[arg(long, conflicts_with = "webhook")]
    no_webhook: bool,
    #[command(flatten)]
    send: SendArgs,
}

pub async fn run(args: Args) -> Result<Exit> {
    let client = args.send.client()?;
    let before = client.contact().await?;
    if args.email.is_none() && args.webhook.is_none() && !args.no_email && !args.no_webhook {
        output::answer(args.send.receipts.json, &before, show);
        return Ok(Exit::Done);
    }
    if args.email.is_some() && !before.sends_mail {
        bail!(refusal!(
            "this ledger sends no mail: give a --webhook, or ask its operator to set up a mail server"
        ));
    }
    // The statement replaces both addresses, so it repeats the one that is to stay.
    let kept = |it: Option<AddressStatus>, ends: bool| it.filter(|_| !ends).map(|it| it.address);
    let is_new_webhook = args.webhook.is_some();
    let contact = Contact {
        email: args.email.or(kept(before.email, args.no_email)),
        webhook: args.webhook.or(kept(before.webhook, args.no_webhook)),
    };
    let exit = args.send.one(Command::Notify(contact)).await?;
    if exit == Exit::Done
        && is_new_webhook
        && let Some(problem) = client.contact().await?.webhook.and_then(|it| it.problem)
    {
        bail!(refusal!(
            "the webhook is recorded, but gets nothing. {problem}"
        ));
    }
    Ok(exit)
}

fn show(status: &ContactStatus) {
    for (name, given) in [("Email", &status.email), ("Webhook", &status.webhook)] {
        say!(
            "{name}: {}",
            given.as_ref().map_or("none", |it| &it.address)
        );
        let Some(given) = given else { continue };
        if given.waiting > 0 {
            let waiting = output::count(given.waiting, "notice waits", "notices wait");
            say!("  {waiting}.");
        }
        if let Some(problem) = &given.problem {
            say!("  {problem}");
        }
    }
    if !status.sends_mail && status.email.is_none() {
        note!("This ledger sends no mail.");
    }
}
