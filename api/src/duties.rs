//! The work that the service does by the clock.

use std::time::Duration;

use actix_web::web::Data;
use tokio::{task::JoinSet, time::sleep};

use crate::service::Service;

const ERASURE_PAUSE: Duration = Duration::from_secs(600);
/// How often the count of the attempts without a claim is stated, which bounds those entries too.
const TALLY_PAUSE: Duration = Duration::from_secs(60);
/// Leaves a request little to take in, and costs the writer no wake-up for each commit.
const SCORES_PAUSE: Duration = Duration::from_secs(1);

pub(crate) fn spawn(service: &Data<Service>, tasks: &mut JoinSet<()>) {
    let (role, one, other) = (service.ledger.role(), service.clone(), service.clone());
    tasks.spawn(role.while_writer(move || record_deadlines(one.clone())));
    tasks.spawn(role.while_writer(move || erase_expired(other.clone())));
    tasks.spawn(follow_scores(service.clone()));
    tasks.spawn(tally_claims(service.clone()));
    tasks.spawn(forget_idle_signers(service.clone()));
}

async fn record_deadlines(service: Data<Service>) {
    let mut from_ms = 0;
    while service.ledger.is_writing() {
        sleep(Duration::from_secs(1)).await;
        if let Err(cause) = service.ledger.record_incident_deadlines().await {
            tracing::error!(%cause, "incidents' deadlines could not be read");
        }
        match service.ledger.record_lapses(from_ms).await {
            Ok(next_ms) => from_ms = next_ms,
            Err(cause) => tracing::error!(%cause, "deadlines could not be read"),
        }
    }
}

async fn erase_expired(service: Data<Service>) {
    while service.ledger.is_writing() {
        match service.ledger.erase_expired().await {
            Ok(0) => {}
            Ok(sessions) => tracing::info!(sessions, "erased on request or by the policy"),
            Err(cause) => tracing::error!(%cause, "expired sessions could not be read"),
        }
        sleep(ERASURE_PAUSE).await;
    }
}

async fn follow_scores(service: Data<Service>) {
    loop {
        // A failure is in the server's log, and the next round starts afresh.
        drop(service.scores.advance(&service.ledger).await);
        service.scores.past.forget_idle();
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
