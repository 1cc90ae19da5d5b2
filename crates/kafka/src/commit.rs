//! The seam, on Kafka. A batch is committed once it has been read back as one that counts.

use std::{sync::Arc, time::Instant};

use counterfoil_ledger::{Batch, Commit, Durable, Error, Exhibits, Store};
use parking_lot::Mutex;

use crate::{
    bodies,
    publisher::Publisher,
    reader::{Event, ReadBatch, TopicReader},
    settings::PATIENCE,
};

pub(crate) struct KafkaLog {
    pub reader: TopicReader,
    pub publisher: Arc<Publisher>,
    pub exhibits: Exhibits,
    /// Another writer's batch, which the next commit is of.
    pub read: Option<Box<ReadBatch>>,
    /// A failure that reading on cannot settle.
    pub fault: Option<Error>,
}

/// Only the writer's thread uses it, both through the seam and around it.
#[derive(Clone)]
pub(crate) struct SharedLog(pub Arc<Mutex<KafkaLog>>);

impl KafkaLog {
    /// `None` if another claim came first.
    fn replicate(
        &mut self,
        store: &Store,
        batch: &mut Batch,
    ) -> Result<Option<Box<ReadBatch>>, Error> {
        let erased = std::mem::take(&mut batch.erased);
        let bodies = bodies::outgoing(store, &self.exhibits, &batch.entries, erased)?;
        let (term, trees) = (self.reader.position().term, (batch.extends, batch.head));
        self.publisher
            .publish(term, trees, &batch.entries, &bodies)?;
        let deadline = Instant::now() + PATIENCE;
        loop {
            match self.reader.next(deadline) {
                Ok(Some(Event::Batch(read))) => return Ok(Some(read)),
                Ok(Some(Event::Claim)) => return Ok(None),
                Ok(None) if Instant::now() < deadline => {}
                Ok(None) => {
                    return Err(self
                        .publisher
                        .reporter
                        .explain("the batch could not be read back"));
                }
                Err(fault) => {
                    self.fault = Some(fault);
                    return Ok(None);
                }
            }
        }
    }

    /// A crash before this write leaves a batch that the next start reads from Kafka.
    fn keep(&self, store: &Store, read: &ReadBatch, batch: Batch) -> Result<(), Error> {
        let head = batch.head;
        if read.trailer.head != head {
            let why = format!("the log topic has another tree of {} entries", head.size);
            return Err(Error::Damaged(why));
        }
        let mut meta = read.owed(store)?;
        meta.push(self.reader.position().row());
        store.keep(batch, meta)
    }
}

impl Durable for SharedLog {
    fn commit(&mut self, store: &Store, mut batch: Batch) -> Commit {
        let mut log = self.0.lock();
        let read = match log.read.take() {
            Some(read) => read,
            None => match log.replicate(store, &mut batch) {
                Ok(Some(read)) => read,
                Ok(None) => return Commit::Superseded,
                Err(cause) => return Commit::Unknown(cause.to_string()),
            },
        };
        match log.keep(store, &read, batch) {
            Ok(()) => Commit::Committed,
            Err(fault) => Commit::Unknown(log.fault.insert(fault).to_string()),
        }
    }
}
