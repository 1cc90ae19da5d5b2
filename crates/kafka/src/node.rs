//! What the rest of the program knows of a node: who writes, and whether it is current.

use std::{
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use counterfoil_ledger::replica::Leader;
use parking_lot::Mutex;
use prometheus::{IntCounter, IntGauge};
use tokio::{sync::watch, time::timeout};

use crate::{peers::Peers, probe::Probe, publisher::Publisher, settings::PATIENCE};

/// How long a request waits for its node to take in what Kafka already has.
const CATCH_UP: Duration = Duration::from_secs(5);
const READINESS_WAIT: Duration = Duration::from_secs(2);

pub struct Node {
    /// Where other nodes reach this one. It stands for election only once that is known.
    pub(crate) url: OnceLock<String>,
    pub(crate) resigned: AtomicBool,
    /// It makes claims without being chosen, to write one entry of its own.
    pub(crate) insists: AtomicBool,
    /// Why it does not follow the log, for now or for good.
    pub(crate) fault: Mutex<Option<String>>,
    pub(crate) lead: watch::Sender<Leader>,
    /// The offset of the log topic up to which readers see everything.
    pub(crate) reached: watch::Sender<u64>,
    pub(crate) publisher: Arc<Publisher>,
    pub(crate) probe: Probe,
    pub(crate) peers: Peers,
    pub(crate) is_writer: IntGauge,
    pub(crate) unconfirmed: IntCounter,
}

impl Node {
    /// From now on it may be chosen as the writer, and the others then reach it at `url`.
    pub fn stand_for_election(&self, url: &str) {
        let _ = self.url.set(url.trim_end_matches('/').into());
    }

    /// Has Kafka choose another. Until that one has made its claim, this one still writes.
    pub fn resign(&self) {
        self.resigned.store(true, Relaxed);
    }

    pub fn lead(&self) -> Leader {
        self.lead.borrow().clone()
    }

    pub fn is_writer(&self) -> bool {
        self.lead.borrow().is_me
    }

    /// Waits until this node shows all that any node had answered for when this was called, or says
    /// why it cannot. Unless `is_strict`, it takes the word of a broker that has just committed.
    pub async fn confirm(&self, is_strict: bool) -> Result<(), String> {
        let (fault, reporter) = (|| self.fault.lock().clone(), &self.publisher.reporter);
        let confirmed = async {
            fault().map_or(Ok(()), Err)?;
            let Some(end) = self.probe.end(is_strict).await else {
                return Err(reporter
                    .explain("no answer to where the log ends")
                    .to_string());
            };
            let mut reached = self.reached.subscribe();
            match timeout(CATCH_UP, reached.wait_for(|it| *it >= end)).await {
                Ok(_) => Ok(()),
                Err(_) => Err(fault().unwrap_or_else(|| reporter.stalled().to_string())),
            }
        };
        confirmed.await.inspect_err(|_| self.unconfirmed.inc())
    }

    /// The same for a load balancer, which wants to know soon.
    pub async fn confirm_soon(&self) -> Result<(), String> {
        let confirmed = timeout(READINESS_WAIT, self.confirm(false)).await;
        confirmed.unwrap_or_else(|_| {
            self.unconfirmed.inc();
            Err(self.publisher.reporter.stalled().to_string())
        })
    }

    /// For requests to other nodes.
    pub fn http(&self) -> &reqwest::Client {
        &self.peers.http
    }

    /// Ends when `lead` no longer holds.
    pub async fn leader_changed(&self, lead: &Leader) {
        let _ = self.lead.subscribe().wait_for(|now| now != lead).await;
    }

    /// Calls `attempt` until it has an answer, anew for each writer, and for [`PATIENCE`] at most.
    /// An attempt that is under way is given up only for a new writer.
    pub async fn retry_across_writers<T, F: Future<Output = Option<T>>>(
        &self,
        mut attempt: impl FnMut(Leader) -> F,
    ) -> Option<T> {
        let deadline = tokio::time::Instant::now() + PATIENCE;
        while tokio::time::Instant::now() < deadline {
            let lead = self.lead();
            tokio::select! {
                biased;
                answer = attempt(lead.clone()) => match answer {
                    Some(answer) => return Some(answer),
                    None => _ = timeout(Duration::from_millis(250), self.leader_changed(&lead)).await,
                },
                () = self.leader_changed(&lead) => {}
            }
        }
        None
    }

    pub(crate) fn announce(&self, lead: Leader, reached: u64) {
        if *self.lead.borrow() != lead {
            if lead.is_me {
                tracing::info!(term = lead.term, "this node is the writer");
            }
            self.is_writer.set(lead.is_me.into());
            self.lead.send_replace(lead);
        }
        if *self.reached.borrow() != reached {
            self.reached.send_replace(reached);
        }
    }
}
