//! How a folder becomes a node: a ledger founds the cluster, and the others join it.

use std::path::Path;

use counterfoil_ledger::{
    Error, Exhibits, Options, Role, SideFiles,
    replica::{self, FirstNode},
};
use counterfoil_tlog::{Frontier, Head};

use crate::{
    ClusterConfig, bodies,
    copy::{recover, save},
    error::lacks_key,
    publisher::Publisher,
    settings::PATIENCE,
    topics,
    wire::{Claim, Position, Record},
};

/// Entries in one batch of the first copy. With the largest statements, that is 128 MiB.
const ENTRIES_AT_ONCE: u64 = 512;

/// Puts the whole ledger in `path` into empty topics, and makes it their first node.
pub async fn found(path: &Path, config: &ClusterConfig, options: Options) -> Result<Head, Error> {
    let publisher = Publisher::new(config)?;
    let first = FirstNode::open(path, options)?;
    topics::create(config, &publisher).await?;
    topics::check(config, &publisher).await?;
    for topic in [&publisher.log, &publisher.bodies] {
        if publisher.end(topic, PATIENCE)? > 0 {
            return Err(Error::Unfit(format!(
                "the topic {topic} is not empty. If an earlier try left it, delete both topics; \
                 if it is another ledger's, choose another cluster.name"
            )));
        }
    }
    let (store, head) = (&*first.log.store, first.log.head());
    let (mut tree, mut position) = (Frontier::default(), Position::default());
    for start in (0..head.size).step_by(ENTRIES_AT_ONCE as usize) {
        let count = ENTRIES_AT_ONCE.min(head.size - start) as usize;
        let entries = store.entries(start, count)?;
        let leaves = entries.iter().map(|it| it.remains().and(it.leaf_hash()));
        let leaves: Vec<_> = leaves.collect::<Result<_, _>>()?;
        let bodies = bodies::outgoing(store, &Exhibits::of(path), &entries, Vec::new())?;
        let grown = tree.extend(&leaves);
        let put = publisher.publish(0, (tree.head(), grown.head()), &entries, &bodies)?;
        (position.log, position.bodies) = (put.log_end, put.bodies_end);
        (position.last, tree) = (Some(put.last), grown.frontier().clone());
    }
    if tree.head() != head {
        return Err(Error::Damaged(
            "the leaves do not hash to the stored head".into(),
        ));
    }
    // A crash until here leaves a ledger as it was, and topics without a claim, which nobody joins.
    // From here it is a node, and the first claim may as well be that of its first start.
    (position.head, position.copying) = (head, false);
    let _locked = first.convert(position.row())?;
    let (files, mut last) = (SideFiles::new(path, Role::default()), Vec::new());
    for name in files.names()? {
        let bytes = files.read(&name)?;
        last.extend(bytes.map(|bytes| Record::Note(0, name, bytes.into())));
    }
    last.push(Record::Claim(Claim::default()));
    publisher.append(&last).map(|_| head)
}

/// Makes a node in a new or empty folder, from the topics and the keys in the folder `keys`.
pub async fn join(path: &Path, keys: &Path, config: &ClusterConfig) -> Result<Head, Error> {
    let publisher = Publisher::new(config)?;
    topics::check(config, &publisher).await?;
    replica::create(path, keys, |store| save(store, &Position::default()))?;
    // If the copy is interrupted, `serve` goes on with it.
    let log = recover(path, config, &publisher)?;
    log.signer()?;
    if let Some(key) = log.lacking_key() {
        return Err(lacks_key(path, key));
    }
    log.sign().map(|()| log.head())
}
