use anyhow::Result;
use counterfoil_client::{
    Command, Did, Erase, EraseAgent, ObjectToErasure, RequestErasure, RetentionQuery, SessionKey,
};

use crate::{
    exit::Exit, flags::SendArgs, output::Tone, paging::Paging, session_name, table::or_dash,
    timeline,
};

/// Erase a session or an agent, or ask for that. Nothing brings it back
#[derive(clap::Args)]
#[command(after_help = "Examples:
  counterfoil erase request 3fa9c2 --signer buyer.jwk
  counterfoil erase object 3fa9c2 --ground 'The warranty still runs' --signer seller.jwk
  counterfoil erase requests --signer officer.jwk
  counterfoil erase session 3fa9c2 --ground 'GDPR 17(1)(a), ticket 481' --data ledger
  counterfoil erase agent did:web:seller.example --ground 'Ticket 482' --data ledger
  counterfoil erase list --data ledger")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// As a party or its officer, ask that a session be erased in 30 days
    Request(RequestArgs),
    /// As a party or its officer, object to the other's request or the policy's notice, or withdraw your own request
    #[command(visible_alias = "withdraw")]
    Object(RequestArgs),
    /// List the pending requests, newest first
    Requests(Paging),
    /// As the operator, erase a session now. Its outcomes stay
    Session {
        /// Its key, the start of its key, or its id
        session: String,
        #[command(flatten)]
        why: EraseArgs,
    },
    /// As the operator, erase an agent now, with all its sessions and their outcomes
    Agent {
        /// It can never be used on this ledger again
        did: Did,
        #[command(flatten)]
        why: EraseArgs,
    },
    /// List what has been erased, newest first
    List(Paging),
}

#[derive(clap::Args)]
struct RequestArgs {
    /// Its key, the start of its key, or its id
    session: String,
    /// Why. The other party can read it
    #[arg(long, value_name = "TEXT")]
    ground: Option<String>,
    #[command(flatten)]
    send: SendArgs,
}

#[derive(clap::Args)]
struct EraseArgs {
    /// Why. It stays for ever, so give a reference and no name
    #[arg(long, value_name = "TEXT")]
    ground: String,
    #[command(flatten)]
    send: SendArgs,
}

impl RequestArgs {
    async fn send(self, command: fn(SessionKey, Option<String>) -> Command) -> Result<Exit> {
        let session = self.send.session(&self.session).await?.key;
        self.send.one(command(session, self.ground)).await
    }
}

async fn erase(send: &SendArgs, command: Command) -> Result<Exit> {
    let exit = send.one(command).await?;
    let newest = RetentionQuery {
        cursor: None,
        limit: Some(1),
    };
    let erasures = send.client()?.erasures(newest).await?;
    if erasures.items.iter().any(|it| !it.purged) {
        note!(
            "Erased data is still leaving the files; `counterfoil erase list` shows when it has."
        );
    }
    Ok(exit)
}

pub async fn run(args: Args) -> Result<Exit> {
    match args.action {
        Action::Request(asked) => {
            let request =
                |session, ground| Command::RequestErasure(RequestErasure { session, ground });
            asked.send(request).await
        }
        Action::Object(asked) => {
            let object =
                |session, ground| Command::ObjectToErasure(ObjectToErasure { session, ground });
            asked.send(object).await
        }
        Action::Session { session, why } => {
            let (session, ground) = (why.send.session(&session).await?.key, why.ground);
            erase(&why.send, Command::Erase(Erase { session, ground })).await
        }
        Action::Agent { did, why } => {
            let ground = why.ground;
            erase(&why.send, Command::EraseAgent(EraseAgent { did, ground })).await
        }
        Action::Requests(paging) => {
            let client = paging.read.client()?;
            let page = client.erasure_requests(paging.query()).await?;
            paging.show(&page, "pending requests", |row, request| {
                row.column("ENTRY", request.entry)
                    .column("ASKED", timeline::time(request.time_ms))
                    .column(
                        "DUE",
                        or_dash((!request.suspended).then(|| timeline::time(request.due_ms))),
                    )
                    .column("SESSION", session_name::short(request.session))
                    .column("FOR", &request.party);
            })
        }
        Action::List(paging) => {
            let page = paging.read.client()?.erasures(paging.query()).await?;
            paging.show(&page, "erasures", |row, erasure| {
                let subject = session_name::short(erasure.subject);
                let files = match erasure.purged {
                    true => Tone::Good.cell("purged"),
                    false => Tone::Doubtful.cell("purging"),
                };
                row.column("ENTRY", erasure.entry)
                    .column("ERASED", timeline::time(erasure.time_ms))
                    .column("WHAT", format!("{} {subject}", erasure.of))
                    .column("BASIS", erasure.basis)
                    .column("FILES", files)
                    .column("GROUND", or_dash(erasure.ground.as_ref()));
            })
        }
    }
}
