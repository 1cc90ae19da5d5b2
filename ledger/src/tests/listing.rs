//! The paged list against a plain filter over all sessions.

use counterfoil_a2cn::State;
use counterfoil_custody::SessionView;
use counterfoil_session::access::Reach;
use counterfoil_statement::{Did, EntryIndex};
use counterfoil_testkit::a2cn;

use super::Bench;
use crate::{Listing, SessionSearch, Words};

#[tokio::test]
async fn every_filter_pages_through_exactly_the_sessions_in_reach_newest_first() {
    let bench = Bench::new();
    let mut agents = Vec::new();
    for (seed, organisation) in [(1, "Acme"), (2, "Acme"), (3, "Other"), (4, "Third")] {
        agents.push(bench.enrolled(seed, organisation).await);
    }
    let (start_ms, mut all) = (bench.now_ms(), Vec::<SessionView>::new());
    for n in 0..36 {
        let (initiator, responder) = (&agents[n % 4], &agents[(n % 4 + 1 + n % 3) % 4]);
        let mut play = a2cn::play(initiator, responder, &format!("s{n}"), bench.now_ms());
        let transcript = play.agree(&[100]);
        let key = bench.deposit(&play, &transcript[..2]).await;
        if n % 5 < 2 {
            bench.deposit(&play, &transcript[2..]).await;
        }
        all.insert(0, bench.session(key));
        bench.wait(n as i64 % 2);
    }

    let did = |n: usize| agents[n].did().clone();
    let reaches = [
        (Reach::Everyone, vec![0, 1, 2, 3]),
        (Reach::Organisation(did(0), "Acme".into()), vec![0, 1]),
        (Reach::Own(did(2)), vec![2]),
    ];
    let has =
        |session: &SessionView, did: &Did| session.parties.parties().any(|party| party == did);
    for (reach, members) in reaches {
        for party in [None, Some(did(1)), Some(did(3))] {
            for state in [
                None,
                Some(State::Active.into()),
                Some(State::Completed.into()),
            ] {
                for (since_ms, until_ms) in [
                    (None, None),
                    (Some(start_ms + 3_000), Some(start_ms + 12_000)),
                ] {
                    let expected: Vec<_> = all
                        .iter()
                        .filter(|session| members.iter().any(|member| has(session, &did(*member))))
                        .filter(|session| party.as_ref().is_none_or(|party| has(session, party)))
                        .filter(|session| state.is_none_or(|state| session.state == state))
                        .filter(|session| {
                            (since_ms.unwrap_or(0)..until_ms.unwrap_or(i64::MAX))
                                .contains(&session.opened_ms)
                        })
                        .map(|session| session.key)
                        .collect();
                    let mut listing = Listing {
                        reach: reach.clone(),
                        party: party.clone(),
                        id: None,
                        state,
                        dispute: None,
                        now_ms: bench.now_ms(),
                        since_ms,
                        until_ms,
                        after: None,
                        limit: 4,
                    };
                    let mut listed = Vec::new();
                    loop {
                        let (page, next) = bench.ledger().view().sessions(&listing).unwrap();
                        listed.extend(page);
                        listing.after = next;
                        if next.is_none() {
                            break;
                        }
                    }
                    assert_eq!(listed, expected, "{listing:?}");
                }
            }
        }
    }
}

#[tokio::test]
async fn a_search_finds_and_counts_the_same_however_little_work_each_request_may_do() {
    let bench = Bench::new();
    let (buyer, seller) = (
        bench.enrolled(1, "Acme").await,
        bench.enrolled(2, "Other").await,
    );
    let size = || EntryIndex(bench.ledger().view().head().size);
    let mut deals = Vec::new();
    for n in 0..24 {
        let id = format!("{}-{n}", ["bolts", "nuts", "nuts"][n % 3]);
        let mut play = a2cn::play(&buyer, &seller, &id, bench.now_ms());
        let transcript = play.agree(&[100]);
        let key = bench.deposit(&play, &transcript[..2]).await;
        deals.push((key, play, transcript));
    }
    let start = size();
    for (_, play, transcript) in deals.iter().step_by(2) {
        bench.deposit(play, &transcript[2..3]).await;
    }
    let period = start..size();
    for (_, play, transcript) in &deals {
        bench.deposit(play, &transcript[2..]).await;
    }
    let expected = Vec::from_iter(deals.iter().step_by(6).rev().map(|it| it.0));

    for (most_work, limit) in [(1, 3), (100, 1), (600, 3), (usize::MAX, 3), (usize::MAX, 4)] {
        let (view, reach) = (bench.ledger().view(), Reach::Own(buyer.did().clone()));
        let mut search = SessionSearch {
            listing: Listing::of_all(reach, bench.now_ms(), limit),
            caller: buyer.did().clone(),
            words: Words::new("BOLT acme").unwrap(),
            active: Some(period.clone()),
            lists_superseded: false,
            counts: true,
            most_work,
        };
        let (mut listed, mut counted, mut requests) = (Vec::new(), 0, 0);
        loop {
            let found = view.search_sessions(&search).unwrap();
            assert!(found.page.len() <= limit);
            listed.extend(found.page.iter().map(|it| it.0));
            search.listing.after = found.next;
            if found.next.is_none() {
                break;
            }
        }
        loop {
            let total = view.search_sessions(&search).unwrap().total.unwrap();
            (counted, requests) = (counted + total.sessions, requests + 1);
            let Some(rest) = total.rest else { break };
            search.listing.after = rest.parse().ok();
        }
        assert_eq!((&listed, counted), (&expected, 4), "{most_work}");
        assert!(most_work != 1 || requests == deals.len(), "{requests}");
    }
}
