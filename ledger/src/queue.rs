//! The work that waits for the sequencer, up to a bound.

use std::sync::Arc;

use counterfoil_rules::{Authenticated, Observation};
use counterfoil_session::World;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot, watch};

use crate::{Declined, View, answer::Answers, worker::Worker};

/// The statements that may wait, in KiB. It holds four of the largest batch, and drains in about
/// a second.
const QUEUE_KIB: usize = 80 * 1024;

/// What a waiting statement costs beside its own bytes.
const OVERHEAD_KIB: usize = 3;

/// Says what the ledger is to state, given the world and the time at its turn.
pub type Observer = Box<dyn FnOnce(&dyn World, i64) -> Option<Observation> + Send>;

pub enum Work {
    Statement(Box<Authenticated>),
    Observation(Observer),
}

impl Work {
    pub fn statement(&self) -> Option<&Authenticated> {
        match self {
            Self::Statement(it) => Some(it),
            Self::Observation(_) => None,
        }
    }
}

pub(crate) enum Job {
    /// It stays together and in order.
    Work(Vec<Work>, Reply),
    /// The log's key has signed a tree that this folder does not have.
    Halt(String),
}

/// Dropped unsent, it is heard as "stopped".
pub(crate) struct Reply {
    pub to: oneshot::Sender<Answers>,
    _share_of_queue: OwnedSemaphorePermit,
}

/// Dropping it finishes the work that is waiting.
pub struct Queue {
    pub(crate) writer: Worker<Job>,
    budget: Arc<Semaphore>,
    /// The views that the work leads to. It closes when writing stops.
    pub views: watch::Receiver<Arc<View>>,
}

impl Queue {
    pub(crate) fn new(writer: Worker<Job>, views: watch::Receiver<Arc<View>>) -> Self {
        Self {
            writer,
            budget: Arc::new(Semaphore::new(QUEUE_KIB)),
            views,
        }
    }

    pub async fn push(&self, work: Vec<Work>) -> Answers {
        let bytes = work
            .iter()
            .filter_map(Work::statement)
            .map(|it| it.statement.jws().as_str().len());
        let (count, bytes) = (work.len(), bytes.sum::<usize>());
        let all = |declined: Declined| (0..count).map(|_| Err(declined.clone())).collect();
        let kib = (bytes / 1024 + count * OVERHEAD_KIB) as u32;
        let Ok(_share_of_queue) = self.budget.clone().try_acquire_many_owned(kib) else {
            return all(Declined::Overloaded);
        };
        let (to, answer) = oneshot::channel();
        let reply = Reply {
            to,
            _share_of_queue,
        };
        self.writer.send(Job::Work(work, reply));
        answer.await.unwrap_or_else(|_| all(Declined::Stopped))
    }
}
