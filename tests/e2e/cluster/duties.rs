//! Webhooks, notices, deadlines and witnessing are the writer's, and go on without it.

use counterfoil_client::{Command, Contact};
use counterfoil_testkit::a2cn;

use super::{cluster, nodes};
use crate::{
    harness::{
        Ledger, accepted, all_accepted, in_a2cn,
        kafka::{eventually, new_name},
        now, stranger,
    },
    outsiders::{self, Mood, Witness},
    webhooks::{Receiver, rejection},
};

#[tokio::test]
#[ignore = "needs Kafka"]
async fn a_webhook_is_sent_by_one_node_and_goes_on_from_its_cursor_on_the_next() {
    let receiver = Receiver::new().await;
    let [mut writer, next] = cluster(&new_name(), &receiver.config("ops", ""));
    let taken = rejection(&next, &stranger()).await;
    assert_eq!(receiver.take().await["index"], taken);
    let cursor = |node: &Ledger| node.desk.read("data/webhooks/ops.json");
    eventually("the cursor is shared", || {
        cursor(&next).contains(&format!(":{}}}", taken + 1))
    });

    let unanswered = rejection(&next, &stranger()).await;
    let call = receiver.call().await;
    assert!(receiver.has_no_call().await);
    writer.kill();
    drop(call);
    assert_eq!(receiver.take().await["index"], unanswered);
    assert!(receiver.has_no_call().await);
}

#[tokio::test]
#[ignore = "needs Kafka"]
async fn a_notice_is_sent_by_one_node_and_by_the_next_if_it_was_not_taken() {
    let receiver = Receiver::new().await;
    let [mut writer, next] = cluster(&new_name(), "notices.allow = ['127.0.0.0/8']\n");
    let contact = Contact {
        email: None,
        webhook: Some(receiver.url.clone()),
    };
    accepted(&next.agent("Acme").await, Command::Notify(contact)).await;
    let call = receiver.call().await;
    assert!(receiver.has_no_call().await);
    writer.kill();
    drop(call);
    assert_eq!(receiver.take().await["notices"][0]["event"], "contact");
    assert!(receiver.has_no_call().await);
}

#[tokio::test]
#[ignore = "needs Kafka"]
async fn a_deadline_that_passes_while_there_is_no_writer_is_recorded_once() {
    let [mut writer, next, other] = nodes();
    let (buyer, seller) = (next.agent("Buyer").await, next.outsider());
    let mut deal = a2cn::play(buyer.signer(), seller.signer(), "silent", now() * 1000);
    deal.params["round_timeout_seconds"] = 4.into();
    let offered = deal.agree(&[1]).into_iter().take(3);
    let key = all_accepted(&buyer, &in_a2cn(&deal.parties(), offered)).await[0]
        .session
        .unwrap();
    writer.kill();
    let lapses = async || {
        let entries = other.operator().entries(key).await.unwrap();
        entries.iter().filter(|it| it.kind == "lapse").count()
    };
    outsiders::eventually("a lapse", async || (lapses().await > 0).then_some(())).await;
    other.agent("Later").await;
    assert_eq!(lapses().await, 1);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Kafka"]
async fn the_next_writer_has_the_cosignatures_and_gathers_more() {
    let witness = Witness::start("w", Mood::Honest);
    let [mut writer, mut next] = nodes();
    for node in [&mut next, &mut writer] {
        node.witness_by(std::slice::from_ref(&witness.line), 1, "");
    }
    // The restarts have handed the lead over.
    let (mut writer, next) = (next, writer);
    writer.await_writing();
    next.agent("a").await;
    let note = next.witnessed().await;
    eventually("the round is shared", || {
        let kept = std::fs::read_to_string(next.desk.path("data/witnessing/newest.json"));
        kept.is_ok_and(|it| it == writer.desk.read("data/witnessing/newest.json"))
    });

    witness.turn(Mood::Down);
    writer.kill();
    next.agent("b").await;
    outsiders::eventually("the old round", async || {
        (next.get("/checkpoint/witnessed", None).await.text() == note).then_some(())
    })
    .await;
    witness.turn(Mood::Honest);
    assert_eq!(next.key.open(&next.witnessed().await).unwrap().size, 3);
}
