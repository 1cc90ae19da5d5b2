//! Asks Kafka where the log ends, once for all the requests that are waiting to know.

use std::{
    sync::{Arc, mpsc},
    thread,
    time::{Duration, Instant},
};

use counterfoil_ledger::{Error, replica::Worker};
use parking_lot::Mutex;
use tokio::{sync::oneshot, time::timeout_at};

use crate::{publisher::Publisher, settings::PATIENCE, wire::Record};

const WAIT: Duration = Duration::from_secs(2);
const RETRY_PAUSE: Duration = Duration::from_millis(100);
/// A broker that is cut off goes on answering as the leader, but can commit nothing. So its word
/// counts only this long after it has committed a record.
const LEASE: Duration = Duration::from_secs(2);

struct Question {
    /// Only a record that is committed from now on answers it.
    is_strict: bool,
    reply: oneshot::Sender<u64>,
}

/// Dropping it waits until its client is closed. One that outlives `main` crashes the process, since
/// librdkafka's threads call OpenSSL while that is being torn down.
pub(crate) struct Probe {
    asking: Worker<Question>,
    failing_since: Arc<Mutex<Option<Instant>>>,
}

impl Probe {
    /// `publisher` is its own, so that a question does not queue behind a batch.
    pub fn start(publisher: Publisher) -> Result<Self, Error> {
        let failing_since = Arc::new(Mutex::new(None));
        let failing = failing_since.clone();
        let asking = Worker::<Question>::spawn("probe", move |asked| {
            let mut trusted_until = Instant::now();
            loop {
                let first = match asked.recv_timeout(RETRY_PAUSE) {
                    Err(mpsc::RecvTimeoutError::Disconnected) => return,
                    Err(_) if failing.lock().is_none() => continue,
                    first => first.ok(),
                };
                // Only a question that is put after a request came can answer it.
                let waiting = Vec::from_iter(first.into_iter().chain(asked.try_iter()));
                let now = Instant::now();
                let end = match now < trusted_until && !waiting.iter().any(|it| it.is_strict) {
                    true => publisher.end(&publisher.log, WAIT),
                    false => publisher.append(&[Record::Probe]).map(|(end, _)| {
                        trusted_until = now + LEASE;
                        end
                    }),
                };
                if let Ok(end) = end {
                    *failing.lock() = None;
                    waiting.into_iter().for_each(|it| _ = it.reply.send(end));
                } else {
                    failing.lock().get_or_insert(now);
                    thread::sleep(RETRY_PAUSE);
                }
            }
        })?;
        Ok(Self {
            asking,
            failing_since,
        })
    }

    /// It waits while Kafka may only be choosing a new leader. Once Kafka has not answered for
    /// [`PATIENCE`], it is `None` at once.
    pub async fn end(&self, is_strict: bool) -> Option<u64> {
        let since = *self.failing_since.lock();
        let deadline = since.unwrap_or_else(Instant::now) + PATIENCE;
        while Instant::now() < deadline {
            let (reply, answer) = oneshot::channel();
            self.asking.send(Question { is_strict, reply })?;
            if let Ok(end) = timeout_at(deadline.into(), answer).await.ok()? {
                return Some(end);
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use std::{
        net::TcpListener,
        pin::pin,
        task::{Context, Poll, Waker},
    };

    use super::*;

    #[test]
    fn its_client_is_closed_once_it_is_dropped() {
        let silent = TcpListener::bind("127.0.0.1:0").unwrap();
        let config = serde_json::json!({"brokers": [silent.local_addr().unwrap()]});
        let publisher = Publisher::new(&serde_json::from_value(config).unwrap()).unwrap();
        let reporter = publisher.reporter.clone();
        let probe = Probe::start(publisher).unwrap();
        assert_ne!(reporter.clones(), 0);
        drop(probe);
        assert_eq!(reporter.clones(), 0);
    }

    #[test]
    fn nobody_waits_for_a_thread_that_has_ended() {
        let (closed, is_closed) = mpsc::channel();
        let asking = Worker::spawn("probe", move |asked| {
            drop(asked);
            closed.send(()).unwrap();
        });
        is_closed.recv().unwrap();
        let probe = Probe {
            asking: asking.unwrap(),
            failing_since: Arc::default(),
        };
        let answer = pin!(probe.end(false)).poll(&mut Context::from_waker(Waker::noop()));
        assert_eq!(answer, Poll::Ready(None));
    }
}
