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
    copy::{mark_for_copying, position, recover},
    error::lacks_key,
    peers::Peers,
    probe::Probe,
    publisher::Publisher,
    reader::TopicReader,
    reporter::counter,
    settings::PATIENCE,
    topics,
    writer_loop::WriterLoop,
};

const TOMBSTONE_PAUSE: Duration = Duration::from_millis(250);

/// Opens a node, once it has read all that Kafka has. It follows until [`Node::stand_for_election`].
pub async fn open(path: &Path, config: &ClusterConfig) -> Result<Ledger, Error> {
    let publisher = Arc::new(Publisher::new(config)?);
    let lag = topics::check(config, &publisher).await?;
    let mut has_copied = false;
    loop {
        let end = publisher.end(&publisher.log, PATIENCE)?;
        let log = recover(path, config, &publisher)?;
        let store = log.store.clone();
        // It may hold a later key than that of its own tree. A copy gets there without signing.
        if let Some(key) = log.lacking_key() {
            if std::mem::replace(&mut has_copied, true) {
                return Err(lacks_key(path, key));
            }
            mark_for_copying(&store)?;
            continue;
        }
        let (ledger, node) = start(path, log, config, publisher.clone(), lag)?;
        let Err(error) = reach(&ledger, &node, end).await else {
            return Ok(ledger);
        };
        // A node that still follows and has a fault waits for a key, and may hold the next but one.
        let waits_for_key = ledger.is_writing() && node.fault.lock().is_some();
        let may_hold_later = waits_for_key && ledger.staged_key().is_ok();
        drop(ledger);
        if may_hold_later {
            mark_for_copying(&store)?;
        } else if !position(&store)?.copying {
            return Err(error);
        }
    }
}

async fn reach(ledger: &Ledger, node: &Node, end: u64) -> Result<(), Error> {
    let (mut reached, mut moved) = (node.reached.subscribe(), Instant::now());
    while *reached.borrow_and_update() < end {
        let (is_following, fault) = (ledger.is_writing(), node.fault.lock().clone());
        if !is_following || fault.is_some() {
            return Err(Error::Unfit(fault.unwrap_or("the node has stopped".into())));
        }
        match timeout(Duration::from_millis(50), reached.changed()).await {
            Ok(_) => moved = Instant::now(),
            Err(_) if moved.elapsed() > PATIENCE * 3 => {
                return Err(node.publisher.reporter.stalled());
            }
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
        reader: TopicReader::new(config, &publisher.reporter, path, position(&store)?)?,
        publisher: publisher.clone(),
        exhibits: Exhibits::of(path),
        read: None,
        fault: None,
    }));
    let is_writer = IntGauge::new("counterfoil_cluster_writer", "1 on the node that writes.");
    let node = Arc::new(Node {
        url: OnceLock::new(),
        resigned: false.into(),
        insists: false.into(),
        fault: Mutex::default(),
        lead: watch::Sender::default(),
        reached: watch::Sender::default(),
        publisher: publisher.clone(),
        probe: Probe::start(publisher.another()?)?,
        peers: Peers::new(config, &log.signer()?)?,
        is_writer: is_writer.expect("the name is valid"),
        unconfirmed: counter(
            "counterfoil_cluster_unconfirmed_total",
            "Times that the node could not show that it is current.",
        ),
    });
    let writer_loop = WriterLoop {
        config: config.clone(),
        folder: path.into(),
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
    ledger.register(Ok(node.unconfirmed.clone()));
    ledger.register(Ok(node.publisher.reporter.errors.clone()));
    Ok((ledger, node))
}
