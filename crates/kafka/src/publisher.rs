//! Writing to Kafka, and asking it how far a topic goes.
//!
//! librdkafka tells a write that was lost from one that may have been kept. Nothing here does: after
//! any failure, only reading the log topic says what counts.

use std::{
    sync::{Arc, mpsc},
    thread,
    time::{Duration, Instant},
};

use counterfoil_ledger::{Error, StoredEntry};
use counterfoil_statement::codec;
use counterfoil_tlog::{Hash, Head, leaf_hash};
use parking_lot::Mutex;
use rdkafka::{
    ClientConfig, ClientContext, Message,
    error::{KafkaError, RDKafkaErrorCode},
    producer::{BaseRecord, DeliveryResult, Producer, ProducerContext, ThreadedProducer},
    types::RDKafkaRespErr,
};
use serde_bytes::{ByteBuf, Bytes};

use crate::{
    ClusterConfig,
    error::failed,
    reporter::Reporter,
    settings::{MESSAGE_BYTES, PATIENCE},
    wire::{Key, Record, Term, Trailer},
};

/// The key of the record that a batch without entries puts among the bodies.
const TICK: &[u8] = b"tick";

type Report = mpsc::Sender<Result<u64, KafkaError>>;

impl ProducerContext for Reporter {
    type DeliveryOpaque = Box<Report>;

    fn delivery(&self, result: &DeliveryResult<'_>, report: Box<Report>) {
        let _ = report.send(match result {
            // It is negative if the broker knew the record as a duplicate.
            Ok(kept) => u64::try_from(kept.offset()).map_err(|_| KafkaError::NoMessageReceived),
            Err((cause, record)) => {
                self.error(cause.clone(), &format!("{}: {cause}", record.topic()));
                Err(cause.clone())
            }
        });
    }
}

pub(crate) struct Publisher {
    config: ClientConfig,
    producer: Mutex<Arc<ThreadedProducer<Reporter>>>,
    pub reporter: Reporter,
    pub log: String,
    pub bodies: String,
}

/// Where a batch was put. Whether it counts there is not yet known.
pub(crate) struct Published {
    pub log_end: u64,
    pub bodies_end: u64,
    pub last: Hash,
}

fn connect(
    config: &ClientConfig,
    reporter: &Reporter,
) -> Result<Arc<ThreadedProducer<Reporter>>, Error> {
    let producer = config.create_with_context(reporter.clone());
    producer.map(Arc::new).map_err(|error| match error {
        // Its own text would show the value, which may be a password.
        KafkaError::ClientConfig(_, why, name, _) => failed(format!("{name}: {why}")),
        error => failed(error),
    })
}

impl Publisher {
    pub fn new(cluster: &ClusterConfig) -> Result<Self, Error> {
        cluster.check()?;
        let config = cluster.client(&[
            ("acks", "all"),
            // A retry then neither repeats a record nor overtakes one.
            ("enable.idempotence", "true"),
            ("linger.ms", "1"),
            ("message.timeout.ms", &PATIENCE.as_millis().to_string()),
            // librdkafka may exceed it by its framing.
            ("message.max.bytes", &(MESSAGE_BYTES - 65_536).to_string()),
        ]);
        let reporter = Reporter::default();
        Ok(Self {
            producer: Mutex::new(connect(&config, &reporter)?),
            config,
            reporter,
            log: cluster.log_topic(),
            bodies: cluster.bodies_topic(),
        })
    }

    /// One with connections of its own.
    pub fn another(&self) -> Result<Self, Error> {
        Ok(Self {
            producer: Mutex::new(connect(&self.config, &self.reporter)?),
            config: self.config.clone(),
            reporter: self.reporter.clone(),
            log: self.log.clone(),
            bodies: self.bodies.clone(),
        })
    }

    /// One that has lost count of its records refuses all further ones, and is replaced.
    fn producer(&self) -> Result<Arc<ThreadedProducer<Reporter>>, Error> {
        let mut producer = self.producer.lock();
        if producer.client().fatal_error().is_some() {
            *producer = connect(&self.config, &self.reporter)?;
        }
        Ok(producer.clone())
    }

