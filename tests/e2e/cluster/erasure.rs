//! An erasure reaches every node, and the brokers' own files.

use std::path::PathBuf;

use counterfoil_client::{Client, Deposit, Protocol, SessionKey};
use counterfoil_custody::FileHash;
use serde_json::json;

use super::{
    assert_equal_and_sound, cluster, create_bodies,
    relay::{Relay, await_readiness},
    replicas,
};
use crate::harness::{
    Ledger, accepted, all_accepted, completed_deal, in_a2cn,
    kafka::{self, eventually, new_name},
    negotiation, traces,
};

/// A settled deal with `marker` in its terms, in a stranger's attempt, and in a file of three parts.
pub async fn marked_deal(node: &Ledger, marker: &str) -> (Client, SessionKey, Vec<u8>) {
    let (buyer, seller) = (node.agent("Buyer").await, node.agent("Seller").await);
    let mut deal = negotiation(&buyer, &seller, "marked");
    deal.params["subject"] = marker.into();
    let parties = deal.parties();
    let receipts = all_accepted(&buyer, &in_a2cn(&parties, deal.agree(&[1, 2]))).await;
    let (key, file) = (
        receipts[0].session.unwrap(),
        [&[b'.'; 2 << 20], marker.as_bytes()].concat(),
    );
    let says = |message| Deposit::in_session(Protocol::A2cn, &parties, message);
    let complaint =
        json!({"type": "complaint", "ground": "quality", "role": "requester", "text": "Late"});
    accepted(&seller, says(complaint)).await;
    let exhibit = json!({"type": "exhibit", "name": "note.txt", "sha256": FileHash::of(&file), "bytes": file.len()});
    accepted(&buyer, says(exhibit)).await;
    buyer.upload_exhibit(key, file.clone()).await.unwrap();
    for party in [&buyer, &seller] {
        accepted(
            party,
            says(json!({"type": "settlement", "text": "Settled"})),
        )
        .await;
    }
    let (meddler, attempt) = (
        node.agent("Meddler").await,
        says(json!({"type": "objection", "text": marker})),
    );
    assert!(!meddler.deposit(&attempt).await.unwrap().accepted());
    (buyer, key, file)
}

pub async fn erase(node: &Ledger, key: SessionKey) {
    let order = json!({"type": "erase", "session": key, "ground": "Ticket 481"});
    accepted(
        &node.operator(),
        Deposit::outside_sessions(Protocol::Ledger, order),
    )
    .await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Kafka"]
async fn an_erasure_leaves_all_files_and_a_node_that_missed_it_catches_up() {
    let (relay, name, marker) = (Relay::start().await, new_name(), new_name());
    create_bodies(&name, "max.compaction.lag.ms=2000 file.delete.delay.ms=0");
    let [writer, follower, mut absent, mut late, mut cut_off] = cluster(&name, "");
    relay.carry(&mut cut_off);
    cut_off.restart();
    let copies = replicas(&format!("{name}.bodies"));
    let holds = |folder: &PathBuf| !traces(folder, &marker).is_empty();

    // Two nodes never see the deal, and one has it and misses only its erasure.
    absent.stop();
    relay.cut(&cut_off).await;
    let (buyer, key, file) = marked_deal(&follower, &marker).await;
    let other = completed_deal(&buyer, &follower.outsider(), "other").await;
    let download = late.client(buyer.signer());
    let downloaded = download.download_exhibit(key, FileHash::of(&file)).await;
    assert!(downloaded.unwrap() == file);
    late.stop();
    eventually("every broker has it", || copies.iter().all(holds));
    assert!(holds(&late.desk.path("data")));
    assert!(!holds(&kafka::folder().join(format!("1/{name}.log-0"))));

    erase(&follower, key).await;
    eventually("no broker has it", || !copies.iter().any(holds));
    let mut nodes = vec![writer.joined(&name), absent, late];
    nodes.iter_mut().for_each(Ledger::resume);
    relay.mend();
    await_readiness(&cut_off, 200).await;
    nodes.extend([cut_off, follower, writer]);
    for node in &nodes {
        let path = format!("/v1/sessions/{key}");
        assert_eq!(node.get(&path, Some(buyer.signer())).await.problem().0, 410);
        assert_eq!(node.operator().entries(other).await.unwrap().len(), 5);
        eventually("the node has purged it", || !holds(&node.desk.path("data")));
    }
    assert_equal_and_sound(&mut nodes);
}
