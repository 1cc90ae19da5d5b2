//! Nodes and brokers are harmed under load, and the checker then judges what the clients saw.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use counterfoil_client::{CheckedReceipt, Client, Error};
use counterfoil_statement::Digest;
use rand::{RngExt, SeedableRng, rngs::StdRng};
use reqwest::Method;
use tokio::{task::JoinSet, time::sleep};

use super::{
    assert_equal_and_sound,
    checker::{Log, Seen, violations},
    cluster,
    relay::await_readiness,
    signal, writer_among,
};
use crate::harness::{
    Ledger, in_a2cn,
    kafka::{eventually, kafka, new_name},
    negotiation, stranger,
};

const NODES: usize = 3;
const AGENTS: u64 = 6;
/// Between two faults.
const RECEIPTS: usize = 150;

#[derive(Default)]
struct Load {
    /// One for each node. A node that starts again has a new port.
    clients: Mutex<Vec<Client>>,
    /// The nodes that gave no answer to their last health check.
    silent: [AtomicBool; NODES],
    seen: Mutex<Seen>,
    ending: AtomicBool,
}

impl Load {
    fn aim(&self, nodes: &[Ledger]) {
        let impatient = |node: &Ledger| {
            let client = node.operator().with_patience(Duration::ZERO);
            client.with_timeout(Duration::from_secs(3))
        };
        *self.clients.lock().unwrap() = nodes.iter().map(impatient).collect();
    }

    fn any(&self, random: &mut StdRng) -> Client {
        let clients = self.clients.lock().unwrap();
        let mut places = Vec::from_iter((0..NODES).filter(|at| !self.silent[*at].load(Relaxed)));
        if places.is_empty() {
            places.extend(0..NODES);
        }
        clients[places[random.random_range(0..places.len())]].clone()
    }

    /// A load balancer's health check. A paused node still accepts connections, so without one a
    /// third of all requests would wait out their time-outs there. A node that answers "not ready"
    /// stays in, so that the checker judges what it says.
    async fn check_health(self: Arc<Self>, node: usize) {
        while !self.ending.load(Relaxed) {
            let client = self.clients.lock().unwrap()[node].clone();
            let answer = client.send(client.request(Method::GET, "/readyz")).await;
            self.silent[node].store(matches!(answer, Err(Error::Unreachable { .. })), Relaxed);
            sleep(Duration::from_millis(200)).await;
        }
    }

    fn receipts(&self) -> usize {
        self.seen.lock().unwrap().receipts.len()
    }

    fn note(&self, receipt: &CheckedReceipt, statement: &str) {
        assert!(receipt.accepted(), "{:?}", receipt.findings);
        let (mut seen, digest) = (
            self.seen.lock().unwrap(),
            Digest::of_bytes(statement.as_bytes()),
        );
        seen.receipts
            .push((receipt.index.0, receipt.entry().hash, digest));
        seen.heads.push(receipt.head());
    }

    /// Sends the same statements, each time to any node, until each has had a receipt.
    async fn deposit(&self, statements: &[String], random: &mut StdRng) -> u64 {
        let digests = statements.iter().map(|it| Digest::of_bytes(it.as_bytes()));
        self.seen.lock().unwrap().sent.extend(digests);
        loop {
            let (client, mut last) = (self.any(random), 0);
            let mut note = |at: usize, receipt: CheckedReceipt| {
                self.note(&receipt, &statements[at]);
                last = receipt.index.0;
            };
            let sent = match statements {
                [one] => client.submit(one).await.map(|receipt| note(0, receipt)),
                _ => {
                    client
                        .submit_each(statements, |at, it| note(at, it.unwrap()))
                        .await
                }
            };
            match sent {
                Ok(()) => return last,
                Err(error) => assert!(error.is_transient(), "{error}"),
            }
            sleep(Duration::from_millis(50)).await;
        }
    }

    async fn read_back(&self, index: u64, client: Client) {
        let answer = client
            .send(client.request(Method::GET, "/checkpoint"))
            .await;
        if let Ok(answer) = answer {
            let head = client.key().open(answer.text().unwrap()).unwrap();
            let mut seen = self.seen.lock().unwrap();
            seen.heads.push(head);
            seen.reads.push((index, head.size));
        }
    }