    /// The number of replicas of each partition, or `None` if there is no such topic.
    pub fn replicas(&self, topic: &str) -> Result<Option<Vec<usize>>, Error> {
        let producer = self.producer()?;
        let metadata = producer.client().fetch_metadata(Some(topic), PATIENCE);
        let metadata = metadata
            .map_err(|cause| self.reporter.explain(format!("no broker answers: {cause}")))?;
        let Some(found) = metadata.topics().first() else {
            return Ok(None);
        };
        let counts = found.partitions().iter().map(|it| it.replicas().len());
        match found.error() {
            None => Ok(Some(counts.collect())),
            Some(
                RDKafkaRespErr::RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART
                | RDKafkaRespErr::RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE,
            ) => Ok(None),
            Some(code) => Err(failed(format!("{topic}: {}", RDKafkaErrorCode::from(code)))),
        }
    }

    /// The offset after the last record that Kafka has committed.
    pub fn end(&self, topic: &str, wait: Duration) -> Result<u64, Error> {
        let (producer, deadline) = (self.producer()?, Instant::now() + wait);
        loop {
            let left = deadline.saturating_duration_since(Instant::now());
            match producer.client().fetch_watermarks(topic, 0, left) {
                Ok((_, end @ 0..)) => return Ok(end as u64),
                Err(cause) if left.is_zero() => return Err(failed(format!("{topic}: {cause}"))),
                _ if left.is_zero() => return Err(failed(format!("{topic} has no leader"))),
                _ => thread::sleep(left.min(Duration::from_millis(100))),
            }
        }
    }

    /// Returns the offsets from the first record to just past the last, once Kafka has them all.
    fn write<K: AsRef<[u8]>>(
        &self,
        topic: &str,
        records: impl IntoIterator<Item = (Option<K>, Option<Vec<u8>>)>,
    ) -> Result<(u64, u64), Error> {
        let (producer, (report, reports)) = (self.producer()?, mpsc::channel());
        let mut sent = 0;
        for (key, value) in records {
            let mut record =
                BaseRecord::with_opaque_to(topic, Box::new(report.clone())).partition(0);
            (record.key, record.payload) = (key.as_ref().map(K::as_ref), value.as_deref());
            // The queue drains, if only because its records time out.
            while let Err((cause, again)) = producer.send::<[u8], [u8]>(record) {
                if cause.rdkafka_error_code() != Some(RDKafkaErrorCode::QueueFull) {
                    return Err(failed(cause));
                }
                record = again;
                thread::sleep(Duration::from_millis(10));
            }
            sent += 1;
        }
        (0..sent).try_fold((u64::MAX, 0), |(first, end), _| {
            let report = reports.recv_timeout(PATIENCE);
            let offset = report.map_err(|_| failed("no answer"))?.map_err(failed)?;
            Ok((first.min(offset), end.max(offset + 1)))
        })
    }

    /// Does not wait, and does not say what became of it.
    pub fn post(&self, record: &Record) {
        let (bytes, unheard) = (record.encode(), Box::new(mpsc::channel().0));
        let record = BaseRecord::<(), _, _>::with_opaque_to(&self.log, unheard);
        if let Ok(producer) = self.producer() {
            let _ = producer.send(record.partition(0).payload(&bytes));
        }
    }

    pub fn append(&self, records: &[Record]) -> Result<(u64, Hash), Error> {
        let values = Vec::from_iter(records.iter().map(Record::encode));
        let last = leaf_hash(values.last().map_or(&[], Vec::as_slice));
        let values = values.into_iter().map(|it| (None::<&[u8]>, Some(it)));
        Ok((self.write(&self.log, values)?.1, last))
    }

    pub fn publish(
        &self,
        term: Term,
        (extends, head): (Head, Head),
        entries: &[StoredEntry],
        bodies: &[(Key, Vec<u8>)],
    ) -> Result<Published, Error> {
        let value = |bytes| Some(codec::encode(&(term, Bytes::new(bytes))));
        let records = bodies
            .iter()
            .map(|(key, it)| (Some(key.encode()), value(it)));
        let tick = bodies.is_empty().then(|| (Some(TICK.to_vec()), value(&[])));
        // A crash after this leaves bodies of no batch. The next batch passes over them, and they go.
        let trailer = Trailer {
            extends,
            head,
            bodies: self.write(&self.bodies, records.chain(tick))?,
            count: bodies.len(),
        };
        let leaves = entries.iter().map(|it| ByteBuf::from(it.leaf.clone()));
        let (log_end, last) = self.append(&Record::of_batch(term, leaves.collect(), trailer))?;
        Ok(Published {
            log_end,
            bodies_end: trailer.bodies.1,
            last,
        })
    }

    /// Has compaction drop the values of these keys.
    pub fn send_tombstones(&self, keys: &[Key]) -> Result<(), Error> {
        let tombstones = keys.iter().map(|key| (Some(key.encode()), None));
        self.write(&self.bodies, tombstones).map(drop)
    }
}
