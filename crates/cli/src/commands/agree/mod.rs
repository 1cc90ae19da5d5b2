mod propose;
mod standing;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use counterfoil_client::{Act, Deposit};
use serde_json::json;

use self::standing::{Standing, hash_of, print_terms};
use crate::{exit::Exit, flags::SendArgs};

/// To accept a proposal with only these, it is enough to have read the file.
const PLAIN: [&str; 5] = ["document_sha256", "title", "reference", "ledger", "expires"];

/// Agree to a document with someone, and then record its delivery
#[derive(clap::Args)]
#[command(after_help = "Examples:
  counterfoil agree propose contract.pdf --to did:web:seller.example --id lease-12
  counterfoil agree accept lease-12 contract.pdf
  counterfoil agree decline lease-12
  counterfoil agree withdraw lease-12
  counterfoil agree deliver lease-12
  counterfoil agree confirm lease-12

The ledger gets a file's SHA-256 and never the file, so send that yourself and keep it.")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Sign a file and put it to someone. In a session that exists, this counters or amends its proposal
    Propose(Box<propose::Args>),
    /// Sign the other party's proposal
    Accept {
        #[command(flatten)]
        at: Session,
        /// Your copy of its file, which must be the one that was proposed
        file: Option<PathBuf>,
        /// Its hash, which shows that you have read any terms beside the file. Without this they are printed
        #[arg(long, value_name = "HASH", allow_hyphen_values = true)]
        proposal: Option<String>,
    },
    /// Turn down the other party's proposal
    Decline(Session),
    /// Take back each proposal of yours that has no answer
    Withdraw(Session),
    /// As the seller, say that you have delivered
    Deliver {
        #[command(flatten)]
        at: Session,
        /// What you delivered, to commit to its SHA-256
        file: Option<PathBuf>,
    },
    /// As the buyer, confirm that the deal was performed
    Confirm(Session),
}

#[derive(clap::Args)]
struct Session {
    /// Its key, the start of its key, or its id
    session: String,
    #[command(flatten)]
    send: SendArgs,
}

impl Session {
    async fn find(&self) -> Result<Standing> {
        Standing::of(
            &self.send.client()?,
            self.send.session(&self.session).await?,
        )
        .await
    }

    async fn sign(
        &self,
        found: &Standing,
        kind: &str,
        proposal: &Act,
        file: Option<&Path>,
    ) -> Result<Exit> {
        let payload = json!({"type": kind, "proposal": proposal.hash, "sha256": file.map(hash_of).transpose()?});
        self.send
            .one(&found.sign(&self.send.client()?, payload)?)
            .await
    }

    async fn decline(&self) -> Result<Exit> {
        let found = self.find().await?;
        self.sign(&found, "decline", found.theirs()?, None).await
    }

    /// Also those that have been replaced, since they could still be accepted.
    async fn withdraw(&self) -> Result<Exit> {
        let (found, client) = (self.find().await?, self.send.client()?);
        let withdraw = |it: &Act| {
            Ok(Deposit::from(&found.sign(
                &client,
                json!({"type": "withdraw", "proposal": it.hash}),
            )?))
        };
        let deposits = found
            .own_unanswered()
            .map(withdraw)
            .collect::<Result<Vec<_>>>()?;
        if deposits.is_empty() {
            bail!(refusal!(
                "no proposal of yours awaits an answer: the session is {}",
                found.session.state
            ));
        }
        self.send.all(&deposits).await
    }

    async fn perform(&self, kind: &str, file: Option<&Path>) -> Result<Exit> {
        let found = self.find().await?;
        let agreed = found
            .agreed()
            .ok_or_else(|| refusal!("the session has no proposal that both have signed"))?;
        self.sign(&found, kind, agreed, file).await
    }

    async fn accept(&self, file: Option<&Path>, named: Option<&str>) -> Result<Exit> {
        let found = self.find().await?;
        // Once it is accepted, the same command only fetches the receipt again.
        let proposal = found
            .theirs()
            .or_else(|none| found.agreed().filter(|it| !found.is_own(it)).ok_or(none))?;
        let terms = proposal.terms();
        if let Some(proposed) = terms["document_sha256"].as_str() {
            let own = hash_of(file.context("the proposal is of a file: give your copy of it")?)?;
            if !own.eq_ignore_ascii_case(proposed) {
                bail!(refusal!(
                    "your file is not the one that was proposed: its SHA-256 is {own}, and the proposal's is {proposed}"
                ));
            }
        } else if file.is_some() {
            bail!(refusal!(
                "the proposal is of no file, and holds its own document: leave the file out to read that"
            ));
        }
        let is_plain = terms
            .as_object()
            .is_some_and(|it| it.keys().all(|name| PLAIN.contains(&&**name)));
        let hash = proposal.hash.to_string();
        if named.map_or(!is_plain, |it| it.trim() != hash) {
            print_terms(proposal);
            bail!(refusal!(
                "nothing was signed; to accept the terms above, add --proposal {hash}"
            ));
        }
        self.sign(&found, "accept", proposal, None).await
    }
}

pub async fn run(args: Args) -> Result<Exit> {
    match args.action {
        Action::Propose(args) => propose::run(*args).await,
        Action::Accept { at, file, proposal } => {
            at.accept(file.as_deref(), proposal.as_deref()).await
        }
        Action::Decline(at) => at.decline().await,
        Action::Withdraw(at) => at.withdraw().await,
        Action::Deliver { at, file } => at.perform("deliver", file.as_deref()).await,
        Action::Confirm(at) => at.perform("confirm", None).await,
    }
}
