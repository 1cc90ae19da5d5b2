//! Finding out that this folder is behind or forked, which is what a restored backup looks like.
//!
//! Only a checkpoint under the log's own key proves it. A witness's bare word never stops the
//! ledger, or any one witness could.

use std::time::Duration;

use counterfoil_client::Remote;
use counterfoil_ledger::Error;
use counterfoil_tlog::LogKey;
use futures_util::future::join_all;

use super::Witnessing;
use crate::StartError;

/// How long a start waits for the witnesses' checkpoints before it takes statements anyway.
const START_WAIT: Duration = Duration::from_secs(2);

/// Stops the ledger if `checkpoint` proves another history, and keeps it so that a restart does too.
/// Returns what it proves.
pub(super) async fn weigh(
    witnessing: &Witnessing,
    checkpoint: &str,
    key: &LogKey,
) -> Result<Option<String>, Error> {
    let Ok(signed) = key.open(checkpoint) else {
        return Ok(None);
    };
    let ledger = &witnessing.ledger;
    // Another node may have signed a tree that this one has yet to read.
    if signed.size > ledger.checkpoint().head().size && !ledger.role().catch_up_strictly().await {
        return Ok(None);
    }
    // The view is taken after the checkpoint came, so it has every tree that this process signed.
    let Some(why) = ledger.await_view().await.contradiction(signed)? else {
        return Ok(None);
    };
    let stopped = ledger.halt(why.clone());
    if let Err(cause) = witnessing.store.keep_conflict(checkpoint) {
        tracing::error!(%cause, checkpoint, "the proof of another history could not be kept");
        *witnessing.unkept.lock() = Some(checkpoint.into());
    }
    stopped.await;
    witnessing
        .state
        .send_modify(|it| it.conflict = Some(why.clone()));
    Ok(Some(why))
}

/// Whether the folder has any proof that was found, so that it would stop the ledger again.
pub(crate) fn keep_proof(witnessing: &Witnessing) -> bool {
    let unkept = witnessing.unkept.lock();
    unkept
        .iter()
        .all(|proof| witnessing.store.keep_conflict(proof).is_ok())
}

/// Fetches the last checkpoint that a witness cosigned. Not every witness serves it.
pub(super) async fn investigate(witnessing: &Witnessing, witness: &Remote) {
    let origin = witnessing.ledger.checkpoint().config().origin.clone();
    if let Ok(checkpoint) = witness.cosigned_checkpoint(&origin).await
        // Only the current key counts here: a retired one may have been stolen.
        && let key = witnessing.ledger.checkpoint().log_key()
        && let Err(cause) = weigh(witnessing, &checkpoint, &key).await
    {
        tracing::error!(%cause, "a witness's checkpoint could not be compared with the log");
    }
}

/// Runs before the first statement is taken, since one entry on a restored folder forks the log.
pub(crate) async fn check_history(witnessing: &Witnessing) -> Result<(), StartError> {
    let proof = witnessing.store.conflict().map_err(StartError::Conflict)?;
    let kept = witnessing.store.rounds().unwrap_or_default();
    // Our own files count under any of our keys, so that a rotation does not lift a stop.
    // A successor does: it is another log.
    let view = witnessing.ledger.await_view().await;
    let keys = view.config().log_keys().map_err(Error::from)?;
    // The last to contradict the folder is the one that is kept, so the largest comes last.
    for checkpoint in kept.into_iter().map(|kept| kept.checkpoint).chain(proof) {
        for key in keys.iter().filter(|it| it.origin() == view.config().origin) {
            weigh(witnessing, &checkpoint, key).await?;
        }
    }
    let members = witnessing.witnesses.members.iter();
    let asked = join_all(members.map(|(_, remote)| investigate(witnessing, remote)));
    // Witnesses that are late are asked again by their own tasks.
    let _ = tokio::time::timeout(START_WAIT, asked).await;
    Ok(())
}
