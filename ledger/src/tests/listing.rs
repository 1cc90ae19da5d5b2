//! The paged list against a plain filter over all sessions.

use counterfoil_a2cn::State;
use counterfoil_custody::SessionView;
use counterfoil_session::access::Reach;
use counterfoil_statement::Did;
use counterfoil_testkit::a2cn;

use super::Bench;
use crate::Listing;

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