    async fn run(self: Arc<Self>, agent: Client, seed: u64) {
        let mut random = StdRng::seed_from_u64(seed);
        while !self.ending.load(Relaxed) {
            let mut deal = negotiation(&agent, &agent.acting_as(stranger()), "deal");
            let deposits = in_a2cn(&deal.parties(), deal.agree(&[1, 2, 3]));
            let statements = Vec::from_iter(deposits.iter().map(|it| agent.sign(it)));
            let at_once = if seed.is_multiple_of(2) {
                1
            } else {
                statements.len()
            };
            for some in statements.chunks(at_once) {
                let index = self.deposit(some, &mut random).await;
                self.read_back(index, self.any(&mut random)).await;
            }
        }
    }

    /// Waits for more receipts than can have been on their way.
    fn goes_on(&self, after: &str) {
        let (before, started) = (self.receipts(), Instant::now());
        let (mut last, mut gap) = ((before, started), Duration::ZERO);
        eventually(after, || {
            if self.receipts() > last.0 {
                gap = gap.max(last.1.elapsed());
                last = (self.receipts(), Instant::now());
            }
            last.0 >= before + RECEIPTS
        });
        let time = started.elapsed();
        println!("{after}: {RECEIPTS} more receipts in {time:.1?}, with none for {gap:.1?}");
    }
}

fn leading_broker(topic: &str) -> String {
    let described = kafka("topics", &format!("--describe --topic {topic}")).stdout;
    described.split_once("Leader: ").unwrap().1[..1].into()
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Kafka to itself"]
async fn no_receipt_is_lost_and_no_history_forks_whatever_is_killed_or_paused() {
    let name = new_name();
    let (mut nodes, load) = (cluster::<NODES>(&name, ""), Arc::<Load>::default());
    load.aim(&nodes);
    let mut agents = JoinSet::new();
    for node in 0..NODES {
        agents.spawn(load.clone().check_health(node));
    }
    for seed in 0..AGENTS {
        let agent = nodes[seed as usize % NODES]
            .agent(&format!("Agent {seed}"))
            .await;
        agents.spawn(load.clone().run(agent, seed));
    }
    load.goes_on("at the start");

    let rounds = std::env::var("TEST_ROUNDS").map_or(1, |it| it.parse().unwrap());
    for round in 0..rounds {
        let writer = writer_among(&nodes);
        nodes[writer].kill();
        load.goes_on("the writer is killed");
        nodes[writer].resume();
        load.aim(&nodes);

        // It wakes in the middle of a batch, after another has taken over.
        let writer = writer_among(&nodes);
        signal(&nodes[writer], "STOP");
        load.goes_on("the writer is paused");
        signal(&nodes[writer], "CONT");
        load.goes_on("the deposed writer goes on");

        let topic = format!("{name}.{}", ["log", "bodies"][round % 2]);
        let first = leading_broker(&topic);
        kafka("down", &first);
        load.goes_on("a topic's leading broker is killed");

        // Either the leader is left alone, or a follower is.
        let leader = leading_broker(&topic);
        let mut others = ["1", "2", "3"].into_iter().filter(|it| *it != first);
        kafka(
            "down",
            others
                .find(|it| (*it == leader) == (round % 2 == 1))
                .unwrap(),
        );
        without_a_majority(&nodes).await;
        kafka("up", "");
        load.goes_on("the majority is back");
    }
    load.ending.store(true, Relaxed);
    agents.join_all().await;

    for node in &nodes {
        await_readiness(node, 200).await;
    }
    let (log, seen) = (
        Log::read(&nodes[0].operator()).await,
        load.seen.lock().unwrap().clone(),
    );
    assert_eq!(violations(&seen, &log), [""; 0]);
    assert_eq!(log.statements.len(), seen.sent.len());
    assert!(seen.reads.len() > RECEIPTS);
    let (receipts, heads, reads) = (seen.receipts.len(), seen.heads.len(), seen.reads.len());
    println!("checked {receipts} receipts, {heads} checkpoints and {reads} reads");
    for node in &nodes {
        assert_eq!(node.size().await, log.leaves.len() as u64);
    }
    assert_equal_and_sound(&mut nodes);
}

async fn without_a_majority(nodes: &[Ledger]) {
    let refused = nodes.iter().map(async |node| {
        let enrol = counterfoil_client::Enrol::new(stranger().did().clone());
        let statement = node
            .operator()
            .sign(&counterfoil_client::Command::Enrol(enrol).into());
        let answer = node.post_statement(statement).await;
        assert_eq!(answer.problem(), (503, "WRITING_STOPPED".into()));
        let operator = node.operator().accepting_unconfirmed(|| {});
        let page = operator.sessions(&Default::default()).await.unwrap();
        assert!(!page.sessions.is_empty());
    });
    futures_util::future::join_all(refused).await;
}
