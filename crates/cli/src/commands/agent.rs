use anyhow::Result;
use counterfoil_client::{Command, Confidant, Did, ShareExperience};
use counterfoil_governance::{
    AccessKind, AgentView, PeopleQuery, PersonView, RevokeKey, StatusChange,
};
use counterfoil_session::{Moment, time};
use counterfoil_statement::KeyId;

use crate::{
    exit::Exit,
    flags::{OrderArgs, ReadArgs, SendArgs},
    output::Tone,
    paging::Paging,
    table::{self, Table, or_dash},
    timeline,
};

/// List who has access, show an agent's standing and keys, or change them
#[derive(clap::Args)]
#[command(after_help = "Examples:
  counterfoil agent list --data ledger
  counterfoil agent list techcorp officer --kind person --data ledger
  counterfoil agent show did:web:seller.example --data ledger
  counterfoil agent share did:web:partner.example --signer buyer.jwk
  counterfoil agent revoke-key did:web:seller.example#key-1 --signer seller.jwk
  counterfoil agent quarantine did:web:seller.example --ground 'Incident 17' --data ledger
  counterfoil agent release did:web:seller.example --data ledger
  counterfoil agent revoke did:web:seller.example --ground 'Contract ended' --data ledger
  counterfoil agent unpin did:web:seller.example --data ledger")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// As the operator, an officer or an auditor, list who has access and who is invited, newest first
    List(List),
    /// Show its standing, and each key that the ledger knows of it
    Show {
        /// The agent
        did: Did,
        #[command(flatten)]
        read: ReadArgs,
    },
    /// Let others rely on your agent's word. They can then work out whom it dealt with and how it went
    Share(Share),
    /// As the operator or the agent itself, revoke one key for good
    RevokeKey {
        /// The key's id, or the key itself as a did:key
        #[arg(value_name = "KEY")]
        revoked: KeyId,
        /// Whose key it is, if KEY is a did:key that a DID document lists
        #[arg(long, value_name = "DID")]
        of: Option<Did>,
        #[command(flatten)]
        why: GroundArgs,
    },
    /// As the operator, revoke the agent and all its keys for good, or an invitation and whoever used it
    Revoke(Subject),
    /// As the operator, let it only answer, withdraw and read
    Quarantine(Subject),
    /// As the operator, end its quarantine
    Release(Subject),
    /// As the operator, drop its pinned document, so that its host is asked again
    Unpin(Subject),
}

#[derive(clap::Args)]
struct List {
    /// Only those with each of these in their name, role, organisation, status or DID
    #[arg(value_name = "WORD")]
    words: Vec<String>,
    /// Only of this kind: person, agent or invitation
    #[arg(long, value_parser = kind)]
    kind: Option<AccessKind>,
    #[command(flatten)]
    paging: Paging,
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("whom").required(true))]
struct Share {
    /// Up to 64 callers. They replace those that you named before
    #[arg(value_name = "DID", group = "whom")]
    with: Vec<Did>,
    /// Share with every admitted caller
    #[arg(long, group = "whom")]
    everyone: bool,
    /// Share no more
    #[arg(long, group = "whom")]
    nobody: bool,
    #[command(flatten)]
    send: SendArgs,
}

#[derive(clap::Args)]
struct Subject {
    /// The agent
    did: Did,
    #[command(flatten)]
    why: GroundArgs,
}

#[derive(clap::Args)]
struct GroundArgs {
    /// Why. The evidence of each of the agent's sessions shows it
    #[arg(long, value_name = "TEXT")]
    ground: Option<String>,
    #[command(flatten)]
    send: OrderArgs,
}

impl Subject {
    async fn send(self, command: fn(StatusChange) -> Command) -> Result<Exit> {
        let (did, ground) = (self.did, self.why.ground);
        let change = StatusChange { did, ground };
        self.why.send.one(command(change)).await
    }
}

