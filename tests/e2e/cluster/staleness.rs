//! A node that is cut off, and a writer that is deposed without knowing it, while an agent is revoked.

use std::{process::Command, time::Duration};

use counterfoil_client::{Client, Deposit, Protocol, SessionKey, Signer};
use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};

use super::{
    assert_equal_and_sound, nodes,
    relay::{Relay, await_readiness},
    signal,
};
use crate::{
    events::Stream,
    harness::{
        Ledger, Reply, Run, accepted, completed_deal, in_a2cn, kafka::eventually, negotiation,
        unzip,
    },
};

const UNCONFIRMED: &str = "counterfoil-unconfirmed";

/// An agent that has a deal and follows the events, on the node that is about to go stale.
struct Buyer {
    signer: Signer,
    deal: SessionKey,
    statement: String,
    events: Stream,
}

impl Buyer {
    async fn on(node: &Ledger) -> Self {
        let buyer = node.agent("Buyer").await;
        let deal = completed_deal(&buyer, &node.outsider(), "deal").await;
        Self {
            signer: buyer.signer().clone(),
            deal,
            statement: buyer.entries(deal).await.unwrap().remove(0).statement,
            events: Stream::of(node, buyer.signer(), "").await,
        }
    }

    async fn revoke_at(&self, node: &Ledger) {
        let order = json!({"type": "revoke_agent", "did": self.signer.did()});
        accepted(
            &node.operator(),
            Deposit::outside_sessions(Protocol::Ledger, order),
        )
        .await;
    }

    async fn reads(&self, node: &Ledger) -> Reply {
        let path = format!("/v1/sessions/{}/entries", self.deal);
        node.get(&path, Some(&self.signer)).await
    }
}

/// An agent that only `node` knows of, and its first statement.
async fn newcomer(node: &Ledger) -> String {
    let agent: Client = node.agent("Newcomer").await;
    let mut deal = negotiation(&agent, &node.outsider(), "new");
    agent.sign(&in_a2cn(&deal.parties(), deal.agree(&[1]))[0])
}

