//! Each side's own view of an alert that concerns both.

use counterfoil_client::{
    AlertId, AlertQuery, AlertStatus, AlertView, Client, Deposit, Protocol, Role,
};
use serde_json::json;

use super::{acknowledges, open};
use crate::{
    erasure::order,
    harness::{Ledger, accepted, completed_deal, stranger},
};

async fn oldest(reader: &Client) -> AlertView {
    let page = reader.alerts(AlertQuery::default()).await.unwrap();
    page.alerts.last().unwrap().clone()
}

async fn notes(reader: &Client) -> Vec<String> {
    let shown = oldest(reader).await.acknowledgements;
    shown.into_iter().filter_map(|it| it.note).collect()
}

#[tokio::test]
async fn the_operators_acknowledgement_takes_no_notice_from_a_party_and_shows_it_no_note() {
    let ledger = Ledger::start();
    // The seller is not enrolled, and so has no officer.
    let (buyer, seller) = (ledger.agent("Buyer").await, ledger.outsider());
    let officer = ledger.enrol(&stranger(), "Buyer", Role::Officer).await;
    let operator = ledger.operator();
    let key = completed_deal(&buyer, &seller, "renewal").await;
    let request = order(json!({"type": "request_erasure", "session": key}));
    let alert = AlertId::new(accepted(&buyer, request).await.index, 1);

    assert!(acknowledges(&operator, alert, "Ours").await.accepted());
    for reader in [&buyer, &seller, &officer] {
        assert_eq!(open(reader).await, [alert]);
        assert_eq!(notes(reader).await, [""; 0]);
    }
    assert!(acknowledges(&seller, alert, "Theirs").await.accepted());
    assert_eq!(open(&seller).await, []);
    assert!(acknowledges(&buyer, alert, "Mine").await.accepted());
    assert_eq!(open(&officer).await, [alert]);
    assert_eq!(notes(&officer).await, ["Mine"]);
    assert_eq!(notes(&seller).await, ["Theirs"]);
    assert_eq!(notes(&operator).await, ["Ours", "Theirs", "Mine"]);

    let objection = order(json!({"type": "object_to_erasure", "session": key}));
    let objected = accepted(&seller, objection).await.index;
    let shown = oldest(&officer).await;
    assert_eq!(
        (
            shown.status,
            shown.can_acknowledge,
            shown.settled.unwrap().entry
        ),
        (AlertStatus::Acknowledged, false, objected)
    );
    assert_eq!(open(&officer).await, [AlertId::new(objected, 1)]);
}

#[tokio::test]
async fn a_notice_that_is_taken_back_is_settled_and_the_dispute_itself_is_not() {
    let ledger = Ledger::start();
    let (buyer, seller) = (ledger.agent("Buyer").await, ledger.agent("Seller").await);
    let key = completed_deal(&buyer, &seller, "renewal").await;
    let parties = buyer.session(key).await.unwrap().parties;
    let complaint = json!({"type": "complaint", "ground": "quality", "text": "Late"});
    accepted(
        &buyer,
        Deposit::in_session(Protocol::A2cn, &parties, complaint),
    )
    .await;
    for cancel in [false, true] {
        let notice =
            json!({"type": "close_dispute", "session": key, "ground": "Idle", "cancel": cancel});
        accepted(&ledger.operator(), order(notice)).await;
    }
    let alerts = seller.alerts(AlertQuery::default()).await.unwrap().alerts;
    assert!(alerts.iter().all(|it| it.of_dispute));
    assert_eq!(
        Vec::from_iter(alerts.iter().map(|it| (&*it.title, it.settled.is_some()))),
        [
            ("Dispute stays open", false),
            ("The operator will close a dispute", true),
            ("Dispute opened", false)
        ]
    );
}
