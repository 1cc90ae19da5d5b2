//! Asks Kafka where the log ends, once for all the requests that are waiting to know.

use std::{
    io,
    sync::{Arc, mpsc},
    thread,
    time::{Duration, Instant},
};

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

/// Its thread ends when it is dropped.
pub(crate) struct Probe {
    asking: mpsc::Sender<Question>,
    failing_since: Arc<Mutex<Option<Instant>>>,
}

impl Probe {
    /// `publisher` is its own, so that a question does not queue behind a batch.
    pub fn start(publisher: Publisher) -> io::Result<Self> {
        let (asking, asked) = mpsc::channel::<Question>();
        let failing_since = Arc::new(Mutex::new(None));
        let failing = failing_since.clone();
        thread::Builder::new().name("probe".into()).spawn(move || {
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
            self.asking.send(Question { is_strict, reply }).ok()?;
            if let Ok(end) = timeout_at(deadline.into(), answer).await.ok()? {
                return Some(end);
            }
        }
        None
    }
}
