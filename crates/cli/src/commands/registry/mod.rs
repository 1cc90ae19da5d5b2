mod search;
mod show;

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use counterfoil_client::{AgentRecord, Client, Did, RegistryMessage, RegistryQuery};
use counterfoil_registry::{
    Attest, LONGEST_DAYS, Name, Register, Release, Renew, Revoke, USUAL_DAYS,
};
use counterfoil_session::time::{self, DAY_MS};

use crate::{
    connection::Connection,
    exit::Exit,
    flags::{OrderArgs, ReadArgs, SendArgs},
    input, output,
};

/// List your agent in the registry, or find others
#[derive(clap::Args)]
#[command(after_help = "Examples:
  counterfoil registry register agent-card.json --name babel
  counterfoil registry update agent-card.json
  counterfoil registry renew
  counterfoil registry heartbeat
  counterfoil registry revoke
  counterfoil registry search contracts --capability translation --where to=fr --where 'pages>=50'
  counterfoil registry show babel
  counterfoil registry peers babel
  counterfoil registry attest did:web:babel.example legal-certification --data ledger
  counterfoil registry release-names did:web:babel.example --data ledger
  counterfoil registry zone --nameserver ns1.acme.example > agents.zone")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the signer, from a record, an A2A agent card or an ACDP registration
    Register {
        #[command(flatten)]
        source: Source,
        /// How long it lasts, up to 366 [default: 90]
        #[arg(long, value_parser = days())]
        days: Option<i64>,
    },
    /// Replace your record. It keeps its name unless the file or --name gives one
    Update(Source),
    /// Keep your record listed
    Renew {
        /// For how long from now, up to 366
        #[arg(long, value_parser = days(), default_value_t = USUAL_DAYS)]
        days: i64,
        #[command(flatten)]
        send: SendArgs,
    },
    /// Withdraw your record. Its name stays yours
    Revoke(SendArgs),
    /// Say that your agent is alive. It adds nothing to the log
    Heartbeat(ReadArgs),
    /// Find agents that meet all that you ask
    Search(search::Args),
    /// Show one agent's record
    Show(Subject),
    /// List agents that offer what this one offers
    Peers(Subject),
    /// Print the DNS zone, with each named agent's SRV and TXT records
    Zone {
        /// The host that will serve the zone
        #[arg(long, value_name = "HOST", default_value = "localhost")]
        nameserver: String,
        #[command(flatten)]
        connection: Connection,
    },
    /// As the operator, state that an agent holds a credential
    Attest {
        /// The agent
        did: Did,
        /// The credential's name
        credential: String,
        /// When it ends, in RFC 3339
        #[arg(long, value_name = "TIME")]
        expires: Option<String>,
        /// State that it no longer holds it
        #[arg(long)]
        revoked: bool,
        #[command(flatten)]
        send: OrderArgs,
    },
    /// As the operator, withdraw an agent's record and let others take its names
    ReleaseNames {
        /// The agent
        did: Did,
        #[command(flatten)]
        send: SendArgs,
    },
}

#[derive(clap::Args)]
struct Source {
    /// JSON, or - for standard input
    file: PathBuf,
    /// The name to take: one DNS label, or the domain of your did:web
    #[arg(long)]
    name: Option<Name>,
    /// Print the record, and deposit nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    send: SendArgs,
}

#[derive(clap::Args)]
struct Subject {
    /// Its DID, name or ANS name
    agent: String,
    #[command(flatten)]
    read: ReadArgs,
}

fn days() -> clap::builder::RangedI64ValueParser<i64> {
    clap::value_parser!(i64).range(1..=LONGEST_DAYS)
}

/// A little short of it, so that the longest term holds on a ledger whose clock is behind.
fn in_days(days: i64) -> String {
    const SKEW_SECONDS: i64 = 300;
    let now = jiff::Timestamp::now().as_second() - SKEW_SECONDS;
    time::format_ms(now * 1000 + days * DAY_MS)
}

impl Source {
    fn read(&self, client: &Client) -> Result<AgentRecord> {
        let unusable = |cause| anyhow!("{} cannot be used: {cause}", self.file.display());
        let record = AgentRecord::import(input::json(&self.file)?, client.signer().did());
        let mut record = record.map_err(unusable)?;
        record.name = self.name.clone().or(record.name);
        record.check().map_err(unusable)?;
        Ok(record)
    }

    async fn send(
        self,
        record: AgentRecord,
        message: impl FnOnce(AgentRecord) -> RegistryMessage,
    ) -> Result<Exit> {
        if record.name.is_none() {
            note!("The record has no name, so DNS will not have it. Give one with --name.");
        }
        if self.dry_run {
            output::indented_json(&record);
            return Ok(Exit::Done);
        }
        self.send.one(message(record)).await
    }
}

impl Subject {
    async fn did(&self, client: &Client) -> Result<Did> {
        let agent = self.agent.trim();
        if agent.starts_with("did:") {
            return Ok(agent.parse()?);
        }
        let query = RegistryQuery {
            name: Some(Name::read(agent).map_err(|it| anyhow!(it))?.to_string()),
            ..RegistryQuery::default()
        };
        let found = client.search_registry(query).await?.agents.pop();
        let absent = || refusal!("no listed agent has the name {agent}");
        Ok(found.ok_or_else(absent)?.did)
    }
}

pub async fn run(args: Args) -> Result<Exit> {
    match args.action {
        Action::Register { source, days } => {
            let client = source.send.client()?;
            let mut record = source.read(&client)?;
            record.name = record.name.or(Name::of_domain(client.signer().did()));
            let expires = days.map(in_days);
            let register = |record| RegistryMessage::Register(Register { record, expires }.into());
            source.send(record, register).await
        }
        Action::Update(source) => {
            let client = source.send.client()?;
            let mut record = source.read(&client)?;
            if record.name.is_none() {
                let held = client.registration(client.signer().did()).await?;
                record.name = held.record.name;
            }
            source.send(record, RegistryMessage::update).await
        }
        Action::Renew { days, send } => {
            let expires = in_days(days);
            send.one(RegistryMessage::Renew(Renew { expires })).await
        }
        Action::Revoke(send) => send.one(RegistryMessage::Revoke(Revoke {})).await,
        Action::Attest {
            did,
            credential,
            expires,
            revoked,
            send,
        } => {
            let attest = Attest {
                did,
                credential,
                expires,
                revoked,
            };
            send.one(RegistryMessage::Attest(attest)).await
        }
        Action::ReleaseNames { did, send } => {
            let release = RegistryMessage::ReleaseNames(Release { did });
            send.one(release).await
        }
        Action::Heartbeat(read) => read.print(&read.client()?.heartbeat().await?, |beat| {
            say!("Heard. Listed until {}.", time::format_ms(beat.expires_ms))
        }),
        Action::Search(search) => search::run(search).await,
        Action::Show(subject) => {
            let client = subject.read.client()?;
            let agent = client.registration(&subject.did(&client).await?).await?;
            subject.read.print(&agent, show::one)
        }
        Action::Peers(subject) => {
            let client = subject.read.client()?;
            let peers = client.peers(&subject.did(&client).await?).await?;
            subject.read.print(&peers, show::page)
        }
        Action::Zone {
            nameserver,
            connection,
        } => {
            let zone = connection.client()?.dns_zone(&nameserver).await?;
            output::lines(&zone);
            Ok(Exit::Done)
        }
    }
}
