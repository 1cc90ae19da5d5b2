//! Who sees a legal hold, and who may release it.

use counterfoil_client::{RetentionQuery, Role};
use serde_json::json;

use crate::{
    erasure::order,
    harness::{Ledger, accepted, completed_deal, stranger},
};

#[tokio::test]
async fn holds_are_paged_and_shown_only_to_the_organisation_that_holds() {
    let ledger = Ledger::start();
    let (buyer, seller) = (ledger.agent("Buyer").await, ledger.agent("Seller").await);
    let ours = ledger.enrol(&stranger(), "Buyer", Role::Officer).await;
    let theirs = ledger.enrol(&stranger(), "Seller", Role::Officer).await;
    let key = completed_deal(&buyer, &seller, "renewal").await;
    let operator = ledger.operator();
    for (holder, ground) in [(&ours, "a"), (&operator, "b"), (&ours, "c"), (&ours, "d")] {
        accepted(
            holder,
            order(json!({"type": "hold", "session": key, "ground": ground})),
        )
        .await;
    }
    let (mut cursor, mut grounds) = (None, Vec::new());
    for _ in 0..2 {
        let page = ours
            .holds(RetentionQuery {
                cursor,
                limit: Some(2),
            })
            .await
            .unwrap();
        grounds.extend(page.items.into_iter().map(|hold| hold.ground));
        cursor = page.next;
    }
    assert_eq!((grounds.concat(), cursor), ("dca".into(), None));
    for (reader, count) in [(&operator, 4), (&ours, 3), (&theirs, 0), (&buyer, 0)] {
        assert_eq!(
            reader
                .holds(RetentionQuery::default())
                .await
                .unwrap()
                .items
                .len(),
            count
        );
        assert_eq!(reader.session(key).await.unwrap().holds.len(), count);
    }
    ledger
        .run("hold list --data data")
        .exits(0)
        .says("the operator");
    ledger
        .run("erase session renewal --ground Asked --data data")
        .exits(1)
        .says("SESSION_ON_HOLD");

    // The agent takes its sessions to a new organisation, but not the old one's holds.
    ledger.enrol(buyer.signer(), "Heir", Role::Agent).await;
    let heir = ledger.enrol(&stranger(), "Heir", Role::Officer).await;
    assert_eq!(heir.session(key).await.unwrap().holds, []);
    assert!(
        ledger
            .export(&heir, json!({}))
            .await
            .rows("holds")
            .is_empty()
    );
    let held = operator.session(key).await.unwrap().holds;
    let release = order(json!({"type": "release_hold", "session": key, "hold": held[0].entry}));
    assert!(!heir.deposit(&release).await.unwrap().accepted());
    accepted(&operator, release).await;
}

#[tokio::test]
async fn a_key_that_comes_through_a_pipe_both_finds_the_session_and_signs() {
    let ledger = Ledger::start();
    let (buyer, seller) = (ledger.agent("TechCorp").await, ledger.agent("Acme").await);
    completed_deal(&buyer, &seller, "renewal").await;
    let key = std::fs::File::open(ledger.desk.path("data/operator.jwk")).unwrap();
    let mut place = ledger
        .desk
        .command("hold place renewal --ground claim --signer -");
    crate::harness::Run::of(place.stdin(key))
        .exits(0)
        .says("accepted");
}
