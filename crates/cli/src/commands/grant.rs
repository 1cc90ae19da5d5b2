use anyhow::Result;
use counterfoil_client::Did;
use counterfoil_custody::{Aside, Give, Revoke, Scope};
use counterfoil_session::time::{self, DAY_MS};

use super::speaking::{ForParty, Speaking};
use crate::{
    exit::Exit,
    flags::{ReadArgs, SendArgs, choice},
    table, timeline,
};

/// Let someone read a session of yours, for a time
#[derive(clap::Args)]
#[command(after_help = "Examples:
  counterfoil grant give renewal-7 did:web:counsel.example --scope full --days 30
  counterfoil grant list renewal-7
  counterfoil grant revoke renewal-7 did:web:counsel.example")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a grant, or replace yours to the same DID. The other party can see it
    Give {
        #[command(flatten)]
        to: Grantee,
        /// record: the deal; evidence: every entry and the bundle; full: the exhibits' files too
        #[arg(long, value_parser = choice::<Scope>, default_value = "evidence")]
        scope: Scope,
        /// How long it lasts, up to 366
        #[arg(long, default_value_t = 30)]
        days: u16,
    },
    /// End your grant to a DID, at once
    Revoke(Grantee),
    /// List the grants in force
    List {
        /// Its key, the start of its key, or its id
        session: String,
        #[command(flatten)]
        read: ReadArgs,
    },
}

#[derive(clap::Args)]
struct Grantee {
    /// Its key, the start of its key, or its id
    session: String,
    /// The reader, who need not be enrolled
    did: Did,
    #[command(flatten)]
    party: ForParty,
    #[command(flatten)]
    send: SendArgs,
}

impl Grantee {
    async fn speaking(&self) -> Result<Speaking> {
        let session = self.send.session(&self.session).await?;
        self.party.of(&self.send.client()?, session).await
    }
}

pub async fn run(args: Args) -> Result<Exit> {
    match args.action {
        Action::Give { to, scope, days } => {
            let speaking = to.speaking().await?;
            let expires_ms = jiff::Timestamp::now().as_millisecond() + i64::from(days) * DAY_MS;
            let give = Aside::Grant(Give {
                grantee: to.did,
                scope,
                expires: time::format_ms(expires_ms),
            });
            to.send.one(speaking.say(&give)).await
        }
        Action::Revoke(to) => {
            let (client, speaking) = (to.send.client()?, to.speaking().await?);
            let mut grants = client.grants(speaking.session.key).await?.into_iter();
            let own = grants.find(|it| it.grantee == to.did && it.grantor == speaking.name);
            let own = own.ok_or_else(|| refusal!("you have no grant in force to {}", to.did))?;
            let revoke = Aside::GrantRevocation(Revoke {
                grant_hash: Some(own.hash),
                grant: None,
            });
            to.send.one(speaking.say(&revoke)).await
        }
        Action::List { session, read } => list(&session, &read).await,
    }
}

async fn list(session: &str, read: &ReadArgs) -> Result<Exit> {
    let key = read.session(session).await?.key;
    read.print(&read.client()?.grants(key).await?, |grants| {
        if grants.is_empty() {
            return note!("No grants are in force.");
        }
        table::list(grants, |row, it| {
            row.column("ENTRY", it.entry)
                .column("TO", &it.grantee)
                .column("SCOPE", it.scope)
                .column("EXPIRES", timeline::time(it.expires_ms))
                .column("FROM", &it.grantor);
        });
    })
}