pub async fn run(args: Args) -> Result<Exit> {
    match args.action {
        Action::List(args) => list(args).await,
        Action::Show { did, read } => {
            let client = read.client()?;
            let agent = client.agent(&did).await?;
            // Any DID is active until the operator says otherwise, and so is a mistyped one.
            let scored = match agent.enrolled || agent.invitation.is_some() || read.json {
                true => None,
                false => client.reputation(&did, &Default::default()).await.ok(),
            };
            match scored.as_ref().and_then(|it| it.unknown.as_ref()) {
                Some(unknown) => read.print(&agent, |_| note!("{unknown}")),
                None => read.print(&agent, show),
            }
        }
        Action::Share(args) => {
            let named = args.with.into_iter().map(Confidant::One);
            let with = named
                .chain(args.everyone.then_some(Confidant::Everyone))
                .collect();
            args.send
                .one(Command::ShareExperience(ShareExperience { with }))
                .await
        }
        Action::RevokeKey { revoked, of, why } => {
            let did = of.unwrap_or_else(|| revoked.did().clone());
            let (key, ground) = (revoked, why.ground);
            let command = Command::RevokeKey(RevokeKey { did, key, ground });
            why.send.one(command).await
        }
        Action::Revoke(subject) => subject.send(Command::RevokeAgent).await,
        Action::Quarantine(subject) => subject.send(Command::Quarantine).await,
        Action::Release(subject) => subject.send(Command::Release).await,
        Action::Unpin(subject) => subject.send(Command::Unpin).await,
    }
}

fn kind(name: &str) -> Result<AccessKind, &'static str> {
    name.parse().or(Err("expected person, agent or invitation"))
}

async fn list(args: List) -> Result<Exit> {
    let (range, read) = (args.paging.query(), &args.paging.read);
    let query = PeopleQuery {
        kind: args.kind,
        did: None,
        q: (!args.words.is_empty()).then(|| args.words.join(" ")),
        cursor: range.cursor,
        limit: range.limit,
    };
    let page = read.client()?.people(query).await?;
    read.print(&page, |page| {
        if page.people.is_empty() {
            return note!("Nobody is found.");
        }
        table::list(&page.people, fill);
        if let Some(cursor) = page.next {
            note!("There may be more: add --all, or --cursor {cursor}");
        }
    })
}

fn fill(row: &mut Table, person: &PersonView) {
    let status = match person.kind {
        AccessKind::Invitation => format!("invitation {}", person.status),
        _ => person.status.to_string(),
    };
    row.column("NAME", or_dash(person.name.as_ref()))
        .column("ROLE", or_dash(person.role))
        .column("ORGANISATION", or_dash(person.organisation.as_ref()))
        .column("STATUS", status)
        .column("SINCE", timeline::time(person.since_ms))
        .column("DID", &person.did);
    for officer in &person.officers {
        let until = officer
            .expires_ms
            .map(|ms| format!(" until {}", timeline::time(ms)));
        let (name, until) = (&officer.name, until.unwrap_or_default());
        row.remark(Tone::Faint.cell(format!("It has authorised {name} to speak for it{until}")));
    }
    if let Some(did) = &person.used_by {
        row.remark(Tone::Faint.cell(format!("Used by {did}")));
    }
}

fn show(agent: &AgentView) {
    let since = |at: Moment| format!(" since entry {}, {}", at.entry, time::format_ms(at.time_ms));
    let changed = agent.since.map(since).unwrap_or_default();
    let standing = format!("{}{changed}", agent.standing);
    let mut table = Table::default();
    table.field("Agent", &agent.did).field("Standing", standing);
    table.field("Enrolled", if agent.enrolled { "yes" } else { "no" });
    if let Some(name) = &agent.name {
        table.field("Name", name);
    }
    if let Some(role) = agent.role {
        table.field("Role", role);
    }
    if let Some(name) = &agent.organisation {
        table.field("Organisation", name);
    }
    if let Some(invitation) = &agent.invitation {
        let used = invitation
            .redeemed_by
            .as_ref()
            .map(|did| format!("used by {did}"));
        table.field("Invitation", used.as_deref().unwrap_or("not used"));
    }
    for confidant in &agent.shares_with {
        table.field("Shares with", String::from(confidant.clone()));
    }
    for key in &agent.keys {
        let state = match (key.revoked, key.retired) {
            (Some(at), _) => Tone::Bad.cell(format!("revoked{}", since(at))),
            (None, Some(at)) => Tone::Doubtful.cell(format!("retired{}", since(at))),
            (None, None) => Tone::Good.cell("in force"),
        };
        table.field("Key", &key.id);
        if let Some((source, entry)) = key.source.zip(key.document) {
            table.field("", format!("{}, {source} in entry {entry}", key.key));
        }
        table.remark(state);
    }
    table.print();
}