/// Whatever `node` is asked, it refuses or says that it is stale. It has `size` entries.
async fn assert_nothing_is_stale_unsaid(
    node: &Ledger,
    buyer: &mut Buyer,
    fresh: String,
    size: u64,
) {
    let stale_ms = jiff::Timestamp::now().as_millisecond();
    // These come first, while a writer has not yet failed to write.
    let stopped = (503, "WRITING_STOPPED".to_owned());
    let (repeat, unknown, batch) = tokio::join!(
        node.post_statement(buyer.statement.clone()),
        node.post_statement(fresh),
        node.post_batch(buyer.statement.clone()),
    );
    for answer in [repeat, unknown, batch] {
        assert_eq!(answer.problem(), stopped);
    }
    assert_eq!(buyer.events.next().await.unwrap()["code"], "UNCONFIRMED");
    assert_eq!(buyer.events.next().await, None);

    let routes = node.get("/openapi.json", None).await.json();
    let routes = routes["paths"].as_object().unwrap().iter();
    let routes = routes.filter(|(path, _)| !["/healthz", "/openapi.json"].contains(&path.as_str()));
    let routes =
        routes.flat_map(|(path, item)| item.as_object().unwrap().keys().map(move |it| (it, path)));
    let buyer = &*buyer;
    let asked = routes.map(async |(method, path)| {
        let path = path.replace("{key}", &buyer.deal.to_string());
        let method = method.to_uppercase().parse().unwrap();
        let answer = Reply::to(node.request(method, &path, Some(&buyer.signer))).await;
        assert_eq!(answer.status, 503, "{path}: {}", answer.text());
    });
    assert!(join_all(asked).await.len() > 40);

    let accepting = async |method, path: &str, caller| {
        Reply::to(
            node.request(method, path, caller)
                .header(UNCONFIRMED, "accept"),
        )
        .await
    };
    let checkpoint = accepting(Method::GET, "/checkpoint", None).await;
    assert_eq!(checkpoint.header(UNCONFIRMED), Some("true"));
    assert_eq!(node.key.open(&checkpoint.text()).unwrap().size, size);
    for (method, route) in [(Method::GET, "entries"), (Method::POST, "evidence")] {
        let path = format!("/v1/sessions/{}/{route}", buyer.deal);
        let answer = accepting(method, &path, Some(&buyer.signer)).await;
        assert_eq!(answer.problem(), (503, "UNCONFIRMED".into()));
    }

    let refusal = node
        .operator()
        .with_patience(Duration::ZERO)
        .checkpoint()
        .await;
    assert_eq!(refusal.unwrap_err().code(), Some("UNCONFIRMED"));
    node.run("sessions --data data --unconfirmed")
        .exits(0)
        .says("COMPLETED")
        .says("may lack recent entries");

    // The operator still gets evidence, which does not deny what other nodes have taken since.
    let export = format!("export --agent {} --out all.zip", buyer.signer.did());
    for (command, file) in [
        ("bundle deal --out deal.zip", "deal.zip"),
        (&export, "all.zip"),
    ] {
        node.run(&format!("{command} --data data --unconfirmed"))
            .exits(0)
            .says("NO FRESH CUT-OFF")
            .says("may lack recent entries");
        let members = unzip(&std::fs::read(node.desk.path(file)).unwrap());
        let manifest: Value = serde_json::from_slice(members["manifest.json"].as_ref()).unwrap();
        assert!(manifest["no_fresh_cut_off"]["time_ms"].as_i64().unwrap() < stale_ms);
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Kafka"]
async fn a_follower_that_is_cut_off_asks_the_writer_or_says_that_it_is_stale() {
    let relay = Relay::start().await;
    let [mut writer, mut follower] = nodes();
    relay.carry(&mut follower);
    follower.restart();
    let mut buyer = Buyer::on(&follower).await;
    let size = follower.size().await;

    relay.cut(&follower).await;
    buyer.revoke_at(&writer).await;
    let fresh = newcomer(&writer).await;
    assert_eq!(buyer.reads(&follower).await.problem().1, "AGENT_REVOKED");
    // A client that has seen a later tree shows it to a node that is merely behind.
    let (newest, shower) = (
        writer.get("/checkpoint", None).await.text(),
        follower.operator(),
    );
    writer.stop();
    shower.remember(&newest);
    let stale = shower
        .clone()
        .accepting_unconfirmed(|| {})
        .checkpoint()
        .await;
    assert_eq!(stale.unwrap().size, size);
    assert_nothing_is_stale_unsaid(&follower, &mut buyer, fresh, size).await;

    relay.mend();
    await_readiness(&follower, 200).await;
    assert_eq!(buyer.reads(&follower).await.problem().1, "AGENT_REVOKED");
    let newest = follower.key.open(&newest).unwrap();
    assert!(shower.checkpoint().await.unwrap().size >= newest.size);
    follower.agent("Later").await;
    let current = follower.run("sessions --data data --unconfirmed").exits(0);
    assert!(!current.stderr.contains("may lack"));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Kafka"]
async fn a_writer_that_is_cut_off_and_deposed_says_that_it_is_stale() {
    let relay = Relay::start().await;
    let name = super::new_name();
    let [mut writer] = super::cluster(&name, "");
    relay.carry(&mut writer);
    writer.restart();
    writer.await_writing();
    let mut next = writer.joined(&name);
    next.resume();
    let mut buyer = Buyer::on(&writer).await;
    let size = writer.size().await;

    relay.cut(&writer).await;
    next.await_writing();
    buyer.revoke_at(&next).await;
    let fresh = newcomer(&next).await;
    assert!(writer.is_writer());
    assert_nothing_is_stale_unsaid(&writer, &mut buyer, fresh.clone(), size).await;

    relay.mend();
    await_readiness(&writer, 200).await;
    assert_eq!(buyer.reads(&writer).await.problem().1, "AGENT_REVOKED");
    assert!(writer.operator().submit(&fresh).await.unwrap().accepted());
    assert_eq!(writer.size().await, next.size().await);
    assert_equal_and_sound(&mut [writer, next]);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Kafka"]
async fn a_writer_that_wakes_from_a_pause_answers_nothing_by_what_it_last_knew() {
    let [writer, next] = nodes();
    let mut buyer = Buyer::on(&writer).await;
    signal(&writer, "STOP");
    next.await_writing();
    buyer.revoke_at(&next).await;
    let (fresh, size) = (newcomer(&next).await, next.size().await);

    // They wait in its sockets, and are the first that it sees.
    let evidence = format!("/v1/sessions/{}/evidence", buyer.deal);
    let (read, bundle, checkpoint, deposit, ()) = tokio::join!(
        buyer.reads(&writer),
        Reply::to(writer.request(Method::POST, &evidence, Some(&buyer.signer))),
        writer.get("/checkpoint", None),
        writer.post_statement(fresh),
        async {
            tokio::time::sleep(Duration::from_millis(300)).await;
            signal(&writer, "CONT");
        }
    );
    assert_eq!(read.problem().1, "AGENT_REVOKED");
    assert_eq!(bundle.problem().1, "AGENT_REVOKED");
    assert!(writer.key.open(&checkpoint.text()).unwrap().size >= size);
    assert!([201, 503].contains(&deposit.status), "{}", deposit.text());
    assert_eq!(buyer.events.next().await.unwrap()["code"], "AGENT_REVOKED");
}

#[tokio::test]
#[ignore = "needs Kafka"]
async fn a_current_node_that_reaches_no_writer_gives_a_party_its_bundle_and_marks_it() {
    let [mut writer, mut follower] = nodes();
    let buyer = writer.agent("Buyer").await;
    completed_deal(&buyer, &writer.outsider(), "deal").await;
    follower.stop();
    // The writer names a port that is held, and not listened on.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", closed.local_addr().unwrap());
    writer.desk.set("COUNTERFOIL_CLUSTER__URL", url);
    writer.restart();
    writer.await_writing();
    follower.resume();

    follower.desk.sign_as(buyer.signer());
    let run = follower.run("bundle deal --out deal.zip");
    run.exits(0).says("NO FRESH CUT-OFF");
}

#[tokio::test]
#[ignore = "needs Kafka and prlimit"]
async fn a_node_whose_disk_is_full_says_so_and_catches_up_once_there_is_room() {
    let [writer, mut follower] = nodes();
    follower.stop();
    // Its log goes through a pipe, which the limit does not touch.
    let script = "trap '' XFSZ; exec \"$@\" 2> >(cat >&2)";
    assert!(follower.resume_under(&["bash", "-c", script, "bash"].map(String::from)));
    let pid = follower.pid().to_string();
    let limit = |size| Run::of(Command::new("prlimit").args([size, "--pid", &pid])).exits(0);
    limit("--fsize=0:");
    writer.agent("Unseen").await;
    await_readiness(&follower, 503).await;
    let refusal = follower.get("/checkpoint", None).await;
    assert_eq!(refusal.problem(), (503, "UNCONFIRMED".into()));

    limit("--fsize=unlimited:");
    eventually("it is opened anew", || {
        follower.desk.read("server.log").matches("serving").count() == 3
    });
    follower.agent("Later").await;
    assert_equal_and_sound(&mut [follower, writer]);
}
