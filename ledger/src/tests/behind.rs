//! The projections are behind the log: no reader can tell, and no crash between the two loses anything.

use std::{
    fs,
    sync::{
        Arc,
        mpsc::{self, Receiver, Sender},
    },
    thread,
};

use counterfoil_custody::{Sessions, Tombstone};
use counterfoil_statement::{SessionKey, Signer};
use counterfoil_testkit::a2cn;
use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::{Bench, copy, erasure::Market, faults::enrolment, share};
use crate::{
    Batch, Commit, Declined, Durable, OwnDisk, Store, View, projector::built_up_to, rebuild,
    recovery::Recovered,
};

fn store(view: &View) -> &Store {
    view.snapshot.borrow_owner()
}

impl Bench {
    /// Closes the ledger, and leaves its store as a kill would while `view` is held.
    fn kill_holding(&mut self, view: Arc<View>) {
        let (db, kept) = (self.folder.path().join("db"), self.room.path().join("db"));
        store(&view).hold_still(|| copy(&db, &kept));
        drop(view);
        self.close();
        copy(&kept, &db);
    }

    pub(super) fn kill(&mut self) {
        self.kill_holding(self.ledger().recent_view());
    }
}

/// Returns by how many entries it leaves the projections behind.
fn crash(bench: &mut Bench, view: Arc<View>) -> u64 {
    bench.kill_holding(view);
    let store = Store::read_only(&bench.folder.path().join("db")).unwrap();
    let built = built_up_to(store.latest()).unwrap().unwrap();
    store.latest().head().unwrap().size - built.size
}

fn entries_of(view: &View, key: SessionKey) -> u64 {
    view.rows()
        .stored_stream(key)
        .unwrap()
        .map_or(0, |(it, _)| it.length)
}

#[tokio::test]
async fn after_any_crash_the_projections_are_as_a_rebuild_would_make_them() {
    let (mut market, mut random) = (Market::new().await, StdRng::seed_from_u64(1));
    let seller = market.bench.enrolled(3, "Other").await;
    let (mut deals, mut behind) = (Vec::new(), 0);
    for round in 0..share(4, 40) {
        for step in 0..random.random_range(3..12) {
            let id = format!("{round}-{step}");
            let mut play = a2cn::play(&market.buyer, &seller, &id, market.bench.now_ms());
            let rest = play.agree(&[100, 200]);
            deals.push((play, rest, None, 0));
            // Deals go on across crashes, so the end of the log changes states that were written.
            let at = random.random_range(0..deals.len());
            let (play, rest, key, sent) = &mut deals[at];
            let some = Vec::from_iter(rest.drain(..random.random_range(1..4).min(rest.len())));
            if !some.is_empty() {
                *key = Some(market.bench.deposit(play, &some).await);
                *sent += some.len() as u64;
            }
            if random.random_ratio(1, 6) {
                store(&market.bench.ledger().recent_view()).flush().unwrap();
            }
        }
        let view = market.bench.ledger().view();
        let size = view.head().size;
        behind += crash(&mut market.bench, view);
        assert_eq!(market.bench.damage(), [""; 0], "round {round}");

        // A folder on a full disk is read through what it lacks.
        let log = Recovered::read_only(market.bench.folder.path()).unwrap();
        let rows = log.store.latest().with(log.unwritten.as_ref());
        assert_eq!(built_up_to(rows).unwrap().unwrap().size, size);
        drop(log);

        market.bench.restart();
        let view = market.bench.ledger().view();
        assert_eq!(view.head().size, size);
        for (_, _, key, sent) in &deals {
            assert!(key.is_none_or(|key| entries_of(&view, key) >= *sent));
        }
    }
    assert!(
        behind > 10,
        "the crashes left only {behind} entries to replay"
    );
    assert_eq!(market.bench.damage(), [""; 0]);
    println!("count: {behind} entries replayed after crashes between the log and its projections");
}

#[tokio::test]
async fn a_statement_that_only_the_log_has_is_still_a_repeat_after_a_crash() {
    let mut bench = Bench::new();
    let statement = bench.sign(&bench.operator, None, &enrolment(1));
    let first = bench.one(statement.clone()).await.unwrap();
    let view = bench.ledger().view();
    assert_eq!(crash(&mut bench, view), 1);
    bench.restart();
    assert_eq!(bench.one(statement).await.unwrap().index, first.index);
    assert_eq!(bench.ledger().checkpoint().head().size, first.index.0 + 1);
}

