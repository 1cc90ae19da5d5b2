//! The work that waits for the sequencer, up to a bound.

use std::{
    collections::{HashMap, VecDeque},
    sync::{Arc, Mutex},
};

use counterfoil_rules::{Authenticated, Observation};
use counterfoil_session::{World, access::Share};
use counterfoil_statement::Did;
use tokio::sync::{oneshot, watch};

use crate::{
    Declined, Recorded, View,
    answer::{Answers, Placed},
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

    fn memory(&self) -> usize {
        let own =
            |it: &Authenticated| COPIES * it.statement.jws().as_str().len() + it.typed_memory();
        OVERHEAD_BYTES + self.statement().map_or(0, own)
    }

    /// A read that fails here fails again on the writer, which reports it.
    fn lane(&self, view: &View) -> Lane {
        let Some(statement) = self.statement().map(|it| &it.statement) else {
            return (Share::Operator, view.config().ledger.clone());
        };
        let signer = statement.signer();
        // Whoever has read a statement can send it again, and must not use up its signer's turns by that.
        let share = match view.has_spent(statement) {
            Ok(false) => view.consult(|world| Share::of(world, signer)).ok(),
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

/// One request's work. It is done in order, over as many turns and commits as it takes. Dropped
/// unanswered, all of it is heard as "stopped".
pub(crate) struct Task {
    /// It rises with each request.
    pub number: u64,
    work: VecDeque<(Lane, Work)>,
    /// What has been placed since the last commit.
    pub placed: Vec<Result<Placed, Declined>>,
    answers: Answers,
    reply: oneshot::Sender<Answers>,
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

    /// All that has been placed is committed, and `view` shows it.
    pub fn committed(&mut self, view: &Arc<View>) {
        let recorded = |placed| Recorded {
            placed,
            view: view.clone(),
        };
        self.answers
            .extend(self.placed.drain(..).map(|it| it.map(recorded)));
    }

    /// A sender that has gone gets its receipt when it sends the statement again.
    pub fn answer(self) {
        let _ = self.reply.send(self.answers);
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
    /// The views that the work leads to. It closes when writing stops.
    pub views: watch::Receiver<Arc<View>>,
}

impl Queue {
    pub(crate) fn new(writer: Worker<Job>, views: watch::Receiver<Arc<View>>) -> Self {
        Self {
            writer,
            budget: Arc::default(),
            views,
        }
    }

    pub async fn push(&self, work: Vec<Work>) -> Answers {
        let (count, bytes) = (work.len(), work.iter().map(Work::memory).sum());
        let all = |declined: Declined| (0..count).map(|_| Err(declined.clone())).collect();
        let view = self.views.borrow().clone();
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
            placed: Vec::new(),
            answers: Answers::new(),
            reply,
            _room,
        }));
        answer.await.unwrap_or_else(|_| all(Declined::Stopped))
    }
}
