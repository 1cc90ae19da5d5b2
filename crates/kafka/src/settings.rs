//! The settings under `[cluster]`, and what librdkafka is told.
//!
//! <https://github.com/confluentinc/librdkafka/blob/master/CONFIGURATION.md>

use std::{
    collections::BTreeMap,
    fmt,
    net::IpAddr,
    path::{Path, PathBuf},
    time::Duration,
};

use counterfoil_ledger::Error;
use rdkafka::ClientConfig;
use serde::Deserialize;
use serde_json::Value;

/// How long Kafka gets for one step, and a request waits for there to be a writer.
pub(crate) const PATIENCE: Duration = Duration::from_secs(10);
/// Kafka's default of 1 MiB would leave little room beside the largest statement.
pub(crate) const MESSAGE_BYTES: i64 = 4 << 20;
/// The properties that the operator may set. The others decide what an acknowledgement means.
const OPEN: [&str; 5] = ["security.", "ssl.", "sasl.", "compression.", "client."];
const FILES: [&str; 3] = [
    "ssl.ca.location",
    "ssl.certificate.location",
    "ssl.key.location",
];

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ClusterConfig {
    /// Each is `host:port`.
    pub brokers: Vec<String>,
    /// The topics are `<name>.log` and `<name>.bodies`, and the group is `<name>.writer`.
    #[serde(default = "usual_name")]
    pub name: String,
    /// Where the other nodes reach this one. By default, the address that it listens on.
    pub url: Option<String>,
    /// The roots of the other nodes' certificates, in PEM. By default, the system's.
    pub ca: Option<PathBuf>,
    #[serde(default)]
    pub kafka: Properties,
}

fn usual_name() -> String {
    "counterfoil".into()
}

/// TOML reads `sasl.password` as a table and `"sasl.password"` as a key. Both mean the same here.
#[derive(Clone, Default, Deserialize)]
#[serde(try_from = "BTreeMap<String, Value>")]
pub struct Properties(BTreeMap<String, String>);

impl TryFrom<BTreeMap<String, Value>> for Properties {
    type Error = String;

    fn try_from(table: BTreeMap<String, Value>) -> Result<Self, String> {
        let (mut flat, mut rest) = (BTreeMap::new(), Vec::from_iter(table));
        while let Some((name, value)) = rest.pop() {
            let text = match value {
                Value::Object(table) => {
                    let inner = table.into_iter();
                    rest.extend(inner.map(|(key, value)| (format!("{name}.{key}"), value)));
                    continue;
                }
                Value::String(text) => text,
                other => other.to_string(),
            };
            if !OPEN.iter().any(|start| name.starts_with(start)) {
                let open = OPEN.map(|start| format!("{start}*")).join(", ");
                return Err(format!("{name} cannot be set; only {open} can"));
            }
            if flat.insert(name.clone(), text).is_some() {
                return Err(format!("{name} is set twice, once with quotes"));
            }
        }
        Ok(Self(flat))
    }
}

/// The values may be passwords.
impl fmt::Debug for Properties {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

fn is_loopback(broker: &str) -> bool {
    let host = broker.rsplit_once(':').map_or(broker, |(host, _)| host);
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host == "localhost" || address.is_ok_and(|it| it.is_loopback())
}

impl ClusterConfig {
    /// Takes relative paths from `folder`.
    pub fn relative_to(&mut self, folder: &Path) {
        self.ca = self.ca.take().map(|ca| folder.join(ca));
        for (name, path) in &mut self.kafka.0 {
            // `probe` asks librdkafka to look for the system's roots.
            if FILES.contains(&name.as_str()) && path != "probe" {
                *path = folder.join(&path).to_string_lossy().into();
            }
        }
    }

    pub(crate) fn log_topic(&self) -> String {
        format!("{}.log", self.name)
    }

    pub(crate) fn bodies_topic(&self) -> String {
        format!("{}.bodies", self.name)
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
        let brokers = self.brokers.iter().flat_map(|it| it.split(','));
        let remote = brokers.map(str::trim).find(|it| !is_loopback(it));
        let why = if self.brokers.is_empty() {
            "cluster.brokers is empty".into()
        } else if !(1..=200).contains(&self.name.len()) || !self.name.bytes().all(plain) {
            "cluster.name is 1 to 200 letters, digits, dots, - or _".into()
        } else if let Some(broker) = remote
            && !self.kafka.0.contains_key("security.protocol")
        {
            format!(
                "{broker} is not loopback, and Kafka's default would send it terms in clear: set \
                 security.protocol under [cluster.kafka] to SSL or SASL_SSL, or to PLAINTEXT on a \
                 network that you trust"
            )
        } else {
            return Ok(());
        };
        Err(Error::Unfit(why))
    }

    /// What all of a node's clients share, and then `own`.
    pub(crate) fn client(&self, own: &[(&str, &str)]) -> ClientConfig {
        let mut config = ClientConfig::new();
        config
            .set("bootstrap.servers", self.brokers.join(","))
            .set("client.id", "counterfoil")
            // A broker may compress a topic with any codec. librdkafka's build leaves out one whose
            // library it does not find, and this makes that an error at the start.
            .set("builtin.features", "gzip,snappy,lz4,zstd")
            .set("allow.auto.create.topics", "false")
            // The defaults take minutes to notice a broker that hangs, and seconds one that is back.
            .set("socket.timeout.ms", "10000")
            .set("topic.metadata.refresh.interval.ms", "5000")
            .set("reconnect.backoff.max.ms", "1000");
        config.extend(self.kafka.0.clone());
        for (name, value) in own {
            config.set(*name, *value);
        }
        config
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(brokers: &str, kafka: Value) -> Result<ClusterConfig, String> {
        let config = serde_json::from_value(json!({"brokers": [brokers], "kafka": kafka}));
        let config: ClusterConfig = config.map_err(|it| it.to_string())?;
        config.check().map_err(|it| it.to_string())?;
        Ok(config)
    }

    #[test]
    fn a_property_means_the_same_with_and_without_quotes_and_is_never_printed() {
        let nested = json!({"sasl": {"password": "hunter2"}});
        for kafka in [nested, json!({"sasl.password": "hunter2"})] {
            let config = read("[::1]:9092", kafka).unwrap();
            assert_eq!(config.client(&[]).get("sasl.password"), Some("hunter2"));
            assert!(!format!("{config:?}").contains("hunter2"));
        }
    }

    #[test]
    fn librdkafka_is_built_with_every_codec() {
        let config = read("localhost:9092", json!({})).unwrap().client(&[]);
        config.create_native_config().unwrap();
    }

    #[test]
    fn what_an_acknowledgement_means_cannot_be_set() {
        let refusal = read("localhost:9092", json!({"acks": 1})).unwrap_err();
        assert!(refusal.contains("acks cannot be set"));
    }

    #[test]
    fn terms_leave_the_machine_in_clear_only_on_the_operators_word() {
        let brokers = "127.0.0.1:9092, kafka.example:9092";
        let refusal = read(brokers, json!({})).unwrap_err();
        assert!(refusal.starts_with("kafka.example:9092 is not loopback"));
        assert!(read(brokers, json!({"security.protocol": "PLAINTEXT"})).is_ok());
    }
}
