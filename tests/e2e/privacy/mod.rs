//! Nobody learns who dealt with whom, or anything else of a party that the API keeps from them.

mod answers;
mod haul;
mod planted;
mod play;
mod sieve;
mod story;
mod streams;

use std::collections::BTreeSet;

use counterfoil_statement::{StreamId, Subject};
use futures_util::future::{join, join_all};
use serde_json::json;

use self::{
    haul::{Haul, NOT_FETCHED, routes},
    planted::{Part, Spy},
    sieve::Sieved,
    story::Story,
    streams::{Private, Streams, Way},
};
use crate::erasure::order;

#[tokio::test]
async fn a_counterparty_a_rival_and_an_outsider_find_no_marker_and_no_stream() {
    search(Story::fresh().await).await;
}

#[tokio::test]
async fn nor_do_they_after_an_upgrade_although_they_have_the_old_salt() {
    search(Story::upgraded().await).await;
}

async fn search(story: Story) {
    let (planted, operator) = (&story.planted, [story.cast.operator.clone()]);
    let spying = join_all(planted.spies.iter().map(|spy| Haul::of(&story, &spy.keys)));
    let (hauls, operators) = join(spying, Haul::of(&story, &operator)).await;
    let (streams, mut leaks) = (Streams::of(&story).await, Vec::new());
    for (spy, haul) in planted.spies.iter().zip(&hauls) {
        let (sieved, private, part) = (Sieved::of(haul), streams.private(spy), spy.part);
        for marker in planted.markers.iter().filter(|it| !spy.may_see(it)) {
            let place = sieved.find(&marker.text);
            leaks.extend(place.map(|place| format!("{part:?} reads {:?} in {place}", marker.text)));
        }
        for (way, subject, place) in streams.found(&private, &sieved) {
            leaks.push(format!("{part:?} finds {subject:?}: {way:?} in {place}"));
        }
        match part {
            Part::Counterparty => assert_every_route_is_in(&story, haul).await,
            Part::Rival => assert_guesses_tell_nothing(&story, spy, &private).await,
            Part::Outsider => assert_all_is_found_in(&story, &streams, &private, &operators),
            Part::OldCounterparty => {}
        }
    }
    assert!(leaks.is_empty(), "{}", leaks.join("\n"));
}

async fn assert_every_route_is_in(story: &Story, haul: &Haul) {
    let mut covered = haul.served.clone();
    covered.extend(NOT_FETCHED.map(|(route, _)| route.into()));
    let unmatched = &routes(story).await ^ &covered;
    assert!(
        unmatched.is_empty(),
        "fetch these, or say why not: {unmatched:?}"
    );
}

/// The control: the same search of the operator's haul finds each marker, and streams in each way.
fn assert_all_is_found_in(
    story: &Story,
    streams: &Streams<'_>,
    private: &Private<'_>,
    haul: &Haul,
) {
    let (planted, sieved) = (&story.planted, Sieved::of(haul));
    let texts = planted.markers.iter().map(|it| &it.text);
    let missed = Vec::from_iter(texts.filter(|it| sieved.find(it).is_none()));
    assert!(missed.is_empty(), "the operator cannot find {missed:?}");

    let found = streams.found(private, &sieved);
    for way in [Way::Shown, Way::Proved, Way::PointedAt] {
        let is_found =
            |it: &(Way, Subject<'_>, String)| it.0 == way && matches!(it.1, Subject::System(_));
        assert!(found.iter().any(is_found), "no system's stream is {way:?}");
    }
    let since = planted.upgraded.map_or(0, |it| it.1);
    for (_, receipt) in planted.receipts.iter().filter(|it| it.1.index.0 >= since) {
        let entry = receipt.unpack().unwrap().0;
        assert!(
            private.contains_key(&entry.leaf.stream) || entry.ruling.kind == "erase",
            "{:?}",
            entry.ruling
        );
    }
    if let Some((salt, _)) = planted.upgraded {
        let subject = Subject::System(story.cast.buyer.did());
        let old = Private::from([(salt.stream(subject), subject)]);
        assert!(streams.log.contains(&salt.stream(subject)));
        assert!(streams.found(&old, &Sieved::default())[0].0 == Way::Salted);
    }
}

/// The tiles have every stream's id. Trying one gives the same answers as trying none.
async fn assert_guesses_tell_nothing(story: &Story, spy: &Spy, private: &Private<'_>) {
    let (agent, officer) = (spy.keys[0].did(), story.ledger.client(&spy.keys[1]));
    let mut told = BTreeSet::new();
    for id in private.keys().chain([&StreamId([7; 32])]) {
        let read = story
            .ledger
            .get(&format!("/v1/sessions/{id}"), Some(officer.signer()))
            .await;
        let orders = [
            json!({"type": "hold", "session": id, "ground": "Guess"}),
            json!({"type": "release_hold", "session": id}),
            json!({"type": "request_erasure", "session": id}),
            json!({"type": "intervention", "agent": agent, "action": "stop", "session": id}),
        ];
        let receipts = officer.deposit_all(&orders.map(order)).await.unwrap();
        let findings = Vec::from_iter(receipts.into_iter().map(|it| it.unwrap().findings.clone()));
        told.insert(format!("{} {findings:?}", read.text()).replace(&id.to_string(), ""));
    }
    assert_eq!(told.len(), 1, "{told:#?}");
}
