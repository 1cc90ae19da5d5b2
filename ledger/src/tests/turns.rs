//! Whose turn it is at the writer, told by the order of the entries.

use std::{
    pin::Pin,
    sync::mpsc,
    task::{Context, Waker},
};

use counterfoil_rules::Authenticated;
use counterfoil_statement::{SessionRef, Signer};
use serde_json::json;

use super::Bench;
use crate::{Declined, answer::Answers};

fn objections(bench: &Bench, signer: &Signer, id: &str, count: usize) -> Vec<Authenticated> {
    let parties = SessionRef {
        id: id.into(),
        initiator: signer.did().clone(),
        responder: Some(bench.operator.did().clone()),
    };
    let objection = |n: usize| json!({"type": "objection", "text": n.to_string()});
    (0..count)
        .map(|n| bench.sign(signer, Some(&parties), &objection(n)))
        .collect()
}

/// Queues the requests in this order while the writer is busy, and then lets it go on.
async fn all_at_once(bench: &Bench, requests: Vec<Vec<Authenticated>>) -> Vec<Answers> {
    fn start<'a, T: 'a>(
        future: impl Future<Output = T> + 'a,
    ) -> Pin<Box<dyn Future<Output = T> + 'a>> {
        let mut future = Box::pin(future);
        match future
            .as_mut()
            .poll(&mut Context::from_waker(Waker::noop()))
        {
            std::task::Poll::Ready(done) => Box::pin(std::future::ready(done)),
            std::task::Poll::Pending => future,
        }
    }
    let (go, busy) = mpsc::channel::<()>();
    let _busy = start(
        bench
            .ledger()
            .observe(move |_, _| busy.recv().ok().and(None)),
    );
    let sent = Vec::from_iter(
        requests
            .into_iter()
            .map(|it| start(bench.ledger().submit(it))),
    );
    drop(go);
    let mut answers = Vec::new();
    for request in sent {
        answers.push(request.await);
    }
    answers
}

/// The index of each statement, counted from the first of all.
fn places(answers: Vec<Answers>) -> Vec<Vec<u64>> {
    let first = answers[0][0].as_ref().unwrap().index().0;
    let place = |it: Result<crate::Recorded, _>| it.unwrap().index().0.saturating_sub(first);
    answers
        .into_iter()
        .map(|it| it.into_iter().map(place).collect())
        .collect()
}

#[tokio::test]
async fn a_deposit_waits_for_one_turn_of_a_backlog_and_not_for_its_commit() {
    let mut bench = Bench::new();
    let noisy = bench.enrolled(1, "Noisy").await;
    let (colleague, quiet) = (
        bench.enrolled(2, "Noisy").await,
        bench.enrolled(3, "Quiet").await,
    );
    let requests = vec![
        objections(&bench, &noisy, "first", 900),
        objections(&bench, &noisy, "second", 300),
        objections(&bench, &quiet, "own", 1),
        objections(&bench, &colleague, "own", 1),
    ];
    let answers = all_at_once(&bench, requests).await;
    let size_at = |it: &Answers| it.last().unwrap().as_ref().unwrap().checkpoint.head().size;
    assert!(size_at(&answers[2]) < size_at(&answers[1]));
    for recorded in answers.iter().flatten() {
        recorded.as_ref().unwrap().receipt().unwrap();
    }
    let places = places(answers);
    assert!(
        places[2][0] <= 32 && places[3][0] <= 33,
        "{:?}",
        &places[2..]
    );
    assert!(places[..2].concat().is_sorted());
    assert_eq!(bench.damage(), [""; 0]);
}

#[tokio::test]
async fn keys_that_are_not_enrolled_have_one_turn_between_them() {
    let bench = Bench::new();
    bench
        .order(json!({"type": "set_policy", "enrolment": "open"}))
        .await
        .unwrap();
    let quiet = bench.enrolled(1, "Quiet").await;
    let keys = (10..60).map(|seed| objections(&bench, &Signer::from_seed([seed; 32]), "own", 1));
    let requests = keys.chain([objections(&bench, &quiet, "own", 1)]).collect();
    assert_eq!(places(all_at_once(&bench, requests).await)[50], [1]);
}

#[tokio::test]
async fn replays_of_a_signers_statement_take_none_of_its_turns() {
    let bench = Bench::new();
    let (quiet, other) = (
        bench.enrolled(1, "Quiet").await,
        bench.enrolled(2, "Other").await,
    );
    let replay = objections(&bench, &quiet, "old", 1).remove(0);
    bench.one(replay.clone()).await.unwrap();
    let mut flood = vec![replay; 100];
    flood.extend(objections(&bench, &other, "own", 1));
    let answers = all_at_once(&bench, vec![flood, objections(&bench, &quiet, "new", 1)]).await;
    assert!(answers[1][0].as_ref().unwrap().index() < answers[0][100].as_ref().unwrap().index());
}

#[tokio::test]
async fn a_share_that_fills_the_queue_is_turned_away_and_no_other() {
    let bench = Bench::new();
    let (noisy, quiet) = (
        bench.enrolled(1, "Noisy").await,
        bench.enrolled(2, "Quiet").await,
    );
    // It has so many values that it counts as over 6 MiB.
    let dense = json!({"type": "set_policy", "classifications": vec![""; 60_000]});
    let dense = bench.sign(&noisy, None, &dense);
    let requests = vec![vec![dense]; 20]
        .into_iter()
        .chain([objections(&bench, &quiet, "own", 50)]);
    let answers = all_at_once(&bench, requests.collect()).await;
    let is_turned_away = |it: &&Answers| matches!(it[0], Err(Declined::Overloaded));
    assert!((9..=12).contains(&answers.iter().filter(is_turned_away).count()));
    assert!(answers[20].iter().all(Result::is_ok));
}
