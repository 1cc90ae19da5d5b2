use std::path::PathBuf;

use anyhow::{Context, Result};
use counterfoil_client::{CheckedReceipt, Client, Command, Deposit, Did, Role};
use counterfoil_governance::{EndAuthorisation, OfficerView};
use counterfoil_session::authorisation::Authorise;

use crate::{
    exit::Exit,
    flags::{SendArgs, Zone},
    keys, output, table, timeline,
};

/// As an agent, let an officer of your organisation speak for you in disputes
#[derive(clap::Args)]
#[command(
    after_help = "Get the DID from the officer herself. With none, this lists whom you have authorised.

Examples:
  counterfoil authorise did:key:z6MkhaXgBZDvotDkL5257faiztiGiC2QtKLGpbnnEGta2doK --name 'Legal desk' --signer buyer.jwk
  counterfoil authorise did:key:z6MkhaXgBZDvotDkL5257faiztiGiC2QtKLGpbnnEGta2doK --end --signer buyer.jwk
  counterfoil authorise --signer buyer.jwk"
)]
pub struct Args {
    /// The officer, whom the operator has enrolled
    #[arg(requires = "order")]
    officer: Option<Did>,
    /// What the evidence calls her, on your word
    #[arg(long, group = "order", requires = "officer")]
    name: Option<String>,
    /// Let the evidence name your organisation too, which the other party cannot otherwise read
    #[arg(long, requires = "name")]
    with_organisation: bool,
    /// The last day on which she may speak [default: until you end it]
    #[arg(long, value_name = "DATE", requires = "name")]
    until: Option<String>,
    /// End her authorisation. What she has said stands
    #[arg(long, group = "order", requires = "officer")]
    end: bool,
    #[command(flatten)]
    zone: Zone,
    #[command(flatten)]
    send: SendArgs,
}

pub async fn run(args: Args) -> Result<Exit> {
    let agent = args.send.client()?;
    let own = agent.agent(agent.signer().did()).await?;
    let Some(officer) = args.officer else {
        return Ok(list(&own.officers, args.send.receipts.json));
    };
    // Her present authorisation may name her invitation.
    let mut present = own.officers.into_iter();
    let officer = present
        .rfind(|it| it.did == officer)
        .map_or(officer, |it| it.named);
    let order = match args.name {
        Some(name) => Command::Authorise(Authorise {
            officer,
            name,
            organisation: own.organisation.filter(|_| args.with_organisation),
            expires: args.zone.end_of(args.until.as_deref())?,
        }),
        None => Command::EndAuthorisation(EndAuthorisation { officer }),
    };
    args.send.one(order).await
}

/// With no date, and no organisation.
pub fn order(officer: &Did, name: &str) -> Deposit {
    Command::Authorise(Authorise {
        officer: officer.clone(),
        name: name.into(),
        organisation: None,
        expires: None,
    })
    .into()
}

fn list(officers: &Vec<OfficerView>, json: bool) -> Exit {
    output::answer(json, officers, |officers| {
        if officers.is_empty() {
            return note!("Nobody is authorised to speak for this agent.");
        }
        table::list(officers, |row, it| {
            row.column("NAME", &it.name)
                .column("DID", &it.did)
                .column("EXPIRES", table::or_dash(it.expires_ms.map(timeline::time)))
                .column("ENTRY", it.entry);
        });
    });
    Exit::Done
}

// Of a command that enrols or invites an officer.
#[derive(clap::Args)]
pub struct SpeaksFor {
    /// An agent's private key, with which to authorise this officer in the same step. Repeat it for several
    #[arg(long, value_name = "FILE", requires = "name")]
    speaks_for: Vec<PathBuf>,
}

impl SpeaksFor {
    /// Checked before the officer is enrolled, so that a wrong file leaves nothing half done.
    pub async fn agents(&self, operator: &Client, officer_of: Option<&str>) -> Result<Vec<Client>> {
        let mut agents = Vec::new();
        for path in &self.speaks_for {
            let organisation = officer_of.context("--speaks-for is only for an officer")?;
            let agent = operator.acting_as(keys::signer(path, None)?);
            let did = agent.signer().did();
            let view = agent.agent(did).await?;
            if view.role != Some(Role::Agent) || view.organisation.as_deref() != Some(organisation)
            {
                return Err(refusal!(
                    "{did}, whose key is {}, is not enrolled as an agent of {organisation}",
                    path.display()
                )
                .into());
            }
            agents.push(agent);
        }
        Ok(agents)
    }
}

/// Has each of `agents` sign for `officer`, unless the order that seats her, the first of `receipts`,
/// was refused. What was signed before an error stays in `receipts`.
pub async fn by_each(
    agents: &[Client],
    (officer, name): (&Did, &str),
    receipts: &mut Vec<CheckedReceipt>,
) -> Result<()> {
    if !receipts[0].accepted() {
        return Ok(());
    }
    for agent in agents {
        receipts.push(agent.deposit(&order(officer, name)).await?);
    }
    Ok(())
}
