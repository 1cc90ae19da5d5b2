//! A batch is taken in order, a line at a time, and within its limits.

use counterfoil_client::{Client, Command, Deposit, Enrol, Protocol};
use counterfoil_statement::limits;
use serde_json::{Value, json};

use crate::harness::{Ledger, accepted, all_accepted, in_a2cn, negotiation, stranger};

fn objections(buyer: &Client, seller: &Client, count: usize, padding: usize) -> Vec<Deposit> {
    let session = negotiation(buyer, seller, "deal-1").parties();
    let objection = |n| json!({"type": "objection", "text": format!("{n}{}", "x".repeat(padding))});
    in_a2cn(&session, (0..count).map(objection))
}

#[tokio::test]
async fn each_line_is_judged_after_those_before_it_and_a_bad_one_stops_none() {
    let ledger = Ledger::start();
    let buyer = ledger.client(&stranger().named("did:example:buyer#1".parse().unwrap()));
    let enrol = Command::Enrol(Enrol {
        document: Some(buyer.signer().document().into()),
        ..Enrol::new(buyer.signer().did().clone())
    });
    let mut deal = negotiation(&buyer, &ledger.outsider(), "deal-1");
    let deposits = in_a2cn(&deal.parties(), deal.agree(&[1]));
    let [init, ack, offer, acceptance] = [0, 1, 2, 3].map(|at| buyer.sign(&deposits[at]));
    let (enrol, early) = (
        ledger.operator().sign(&enrol.into()),
        buyer.sign(&deposits[3]),
    );

    let batch = [
        &enrol,
        &init,
        "junk",
        &ack,
        &early,
        &init,
        &offer,
        "",
        &acceptance,
    ];
    let reply = ledger.post_batch(batch.join("\r\n")).await;
    assert_eq!(reply.status, 200);
    let brief = |line: &Value| json!([line["status"], line["index"], line["state"]]);
    let expected = json!([
        [201, 1, null],
        [201, 3, "PENDING"],
        [400, null, null],
        [201, 4, "ACTIVE"],
        [422, 5, "ACTIVE"],
        [200, 3, "PENDING"],
        [201, 6, "NEGOTIATING"],
        [200, 7, "COMPLETED"],
    ]);
    assert_eq!(Value::from_iter(reply.lines().iter().map(brief)), expected);
}

#[tokio::test]
async fn a_batch_past_a_limit_is_refused_whole() {
    let ledger = Ledger::start();
    let buyer = ledger.agent("TechCorp").await;
    let good = buyer.sign(&objections(&buyer, &ledger.outsider(), 1, 0)[0]);
    let size = ledger.size().await;

    let too_many = format!("{good}{}", "\nx".repeat(limits::BATCH_STATEMENTS));
    let too_long = format!("{good}\n{}", "x".repeat(limits::BATCH_BYTES - good.len()));
    for batch in [too_many, too_long] {
        let reply = ledger.post_batch(batch).await;
        assert_eq!(reply.problem(), (413, "BATCH_TOO_LARGE".into()));
    }
    assert_eq!(ledger.size().await, size);
}

#[tokio::test]
async fn the_client_splits_at_both_limits_and_a_party_cannot_use_up_the_others_room() {
    let ledger = Ledger::start();
    let (buyer, seller) = (ledger.agent("TechCorp").await, ledger.outsider());
    let room = limits::STATEMENTS_PER_SESSION as usize;
    let mut outcomes = buyer
        .deposit_all(&objections(&buyer, &seller, room + 1, 0))
        .await
        .unwrap();

    assert_eq!(
        outcomes.pop().unwrap().unwrap_err().code,
        "SESSION_LIMIT_EXCEEDED"
    );
    let indices = outcomes.into_iter().map(|outcome| outcome.unwrap().index.0);
    assert!(indices.eq(2..room as u64 + 2));
    let answer = json!({"type": "objection", "text": "Enough."});
    let session = negotiation(&buyer, &seller, "deal-1").parties();
    accepted(
        &seller,
        Deposit::in_session(Protocol::A2cn, &session, answer),
    )
    .await;

    let large = objections(&buyer, &ledger.outsider(), 70, 190_000);
    let key = all_accepted(&buyer, &large).await[0].session.unwrap();
    // That much is also several pages to read back.
    let entries = buyer.entries(key).await.unwrap();
    let read = entries.iter().map(|entry| &entry.message);
    assert!(read.eq(large.iter().map(|deposit| &*deposit.message)));
}
