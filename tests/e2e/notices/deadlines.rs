//! Who owes what by when, as the days pass.

use counterfoil_client::{Client, DeadlineKind, DeadlineQuery};
use counterfoil_session::time::HOUR_MS;
use counterfoil_testkit::acnbp;
use serde_json::json;

use super::calendar::Calendar;
use crate::{
    acnbp::deposit,
    harness::{Ledger, accepted, all_accepted, in_a2cn, negotiation, now, stranger},
    outsiders::eventually,
};

#[tokio::test]
async fn each_deadline_is_listed_for_whoever_must_meet_it_until_it_is_met_or_over() {
    let it = Calendar::open().await;
    let (buyer, seller, operator) = (&it.buyer, &it.seller, &it.operator);
    let [officer, arbiter, rival] = [(); 3].map(|()| stranger());
    it.enrol(&officer, "Seller", "officer").await;
    it.enrol(&rival, "Rival", "officer").await;

    let answered = it.deal("answered", json!({})).await;
    it.complain(&answered).await;
    it.deal("late", json!({"due": it.day(5)})).await;
    let delivered = it.deal("delivered", json!({"due": it.day(6)})).await;
    let offer = json!({"expires": it.day(3)});
    it.proposal(seller, "offer", offer).await;
    let incident = json!({"type": "incident", "agent": seller.did(), "id": "outage",
        "class": "widespread", "aware_at": it.day(0)});
    it.orders(seller, incident).await;

    it.turn_to(1);
    let ignored = it.deal("ignored", json!({})).await;
    it.complain(&ignored).await;
    let erased = it.ended("erased").await;
    let request = json!({"type": "request_erasure", "session": erased.key});
    it.orders(buyer, request).await;
    let ruled = it.deal("ruled", json!({"arbiter": arbiter.did()})).await;
    it.complain(&ruled).await;
    let remedy = json!({"by": seller.did(), "action": "Replace them.", "due": it.day(20)});
    let ruling = json!({"type": "resolution", "prevailing": buyer.did(), "text": "They broke.", "remedy": remedy});
    it.says(&arbiter, &ruled.session, ruling).await;

    let sellers = [
        "2 incident_report outage",
        "3 reply offer",
        "5 delivery late",
        "6 delivery delivered",
        "14 answer answered",
        "15 answer ignored",
        "20 remedy ruled",
        "31 erasure erased",
    ];
    for reader in [seller, &officer, operator] {
        assert_eq!(it.due_for(reader).await, sellers);
    }
    for reader in [buyer, &arbiter, &rival, &stranger()] {
        assert_eq!(it.due_for(reader).await, [""; 0]);
    }

    it.seller_does(&delivered, "deliver").await;
    let answer = json!({"type": "complaint_answer", "plea": "contest", "text": "No."});
    it.says(seller, &answered.session, answer).await;
    let objection = json!({"type": "object_to_erasure", "session": erased.key});
    it.orders(&officer, objection).await;
    it.turn_to(7);
    let left = ["15 answer ignored", "20 remedy ruled"];
    let overdue = ["2 incident_report outage!", "5 delivery late!"];
    assert_eq!(it.due_for(&officer).await, [overdue, left].concat());

    it.turn_to(60);
    let lasting = ["2 incident_report outage!", "15 answer ignored!"];
    assert_eq!(it.due_for(&officer).await, lasting);
    let report = json!({"type": "incident_report", "agent": seller.did(), "id": "outage",
        "reported_at": it.day(60), "recipient": "The authority", "partial": true});
    it.orders(&officer, report).await;
    let withdrawal = json!({"type": "complaint_withdrawal"});
    it.says(buyer, &ignored.session, withdrawal).await;
    assert_eq!(it.due_for(operator).await, [""; 0]);

    let reply = it.get(seller, "/v1/deadlines?cursor=soon").await;
    assert_eq!(reply.status, 400);
    it.close().await;
}

