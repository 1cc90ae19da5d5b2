//! Reading the two topics, as the batches that count. Kafka shows a reader only what it has committed.

use std::{path::Path, time::Instant};

use counterfoil_ledger::{Error, Role, SideFiles};
use counterfoil_statement::{EntryIndex, codec};
use counterfoil_tlog::leaf_hash;
use rdkafka::{Message, message::BorrowedMessage};
use serde_bytes::{ByteBuf, Bytes};

use crate::{
    ClusterConfig,
    error::lost,
    partition::Partition,
    reporter::Reporter,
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
    log: Partition,
    bodies: Partition,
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

impl TopicReader {
    pub fn new(
        config: &ClusterConfig,
        reporter: &Reporter,
        folder: &Path,
        at: Position,
    ) -> Result<Self, Error> {
        Ok(Self {
            log: Partition::new(
                config,
                reporter,
                config.log_topic(),
                at.log.saturating_sub(1),
            )?,
            bodies: Partition::new(config, reporter, config.bodies_topic(), at.bodies)?,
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

    pub fn is_stuck(&self) -> bool {
        self.log.is_stuck() || self.bodies.is_stuck()
    }

    /// `None` if there is nothing by then. Whatever was read of the next event is kept.
    pub fn next(&mut self, until: Instant) -> Result<Option<Event>, Error> {
        while self.waiting.is_none() {
            let Some(message) = self.log.poll(until)? else {
                return Ok(None);
            };
            let (bytes, at) = (message.payload().unwrap_or_default(), &self.filter.position);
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
                Some(Counted::Note(name, bytes))
                    if self.filter.position.claim.node != self.node =>
                {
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
                None => match self.bodies.poll(until)? {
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
