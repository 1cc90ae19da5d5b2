//! The work that the service does by the clock.

use std::time::{Duration, Instant};

use actix_web::web::Data;
use counterfoil_session::time::HOUR_MS;
use tokio::{task::JoinSet, time::sleep};

use crate::service::Service;

const DEADLINE_PAUSE: Duration = Duration::from_secs(1);

/// A crash sets a quiet ledger's time back by at most this, until its next statement.
const TICK_MS: i64 = HOUR_MS;

const ERASURE_PAUSE_MS: i64 = 600_000;

/// The sweep reads every session that is under notice, so with many it pauses this many times its length.
const ERASURE_PAUSE_FACTOR: i64 = 50;
/// How often the count of the attempts without a claim is stated, which bounds those entries too.
const TALLY_PAUSE: Duration = Duration::from_secs(60);
/// Leaves a request little to take in, and costs the writer no wake-up for each commit.
const SCORES_PAUSE: Duration = Duration::from_secs(1);

pub(crate) fn spawn(service: &Data<Service>, tasks: &mut JoinSet<()>) {
    let (role, one, other) = (service.ledger.role(), service.clone(), service.clone());
    tasks.spawn(role.while_writer(move || record_deadlines(one.clone())));
    tasks.spawn(role.while_writer(move || erase_expired(other.clone())));
    tasks.spawn(watch_clock(service.clone()));
    tasks.spawn(follow_scores(service.clone()));
    tasks.spawn(tally_claims(service.clone()));
    tasks.spawn(forget_idle_signers(service.clone()));
}

async fn record_deadlines(service: Data<Service>) {
    let mut from_ms = 0;
    while service.ledger.is_writing() {
        sleep(DEADLINE_PAUSE).await;
        service.ledger.keep_time(TICK_MS).await;
        if let Err(cause) = service.ledger.record_incident_deadlines().await {
            tracing::error!(%cause, "incidents' deadlines could not be read");
        }
        match service.ledger.record_lapses(from_ms).await {
            Ok(next_ms) => from_ms = next_ms,
            Err(cause) => tracing::error!(%cause, "deadlines could not be read"),
        }
    }
}

/// It goes by the log's time, and so runs at once when the clock is confirmed, or the policy changes.
async fn erase_expired(service: Data<Service>) {
    let (ledger, mut next_ms, mut policy) = (&service.ledger, 0, None);
    while ledger.is_writing() {
        let (now_ms, started) = (ledger.log_time_ms(), Instant::now());
        let before = policy.replace(ledger.checkpoint().config().entry);
        if before != policy
            && let Err(cause) = ledger.extend_periods().await
        {
            tracing::error!(%cause, "disputes could not be read");
        }
        if before != policy || now_ms >= next_ms {
            match ledger.erase_expired().await {
                Ok(0) => {}
                Ok(entries) => tracing::info!(
                    entries,
                    "gave notice or erased, on request or by the policy"
                ),
                Err(cause) => tracing::error!(%cause, "expired sessions could not be read"),
            }
            next_ms = now_ms
                + ERASURE_PAUSE_MS.max(started.elapsed().as_millis() as i64 * ERASURE_PAUSE_FACTOR);
        }
        sleep(DEADLINE_PAUSE).await;
    }
}

async fn watch_clock(service: Data<Service>) {
    loop {
        service.ledger.report_clock();
        sleep(DEADLINE_PAUSE).await;
    }
}

async fn follow_scores(service: Data<Service>) {
    loop {
        // A failure is in the server's log, and the next round starts afresh.
        drop(service.scores.advance(&service.ledger).await);
        sleep(SCORES_PAUSE).await;
    }
}

async fn tally_claims(service: Data<Service>) {
    loop {
        sleep(TALLY_PAUSE).await;
        service.claims.tally(&service.ledger).await;
    }
}

/// Anyone can make a did:key, so the rate limiter would otherwise grow without bound.
async fn forget_idle_signers(service: Data<Service>) {
    loop {
        sleep(Duration::from_secs(10)).await;
        service.signers.retain_recent();
        service.resolver.forget_idle_signers();
    }
}
