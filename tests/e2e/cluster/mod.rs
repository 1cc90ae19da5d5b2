//! Several nodes on three real brokers. `make cluster-test` starts those and runs these.

mod checker;
mod duties;
mod erasure;
mod faults;
mod joining;
mod reading;
mod relay;
mod rotation;
mod staleness;

use std::{path::PathBuf, process::Command};

use crate::harness::{
    Ledger, Run,
    kafka::{self, eventually, kafka, new_name},
};

/// The first is the writer.
fn cluster<const N: usize>(name: &str, config: &str) -> [Ledger; N] {
    let mut first = Ledger::founded(config);
    first.found(name);
    first.resume();
    first.await_writing();
    let mut nodes = vec![first];
    while nodes.len() < N {
        let mut node = nodes[0].joined(name);
        node.resume();
        nodes.push(node);
    }
    nodes.try_into().ok().unwrap()
}

fn nodes<const N: usize>() -> [Ledger; N] {
    cluster(&new_name(), "")
}

/// Makes a cluster's topic of bodies beforehand, with these settings beside the usual ones.
fn create_bodies(name: &str, settings: &str) {
    let usual =
        "cleanup.policy=compact min.insync.replicas=2 flush.messages=1 max.message.bytes=4194304";
    let settings = format!("{usual} {settings}").replace(' ', " --config ");
    kafka(
        "topics",
        &format!("--create --topic {name}.bodies --replication-factor 3 --config {settings}"),
    );
}

/// Each broker's folder of a topic.
fn replicas(topic: &str) -> [PathBuf; 3] {
    ["1", "2", "3"].map(|it| kafka::folder().join(it).join(format!("{topic}-0")))
}

fn writer_among(nodes: &[Ledger]) -> usize {
    let mut writers = Vec::new();
    eventually("one node writes", || {
        writers = (0..nodes.len())
            .filter(|at| nodes[*at].is_writer())
            .collect();
        writers.len() == 1
    });
    writers[0]
}

fn signal(node: &Ledger, name: &str) {
    Run::of(Command::new("sh").args(["-c", &format!("kill -{name} {}", node.pid())])).exits(0);
}

/// Each node's projections are those of its log, byte for byte, and the logs have one root.
fn assert_equal_and_sound(nodes: &mut [Ledger]) {
    let mut reports = Vec::new();
    for node in nodes {
        node.stop();
        reports.push(node.run("fsck --data data --json").exits(0).json());
    }
    assert!(reports.iter().all(|it| *it == reports[0]), "{reports:?}");
}
