//! The log's key is rotated while nodes serve, are away, or have not been given the new one.

use std::process::Stdio;

use counterfoil_client::{Command, Enrol};
use reqwest::Method;

use super::{assert_equal_and_sound, cluster, relay::await_readiness, replicas};
use crate::harness::{Ledger, Reply, accepted, completed_deal, kafka::new_name, stranger};

const SEED: &str = "data/log.seed";
const NEXT: &str = "data/log.seed.next";
const ROTATE: &str = "cluster rotate-key --data data";
const SERVE: &str = "serve --data data --listen 127.0.0.1:0";
const LACKS: &str = "whose private key this node lacks";

/// Makes a key on the first, copies it to the others, and returns its seed.
fn stage(nodes: &[&Ledger]) -> String {
    nodes[0].run("cluster new-key --data data").exits(0);
    let seed = nodes[0].desk.read(NEXT);
    nodes[1..].iter().for_each(|it| it.desk.write(NEXT, &seed));
    seed
}

fn enrolment() -> Command {
    Command::Enrol(Enrol::new(stranger().did().clone()))
}

#[tokio::test]
#[ignore = "needs Kafka"]
async fn the_key_is_rotated_and_a_node_without_it_waits_and_says_why() {
    let name = new_name();
    let [forgotten, mut rotating, mut other] = cluster(&name, "");
    let buyer = other.agent("Buyer").await;
    let deal = completed_deal(&buyer, &other.outsider(), "deal").await;
    let early = accepted(&other.operator(), enrolment()).await;

    rotating.run(ROTATE).exits(2).says("cluster new-key");
    let seed = stage(&[&rotating, &other]);
    let again = rotating.run("cluster new-key --data data");
    again.exits(2).says("already holds a key");
    rotating.run(ROTATE).exits(2).says("in use");
    rotating.stop();
    let alone = rotating.run("rotate-log-key --data data");
    alone.exits(2).says("cluster new-key");
    let mut joined = other.joined(&name);
    let key = rotating.run(ROTATE).exits(0).stdout;

    // These clients hold only the first key.
    other.await_writing();
    let late = accepted(&other.operator(), enrolment()).await;
    let checkpoint = other.get("/checkpoint", None).await.text();
    assert!(other.key.open(&checkpoint).is_err());
    let newest: counterfoil_client::LogKey = key.trim().parse().unwrap();
    assert_eq!(newest.open(&checkpoint).unwrap(), late.head());
    buyer
        .check_consistency(early.head(), late.head())
        .await
        .unwrap();
    other
        .desk
        .write("deal.zip", buyer.bundle(deal).await.unwrap());
    other.desk.write("first.vkey", other.key.to_string());
    other.run("verify deal.zip --key first.vkey").exits(0);

    // It was the writer. Even as the only node it does not become that again.
    other.stop();
    let readiness = forgotten.get("/readyz", None).await;
    assert!(readiness.status == 503 && readiness.text().contains(LACKS));
    assert!(forgotten.desk.read("server.log").contains(LACKS));
    let refusal = forgotten
        .post_statement(forgotten.operator().sign(&enrolment().into()))
        .await;
    assert!(refusal.status == 503 && refusal.text().contains(LACKS));
    let stale = forgotten.request(Method::GET, "/checkpoint", None);
    let stale = Reply::to(stale.header("counterfoil-unconfirmed", "accept")).await;
    assert_eq!(forgotten.key.open(&stale.text()).unwrap(), early.head());
    assert!(!forgotten.is_writer());

    forgotten.desk.write(NEXT, &seed);
    await_readiness(&forgotten, 200).await;
    forgotten.await_writing();
    accepted(&forgotten.operator(), enrolment()).await;
    [&mut rotating, &mut other, &mut joined]
        .into_iter()
        .for_each(Ledger::resume);
    let mut nodes = [rotating, other, joined, forgotten];
    for node in &nodes {
        assert_eq!(node.desk.read(SEED).trim(), seed.trim());
        assert_eq!(node.desk.read("data/log.vkey"), key);
        assert!(!node.desk.path(NEXT).exists());
    }
    assert_equal_and_sound(&mut nodes);

    let segments = ["log", "bodies"]
        .map(|it| replicas(&format!("{name}.{it}"))[0].join("00000000000000000000.log"));
    let topics = segments.map(|it| std::fs::read(it).unwrap()).concat();
    for form in [hex::decode(seed.trim()).unwrap(), seed.trim().into()] {
        assert!(!topics.windows(form.len()).any(|it| it == form));
    }
}

#[tokio::test]
#[ignore = "needs Kafka"]
async fn a_rotation_that_is_killed_is_finished_once_by_running_it_again() {
    let [writer, mut rotating] = cluster(&new_name(), "");
    let seed = stage(&[&rotating, &writer]);
    rotating.stop();
    rotating.desk.copy("data", "before");

    // It dies with the lead in its hands, before or after its announcement.
    let mut command = rotating.desk.command(ROTATE);
    let mut child = command
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    while writer.is_writer() && child.try_wait().unwrap().is_none() {}
    child.kill().unwrap();
    child.wait().unwrap();
    accepted(&writer.operator(), enrolment()).await;
    if rotating.desk.path(NEXT).exists() {
        rotating.run(ROTATE).exits(0);
    }
    // What a crash leaves once Kafka has the announcement, and the folder does not.
    rotating.run("cluster rotate-key --data before").exits(0);
    assert_eq!(rotating.desk.read("before/log.seed"), seed);

    accepted(&writer.operator(), enrolment()).await;
    assert_eq!(
        writer.operator().log_keys().await.unwrap().iter().count(),
        2
    );
    rotating.resume();
    assert_equal_and_sound(&mut [rotating, writer]);
}

#[tokio::test]
#[ignore = "needs Kafka"]
async fn a_node_that_missed_two_rotations_needs_only_the_newest_key() {
    let name = new_name();
    let mut nodes: [Ledger; 3] = cluster(&name, "");
    nodes.iter_mut().rev().for_each(Ledger::stop);
    let [rotating, staged, replaced] = &mut nodes;
    staged.desk.copy("data", "old-keys");
    for _ in 0..2 {
        stage(&[rotating]);
        rotating.run(ROTATE).exits(0);
    }
    staged.run(SERVE).exits(2).says(LACKS).says(NEXT);
    let join = staged.run("cluster join --data new --keys old-keys");
    join.exits(2).says(LACKS);

    let seed = rotating.desk.read(SEED);
    staged.desk.write(NEXT, &seed);
    replaced.desk.write(SEED, &seed);
    nodes.iter_mut().rev().for_each(Ledger::resume);
    for node in &nodes {
        accepted(&node.operator(), enrolment()).await;
        assert_eq!(node.desk.read(SEED), seed);
    }
    for node in &nodes {
        await_readiness(node, 200).await;
    }
    assert_equal_and_sound(&mut nodes);
}