#[tokio::test]
async fn what_ends_by_itself_is_listed_for_those_who_can_stop_it_and_a_hold_does_not_show() {
    let it = Calendar::open().await;
    let (buyer, seller, operator) = (&it.buyer, &it.seller, &it.operator);
    let unproved = it.proposal(&stranger(), "unproved", json!({})).await;
    it.complain(&unproved).await;
    let old = it.ended("old").await;
    let hold = json!({"type": "hold", "session": old.key, "ground": "A claim."});
    it.orders(operator, hold).await;

    it.turn_to(1);
    let early = it.proposal(seller, "early", json!({})).await;
    let delivery = it.act_of_seller(&early, "deliver");
    let receipt = it.tries(seller, Some(&early.session), delivery).await;
    assert_eq!(receipt["waiting"], true);

    it.turn_to(2);
    let dead = it.deal("dead", json!({})).await;
    it.complain(&dead).await;
    let answer = json!({"type": "complaint_answer", "plea": "contest", "text": "No."});
    it.says(seller, &dead.session, answer).await;
    let closing = json!({"type": "close_dispute", "session": dead.key, "ground": "Nothing moves."});
    it.orders(operator, closing).await;
    let closing = "32 closing dead";
    assert_eq!(it.due_for(buyer).await, ["30 proof unproved", closing]);
    assert_eq!(
        it.due_for(seller).await,
        ["31 early_message early", closing]
    );

    it.turn_to(150);
    let order = json!({"type": "set_policy", "retention_days": 184});
    it.orders(operator, order).await;
    let retention = "184 retention old".to_owned();
    let is_due = async |reader| it.due_for(reader).await.contains(&retention);
    eventually("the notice", async || is_due(seller).await.then_some(())).await;
    assert!(is_due(buyer).await);
    let objection = json!({"type": "object_to_erasure", "session": old.key});
    it.orders(buyer, objection).await;
    assert!(!is_due(seller).await);
    it.close().await;
}

#[tokio::test]
async fn a_negotiations_deadline_is_with_the_party_whose_turn_it_is_unless_it_is_brisk() {
    use DeadlineKind::{Delivery, Reply};

    let ledger = Ledger::start();
    let (buyer, seller) = (ledger.agent("Buyer").await, ledger.agent("Seller").await);
    let kinds = async |client: &Client| {
        let page = client.deadlines(DeadlineQuery::default()).await.unwrap();
        Vec::from_iter(page.deadlines.iter().map(|it| it.duty.kind))
    };
    let due = async || (kinds(&buyer).await, kinds(&seller).await);

    let mut haggle = negotiation(&buyer, &seller, "haggle");
    haggle.params["session_timeout_seconds"] = 86_400.into();
    let messages = in_a2cn(&haggle.parties(), haggle.agree(&[100]));
    all_accepted(&buyer, &messages[..2]).await;
    assert_eq!(due().await, (vec![Reply], vec![]));
    all_accepted(&buyer, &messages[2..3]).await;
    assert_eq!(due().await, (vec![], vec![]));

    let mut job = acnbp::play(buyer.signer(), seller.signer(), "job", now() * 1000);
    let [answer, expiry, delivery] = [3, 4, 20].map(|hours| job.time(hours * HOUR_MS));
    job.context["executionDeadline"] = json!(delivery);
    job.terms["validUntil"] = json!(expiry);
    let request = job.request().with(json!({"responseDeadline": answer}));
    accepted(&buyer, deposit(&request)).await;
    assert_eq!(due().await, (vec![], vec![Reply]));
    accepted(&seller, deposit(&job.offer())).await;
    assert_eq!(due().await, (vec![Reply], vec![]));
    accepted(&buyer, deposit(&job.accept())).await;
    accepted(&seller, deposit(&job.confirm())).await;
    assert_eq!(due().await, (vec![], vec![Delivery]));
}
