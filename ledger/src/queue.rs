//! The work that waits for the sequencer, up to a bound.

use std::{
    collections::{HashMap, VecDeque},
    sync::{Arc, Mutex, OnceLock},
};

use counterfoil_rules::{Authenticated, Observation};
use counterfoil_session::{World, access::Share};
use counterfoil_statement::Did;
use tokio::sync::{oneshot, watch};

use crate::{
    Checkpoint, Declined, Error, Recorded, View,
    answer::{Answers, Placed},
    indexes::nonces::{self, Found, Nonce},
    projections::Projections,
    worker::Worker,
};

/// The memory of the work that may wait. One share gets at most half of what the others leave.
const QUEUE_BYTES: usize = 128 << 20;

/// What a piece of work costs beside its message.
const OVERHEAD_BYTES: usize = 3 << 10;

/// A statement is held as its text, decoded, and in its typed form.
const COPIES: usize = 3;

/// Says what the ledger is to state, given the world and the time at its turn.
pub type Observer = Box<dyn FnOnce(&dyn World, i64) -> Option<Observation> + Send>;

/// A statement, with all that can be worked out and looked up before its turn.
#[derive(derive_more::Deref)]
pub struct Prepared {
    #[deref]
    authenticated: Authenticated,
    pub(crate) nonce: Nonce,
    /// `None` if the read failed. It then fails again on the writer, which reports it.
    pub(crate) found: Option<Found>,
}

impl Prepared {
    /// Whether an entry has used its `jti`, so that it can add none.
    pub fn is_spent(&self) -> bool {
        matches!(self.found, Some(Found::Used(_)))
    }
}

pub enum Work {
    Statement(Arc<Prepared>),
    Observation(Observer),
}

impl Work {
    pub fn statement(&self) -> Option<&Authenticated> {
        match self {
            Self::Statement(it) => Some(it),
            Self::Observation(_) => None,
        }
    }

    fn memory(&self) -> usize {
        let own =
            |it: &Authenticated| COPIES * it.statement.jws().as_str().len() + it.typed_memory();
        OVERHEAD_BYTES + self.statement().map_or(0, own)
    }

    fn lane(&self, view: &View) -> Lane {
        let Self::Statement(prepared) = self else {
            return (Share::Operator, view.config().ledger.clone());
        };
        let signer = prepared.statement.signer();
        // Whoever has read a statement can send it again, and must not use up its signer's turns by that.
        let share = match prepared.found {
            Some(Found::Free(_)) => view.consult(|world| Share::of(world, signer)).ok(),
            _ => None,
        };
        (share.unwrap_or(Share::Guests), signer.clone())
    }
}

/// Whose turn a piece of work takes.
type Lane = (Share, Did);

pub(crate) enum Job {
    Work(Task),
    /// The log's key has signed a tree that this folder does not have.
    Halt(String),
}

/// Where the checkpoint of a batch is put, once it is committed.
pub(crate) type Ticket = Arc<OnceLock<Arc<Checkpoint>>>;

/// What came of each piece of work, and in which batch.
type Placings = Vec<(Result<Placed, Declined>, Ticket)>;

/// One request's work. It is done in order, over as many turns and commits as it takes. Dropped
/// unanswered, all of it is heard as "stopped".
pub(crate) struct Task {
    /// It rises with each request.
    pub number: u64,
    work: VecDeque<(Lane, Work)>,
    pub placed: Placings,
    reply: oneshot::Sender<Placings>,
    _room: Room,
}

impl Task {
    /// That of its next piece.
    pub fn lane(&self) -> Option<&Lane> {
        self.work.front().map(|(lane, _)| lane)
    }

    pub fn next(&mut self) -> Option<Work> {
        self.work.pop_front().map(|(_, work)| work)
    }

    /// Only once its last batch is committed. A sender that has gone gets its receipt when it sends the statement again.
    pub fn answer(self) {
        let _ = self.reply.send(self.placed);
    }
}

#[derive(Default)]
struct Budget {
    shares: HashMap<Share, usize>,
    bytes: usize,
    tasks: u64,
}

/// It is given back when this is dropped.
struct Room(Arc<Mutex<Budget>>, Share, usize);

