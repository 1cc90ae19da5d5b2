//! One topic's only partition, read in order, with no record passed over.
//!
//! librdkafka goes on after records that it cannot unpack or check. Among the bodies that gap would
//! pass for an erasure, and after a bad checksum it even reads on from a wrong offset. So a consumer
//! that has failed is never heard again: a new one starts where it stood.

use std::{
    sync::OnceLock,
    thread,
    time::{Duration, Instant},
};

use counterfoil_ledger::Error;
use rdkafka::{
    ClientConfig, ClientContext, Message, Offset, TopicPartitionList,
    consumer::{BaseConsumer, Consumer, ConsumerContext},
    error::{
        KafkaError::{self, MessageConsumption, MessageConsumptionFatal},
        RDKafkaErrorCode as Code,
    },
    message::BorrowedMessage,
};

use crate::{
    ClusterConfig,
    error::{failed, lost},
    reporter::Reporter,
};

/// Before a record that could not be read is asked for again.
const RETRY_PAUSE: Duration = Duration::from_secs(1);
/// These are about a connection, and leave a consumer where it was.
const UNREACHED: [Code; 6] = [
    Code::AllBrokersDown,
    Code::Authentication,
    Code::BrokerTransportFailure,
    Code::OperationTimedOut,
    Code::Resolve,
    Code::SSL,
];

/// Of one consumer.
struct Context {
    reporter: Reporter,
    failed_at: OnceLock<Instant>,
}

impl ClientContext for Context {
    fn error(&self, error: KafkaError, reason: &str) {
        if self.failed_at.get().is_none() {
            self.reporter.error(error, reason);
        }
    }
}

impl ConsumerContext for Context {}

pub(crate) struct Partition {
    config: ClientConfig,
    consumer: BaseConsumer<Context>,
    topic: String,
    /// The offset after the last record that was handed out.
    next: i64,
    /// Of the last failure, unless a record has come since.
    failed_at: Option<Instant>,
}

fn consumer(
    config: &ClientConfig,
    reporter: &Reporter,
    topic: &str,
    offset: i64,
) -> Result<BaseConsumer<Context>, Error> {
    let context = Context {
        reporter: reporter.clone(),
        failed_at: OnceLock::new(),
    };
    let consumer: BaseConsumer<_> = config.create_with_context(context).map_err(failed)?;
    let mut partition = TopicPartitionList::new();
    let placed = partition.add_partition_offset(topic, 0, Offset::Offset(offset));
    let assigned = placed.and_then(|()| consumer.assign(&partition));
    assigned.map(|()| consumer).map_err(failed)
}

impl Partition {
    pub fn new(
        config: &ClusterConfig,
        reporter: &Reporter,
        topic: String,
        offset: u64,
    ) -> Result<Self, Error> {
        let config = config.client(&[
            // librdkafka asks for one, though the reader never joins it.
            ("group.id", &format!("{}.writer", config.name)),
            ("enable.auto.commit", "false"),
            ("auto.offset.reset", "error"),
            ("check.crcs", "true"),
            ("fetch.queue.backoff.ms", "10"),
            ("fetch.error.backoff.ms", "100"),
            ("max.partition.fetch.bytes", "8388608"),
        ]);
        Ok(Self {
            consumer: consumer(&config, reporter, &topic, offset as i64)?,
            config,
            topic,
            next: offset as i64,
            failed_at: None,
        })
    }

    /// Whether its next record keeps failing, although a broker answers.
    pub fn is_stuck(&self) -> bool {
        (self.failed_at).is_some_and(|at| at.elapsed() < RETRY_PAUSE * 5)
    }

    /// `None` if there is no record by then. The [`Reporter`] has heard of any error.
    pub fn poll(&mut self, until: Instant) -> Result<Option<BorrowedMessage<'_>>, Error> {
        let (left, context) = (
            until.saturating_duration_since(Instant::now()),
            self.consumer.context(),
        );
        if let Some(failed_at) = context.failed_at.get() {
            if failed_at.elapsed() < RETRY_PAUSE {
                thread::sleep(left.min(RETRY_PAUSE));
                return Ok(None);
            }
            self.consumer = consumer(&self.config, &context.reporter, &self.topic, self.next)?;
        }
        match self.consumer.poll(left) {
            Some(Ok(message)) => {
                (self.next, self.failed_at) = (message.offset() + 1, None);
                Ok(Some(message))
            }
            None => Ok(None),
            Some(Err(MessageConsumption(code))) if UNREACHED.contains(&code) => Ok(None),
            Some(Err(cause @ MessageConsumptionFatal(_))) => Err(failed(cause)),
            Some(Err(MessageConsumption(Code::AutoOffsetReset | Code::LogTruncation))) => {
                Err(lost("a topic has been cut short"))
            }
            Some(Err(_)) => {
                self.failed_at = Some(*self.consumer.context().failed_at.get_or_init(Instant::now));
                Ok(None)
            }
        }
    }
}
