//! Single answers that could tell of somebody else's affairs.

use counterfoil_client::{RetentionQuery, Role};
use counterfoil_testkit::handshake;
use reqwest::Method;
use serde_json::json;

use crate::{
    erasure::order,
    harness::{
        Ledger, ORIGIN, Reply, accepted, completed_deal, in_a2cn, negotiation, now, stranger, unzip,
    },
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

#[tokio::test]
async fn a_receipt_does_not_count_the_other_partys_holds_or_acknowledgements() {
    let ledger = Ledger::start();
    let (buyer, seller) = (ledger.agent("Buyer").await, ledger.agent("Seller").await);
    let key = completed_deal(&buyer, &seller, "renewal").await;
    let request = order(json!({"type": "request_erasure", "session": key}));
    let alert = format!("{}-1", accepted(&seller, request).await.index);
    let buyers = ledger.enrol(&stranger(), "Buyer", Role::Officer).await;
    let sellers = ledger.enrol(&stranger(), "Seller", Role::Officer).await;
    for message in [
        json!({"type": "hold", "session": key, "ground": "Claim"}),
        json!({"type": "acknowledge", "alert": alert}),
    ] {
        for by in [&buyers, &sellers, &ledger.operator()] {
            let leaf = accepted(by, order(message.clone())).await.entry().leaf;
            assert_eq!((leaf.position, leaf.previous), (0, None), "{message}");
        }
    }
}

#[tokio::test]
async fn a_bundle_does_not_grow_with_its_parties_refusals_and_other_business() {
    let ledger = Ledger::start();
    let (buyer, seller) = (ledger.agent("Buyer").await, ledger.agent("Seller").await);
    let officer = ledger.enrol(&stranger(), "Buyer", Role::Officer).await;
    let key = completed_deal(&buyer, &seller, "renewal").await;
    let before = unzip(&seller.bundle(key).await.unwrap());

    let other = completed_deal(&buyer, &ledger.outsider(), "other").await;
    let refused = order(json!({"type": "erase", "session": other, "ground": "None"}));
    for party in [&buyer, &seller] {
        let receipts = party.deposit_all(&vec![refused.clone(); 50]).await.unwrap();
        assert!(receipts.into_iter().all(|it| !it.unwrap().accepted()));
        let hello =
            handshake::play(party.signer(), &stranger(), "hello", ORIGIN, now() * 1000).hello();
        assert!(party.submit(&hello).await.unwrap().accepted());
    }
    for message in [
        json!({"type": "hold", "session": key, "ground": "Claim"}),
        json!({"type": "intervention", "agent": buyer.signer().did(), "action": "stop"}),
    ] {
        accepted(&officer, order(message)).await;
    }

    let after = unzip(&seller.bundle(key).await.unwrap());
    assert!(after.keys().eq(before.keys()));
    let of_the_tree = [
        "checkpoint",
        "inclusion.proof",
        "manifest.json",
        "manifest.jws",
        "report.html",
    ];
    for (name, member) in after.iter().filter(|it| !of_the_tree.contains(&&**it.0)) {
        assert!(*member == before[name], "{name} has changed");
    }
    let next = completed_deal(&buyer, &seller, "next").await;
    let entries = [before, unzip(&seller.bundle(next).await.unwrap())]
        .map(|it| it["entries.jsonl"].split(|byte| *byte == b'\n').count());
    assert_eq!(entries[0], entries[1]);
}

#[tokio::test]
async fn words_put_in_an_agents_mouth_do_not_probe_for_the_version_that_it_supports() {
    let ledger = Ledger::start();
    let (buyer, rival) = (ledger.agent("Buyer").await, ledger.agent("Rival").await);
    let deal = negotiation(&buyer, &rival, "probe");
    let line = json!({"protocol": "a2cn", "session": deal.parties(), "message": deal.init()});
    let rehearse = async |by| {
        let request = ledger.request(Method::POST, "/v1/rehearsals", Some(by));
        Reply::to(request.json(&line)).await.text()
    };
    let before = rehearse(rival.signer()).await;
    let mut shake = handshake::play(buyer.signer(), &stranger(), "hello", ORIGIN, now() * 1000);
    shake.hello["wire"] = "a2cn".into();
    assert!(buyer.submit(&shake.hello()).await.unwrap().accepted());

    assert!(rehearse(buyer.signer()).await.contains("DOWNGRADE"));
    assert_eq!(rehearse(rival.signer()).await, before);
}
