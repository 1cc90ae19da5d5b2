//! Asks Kafka where the log ends, once for all the requests that are waiting to know.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc,
    },
    thread,
    time::{Duration, Instant},
};

use tokio::{sync::oneshot, time::timeout};

use crate::{publisher::Publisher, wire::Record};

const WAIT: Duration = Duration::from_secs(2);
/// A broker that is cut off goes on answering as the leader, but can commit nothing. So its word
/// counts only this long after it has committed a record.
const LEASE: Duration = Duration::from_secs(2);

/// Its thread ends when it is dropped.
pub(crate) struct Probe {
    asking: mpsc::Sender<oneshot::Sender<u64>>,
    failing: Arc<AtomicBool>,
}

impl Probe {
    /// `publisher` is its own, so that a question does not queue behind a batch.
    pub fn start(publisher: Publisher) -> io::Result<Self> {
        let (asking, asked) = mpsc::channel::<oneshot::Sender<u64>>();
        let failing = Arc::new(AtomicBool::new(false));
        let failed = failing.clone();
        thread::Builder::new().name("probe".into()).spawn(move || {
            let mut trusted_until = Instant::now();
            loop {
                let first = match asked.recv_timeout(Duration::from_millis(100)) {
                    Err(mpsc::RecvTimeoutError::Disconnected) => return,
                    Err(_) if !failed.load(Relaxed) => continue,
                    first => first.ok(),
                };
                // Only a question that is put after a request came can answer it.
                let waiting = Vec::from_iter(first.into_iter().chain(asked.try_iter()));
                let now = Instant::now();
                let end = match now < trusted_until {
                    true => publisher.end(&publisher.log, WAIT),
                    false => publisher.append(&[Record::Probe]).map(|(end, _)| {
                        trusted_until = now + LEASE;
                        end
                    }),
                };
                failed.store(end.is_err(), Relaxed);
                match end {
                    Ok(end) => waiting.into_iter().for_each(|reply| _ = reply.send(end)),
                    Err(_) => asked.try_iter().for_each(drop),
                }
            }
        })?;
        Ok(Self { asking, failing })
    }

    /// While Kafka does not answer, it is `None` at once.
    pub async fn end(&self) -> Option<u64> {
        let (reply, answer) = oneshot::channel();
        if self.failing.load(Relaxed) || self.asking.send(reply).is_err() {
            return None;
        }
        timeout(WAIT, answer).await.ok()?.ok()
    }
}
