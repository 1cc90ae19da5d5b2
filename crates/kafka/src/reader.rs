//! Reading the two topics, as the batches that count. Kafka shows a reader only what it has committed.

use std::{path::Path, time::Instant};

use counterfoil_ledger::{Error, Role, SideFiles};
use counterfoil_statement::{EntryIndex, codec};
use counterfoil_tlog::leaf_hash;
use rdkafka::{
    Message, Offset, TopicPartitionList,
    consumer::{BaseConsumer, Consumer},
    error::{
        KafkaError,
        RDKafkaErrorCode::{AutoOffsetReset, LogTruncation},
    },
    message::BorrowedMessage,
};
use serde_bytes::{ByteBuf, Bytes};

use crate::{
    ClusterConfig,
    error::{failed, lost},
    wire::{Counted, Key, Position, Record, RecordFilter, Term, Trailer},
};

/// A batch that counts, with as many of its bodies as Kafka still has.
pub(crate) struct ReadBatch {
    pub trailer: Trailer,
    pub leaves: Vec<ByteBuf>,
    pub bodies: Vec<(Key, Vec<u8>)>,
    /// The bodies before its last that are of no batch, and never will be.
    pub orphans: Vec<Key>,
}

impl ReadBatch {
    /// False if compaction has taken some, after an erasure further on in the log.
    pub fn is_whole(&self) -> bool {
        self.bodies.len() == self.trailer.count
    }

    pub fn is_new(&self, index: EntryIndex) -> bool {
        index.0 >= self.trailer.extends.size
    }
}

pub(crate) enum Event {
    Claim,
    Batch(Box<ReadBatch>),
}

struct Body {
    offset: u64,
    /// Neither a tombstone nor a tick has one.
    content: Option<(Key, Term, Vec<u8>)>,
}

pub(crate) struct TopicReader {
    /// Two clients, since a broker answers one request of a connection at a time.
    log: BaseConsumer,
    bodies: BaseConsumer,
    filter: RecordFilter,
    /// Whether the record before the position has been read again.
    recognised: bool,
    /// A batch that waits for its bodies.
    waiting: Option<Box<ReadBatch>>,
    /// Read already, and past the last batch.
    ahead: Option<Body>,
    side_files: SideFiles,
    /// This node's id in its claims.
    pub node: u64,
}

fn consumer(config: &ClusterConfig, topic: &str, offset: u64) -> Result<BaseConsumer, Error> {
    let consumer = config.client(&[
        // librdkafka asks for one, though the reader never joins it.
        ("group.id", &format!("{}.writer", config.name)),
        ("enable.auto.commit", "false"),
        ("auto.offset.reset", "error"),
        ("check.crcs", "true"),
        ("fetch.queue.backoff.ms", "10"),
        ("fetch.error.backoff.ms", "100"),
        ("max.partition.fetch.bytes", "8388608"),
    ]);
    let consumer: BaseConsumer = consumer.create().map_err(failed)?;
    let mut partition = TopicPartitionList::new();
    let placed = partition.add_partition_offset(topic, 0, Offset::Offset(offset as i64));
    let assigned = placed.and_then(|()| consumer.assign(&partition));
    assigned.map(|()| consumer).map_err(failed)
}

fn poll(reader: &BaseConsumer, until: Instant) -> Result<Option<BorrowedMessage<'_>>, Error> {
    match reader.poll(until.saturating_duration_since(Instant::now())) {
        Some(Err(cause @ KafkaError::MessageConsumptionFatal(_))) => Err(failed(cause)),
        Some(Err(KafkaError::MessageConsumption(AutoOffsetReset | LogTruncation))) => {
            Err(lost("a topic has been cut short"))
        }
        // librdkafka has logged any other failure, and goes on by itself.
        polled => Ok(polled.and_then(Result::ok)),
    }
}

impl TopicReader {
    pub fn new(config: &ClusterConfig, folder: &Path, at: Position) -> Result<Self, Error> {
        Ok(Self {
            log: consumer(config, &config.log_topic(), at.log.saturating_sub(1))?,
            bodies: consumer(config, &config.bodies_topic(), at.bodies)?,
            recognised: at.log == 0,
            filter: RecordFilter::new(at),
            waiting: None,
            ahead: None,
            side_files: SideFiles::new(folder, Role::default()),
            node: rand::random(),
        })
    }

    /// A restart can go on from it only if it was taken just after [`Event::Batch`].
    pub fn position(&self) -> &Position {
        &self.filter.position
    }

    /// The offset before which all has been handed out.
    pub fn reached(&self) -> u64 {
        match self.recognised {
            true => self.position().log - u64::from(self.waiting.is_some()),
            false => 0,
        }
    }

    /// `None` if there is nothing by then. Whatever was read of the next event is kept.
    pub fn next(&mut self, until: Instant) -> Result<Option<Event>, Error> {
        while self.waiting.is_none() {
            let Some(message) = poll(&self.log, until)? else {
                return Ok(None);
            };
            let (bytes, at) = (message.payload().unwrap_or_default(), self.position());
            let (hash, offset) = (Some(leaf_hash(bytes)), message.offset() as u64);
            if !self.recognised && (offset + 1, hash) == (at.log, at.last) {
                self.recognised = true;
                continue;
            }
            if !self.recognised || offset != at.log {
                return Err(lost(&format!("it has another record at offset {offset}")));
            }
            self.filter.position.last = hash;
            match self.filter.take(Record::decode(bytes)?) {
                Some(Counted::Claim) => return Ok(Some(Event::Claim)),
                // The writer's own file may be newer already.
                Some(Counted::Note(name, bytes)) if self.position().claim.node != self.node => {
                    self.side_files.write(&name, &bytes)?;
                }
                Some(Counted::Batch(leaves, trailer)) => {
                    self.waiting = Some(Box::new(ReadBatch {
                        bodies: Vec::with_capacity(leaves.len()),
                        orphans: Vec::new(),
                        leaves,
                        trailer,
                    }));
                }
                _ => {}
            }
        }
        Ok(self.gather(until)?.map(Event::Batch))
    }

    /// A writer starts its bodies after its last batch or its claim is in the log. So the bodies of
    /// the batches that count are in their order, and any others among them will never count.
    fn gather(&mut self, until: Instant) -> Result<Option<Box<ReadBatch>>, Error> {
        let (at, Some(batch)) = (&mut self.filter.position, &mut self.waiting) else {
            return Ok(None);
        };
        let (first, end) = batch.trailer.bodies;
        while at.bodies < end {
            let body = match self.ahead.take() {
                Some(body) => body,
                None => match poll(&self.bodies, until)? {
                    Some(message) => Body::of(&message)?,
                    None => return Ok(None),
                },
            };
            if body.offset >= end {
                (self.ahead, at.bodies) = (Some(body), end);
                break;
            }
            at.bodies = body.offset + 1;
            match body.content {
                Some((key, term, bytes)) if term == at.term && body.offset >= first => {
                    batch.bodies.push((key, bytes));
                }
                other => batch.orphans.extend(other.map(|(key, ..)| key)),
            }
        }
        Ok(self.waiting.take())
    }
}

impl Body {
    fn of(message: &BorrowedMessage<'_>) -> Result<Self, Error> {
        let read = |(key, value)| {
            let (term, bytes): (Term, &Bytes) = codec::decode("body record", value)?;
            Ok::<_, Error>((key, term, bytes.to_vec()))
        };
        let content = message.key().and_then(Key::decode).zip(message.payload());
        Ok(Self {
            offset: message.offset() as u64,
            content: content.map(read).transpose()?,
        })
    }
}
