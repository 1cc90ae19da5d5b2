//! The two topics, and the settings without which Kafka could lose what it has acknowledged.
//!
//! <https://kafka.apache.org/documentation/#topicconfigs>

use std::{collections::HashMap, time::Duration};

use counterfoil_ledger::Error;
use rdkafka::{
    admin::{AdminClient, AdminOptions, NewTopic, ResourceSpecifier, TopicReplication},
    client::DefaultClientContext,
    error::RDKafkaErrorCode,
};

use crate::{
    ClusterConfig,
    error::failed,
    publisher::Publisher,
    settings::{MESSAGE_BYTES, PATIENCE},
};

const REPLICAS: usize = 3;

const DAY_MS: i64 = 86_400_000;
const COMPACTION_LAG: &str = "max.compaction.lag.ms";

enum Wanted {
    Exactly(&'static str),
    AtLeast(i64),
    /// And what a new topic gets.
    AtMost(i64, i64),
}
use Wanted::{AtLeast, AtMost, Exactly};

/// A setting, the value that it must have, and what any other would risk.
type Rule = (&'static str, Wanted, &'static str);

#[rustfmt::skip]
const BOTH: [Rule; 4] = [
    ("min.insync.replicas", AtLeast(2), "one disk alone could acknowledge a batch"),
    ("unclean.leader.election.enable", Exactly("false"), "a broker that lacks batches could lead"),
    ("flush.messages", Exactly("1"), "a power cut could take a batch from every broker"),
    ("max.message.bytes", AtLeast(MESSAGE_BYTES), "a large entry could not be written"),
];
#[rustfmt::skip]
const LOG: [Rule; 3] = [
    ("cleanup.policy", Exactly("delete"), "compaction would drop batches"),
    ("retention.ms", Exactly("-1"), "old batches would be deleted"),
    ("retention.bytes", Exactly("-1"), "old batches would be deleted"),
];
#[rustfmt::skip]
const BODIES: [Rule; 2] = [
    ("cleanup.policy", Exactly("compact"), "erased bodies would stay, or others be deleted"),
    (COMPACTION_LAG, AtMost(7 * DAY_MS, DAY_MS), "erased bodies could stay in the brokers' files"),
];

fn topics(config: &ClusterConfig) -> [(String, &'static [Rule]); 2] {
    [(config.log_topic(), &LOG), (config.bodies_topic(), &BODIES)]
}

/// `replicas` has a count for each partition.
fn faults(own: &[Rule], replicas: &[usize], settings: &HashMap<String, String>) -> Vec<String> {
    let mut faults = Vec::from_iter(match replicas {
        [enough] if *enough >= REPLICAS => None,
        [few] => Some(format!(
            "its replication factor is {few} and must be at least {REPLICAS}"
        )),
        _ => Some(format!(
            "it has {} partitions and must have 1, since only a partition has one order",
            replicas.len()
        )),
    });
    for (name, wanted, risk) in BOTH.iter().chain(own) {
        let found = settings.get(*name).map_or("unknown", String::as_str);
        let number = found.parse::<i64>().ok();
        let wanted = match wanted {
            Exactly(value) if found != *value => (*value).to_owned(),
            AtLeast(least) if number.is_none_or(|it| it < *least) => format!("at least {least}"),
            AtMost(most, _) if number.is_none_or(|it| it > *most) => format!("at most {most}"),
            _ => continue,
        };
        faults.push(format!("{name} is {found} and must be {wanted}, or {risk}"));
    }
    faults
}

fn admin(
    config: &ClusterConfig,
) -> Result<(AdminClient<DefaultClientContext>, AdminOptions), Error> {
    let options = AdminOptions::new().request_timeout(Some(PATIENCE));
    Ok((config.client(&[]).create().map_err(failed)?, options))
}

/// Makes those that are missing.
pub(crate) async fn create(config: &ClusterConfig, publisher: &Publisher) -> Result<(), Error> {
    let (admin, options) = admin(config)?;
    for (name, own) in topics(config) {
        if publisher.replicas(&name)?.is_some() {
            continue;
        }
        let value = |(name, wanted, _): &Rule| match wanted {
            Exactly(value) => (*name, (*value).to_owned()),
            AtLeast(value) | AtMost(_, value) => (*name, value.to_string()),
        };
        let values = Vec::from_iter(BOTH.iter().chain(own).map(value));
        let mut topic = NewTopic::new(&name, 1, TopicReplication::Fixed(REPLICAS as i32));
        topic.config = values.iter().map(|(name, it)| (*name, &**it)).collect();
        let made = admin.create_topics([&topic], &options).await;
        match made.map_err(failed)?.remove(0) {
            Ok(_) | Err((_, RDKafkaErrorCode::TopicAlreadyExists)) => {}
            Err((_, cause)) => return Err(failed(format!("{name} cannot be made: {cause}"))),
        }
    }
    Ok(())
}

/// Returns how long the bodies may go without compaction.
pub(crate) async fn check(
    config: &ClusterConfig,
    publisher: &Publisher,
) -> Result<Duration, Error> {
    let (mut lag, mut refusals) = (Duration::ZERO, Vec::new());
    for (name, own) in topics(config) {
        let (replicas, settings) = describe(config, publisher, &name).await?;
        let faults = faults(own, &replicas, &settings).into_iter();
        refusals.extend(faults.map(|fault| format!("\n  {name}: {fault}")));
        // The bodies come last.
        let found = settings.get(COMPACTION_LAG).and_then(|it| it.parse().ok());
        lag = found.map_or(lag, Duration::from_millis);
    }
    if !refusals.is_empty() {
        let refusals = refusals.concat();
        return Err(Error::Unfit(format!("the topics are not safe:{refusals}")));
    }
    Ok(lag)
}

/// A broker hears of a new topic a moment after it is made, so it is asked more than once.
async fn describe(
    config: &ClusterConfig,
    publisher: &Publisher,
    name: &str,
) -> Result<(Vec<usize>, HashMap<String, String>), Error> {
    let (admin, options) = admin(config)?;
    for _ in 0..10 {
        if let Some(replicas) = publisher.replicas(name)? {
            let topic = [ResourceSpecifier::Topic(name)];
            let described = admin.describe_configs(&topic, &options).await;
            let described = described.map_err(failed)?.remove(0).map_err(failed)?;
            let entries = described.entries.into_iter();
            let settings = HashMap::from_iter(entries.filter_map(|it| Some((it.name, it.value?))));
            if !settings.is_empty() {
                return Ok((replicas, settings));
            }
        }
        tokio::time::sleep(Duration::from_millis(300)).await;
    }
    Err(Error::Unfit(format!(
        "Kafka shows no topic {name} with its settings; `counterfoil cluster found` makes it, and \
         a node needs the right DescribeConfigs"
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_setting_that_could_lose_a_batch_is_refused_by_name() {
        let safe = [
            ("min.insync.replicas", "2", "1"),
            ("unclean.leader.election.enable", "false", "true"),
            ("flush.messages", "1", "9223372036854775807"),
            ("max.message.bytes", "4194304", "1048588"),
        ];
        let log = [
            ("cleanup.policy", "delete", "compact"),
            ("retention.ms", "-1", "604800000"),
            ("retention.bytes", "-1", "1073741824"),
        ];
        let bodies = [
            ("cleanup.policy", "compact", "compact,delete"),
            (COMPACTION_LAG, "1000", "9223372036854775807"),
        ];
        for (own, values) in [(&LOG[..], &log[..]), (&BODIES, &bodies)] {
            let all = || safe.iter().chain(values);
            let good = HashMap::from_iter(all().map(|it| (it.0.to_owned(), it.1.to_owned())));
            assert_eq!(faults(own, &[3], &good), [""; 0]);
            assert!(faults(own, &[2], &good)[0].contains("replication factor is 2"));
            assert!(faults(own, &[3, 3], &good)[0].contains("2 partitions"));
            for (name, _, bad) in all() {
                let mut settings = good.clone();
                settings.insert((*name).into(), (*bad).into());
                assert!(faults(own, &[3], &settings)[0].starts_with(&format!("{name} is {bad}")));
                settings.remove(*name);
                assert_eq!(faults(own, &[3], &settings).len(), 1);
            }
        }
    }
}
