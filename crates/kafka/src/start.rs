//! Starting a node, from however far behind.

use std::{
    path::Path,
    sync::{Arc, OnceLock},
    time::{Duration, Instant},
};

use counterfoil_ledger::{
    Error, Exhibits, Ledger,
    replica::{Recovered, Worker},
};
use parking_lot::Mutex;
use prometheus::IntGauge;
use tokio::{sync::watch, time::timeout};

use crate::{
    ClusterConfig, Node, bodies,
    commit::{KafkaLog, SharedLog},
    copy::{position, recover},
    error::{failed, stalled},
    peers::Peers,
    probe::Probe,
    publisher::Publisher,
    reader::TopicReader,
    settings::PATIENCE,
    topics,
    writer_loop::WriterLoop,
};

const TOMBSTONE_PAUSE: Duration = Duration::from_millis(250);

/// Opens a node, once it has read all that Kafka has. It follows until [`Node::stand_for_election`].
pub async fn open(path: &Path, config: &ClusterConfig) -> Result<Ledger, Error> {
    let publisher = Arc::new(Publisher::new(config)?);
    let lag = topics::check(config, &publisher).await?;
    loop {
        let end = publisher.end(&publisher.log, PATIENCE)?;
        let log = recover(path, config, &publisher)?;
        let store = log.store.clone();
        let (ledger, node) = start(path, log, config, publisher.clone(), lag)?;
        match reach(&ledger, &node, end).await {
            Ok(()) => return Ok(ledger),
            Err(_) if position(&store)?.copying => {}
            Err(error) => return Err(error),
        }
    }
}

async fn reach(ledger: &Ledger, node: &Node, end: u64) -> Result<(), Error> {
    let (mut reached, mut moved) = (node.reached.subscribe(), Instant::now());
    while *reached.borrow_and_update() < end {
        if !ledger.is_writing() {
            let fault = node.fault.get().cloned();
            return Err(Error::Unfit(fault.unwrap_or("the node has stopped".into())));
        }
        match timeout(Duration::from_millis(50), reached.changed()).await {
            Ok(_) => moved = Instant::now(),
            Err(_) if moved.elapsed() > PATIENCE * 3 => return Err(stalled()),
            Err(_) => {}
        }
    }
    Ok(())
}

fn start(
    path: &Path,
    log: Recovered,
    config: &ClusterConfig,
    publisher: Arc<Publisher>,
    lag: Duration,
) -> Result<(Ledger, Arc<Node>), Error> {
    let store = log.store.clone();
    let kafka = Arc::new(Mutex::new(KafkaLog {
        reader: TopicReader::new(config, path, position(&store)?)?,
        publisher: publisher.clone(),
        exhibits: Exhibits::of(path),
        read: None,
        fault: None,
    }));
    let is_writer = IntGauge::new("counterfoil_cluster_writer", "1 on the node that writes.");
    let node = Arc::new(Node {
        url: OnceLock::new(),
        resigned: false.into(),
        fault: OnceLock::new(),
        lead: watch::Sender::default(),
        reached: watch::Sender::default(),
        publisher: publisher.clone(),
        probe: Probe::start(Publisher::new(config)?).map_err(failed)?,
        peers: Peers::new(config, &log.signer()?)?,
        is_writer: is_writer.expect("the name is valid"),
    });
    let writer_loop = WriterLoop {
        config: config.clone(),
        node: node.clone(),
        log: kafka.clone(),
        tick: (lag / 4).max(Duration::from_millis(500)),
    };
    let tombstones = Worker::every("tombstones", TOMBSTONE_PAUSE, move || {
        if let Err(cause) = bodies::send_owed_tombstones(&store, &publisher) {
            tracing::warn!(%cause, "Kafka has not yet been told to drop erased bodies");
        }
    })?;
    let ledger = log.start(node.clone(), Box::new(SharedLog(kafka)), move |writer| {
        let _tombstones = tombstones;
        writer_loop.run(writer)
    })?;
    ledger.register(Ok(node.is_writer.clone()));
    Ok((ledger, node))
}
