//! The writer's thread, which takes jobs from the queue through the sequencer and the committer.
//!
//! It takes whatever is waiting as one batch, and never waits on a timer: under load, the next
//! batch gathers while this one syncs.

use std::{
    sync::mpsc::{Receiver, RecvTimeoutError, TryRecvError},
    time::Duration,
};

use crate::{Error, Halt, Store, StoredEntry, queue::Job, sequencer::Sequencer};

/// On a halt each job in hand is dropped, which its sender hears as "stopped": memory may be ahead
/// of the disk, so nothing more may be decided.
pub struct Writer<'a> {
    pub(crate) sequencer: Sequencer,
    pub(crate) queue: &'a Receiver<Job>,
}

impl Writer<'_> {
    /// All that a ledger alone does. It returns when the queue is closed and empty.
    pub(crate) fn run(mut self) -> Result<(), Halt> {
        while self.write_batch(Duration::MAX)? {}
        self.finish()
    }

    /// Makes one batch of the jobs that come within `wait`, and answers for it. False once the
    /// ledger is closing.
    pub fn write_batch(&mut self, wait: Duration) -> Result<bool, Halt> {
        let first = match self.queue.recv_timeout(wait) {
            Ok(first) => first,
            Err(cause) => return Ok(cause == RecvTimeoutError::Timeout),
        };
        let (sequencer, mut waiting) = (&mut self.sequencer, Vec::new());
        for job in std::iter::once(first).chain(self.queue.try_iter()) {
            let (work, reply) = match job {
                Job::Work(work, reply) => (work, reply),
                Job::Halt(why) => return Err(Error::OtherHistory(why).into()),
            };
            sequencer.read_clock();
            let placed: Result<_, _> = work.into_iter().map(|it| sequencer.place(it)).collect();
            waiting.push((reply, placed?));
            if sequencer.is_full() {
                break;
            }
        }
        // Even a repeat or a refusal waits: it may rest on an entry of this batch.
        sequencer.commit()?;
        for (reply, placed) in waiting {
            sequencer.committer.answer(reply, placed);
        }
        Ok(true)
    }

    /// Answers all waiting jobs with "stopped". False once the ledger is closing.
    pub fn refuse_jobs(&self) -> Result<bool, Error> {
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
            return self.sequencer.committer.sync_nothing();
        }
        self.sequencer.adopt(entries)?;
        self.sequencer.commit().map(drop)
    }

    /// Lets a node go on as a follower after [`Halt::Superseded`] or [`Halt::Uncertain`].
    pub fn discard_batch(&mut self) -> Result<(), Error> {
        self.sequencer.discard_batch()
    }

    pub fn store(&self) -> &Store {
        &self.sequencer.committer.store
    }

    pub fn finish(self) -> Result<(), Halt> {
        self.sequencer.committer.finish()
    }
}