const UNPOISONED: &str = "nothing panics while it holds the budget";

impl Room {
    /// With the task's number. A share that has nothing waiting is never turned away.
    fn take(budget: &Arc<Mutex<Budget>>, share: Share, bytes: usize) -> Option<(Self, u64)> {
        let mut all = budget.lock().expect(UNPOISONED);
        let held = all.shares.get(&share).map(|held| held + bytes);
        if held > Some(QUEUE_BYTES.saturating_sub(all.bytes + bytes)) {
            return None;
        }
        all.shares.insert(share.clone(), held.unwrap_or(bytes));
        (all.bytes, all.tasks) = (all.bytes + bytes, all.tasks + 1);
        Some((Self(budget.clone(), share, bytes), all.tasks))
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        let (mut all, share, bytes) = (self.0.lock().expect(UNPOISONED), &self.1, self.2);
        all.bytes -= bytes;
        match all.shares.get_mut(share) {
            Some(held) if *held > bytes => *held -= bytes,
            _ => drop(all.shares.remove(share)),
        }
    }
}

/// Dropping it finishes the work that is waiting.
pub struct Queue {
    pub(crate) writer: Worker<Job>,
    budget: Arc<Mutex<Budget>>,
    pub(crate) projections: Arc<Projections>,
    /// The checkpoints that the work leads to. It closes when writing stops.
    pub checkpoints: watch::Receiver<Arc<Checkpoint>>,
}

impl Queue {
    pub(crate) fn new(
        writer: Worker<Job>,
        projections: Arc<Projections>,
        checkpoints: watch::Receiver<Arc<Checkpoint>>,
    ) -> Self {
        Self {
            writer,
            budget: Arc::default(),
            projections,
            checkpoints,
        }
    }

    pub fn view(&self) -> Arc<View> {
        self.projections.view()
    }

    pub fn recent_view(&self) -> Arc<View> {
        self.projections.recent()
    }

    pub fn prepare(&self, authenticated: Authenticated) -> Arc<Prepared> {
        let view = self.projections.recent();
        let nonce = Nonce::of(view.index_key(), &authenticated.statement);
        Arc::new(Prepared {
            found: self.find(&view, &nonce.key).ok(),
            authenticated,
            nonce,
        })
    }

    pub(crate) fn has_used(&self, signer: &Did, jti: &str) -> Result<bool, Error> {
        let view = self.projections.recent();
        let found = self.find(&view, &nonces::key(view.index_key(), signer, jti))?;
        Ok(matches!(found, Found::Used(_)))
    }

    fn find(&self, view: &View, key: &[u8; 16]) -> Result<Found, Error> {
        self.projections
            .nonces
            .find(view.rows().latest(), key, None)
    }

    pub async fn push(&self, work: Vec<Work>) -> Answers {
        let (count, bytes) = (work.len(), work.iter().map(Work::memory).sum());
        let all = |declined: Declined| (0..count).map(|_| Err(declined.clone())).collect();
        // Kept until the answer, so that this thread frees them and not the sequencer.
        let _statements = Vec::from_iter(work.iter().filter_map(|it| match it {
            Work::Statement(it) => Some(it.clone()),
            Work::Observation(_) => None,
        }));
        let view = self.projections.recent();
        let work = VecDeque::from_iter(work.into_iter().map(move |it| (it.lane(&view), it)));
        let Some(((share, _), _)) = work.front() else {
            return Answers::new();
        };
        let Some((_room, number)) = Room::take(&self.budget, share.clone(), bytes) else {
            return all(Declined::Overloaded);
        };
        let (reply, answer) = oneshot::channel();
        self.writer.send(Job::Work(Task {
            number,
            work,
            placed: Vec::with_capacity(count),
            reply,
            _room,
        }));
        let recorded = |(placed, ticket): (Result<_, _>, Ticket)| {
            Ok(Recorded {
                placed: placed?,
                checkpoint: ticket.get().ok_or(Declined::Stopped)?.clone(),
                projections: self.projections.clone(),
            })
        };
        match answer.await {
            Ok(placed) => placed.into_iter().map(recorded).collect(),
            Err(_) => all(Declined::Stopped),
        }
    }
}
