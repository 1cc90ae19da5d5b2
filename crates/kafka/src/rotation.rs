//! Giving the log a new key. Only its announcement goes through Kafka: the operator has carried the
//! private key to each node beforehand.

use std::{path::Path, sync::atomic::Ordering::Relaxed, time::Instant};

use counterfoil_ledger::{Declined, Error};
use counterfoil_tlog::LogKey;
use tokio::time::timeout;

use crate::{ClusterConfig, Node, open, settings::PATIENCE};

/// Announces the key that is staged in the stopped node `path`, while the others go on. This node
/// takes the lead for that one entry, and the one that Kafka has chosen then takes it back.
pub async fn rotate_key(path: &Path, config: &ClusterConfig) -> Result<LogKey, Error> {
    // Read first: if an earlier try was recorded, opening the node moves the key into place.
    let next = counterfoil_ledger::replica::next_key(path)?;
    let ledger = open(path, config).await?;
    let node = ledger.role().node::<Node>().expect("it is open as a node");
    let (started, mut declined) = (Instant::now(), Declined::Stopped);
    while ledger.checkpoint().log_key() != next {
        if let Declined::Moot(Some(finding)) = declined {
            return Err(Error::Unfit(finding.detail));
        }
        if started.elapsed() > PATIENCE * 3 {
            let fault = node.fault.lock().clone().map(Error::Unfit);
            return Err(fault.unwrap_or_else(|| {
                let what = "the rotation may or may not be recorded, so run this again";
                node.publisher.reporter.explain(what)
            }));
        }
        node.insists.store(true, Relaxed);
        let mut leads = node.lead.subscribe();
        let is_writer = timeout(PATIENCE / 10, leads.wait_for(|it| it.is_me))
            .await
            .is_ok();
        if is_writer && let Ok(staged) = ledger.staged_key() {
            declined = ledger.announce(staged).await.err().unwrap_or(declined);
        }
    }
    Ok(next)
}