#[tokio::test]
async fn a_crash_before_an_erasure_is_projected_does_not_bring_the_session_back() {
    for is_flushed in [false, true] {
        let mut market = Market::new().await;
        let (gone, kept) = (market.deal("gone").await, market.deal("kept").await);
        // It holds the purge up, which would flush the erasure.
        let view = market.bench.ledger().view();
        if is_flushed {
            store(&view).flush().unwrap();
        }
        market.orders("erase", gone).await;
        assert!(crash(&mut market.bench, view) > 0);

        market.bench.restart();
        let view = market.bench.ledger().view();
        assert!(
            view.consult(|it| Tombstone::of(it, gone))
                .unwrap()
                .is_some()
        );
        assert!(view.consult(|it| it.session(gone)).unwrap().is_none());
        assert!(view.consult(|it| it.session(kept)).unwrap().is_some());
        drop(view);
        assert_eq!(market.bench.damage(), [""; 0]);
    }
}

#[tokio::test]
async fn a_wrong_key_after_a_crash_costs_no_projections() {
    let mut market = Market::new().await;
    market.deal("s").await;
    market.bench.kill();
    let folder = market.bench.folder.path().to_owned();
    fs::write(
        folder.join("ledger.jwk"),
        market.buyer.private_jwk().to_string(),
    )
    .unwrap();
    assert!(
        market
            .bench
            .obstacle()
            .contains("ledger.jwk is not the key")
    );
    assert!(rebuild(&folder, &|_, _| {}).is_err());
    let store = Store::read_only(&folder.join("db")).unwrap();
    assert!(built_up_to(store.latest()).unwrap().is_some());
}

#[tokio::test]
async fn a_backup_has_what_the_projections_did_not_yet() {
    let mut market = Market::new().await;
    let key = market.deal("late").await;
    market.bench.back_up().unwrap();
    assert_eq!(market.bench.lose_and_restore(), None);
    market.bench.restart();
    assert!(entries_of(&market.bench.ledger().view(), key) >= 4);
    assert_eq!(market.bench.damage(), [""; 0]);
}

#[test]
fn each_of_many_readers_sees_all_that_it_has_a_receipt_for() {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .build()
        .unwrap();
    let market = runtime.block_on(Market::new());
    let trade = async |seed: u8| {
        let seller = Signer::from_seed([seed; 32]);
        for deal in 0..share(4, 100) {
            let bench = &market.bench;
            let mut play = a2cn::play(&market.buyer, &seller, &deal.to_string(), bench.now_ms());
            for message in play.agree(&[100, 200]) {
                let statement = bench.sign(&market.buyer, Some(&play.parties()), &message);
                let receipt = bench.one(statement).await.unwrap();
                let view = bench.ledger().await_view().await;
                let stored = view.rows().stored_stream(receipt.session.unwrap());
                assert!(stored.unwrap().unwrap().0.last >= receipt.index);
                assert!(view.entry(receipt.index).is_ok());
            }
        }
    };
    thread::scope(|scope| {
        for seed in 10..16 {
            let (runtime, trade) = (&runtime, &trade);
            scope.spawn(move || runtime.block_on(trade(seed)));
        }
    });
}

/// Says when its first write has begun, and loses it when told to.
struct Stuck(Sender<()>, Option<Receiver<()>>);

impl Durable for Stuck {
    fn commit(&mut self, store: &Store, batch: Batch) -> Commit {
        let Some(release) = self.1.take() else {
            return OwnDisk.commit(store, batch);
        };
        self.0.send(()).unwrap();
        release.recv().unwrap();
        Commit::Unknown("injected".into())
    }
}

#[tokio::test]
async fn nothing_that_was_decided_during_a_write_that_fails_is_answered_or_kept() {
    let mut bench = Bench::new();
    let ((began, has_begun), (release, released)) = (mpsc::channel(), mpsc::channel());
    bench.restart_on(Stuck(began, Some(released)));
    let [first, second] = [1, 2].map(|n| bench.sign(&bench.operator, None, &enrolment(n)));
    let later = async {
        has_begun.recv().unwrap();
        // It runs on the sequencer, so all that went before it has been decided by then.
        let fail = bench.ledger().observe(move |_, _| {
            release.send(()).unwrap();
            None
        });
        tokio::join!(biased; bench.submit(vec![first.clone(), second]), fail)
    };
    let (lost, (decided, _)) = tokio::join!(biased; bench.one(first.clone()), later);
    // The repeat of the lost statement too: it would be a receipt for an entry that is not there.
    for answer in decided.into_iter().chain([lost]) {
        assert!(matches!(answer, Err(Declined::Stopped)));
    }
    bench.restart();
    assert_eq!(bench.ledger().view().head().size, 1);
}
