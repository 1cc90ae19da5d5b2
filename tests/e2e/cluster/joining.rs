//! Becoming a node, and what a node refuses to start on.

use counterfoil_custody::FileHash;

use super::{
    assert_equal_and_sound, cluster,
    erasure::{erase, marked_deal},
    nodes,
};
use crate::harness::{
    Desk, Ledger, completed_deal,
    kafka::{self, kafka, name_cluster, new_name},
};

const SERVE: &str = "serve --data data --listen 127.0.0.1:0";

/// Runs without the settings that name the cluster.
fn alone(node: &Ledger, arguments: &str) -> crate::harness::Run {
    let mut command = node.desk.command(arguments);
    command.env_remove("COUNTERFOIL_CLUSTER__BROKERS");
    crate::harness::Run::of(command.env_remove("COUNTERFOIL_CLUSTER__NAME"))
}

#[tokio::test]
#[ignore = "needs Kafka"]
async fn a_ledger_becomes_a_cluster_with_its_origin_and_never_runs_alone_again() {
    let (mut first, name) = (Ledger::founded(""), new_name());
    first.resume();
    let (_, gone, _) = marked_deal(&first, "erased before").await;
    erase(&first, gone).await;
    let (buyer, key, file) = marked_deal(&first, "kept").await;
    let before = first.operator().checkpoint().await.unwrap();
    first.stop();
    first.run("backup --data data --to before").exits(0);
    first.found(&name);

    let mut second = first.joined(&name);
    second.resume();
    let buyer = second.client(buyer.signer());
    assert!(
        buyer
            .download_exhibit(key, FileHash::of(&file))
            .await
            .unwrap()
            == file
    );
    completed_deal(&buyer, &second.outsider(), "after").await;
    let after = buyer.checkpoint().await.unwrap();
    buyer.check_consistency(before, after).await.unwrap();

    alone(&first, SERVE).exits(2).says("is a node of a cluster");
    first
        .run("restore --from before --data old --outside data.outside")
        .exits(0);
    first.desk.write("old.toml", "outside = 'data.outside'");
    alone(&first, "serve --data old --config old.toml")
        .exits(1)
        .says("cannot show that it is current");

    // A third node, from a backup that is already behind.
    second.run("backup --data data --to backup").exits(0);
    completed_deal(&buyer, &second.outsider(), "later").await;
    let mut desk = Desk::new();
    name_cluster(&mut desk, &name);
    desk.write("config.toml", "");
    desk.copy(second.desk.path("backup"), "backup");
    desk.run("restore --from backup --data data").exits(0);
    let mut third = Ledger::on(desk);
    third.resume();
    first.resume();
    assert_equal_and_sound(&mut [first, third, second]);
}

#[tokio::test]
#[ignore = "needs Kafka"]
async fn a_client_reads_its_own_writes_on_any_node() {
    let nodes: [Ledger; 3] = nodes();
    let buyer = nodes[1].agent("Buyer").await.signer().clone();
    for turn in 0..9 {
        let (here, there) = (&nodes[turn % 3], &nodes[turn / 3]);
        let key = completed_deal(&here.client(&buyer), &here.outsider(), "deal").await;
        let there = there.client(&buyer);
        assert!(there.record(key).await.unwrap().is_some());
        here.desk
            .write("deal.zip", there.bundle(key).await.unwrap());
        here.run("verify deal.zip").exits(0);
    }
    let forged = nodes[0].request(reqwest::Method::POST, "/cluster/work", None);
    let forged = crate::harness::Reply::to(forged.body(vec![0; 64])).await;
    assert_eq!(forged.problem(), (421, "NOT_THE_WRITER".into()));
}

#[tokio::test]
#[ignore = "needs Kafka"]
async fn a_node_signs_nothing_on_unsafe_topics_or_on_another_log() {
    let (mut node, unsafe_name) = (Ledger::founded(""), new_name());
    kafka(
        "topics",
        &format!("--create --topic {unsafe_name}.log --replication-factor 2"),
    );
    name_cluster(&mut node.desk, &unsafe_name);
    let refusal = node.run("cluster found --data data").exits(2);
    let refusal = refusal
        .says("replication factor is 2")
        .says("min.insync.replicas is 1");
    refusal
        .says("flush.messages is")
        .says("retention.ms is 604800000");

    let (own, other) = (new_name(), new_name());
    node.found(&own);
    name_cluster(&mut node.desk, &unsafe_name);
    node.run(SERVE).exits(2).says("the topics are not safe");

    let [_neighbour] = cluster(&other, "");
    name_cluster(&mut node.desk, &other);
    node.run(SERVE)
        .exits(2)
        .says("Kafka does not have the log that this node has read");
    let mut third = Ledger::founded("");
    name_cluster(&mut third.desk, &other);
    third
        .run("cluster found --data data")
        .exits(2)
        .says("is not empty");
    third.run(SERVE).exits(2).says("this folder is not a node");

    // With its topics lost, a node goes on alone, as a successor.
    alone(
        &node,
        "succeed --data data --origin ledger.example/2 --outside-is-lost",
    )
    .exits(0);
    alone(&node, "rotate-log-key --data data").exits(0);
}

#[tokio::test]
#[ignore = "needs Kafka"]
async fn a_node_reaches_the_brokers_with_tls_and_sasl() {
    let read = |name| std::fs::read_to_string(kafka::folder().join(name)).unwrap();
    let config = |password: &str| {
        format!(
            "[cluster]\nbrokers = [{:?}]\nname = {:?}\n[cluster.kafka]\nsecurity.protocol = 'SASL_SSL'\n\
             ssl.ca.location = 'ca.pem'\nsasl.mechanism = 'PLAIN'\nsasl.username = 'node'\n\
             \"sasl.password\" = {password:?}\n",
            read("brokers.tls").trim(),
            new_name(),
        )
    };
    let mut node = Ledger::founded(&config("not-the-password"));
    node.desk.write("ca.pem", read("ca.pem"));
    let found = "cluster found --data data --config config.toml";
    let refusal = node
        .run(found)
        .exits(2)
        .says("Invalid username or password");
    assert!(!refusal.stderr.contains("not-the-password"));
    node.desk
        .write("config.toml", config(read("password").trim()));
    node.run(found).exits(0);
    node.resume();
    completed_deal(&node.agent("Buyer").await, &node.outsider(), "deal").await;
}
