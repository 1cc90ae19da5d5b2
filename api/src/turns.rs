//! Reads that parse a session's statements take turns. A parsed statement can take a hundred times
//! its size, so this bounds their memory however many are under way.
//!
//! A caller has one turn at a time, and long work goes to the back of the queue every few statements.
//! So no caller's large sessions keep another waiting for long.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use actix_web::web;
use counterfoil_statement::Did;
use parking_lot::Mutex;
use tokio::{
    runtime::Handle,
    sync::{OwnedSemaphorePermit, Semaphore},
};

use crate::problem::Failure;

const AT_ONCE: usize = 4;

pub(crate) struct Turns {
    all: Arc<Semaphore>,
    callers: Mutex<HashMap<Did, Weak<Semaphore>>>,
}

/// One request's claim to turns.
pub(crate) struct Turn {
    /// Its caller's, and then everyone's.
    queues: [Arc<Semaphore>; 2],
    held: Mutex<Vec<OwnedSemaphorePermit>>,
    runtime: Handle,
}

impl Turns {
    pub fn new() -> Self {
        Self {
            all: Semaphore::new(AT_ONCE).into(),
            callers: Mutex::default(),
        }
    }

    pub fn of(&self, caller: &Did) -> Arc<Turn> {
        let mut callers = self.callers.lock();
        callers.retain(|_, own| own.strong_count() > 0);
        let own = callers.get(caller).and_then(Weak::upgrade);
        let own = own.unwrap_or_else(|| Semaphore::new(1).into());
        callers.insert(caller.clone(), Arc::downgrade(&own));
        Arc::new(Turn {
            queues: [own, self.all.clone()],
            held: Mutex::default(),
            runtime: Handle::current(),
        })
    }
}

impl Turn {
    async fn take(&self) {
        let mut held = Vec::new();
        for queue in &self.queues {
            held.extend(queue.clone().acquire_owned().await);
        }
        *self.held.lock() = held;
    }

    /// Runs `work` in its turn, on a thread that may block.
    pub async fn run<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Failure> {
        self.take().await;
        let done = web::block(work).await;
        self.held.lock().clear();
        Ok(done?)
    }

    /// For the work that [`Self::run`] runs: lets others have the turn during `wait`, and queues for it again.
    pub fn aside<T>(&self, wait: impl FnOnce() -> T) -> T {
        self.held.lock().clear();
        let done = wait();
        self.runtime.block_on(self.take());
        done
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use counterfoil_statement::Signer;
    use futures_util::FutureExt;

    use super::*;

    #[actix_web::test]
    async fn a_caller_has_one_turn_and_gives_it_up_while_it_waits() {
        let turns = Turns::new();
        let turn = |seed| turns.of(Signer::from_seed([seed; 32]).did());
        let goes_at_once = |seed| {
            let turn = turn(seed);
            turn.take().now_or_never().map(|()| turn)
        };
        let first = goes_at_once(0).unwrap();
        assert!(goes_at_once(0).is_none());
        let others = [1, 2, 3, 4].map(goes_at_once);
        assert_eq!(others.iter().flatten().count(), AT_ONCE - 1);
        drop((first, others));

        let (slow, (resume, resumed)) = (turn(0), mpsc::channel());
        let (stalled, quick) = (slow.clone(), turn(0));
        let done = tokio::join!(
            slow.run(move || stalled.aside(|| resumed.recv())),
            quick.run(move || resume.send(())),
        );
        assert!(matches!(done, (Ok(Ok(())), Ok(Ok(())))));
    }
}
