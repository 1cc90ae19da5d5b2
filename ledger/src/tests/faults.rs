//! Each write fails both ways: lost, and kept although it reported failure.

use counterfoil_statement::{Receipt, Signer};
use counterfoil_testkit::a2cn;
use counterfoil_tlog::verify_consistency;
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::SliceRandom};
use serde_json::json;

use super::{Bench, share};
use crate::{Batch, Commit, Declined, Durable, OwnDisk, Store};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Fault {
    Lost,
    Kept,
    Superseded,
}

pub(super) struct Failing {
    pub good_writes: usize,
    pub fault: Fault,
}

impl Durable for Failing {
    fn commit(&mut self, store: &Store, batch: Batch) -> Commit {
        if let Some(left) = self.good_writes.checked_sub(1) {
            self.good_writes = left;
            return OwnDisk.commit(store, batch);
        }
        if self.fault == Fault::Kept {
            OwnDisk.commit(store, batch);
        }
        match self.fault {
            Fault::Superseded => Commit::Superseded,
            _ => Commit::Unknown("injected".into()),
        }
    }
}

pub(super) fn enrolment(n: u8) -> serde_json::Value {
    json!({"type": "enrol", "did": Signer::from_seed([n; 32]).did()})
}

#[tokio::test]
async fn a_failed_write_stops_all_writing_and_two_in_a_row_leave_one_history() {
    const FAULTS: [Fault; 3] = [Fault::Lost, Fault::Kept, Fault::Superseded];
    let mut bench = Bench::new();
    let (mut heads, mut n) = (Vec::new(), 0);
    for (first, second) in FAULTS
        .into_iter()
        .flat_map(|first| FAULTS.map(|second| (first, second)))
    {
        for (fault, good_writes) in [(first, 1), (second, 0)] {
            bench.restart_on(Failing { good_writes, fault });
            for _ in 0..good_writes {
                n += 1;
                bench.order(enrolment(n)).await.unwrap();
            }
            let before = bench.ledger().view();
            heads.push(bench.key.open(before.checkpoint().note()).unwrap());
            n += 1;
            for attempt in [n, 200] {
                assert!(matches!(
                    bench.order(enrolment(attempt)).await,
                    Err(Declined::Stopped)
                ));
            }

            // Reads go on, and show nothing of the write in doubt.
            let after = bench.ledger().view();
            assert_eq!(after.checkpoint().note(), before.checkpoint().note());
            let doubtful = Signer::from_seed([n; 32]);
            assert!(
                after
                    .consult(|world| world.agent(doubtful.did()))
                    .unwrap()
                    .is_none()
            );
            let mut views = bench.ledger().watch();
            while views.changed().await.is_ok() {}
            assert!(!bench.ledger().is_writing());
        }
        bench.restart();
        let again = bench.order(enrolment(n)).await.unwrap();
        assert_eq!(
            again.statement.is_some(),
            second == Fault::Kept,
            "a kept write is a repeat"
        );
    }
    let view = bench.ledger().view();
    for old in heads {
        let path = view
            .consistency(old.size, view.head().size)
            .unwrap()
            .unwrap();
        verify_consistency(old, view.head(), &path).unwrap();
    }
    drop(view);
    assert_eq!(bench.damage(), [""; 0]);
}

/// Each step of a deal is one write, with the ledger's own statements that follow from it. The
/// clock steps back before each.
#[tokio::test]
async fn every_write_of_a_deal_fails_both_ways_twice_in_a_row_and_no_receipt_is_lost() {
    const WRITES: usize = 6;
    let ways = [Fault::Lost, Fault::Kept];
    let pairs = ways
        .into_iter()
        .flat_map(|first| ways.map(|second| [first, second]));
    let mut cases: Vec<_> = pairs
        .flat_map(|pair| (0..WRITES).map(move |at| (at, pair)))
        .collect();
    let mut random = StdRng::seed_from_u64(1);
    cases.shuffle(&mut random);
    cases.truncate(share(4, usize::MAX));
    let (mut checked, mut steps_back) = (0, 0);
    for &(failing, faults) in &cases {
        let mut bench = Bench::new();
        let (buyer, seller) = (Signer::from_seed([1; 32]), Signer::from_seed([2; 32]));
        let mut play = a2cn::play(&buyer, &seller, "s", bench.now_ms());
        let (parties, transcript) = (play.parties(), play.agree(&[9_500_000, 10_500_000]));
        let mut story = vec![bench.sign(&bench.operator, None, &enrolment(1))];
        story.extend(
            transcript
                .iter()
                .map(|it| bench.sign(&buyer, Some(&parties), it)),
        );
        assert_eq!(story.len(), WRITES);

        let mut receipts: Vec<Receipt> = Vec::new();
        for (at, statement) in story.into_iter().enumerate() {
            bench.wait(-random.random_range(1..7_200i64));
            steps_back += 1;
            if at == failing {
                for fault in faults {
                    bench.restart_on(Failing {
                        good_writes: 0,
                        fault,
                    });
                    // After a write that was kept, the statement is a repeat, and writes nothing.
                    let both = vec![
                        statement.clone(),
                        bench.sign(
                            &bench.operator,
                            None,
                            &enrolment(random.random_range(3..255)),
                        ),
                    ];
                    assert!(
                        bench
                            .submit(both)
                            .await
                            .iter()
                            .all(|it| matches!(it, Err(Declined::Stopped)))
                    );
                }
                bench.restart();
            }
            let receipt = bench.one(statement).await.unwrap();
            assert_eq!(
                receipt.statement.is_some(),
                at == failing && faults.contains(&Fault::Kept)
            );
            receipts.push(receipt);
        }
        let view = bench.ledger().view();
        for receipt in &receipts {
            let (entry, proof) = receipt.unpack().unwrap();
            assert!(entry.ruling.accepted());
            assert_eq!(view.entry(entry.index).unwrap().0.hash, entry.hash);
            let signed = bench.key.open(&proof.checkpoint).unwrap();
            assert_eq!(view.contradiction(signed).unwrap(), None);
            checked += 1;
        }
        drop(view);
        assert_eq!(bench.damage(), [""; 0]);
    }
    let faults = 2 * cases.len();
    println!(
        "count: {faults} writes failed at the seam, {steps_back} steps back of the clock, {checked} receipts checked"
    );
}

#[tokio::test]
async fn a_statement_whose_key_was_replaced_while_it_waited_is_not_recorded() {
    let bench = Bench::new();
    let key =
        |seed| Signer::from_seed([seed; 32]).named("did:web:buyer.example#key".parse().unwrap());
    let enrol = |signer: &Signer| json!({"type": "enrol", "did": signer.did(), "document": signer.document()});
    bench.order(enrol(&key(1))).await.unwrap();
    let waiting = bench.sign(&key(1), None, &json!({}));
    bench.order(enrol(&key(2))).await.unwrap();
    assert!(matches!(
        bench.one(waiting).await,
        Err(Declined::Unauthentic(_))
    ));
}
