//! The sequencer's thread, which takes jobs from the queue and hands batches to the committer.
//!
//! It gives what is waiting short turns until there is no more or the batch is full. No batch waits
//! for a timer: under load, the next is decided while this one syncs.

use std::{
    sync::mpsc::{Receiver, RecvTimeoutError, TryRecvError},
    time::{Duration, Instant},
};

use crate::{
    Error, Halt, Store, StoredEntry,
    backlog::Backlog,
    queue::{Job, Task},
    sequencer::Sequencer,
};

/// A turn ends after this many statements, or with the one during which its time runs out.
const TURN_STATEMENTS: usize = 32;
const TURN_TIME: Duration = Duration::from_millis(1);

/// Once a batch has been open this long, it is closed as soon as some request waits only for that.
const BATCH_TIME: Duration = Duration::from_millis(10);

/// While a batch syncs, arrivals are decided this often. To be woken for each would cost more than it does.
const SYNC_POLL: Duration = Duration::from_micros(500);

/// On a halt each job in hand is dropped, which its sender hears as "stopped": memory may be ahead
/// of the disk, so nothing more may be decided.
pub struct Writer<'a> {
    sequencer: Sequencer,
    queue: &'a Receiver<Job>,
    backlog: Backlog,
}

impl<'a> Writer<'a> {
    pub(crate) fn new(sequencer: Sequencer, queue: &'a Receiver<Job>) -> Self {
        Self {
            sequencer,
            queue,
            backlog: Backlog::default(),
        }
    }

    /// All that a ledger alone does. It returns when the queue is closed and empty.
    pub(crate) fn run(mut self) -> Result<(), Halt> {
        while self.await_work(Duration::MAX)? {
            let done = self.fill_batch()?;
            let handed = self.sequencer.close(done)?;
            self.sequencer.pipeline.hand_over(handed)?;
        }
        self.finish()
    }

    /// Makes one batch of the jobs that come within `wait`, and answers for it. False once the
    /// ledger is closing.
    pub fn write_batch(&mut self, wait: Duration) -> Result<bool, Halt> {
        if !self.await_work(wait)? {
            return Ok(false);
        }
        let committed = self
            .fill_batch()
            .and_then(|done| self.sequencer.commit(done));
        committed.inspect_err(|_| self.backlog = Backlog::default())?;
        Ok(true)
    }

    /// False once the ledger is closing. A commit that fails meanwhile ends the wait.
    fn await_work(&mut self, wait: Duration) -> Result<bool, Halt> {
        while self.backlog.is_empty() {
            if !self.sequencer.pipeline.is_free(SYNC_POLL)? {
                self.take_arrivals()?;
                continue;
            }
            match self.queue.recv_timeout(wait) {
                Ok(job) => self.take(job)?,
                Err(cause) => return Ok(cause == RecvTimeoutError::Timeout),
            }
        }
        Ok(true)
    }

    fn take(&mut self, job: Job) -> Result<(), Error> {
        match job {
            Job::Work(task) => self.backlog.add(task).map(Task::answer),
            Job::Halt(why) => return Err(Error::OtherHistory(why)),
        };
        Ok(())
    }

    fn take_arrivals(&mut self) -> Result<(), Error> {
        self.queue.try_iter().try_for_each(|job| self.take(job))
    }

    /// Decides until the committer can take the batch, or it is full. Returns the tasks that it completes.
    fn fill_batch(&mut self) -> Result<Vec<Task>, Halt> {
        let (opened, mut done) = (Instant::now(), Vec::new());
        let mut is_free = self.sequencer.pipeline.is_free(Duration::ZERO)?;
        self.take_arrivals()?;
        while !self.sequencer.is_full() {
            let patience = match self.backlog.next() {
                Some(mut task) => {
                    self.turn(&mut task)?;
                    // Those who came during its turn go before its next.
                    self.take_arrivals()?;
                    done.extend(self.backlog.add(task));
                    Duration::ZERO
                }
                None if is_free => break,
                None => SYNC_POLL,
            };
            is_free = self.sequencer.pipeline.is_free(patience)?;
            self.take_arrivals()?;
            if is_free && !done.is_empty() && opened.elapsed() > BATCH_TIME {
                break;
            }
        }
        Ok(done)
    }

    fn turn(&mut self, task: &mut Task) -> Result<(), Halt> {
        let began = Instant::now();
        self.sequencer.read_clock();
        for _ in 0..TURN_STATEMENTS {
            let Some(work) = task.next() else { break };
            let placed = self.sequencer.place(work)?;
            task.placed
                .push((placed, self.sequencer.batch.ticket.clone()));
            if self.sequencer.is_full() || began.elapsed() > TURN_TIME {
                break;
            }
        }
        Ok(())
    }

    /// Answers all waiting jobs with "stopped". False once the ledger is closing.
    pub fn refuse_jobs(&mut self) -> Result<bool, Error> {
        self.backlog = Backlog::default();
        loop {
            match self.queue.try_recv() {
                Ok(Job::Work(..)) => {}
                Ok(Job::Halt(why)) => return Err(Error::OtherHistory(why)),
                Err(cause) => return Ok(cause == TryRecvError::Empty),
            }
        }
    }

    /// Commits entries that another node has decided. Even with none, the seam gets a batch.
    pub fn append(&mut self, entries: Vec<StoredEntry>) -> Result<(), Halt> {
        if entries.is_empty() {
            return self.sequencer.pipeline.committer()?.sync_nothing();
        }
        self.sequencer.adopt(entries)?;
        self.sequencer.commit(Vec::new())
    }

    /// Lets a node go on as a follower after [`Halt::Superseded`] or [`Halt::Uncertain`].
    pub fn discard_batch(&mut self) -> Result<(), Error> {
        self.sequencer.discard_batch()
    }

    pub fn store(&self) -> &Store {
        &self.sequencer.store
    }

    pub fn finish(mut self) -> Result<(), Halt> {
        self.sequencer.pipeline.committer()?.finish()
    }
}
