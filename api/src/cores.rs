//! The threads for the costly work on statements before and after the writer. Callers get short
//! turns on them, and only so many statements are ever being parsed at once.

use std::{
    io,
    num::NonZeroUsize,
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use futures_util::future::try_join_all;
use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuilder};
use tokio::sync::oneshot;

use crate::{permits::Holder, problem::Failure, turns::Turns};

/// A turn ends with the item during which this time runs out.
const TURN: Duration = Duration::from_millis(3);

pub(crate) struct Cores {
    /// Its own, so that no deposit waits behind an export.
    pool: ThreadPool,
    turns: Turns,
    at_once: usize,
}

impl Cores {
    pub fn new() -> io::Result<Self> {
        let threads = thread::available_parallelism().map_or(2, NonZeroUsize::get);
        let pool = ThreadPoolBuilder::new()
            .num_threads(threads)
            .thread_name(|_| "intake".into())
            // Without a handler a panic would end the process. Its request fails.
            .panic_handler(drop);
        // More than the threads, so that none is idle while a turn is handed on.
        let at_once = 2 * threads;
        Ok(Self {
            pool: pool.build().map_err(io::Error::other)?,
            turns: Turns::new(at_once),
            at_once,
        })
    }

    /// What `work` makes of each item, in their order. It takes all cores that nobody else waits for.
    pub async fn map<T: Send + 'static, U: Send + 'static>(
        &self,
        holder: &Holder,
        items: Vec<T>,
        work: impl Fn(T) -> U + Send + Sync + 'static,
    ) -> Result<Vec<U>, Failure> {
        let lanes = items.len().min(self.at_once);
        let (left, work) = (
            Arc::new(Mutex::new(items.into_iter().enumerate())),
            Arc::new(work),
        );
        let lane = async |_| {
            let mut done = Vec::new();
            while left.lock().len() > 0 {
                let turn = self.turns.take(holder).await;
                let (left, work, (reply, results)) =
                    (left.clone(), work.clone(), oneshot::channel());
                self.pool.spawn_fifo(move || {
                    let began = Instant::now();
                    let next = || (began.elapsed() < TURN).then(|| left.lock().next())?;
                    let results = Vec::from_iter(
                        std::iter::from_fn(next).map(|(place, item)| (place, work(item))),
                    );
                    drop((turn, work));
                    let _gone = reply.send(results);
                });
                done.extend(results.await.map_err(|panic| Failure::internal(&panic))?);
            }
            Ok::<_, Failure>(done)
        };
        let mut done = Vec::from_iter(
            try_join_all((0..lanes).map(lane))
                .await?
                .into_iter()
                .flatten(),
        );
        done.sort_by_key(|(place, _)| *place);
        Ok(done.into_iter().map(|(_, result)| result).collect())
    }
}
