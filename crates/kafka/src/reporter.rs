//! What librdkafka complains of. It retries by itself, and a call that times out does not say why,
//! so every client of a node reports here: to the server's log, to a metric, and to later errors.

use std::{
    collections::HashMap,
    fmt::Display,
    sync::Arc,
    time::{Duration, Instant},
};

use counterfoil_ledger::Error;
use parking_lot::Mutex;
use prometheus::IntCounter;
use rdkafka::{
    ClientContext,
    consumer::ConsumerContext,
    error::{KafkaError, RDKafkaErrorCode},
};
use smart_default::SmartDefault;

use crate::error::failed;

/// An error that keeps coming is logged this often.
const LOG_PAUSE: Duration = Duration::from_secs(10);
/// An older complaint explains no new failure.
const RELEVANT: Duration = Duration::from_secs(30);

#[derive(Default)]
struct Complaints {
    last: Option<(Instant, String)>,
    logged: HashMap<Option<i32>, Instant>,
}

#[derive(Clone, SmartDefault)]
pub(crate) struct Reporter {
    complaints: Arc<Mutex<Complaints>>,
    #[default(counter(
        "counterfoil_cluster_errors_total",
        "Errors of the node's Kafka clients."
    ))]
    pub errors: IntCounter,
}

pub(crate) fn counter(name: &str, help: &str) -> IntCounter {
    IntCounter::new(name, help).expect("the name is valid")
}

impl Reporter {
    /// The failure `what`, with the newest complaint as its likely cause.
    pub fn explain(&self, what: impl Display) -> Error {
        match &self.complaints.lock().last {
            Some((at, cause)) if at.elapsed() < RELEVANT => failed(format!("{what} ({cause})")),
            _ => failed(what),
        }
    }

    pub fn stalled(&self) -> Error {
        self.explain("the topics could not be read to their end")
    }

    /// Each client has a clone.
    #[cfg(test)]
    pub fn clones(&self) -> usize {
        Arc::strong_count(&self.complaints) - 1
    }
}

impl ClientContext for Reporter {
    fn error(&self, error: KafkaError, reason: &str) {
        let (code, now) = (error.rdkafka_error_code(), Instant::now());
        let mut complaints = self.complaints.lock();
        self.errors.inc();
        // This one only sums up the others, which have the cause.
        if code != Some(RDKafkaErrorCode::AllBrokersDown) {
            complaints.last = Some((now, reason.into()));
        }
        let kind = code.map(|it| it as i32);
        if (complaints.logged.get(&kind)).is_none_or(|at| now - *at >= LOG_PAUSE) {
            complaints.logged.insert(kind, now);
            tracing::warn!(%error, reason, "Kafka reports an error");
        }
    }
}

impl ConsumerContext for Reporter {}
