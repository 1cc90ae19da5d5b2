use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use counterfoil_client::{Client, Deposit, Excerpt, LogKey, LogKeys, Receipt, SessionQuery};
use counterfoil_evidence::{Failure, Trust, open_bundle};
use counterfoil_tlog::Policy;
use itertools::Itertools;

use crate::{exit::Exit, flags::SendArgs, input, output::count, saved_receipts, timeline};

/// Deposit again what your receipts, or a bundle, show that an ended log has lost
#[derive(clap::Args)]
#[command(after_help = "Examples:
  counterfoil redeposit
  counterfoil redeposit receipts.jsonl evidence.zip

It is safe to run again: what your kept receipts show to be back is not sent twice.")]
pub struct Args {
    /// Bundles, and files or folders of receipts. Those that the command line has kept are always read
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    send: SendArgs,
}

pub async fn run(args: Args) -> Result<Exit> {
    let client = args.send.client()?;
    let (zips, files): (Vec<_>, Vec<_>) = args.paths.iter().partition(|path| is_zip(path));
    let mut receipts: Vec<_> = files
        .into_iter()
        .map(|path| saved_receipts::read(path))
        .flatten_ok()
        .try_collect()?;
    let keys = client.log_keys().await?;
    let bundles: Vec<_> = zips
        .into_iter()
        .map(|path| read_bundle(path, &keys))
        .try_collect()?;
    receipts.extend(kept(&args.send, &client, &keys));
    ensure!(
        !receipts.is_empty() || !bundles.is_empty(),
        "no receipts of {} are kept here: name your receipts or a bundle",
        client.signer().did()
    );

    let bare = receipts.iter().filter(|it| it.statement.is_none()).count();
    if bare > 0 {
        note!(
            "Passed over, for lack of their statement: {bare} of {} receipts.",
            receipts.len()
        );
    }
    let losses = client.losses(&receipts, bundles).await?;
    let exit = args.send.all(&losses.deposits).await;
    if losses.deposits.is_empty() && losses.not_restored.is_empty() {
        note!("The log lacks nothing that these show you to have deposited.");
    }
    if losses.of_others > 0 {
        note!(
            "Only their own signers can deposit {} again.",
            count(
                losses.of_others,
                "other lost statement",
                "other lost statements"
            )
        );
    }
    for it in &losses.not_restored {
        note!(
            "Not signed again: the {} of entry {}, since {}. If it is still needed, make it anew.",
            it.kind,
            it.entry,
            it.reason
        );
    }
    // Also after a failure, which may have come between a grant and its revocation.
    let listed = name_grants(&client, &losses.deposits).await;
    Ok(exit
        .and_then(|exit| listed.map(|()| exit))?
        .max(Exit::done_if(losses.not_restored.is_empty())))
}

/// A pipe is never taken for one, since it can be read only once.
fn is_zip(path: &Path) -> bool {
    let mut start = [0; 2];
    path.is_file()
        && File::open(path)
            .and_then(|mut file| file.read_exact(&mut start))
            .is_ok()
        && start == *b"PK"
}

fn read_bundle(path: &Path, keys: &LogKeys) -> Result<Excerpt> {
    let trust = Trust::under(
        keys.iter()
            .cloned()
            .fold(Policy::default(), Policy::with_log),
    );
    let unsound = |cause: Failure| {
        refusal!(
            "{} is not a sound bundle of this ledger: {cause}",
            path.display()
        )
    };
    let bundle = open_bundle(input::seekable(path)?, &trust).map_err(unsound)?;
    let shown = bundle.entries().filter_map_ok(|it| {
        let mut statement = it.parsed?.statement;
        statement.shrink();
        Some((it.entry, statement))
    });
    Ok(Excerpt {
        entries: shown.try_collect().map_err(unsound)?,
        checkpoint: bundle.checkpoint,
    })
}

/// From each log that this ledger has been. A line that a crash has torn does not stop the rest.
fn kept(send: &SendArgs, client: &Client, keys: &LogKeys) -> Vec<Receipt> {
    let (origins, mut receipts) = (keys.iter().map(LogKey::origin).dedup(), Vec::new());
    for folder in origins.filter_map(|it| send.receipts.folder.find(it, client.signer().did())) {
        note!("Reading the receipts in {}", folder.display());
        for read in saved_receipts::each(&folder) {
            match read {
                Ok(receipt) => receipts.push(receipt),
                Err(error) => note!("warning: {error:#}"),
            }
        }
    }
    receipts
}

/// A revocation whose receipt is not at hand leaves no trace, so each grant that is back is named.
async fn name_grants(client: &Client, deposits: &[Deposit]) -> Result<()> {
    let grants = deposits.iter().filter(|it| it.message["type"] == "grant");
    for parties in grants.filter_map(|it| it.session.as_ref()).unique() {
        let query = SessionQuery {
            id: Some(parties.id.clone()),
            ..SessionQuery::default()
        };
        for session in client
            .all_sessions(query)
            .await?
            .iter()
            .filter(|it| it.parties == *parties)
        {
            for grant in client
                .grants(session.key)
                .await?
                .iter()
                .filter(|it| it.grantor == *client.signer().did())
            {
                let (reader, until) = (&grant.grantee, timeline::time(grant.expires_ms));
                note!(
                    "{reader} can read {} until {until}. If you had revoked that: counterfoil grant revoke {} {reader}",
                    parties.id,
                    session.key
                );
            }
        }
    }
    Ok(())
}
