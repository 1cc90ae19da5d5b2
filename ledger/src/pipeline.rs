//! The committer's thread, so that the sequencer decides the next batch while this one syncs.
//! One batch is under way at a time, and none follows one that has failed.

use std::{
    sync::{
        Arc, Mutex, MutexGuard,
        mpsc::{self, Receiver, RecvTimeoutError},
    },
    time::Duration,
};

use crate::{
    Error, Halt,
    committer::{Committer, Decided},
    queue::{Task, Ticket},
    worker::Worker,
};

/// A batch, where its checkpoint goes, and the requests that wait only for that.
pub(crate) type Handed = (Decided, Ticket, Vec<Task>);

pub(crate) struct Pipeline {
    /// First, so that the thread has ended when the committer is dropped.
    thread: Worker<Handed>,
    results: Receiver<Result<(), Halt>>,
    committer: Arc<Mutex<Committer>>,
    is_busy: bool,
}

const UNPOISONED: &str = "the writer ends with the committer's panic";

fn commit(committer: &mut Committer, (batch, ticket, done): Handed) -> Result<(), Halt> {
    let checkpoint = committer.commit(batch)?;
    ticket.get_or_init(|| checkpoint);
    // Even a repeat or a refusal has waited: it may rest on an entry of this batch.
    done.into_iter().for_each(Task::answer);
    Ok(())
}

impl Pipeline {
    pub fn start(committer: Committer) -> Result<Self, Error> {
        let (committer, (report, results)) = (Arc::new(Mutex::new(committer)), mpsc::channel());
        let shared = committer.clone();
        let thread = Worker::spawn("committer", move |batches| {
            for handed in batches {
                let _gone = report.send(commit(&mut shared.lock().expect(UNPOISONED), handed));
            }
        })?;
        Ok(Self {
            thread,
            results,
            committer,
            is_busy: false,
        })
    }

    /// Whether no batch is under way any more, within `patience`. Fails if the last one has.
    pub fn is_free(&mut self, patience: Duration) -> Result<bool, Halt> {
        if self.is_busy {
            let result = match self.results.recv_timeout(patience) {
                Err(RecvTimeoutError::Timeout) => return Ok(false),
                result => result.expect(UNPOISONED),
            };
            self.is_busy = false;
            result?;
        }
        Ok(true)
    }

    /// Returns as soon as the batch before it is committed.
    pub fn hand_over(&mut self, handed: Handed) -> Result<(), Halt> {
        self.is_free(Duration::MAX)?;
        self.thread.send(handed);
        self.is_busy = true;
        Ok(())
    }

    /// Returns once this batch is committed too.
    pub fn commit(&mut self, handed: Handed) -> Result<(), Halt> {
        self.hand_over(handed)?;
        self.is_free(Duration::MAX).map(drop)
    }

    /// Waits for the batch that is under way.
    pub fn committer(&mut self) -> Result<MutexGuard<'_, Committer>, Halt> {
        self.is_free(Duration::MAX)?;
        Ok(self.committer.lock().expect(UNPOISONED))
    }
}
