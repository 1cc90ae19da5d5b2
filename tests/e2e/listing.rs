//! Lists of sessions and of entries: their order, their pages and their filters.

use std::time::Duration;

use counterfoil_a2cn::State;
use counterfoil_client::{Client, EntryPage, SessionQuery};
use counterfoil_session::time::format_ms;

use crate::harness::{Ledger, all_accepted, completed_deal, in_a2cn, negotiation};

async fn ids(client: &Client, filter: impl FnOnce(&mut SessionQuery)) -> String {
    let mut query = SessionQuery {
        limit: Some(2),
        ..SessionQuery::default()
    };
    filter(&mut query);
    let sessions = client.all_sessions(query).await.unwrap();
    sessions.into_iter().map(|one| one.parties.id).collect()
}

#[tokio::test]
async fn sessions_are_listed_newest_first_by_party_state_and_time() {
    let ledger = Ledger::start();
    let (buyer, other) = (
        ledger.agent("TechCorp").await,
        ledger.agent("Initech").await,
    );
    let (seller, operator) = (ledger.outsider(), ledger.operator());
    let story = [
        ("a", &buyer, &seller, 4),
        ("b", &other, &seller, 4),
        ("c", &buyer, &other, 3),
        ("d", &buyer, &seller, 3),
        ("e", &other, &buyer, 4),
    ];
    let mut opened = Vec::new();
    for (id, initiator, responder, messages) in story {
        let mut deal = negotiation(initiator, responder, id);
        let deposits = in_a2cn(&deal.parties(), deal.agree(&[1]));
        let receipts = all_accepted(initiator, &deposits[..messages]).await;
        opened.push(Some(format_ms(receipts[0].entry().ruling.time_ms)));
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
    let did = |client: &Client| Some(client.signer().did().clone());
    let (completed, negotiating) = (
        Some(State::Completed.into()),
        Some(State::Negotiating.into()),
    );

    assert_eq!(ids(&operator, |_| ()).await, "edcba");
    assert_eq!(ids(&buyer, |_| ()).await, "edca");
    assert_eq!(ids(&operator, |q| q.party = did(&seller)).await, "dba");
    assert_eq!(ids(&buyer, |q| q.party = did(&seller)).await, "da");
    assert_eq!(ids(&operator, |q| q.state = completed).await, "eba");
    assert_eq!(ids(&buyer, |q| q.state = negotiating).await, "dc");
    assert_eq!(
        ids(&operator, |q| q.state = Some(State::Pending.into())).await,
        ""
    );
    assert_eq!(ids(&operator, |q| q.since = opened[2].clone()).await, "edc");
    assert_eq!(ids(&operator, |q| q.until = opened[2].clone()).await, "ba");
    let all = |q: &mut SessionQuery| {
        (q.party, q.state) = (did(&seller), completed);
        (q.since, q.until) = (opened[1].clone(), opened[4].clone());
    };
    assert_eq!(ids(&operator, all).await, "b");

    let page = ledger.run("sessions --limit 2 --data data").exits(0);
    assert_eq!(page.says("There are more").stdout.lines().count(), 3);
    let late = ledger
        .run("sessions --since 2999-01-01 --json --data data")
        .exits(0);
    assert_eq!(late.json()["sessions"], serde_json::json!([]));
}

#[tokio::test]
async fn a_session_opened_between_two_pages_shifts_nothing() {
    let ledger = Ledger::start();
    let (buyer, seller) = (ledger.agent("TechCorp").await, ledger.outsider());
    for id in ["a", "b", "c", "d"] {
        completed_deal(&buyer, &seller, id).await;
    }
    let query = SessionQuery {
        limit: Some(2),
        ..SessionQuery::default()
    };
    let first = buyer.sessions(&query).await.unwrap();
    completed_deal(&buyer, &seller, "e").await;
    assert_eq!(ids(&buyer, |q| q.cursor = first.next).await, "ba");
}

#[tokio::test]
async fn entries_come_oldest_first_in_pages() {
    let ledger = Ledger::start();
    let (buyer, seller) = (ledger.agent("TechCorp").await, ledger.outsider());
    let key = completed_deal(&buyer, &seller, "deal-1").await;
    let page = async |from: u64| {
        let path = format!("/v1/sessions/{key}/entries");
        let page: EntryPage = buyer
            .get(&path, &[("from", from), ("limit", 3)])
            .await
            .unwrap();
        (
            Vec::from_iter(page.entries.iter().map(|entry| entry.position)),
            page.next,
        )
    };
    assert_eq!(page(0).await, (vec![0, 1, 2], Some(3)));
    assert_eq!(page(3).await, (vec![3, 4], None));
    assert_eq!(page(u64::MAX).await, (vec![], None));

    let record = buyer.record(key).await.unwrap().unwrap();
    assert_eq!(record.unheard, [seller.signer().did().clone()]);
}
