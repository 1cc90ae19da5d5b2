use anyhow::Result;
use counterfoil_client::{Command, Did};
use counterfoil_governance::{DeclareSystem, Intervention, SystemRole, SystemView};

use crate::{
    exit::Exit,
    flags::{OrderArgs, ReadArgs, WhoseArgs, choice},
    table::{self, or_dash},
};

/// Declare the AI system behind an agent, or record that a person stepped in
#[derive(clap::Args)]
#[command(after_help = "Examples:
  counterfoil system declare 'Procurement agent' 2.1 --role deployer --signer buyer.jwk
  counterfoil system intervene stop --agent did:web:buyer.example --session renewal-7 --signer officer.jwk
  counterfoil system list --organisation Acme --data ledger")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// State which system and version runs the agent from now on
    Declare {
        /// The system's name
        name: String,
        /// Its version
        version: String,
        /// Your organisation's part: provider, deployer or both
        #[arg(long, value_parser = choice::<SystemRole>)]
        role: SystemRole,
        /// Your own assessment, if you have made one: yes or no
        #[arg(long, value_name = "YES|NO", value_parser = clap::builder::BoolishValueParser::new())]
        high_risk: Option<bool>,
        #[command(flatten)]
        of: AgentArgs,
    },
    /// Record that a person approved, overrode or stopped the agent. It changes no session
    Intervene {
        /// approve, override or stop
        #[arg(value_parser = choice::<counterfoil_governance::Action>)]
        action: counterfoil_governance::Action,
        /// Who stepped in, if not you: a name, a post or a staff number
        #[arg(long)]
        person: Option<String>,
        /// Its key, the start of its key, or its id
        #[arg(long)]
        session: Option<String>,
        #[command(flatten)]
        of: AgentArgs,
    },
    /// List the declared systems
    List(ListArgs),
}

#[derive(clap::Args)]
pub(super) struct AgentArgs {
    /// The agent, if you are its officer or the operator [default: you]
    #[arg(long, value_name = "DID")]
    agent: Option<Did>,
    #[command(flatten)]
    pub send: OrderArgs,
}

impl AgentArgs {
    pub fn agent(&self) -> Result<Did> {
        let client = self.send.client()?;
        Ok(self.agent.as_ref().unwrap_or(client.signer().did()).clone())
    }
}

#[derive(clap::Args)]
pub(super) struct ListArgs {
    #[command(flatten)]
    whose: WhoseArgs,
    #[command(flatten)]
    pub read: ReadArgs,
}

impl ListArgs {
    pub async fn systems(&self) -> Result<Vec<SystemView>> {
        let (client, of) = (self.read.client()?, &self.whose);
        let systems = client.systems(of.organisation.as_deref(), of.agent.as_ref());
        Ok(systems.await?)
    }
}

pub async fn run(args: Args) -> Result<Exit> {
    match args.action {
        Action::Declare {
            name,
            version,
            role,
            high_risk,
            of,
        } => {
            let command = Command::DeclareSystem(DeclareSystem {
                agent: of.agent()?,
                name: name.trim().into(),
                version: version.trim().into(),
                role,
                high_risk,
            });
            of.send.one(command).await
        }
        Action::Intervene {
            action,
            person,
            session,
            of,
        } => {
            let agent = of.agent()?;
            let session = match session {
                Some(name) => Some(of.send.session(&name).await?.key),
                None => None,
            };
            let command = Command::Intervention(Intervention {
                agent,
                action,
                person: person.map(|name| name.trim().into()),
                session,
            });
            of.send.one(command).await
        }
        Action::List(listing) => {
            let systems = listing.systems().await?;
            let declared = Vec::from_iter(systems.into_iter().filter_map(|it| it.declared));
            listing.read.print(&declared, |declared| {
                if declared.is_empty() {
                    say!("No system has been declared.");
                }
                table::list(declared, |row, it| {
                    let risk = it.high_risk.map(|high| if high { "yes" } else { "no" });
                    row.column("SYSTEM", &it.name)
                        .column("VERSION", &it.version)
                        .column("ROLE", it.role)
                        .column("HIGH-RISK", or_dash(risk))
                        .column("AGENT", &it.agent);
                });
            })
        }
    }
}
