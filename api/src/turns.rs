//! Waiting for something that only a few can use at once. Shares take turns, and within a share its
//! callers do, so however much one of them has waiting, another is next.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use actix_web::web;
use counterfoil_session::access::Share;
use counterfoil_statement::Did;
use parking_lot::Mutex;
use tokio::{
    runtime::Handle,
    sync::{OwnedSemaphorePermit, Semaphore},
};

use crate::{permits::Holder, problem::Failure};

#[derive(PartialEq, Eq, Hash)]
enum Gate {
    Caller(Option<Did>),
    Share(Share),
}

/// A semaphore serves in the order of arrival, and each gate lets one at a time wait behind it.
pub(crate) struct Turns {
    all: Arc<Semaphore>,
    gates: Mutex<HashMap<Gate, Weak<Semaphore>>>,
}

impl Turns {
    pub fn new(at_once: usize) -> Self {
        Self {
            all: Semaphore::new(at_once).into(),
            gates: Mutex::default(),
        }
    }

    /// The turn ends when this is dropped.
    pub async fn take(&self, holder: &Holder) -> OwnedSemaphorePermit {
        let _caller = pass(self.gate(Gate::Caller(holder.did.clone()))).await;
        self.take_for(&holder.share).await
    }

    async fn take_for(&self, share: &Share) -> OwnedSemaphorePermit {
        let _share = pass(self.gate(Gate::Share(share.clone()))).await;
        pass(self.all.clone()).await
    }

    pub fn of(self: &Arc<Self>, holder: Holder) -> Arc<Turn> {
        Arc::new(Turn {
            turns: self.clone(),
            holder,
            held: Mutex::default(),
            runtime: Handle::current(),
        })
    }

    fn gate(&self, whose: Gate) -> Arc<Semaphore> {
        let mut gates = self.gates.lock();
        gates
            .get(&whose)
            .and_then(Weak::upgrade)
            .unwrap_or_else(|| {
                let gate = Arc::new(Semaphore::new(1));
                gates.retain(|_, it| it.strong_count() > 0);
                gates.insert(whose, Arc::downgrade(&gate));
                gate
            })
    }
}

/// One request's claim to turns, for long work that goes to the back of the queue every few
/// statements. Its caller has one such turn at a time.
pub(crate) struct Turn {
    turns: Arc<Turns>,
    holder: Holder,
    held: Mutex<Vec<OwnedSemaphorePermit>>,
    runtime: Handle,
}

impl Turn {
    async fn take(&self) {
        let own = pass(self.turns.gate(Gate::Caller(self.holder.did.clone()))).await;
        let turn = self.turns.take_for(&self.holder.share).await;
        *self.held.lock() = vec![own, turn];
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

async fn pass(gate: Arc<Semaphore>) -> OwnedSemaphorePermit {
    gate.acquire_owned().await.expect("it is never closed")
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use counterfoil_statement::Signer;
    use futures_util::{
        FutureExt,
        future::{join, join_all},
    };

    use super::*;

    #[actix_web::test]
    async fn a_caller_has_one_turn_and_gives_it_up_while_it_waits() {
        let turns = Arc::new(Turns::new(4));
        let turn = |seed| {
            let (did, share) = (
                Some(Signer::from_seed([seed; 32]).did().clone()),
                Share::Guests,
            );
            turns.of(Holder { did, share })
        };
        let goes_at_once = |seed| {
            let turn = turn(seed);
            turn.take().now_or_never().map(|()| turn)
        };
        let first = goes_at_once(0).unwrap();
        assert!(goes_at_once(0).is_none());
        let others = [1, 2, 3, 4].map(goes_at_once);
        assert_eq!(others.iter().flatten().count(), 3);
        drop((first, others));

        let (slow, (resume, resumed)) = (turn(0), mpsc::channel());
        let (stalled, quick) = (slow.clone(), turn(0));
        let done = tokio::join!(
            slow.run(move || stalled.aside(|| resumed.recv())),
            quick.run(move || resume.send(())),
        );
        assert!(matches!(done, (Ok(Ok(())), Ok(Ok(())))));
    }

    #[actix_web::test]
    async fn neither_many_requests_nor_many_keys_keep_another_caller_waiting() {
        let (turns, served) = (Turns::new(1), Mutex::new(Vec::new()));
        let serve = async |(seed, share): (u8, Share)| {
            let did = Some(Signer::from_seed([seed; 32]).did().clone());
            let _turn = turns.take(&Holder { did, share }).await;
            served.lock().push(seed);
            tokio::task::yield_now().await;
        };
        let firm = |name: &str| Share::Organisation(name.into());
        let noisy = (0..9).map(|_| (1, firm("Noisy")));
        let keys = (10..19).map(|seed| (seed, Share::Guests));
        let waiting = noisy
            .chain(keys)
            .chain([(2, firm("Noisy")), (3, firm("Quiet"))]);
        let first = turns.take(&Holder::UNKNOWN).await;
        join(join_all(waiting.map(serve)), async { drop(first) }).await;
        assert_eq!(served.lock()[..5], [1, 10, 3, 2, 11]);
    }
}
