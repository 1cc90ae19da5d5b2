//! The choice of writer: the nodes are a consumer group, and Kafka gives the log topic's one
//! partition to one of them. That only tells it to make a claim.

use std::time::Duration;

use counterfoil_ledger::Error;
use rdkafka::consumer::{BaseConsumer, Consumer};

use crate::{ClusterConfig, error::failed, reporter::Reporter};

/// Dropping it leaves the group, so that another node is chosen at once.
pub(crate) struct Election(BaseConsumer<Reporter>);

impl Election {
    pub fn enter(config: &ClusterConfig, reporter: &Reporter) -> Result<Self, Error> {
        let member = config.client(&[
            ("group.id", &format!("{}.writer", config.name)),
            // The partition stays where it is when others come and go.
            ("partition.assignment.strategy", "cooperative-sticky"),
            // The least that a broker allows by default.
            ("session.timeout.ms", "6000"),
            ("heartbeat.interval.ms", "300"),
            // The writer's own thread asks, so a writer that hangs on its disk loses its place.
            ("max.poll.interval.ms", "45000"),
            ("enable.auto.commit", "false"),
        ]);
        let member: BaseConsumer<_> = member
            .create_with_context(reporter.clone())
            .map_err(failed)?;
        member.subscribe(&[&config.log_topic()]).map_err(failed)?;
        Ok(Self(member))
    }

    pub fn is_won(&self) -> Result<bool, Error> {
        // The reporter hears of each error.
        while self.0.poll(Duration::ZERO).is_some() {}
        let assigned = self.0.assignment().map_err(failed)?;
        // The records are read elsewhere.
        self.0.pause(&assigned).map_err(failed)?;
        Ok(assigned.count() > 0)
    }
}
