//! The time-stamp authority's task. Authorities charge or throttle, so it asks seldom.

use std::{sync::Arc, time::Duration};

use counterfoil_client::RemoteError;
use counterfoil_tlog::{MAX_TIMESTAMP_BYTES, TimestampError, TimestampRequest};
use tokio::time::{Instant, sleep, sleep_until};

use super::{
    Witnessing,
    config::Authority,
    rounds::{SignerStatus, Stamp, size_of},
};

const MOST_BACK_OFF: Duration = Duration::from_secs(300);

#[derive(Debug, thiserror::Error)]
enum AskError {
    #[error(transparent)]
    Unreachable(#[from] RemoteError),
    #[error("it answered {0}")]
    Status(u16),
    #[error(transparent)]
    Unsound(#[from] TimestampError),
}

async fn ask(authority: &Authority, checkpoint: &str) -> Result<Stamp, AskError> {
    let request = TimestampRequest::new(checkpoint, rand::random())?;
    let (kind, query) = ("application/timestamp-query", request.to_der()?);
    let answer = authority.remote.post("", kind, query, MAX_TIMESTAMP_BYTES);
    match answer.await? {
        (200, response) => Ok(Stamp {
            verified: request.check(&response, &authority.roots)?,
            response,
        }),
        (status, _) => Err(AskError::Status(status)),
    }
}

pub(super) async fn run(witnessing: Arc<Witnessing>) {
    let Some(authority) = &witnessing.authority else {
        return;
    };
    // The schedule goes on from the last stamp, so that restarts buy no stamps.
    let last = witnessing.stamped().and_then(|round| round.stamp);
    let now_ms = witnessing.ledger.now_ms().unsigned_abs();
    let age = last.map_or(Duration::MAX, |stamp| {
        Duration::from_millis(now_ms.saturating_sub(stamp.verified.time_ms))
    });
    let mut due = Instant::now() + authority.every.saturating_sub(age);
    sleep(authority.pause.saturating_sub(age)).await;
    loop {
        let stamped = size_of(witnessing.state.borrow().rounds.stamped.as_ref());
        tokio::select! {
            () = sleep_until(due) => {}
            () = witnessing.until(|state| state.stamp_wanted > stamped) => {}
        }
        let Some(round) = witnessing.round_of_at_least(stamped + 1).await else {
            return;
        };
        let size = round.head.size;
        let mut status = witnessing
            .state
            .borrow()
            .authority
            .clone()
            .unwrap_or_default();
        match ask(authority, &round.checkpoint).await {
            Ok(stamp) => {
                status = SignerStatus::signed(size, stamp.verified.time_ms / 1000);
                due = Instant::now() + authority.every;
                let stamp = Some(stamp);
                let kept = witnessing.change(|rounds| rounds.amend(size, |it| it.stamp = stamp));
                kept.await;
            }
            Err(cause) => {
                tracing::warn!(%cause, "the time-stamp authority gave no stamp");
                witnessing.metrics.stamp_failures.inc();
                status.fail(cause.to_string());
            }
        }
        let wait = status.back_off(authority.pause, MOST_BACK_OFF);
        witnessing
            .state
            .send_modify(|state| state.authority = Some(status));
        sleep(wait).await;
    }
}
