//! Single answers that could tell of somebody else's affairs.

use counterfoil_client::{RetentionQuery, Role};
use serde_json::json;

use crate::{
    erasure::order,
    harness::{Ledger, accepted, completed_deal, in_a2cn, negotiation, stranger},
};

#[tokio::test]
async fn a_cut_off_names_the_party_and_not_its_officer_or_auditor() {
    let ledger = Ledger::start();
    let (buyer, seller) = (ledger.outsider(), ledger.agent("Seller").await);
    let (operator, party) = (ledger.operator(), seller.signer().did());
    let officer = ledger.enrol(&stranger(), "Seller", Role::Officer).await;
    let auditor = ledger.enrol(&stranger(), "Seller", Role::Auditor).await;
    for (id, asker, named) in [
        ("a", &officer, party),
        ("b", &auditor, party),
        ("c", &operator, operator.signer().did()),
    ] {
        let key = completed_deal(&seller, &buyer, id).await;
        asker.bundle(key).await.unwrap();
        let cut_off = buyer.entries(key).await.unwrap().pop().unwrap();
        assert_eq!(cut_off.message["requester"], named.as_str());
    }
}

#[tokio::test]
async fn naming_an_erased_agent_gives_no_entry_and_tells_the_unenrolled_nothing() {
    let ledger = Ledger::start();
    let (gone, rival) = (ledger.agent("Gone").await, ledger.agent("Rival").await);
    let erase = json!({"type": "erase_agent", "did": gone.signer().did(), "ground": "Ticket"});
    accepted(&ledger.operator(), order(erase)).await;
    let open = async |by, with| {
        let deal = negotiation(by, with, "probe");
        let statement = by.sign(&in_a2cn(&deal.parties(), [deal.init()])[0]);
        ledger.post_statement(statement).await.json()
    };

    let told = open(&rival, &gone).await;
    assert_eq!(told["code"], "ERASED");
    assert!(!told["detail"].to_string().contains(char::is_numeric));
    let outsider = ledger.outsider();
    let told = open(&outsider, &gone).await;
    assert_eq!(told["code"], "NOT_ENROLLED");
    assert_eq!(told, open(&outsider, &rival).await);
}

#[tokio::test]
async fn an_agents_new_organisation_learns_nothing_of_the_old_ones_notes_and_holds() {
    let ledger = Ledger::start();
    let (buyer, seller) = (ledger.agent("Old").await, ledger.outsider());
    let old = ledger.enrol(&stranger(), "Old", Role::Officer).await;
    let new = ledger.enrol(&stranger(), "New", Role::Officer).await;
    let key = completed_deal(&buyer, &seller, "renewal").await;
    let request = order(json!({"type": "request_erasure", "session": key}));
    let alert = format!("{}-1", accepted(&seller, request).await.index);
    let note = json!({"type": "acknowledge", "alert": alert, "note": "Counsel says no"});
    accepted(&old, order(note)).await;
    let hold = |ground| order(json!({"type": "hold", "session": key, "ground": ground}));
    for ground in ["a", "b", "c"] {
        accepted(&old, hold(ground)).await;
    }
    ledger.enrol(buyer.signer(), "New", Role::Agent).await;

    for (reader, notes) in [(&new, 0), (&buyer, 0), (&ledger.operator(), 1)] {
        let alerts = ledger.get("/v1/alerts", Some(reader.signer())).await.json();
        let shown = alerts["alerts"][0]["acknowledgements"].as_array().unwrap();
        assert_eq!(shown.len(), notes);
    }
    accepted(&new, hold("own")).await;
    let (cursor, limit) = (None, Some(1));
    let page = new.holds(RetentionQuery { cursor, limit }).await.unwrap();
    assert_eq!((&*page.items[0].ground, page.next), ("own", None));
}
