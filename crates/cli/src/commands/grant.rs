use anyhow::Result;
use counterfoil_client::{Deposit, Did};
use counterfoil_custody::{Aside, Give, Revoke, Scope};
use counterfoil_session::time::DAY_MS;

use crate::{
    choice,
    exit::{Exit, Refusal},
    flags::{ReadArgs, SendArgs},
    session_name,
    table::{Table, cell},
    timeline,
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
        #[arg(long, value_parser = choice::of::<Scope>, default_value = "evidence")]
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
    send: SendArgs,
}

pub async fn run(args: Args) -> Result<Exit> {
    let (to, give) = match args.action {
        Action::Give { to, scope, days } => (to, Some((scope, days))),
        Action::Revoke(to) => (to, None),
        Action::List { session, read } => return list(&session, &read).await,
    };
    let client = to.send.client()?;
    let session = session_name::resolve(&client, &to.session).await?;
    let aside = match give {
        Some((scope, days)) => {
            let expires_ms = jiff::Timestamp::now().as_millisecond() + i64::from(days) * DAY_MS;
            let expires = counterfoil_session::time::format_ms(expires_ms);
            Aside::Grant(Give {
                grantee: to.did,
                scope,
                expires,
            })
        }
        None => {
            let grants = client.grants(session.key).await?;
            let own = grants
                .iter()
                .find(|it| it.grantee == to.did && it.grantor == *client.signer().did());
            let own =
                own.ok_or_else(|| Refusal(format!("you have no grant in force to {}", to.did)))?;
            Aside::GrantRevocation(Revoke { grant: own.entry })
        }
    };
    to.send.one(Deposit::aside(&session, &aside)).await
}

async fn list(session: &str, read: &ReadArgs) -> Result<Exit> {
    let client = read.client()?;
    let key = session_name::resolve(&client, session).await?.key;
    read.print(&client.grants(key).await?, |grants| {
        if grants.is_empty() {
            return note!("No grants are in force.");
        }
        let mut table = Table::new(&["ENTRY", "TO", "SCOPE", "EXPIRES", "FROM"]);
        for it in grants {
            let expires = timeline::time(it.expires_ms);
            table.row([
                cell(it.entry),
                cell(&it.grantee),
                cell(it.scope),
                cell(expires),
                cell(&it.grantor),
            ]);
        }
        table.print();
    })
}
