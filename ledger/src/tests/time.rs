//! The ledger's own clock: arrival times and lapsed deadlines.

use counterfoil_a2cn::State;
use counterfoil_statement::EntryIndex;
use counterfoil_testkit::a2cn;

use super::Bench;
use crate::sweeps::AT_ONCE;

#[tokio::test]
async fn arrival_time_never_goes_back_even_across_a_restart() {
    let mut bench = Bench::new();
    bench.wait(3_600);
    bench.enrolled(1, "Buyer").await;
    bench.wait(-7_200);
    bench.enrolled(2, "Seller").await;
    bench.restart();
    bench.enrolled(3, "Other").await;
    let time_ms = |index| {
        bench
            .ledger()
            .view()
            .entry(EntryIndex(index))
            .unwrap()
            .0
            .ruling
            .time_ms
    };
    assert_eq!([time_ms(2), time_ms(3)], [time_ms(1); 2]);
}

#[tokio::test]
async fn silence_is_recorded_once_and_a_timely_act_deposited_later_still_counts() {
    let mut bench = Bench::new();
    let (buyer, seller) = (
        bench.enrolled(1, "Buyer").await,
        bench.enrolled(2, "Seller").await,
    );
    let mut play = a2cn::play(&buyer, &seller, "s", bench.now_ms());
    let transcript = play.agree(&[9_500_000]);
    let (acceptance, before) = transcript.split_last().unwrap();
    let key = bench.deposit(&play, before).await;

    let swept = bench.ledger().record_lapses(0).await.unwrap();
    assert_eq!(bench.session(key).state, State::Negotiating);
    bench.wait(2 * 86_400);
    bench.restart();
    for from_ms in [swept, 0] {
        bench.ledger().record_lapses(from_ms).await.unwrap();
    }
    let lapsed = bench.session(key);
    assert_eq!(
        (lapsed.state, lapsed.provisional, lapsed.entries),
        (State::TimedOut.into(), true, 4)
    );

    bench.deposit(&play, std::slice::from_ref(acceptance)).await;
    assert_eq!(bench.session(key).state, State::Completed);
    assert_eq!(bench.damage(), [""; 0]);
}

#[tokio::test]
async fn one_sweep_records_more_than_a_page_of_lapses_that_share_a_millisecond() {
    let mut bench = Bench::new();
    let (buyer, seller) = (
        bench.enrolled(1, "Buyer").await,
        bench.enrolled(2, "Seller").await,
    );
    let opening = |id: usize| {
        let mut play = a2cn::play(&buyer, &seller, &id.to_string(), bench.now_ms());
        let transcript = play.agree(&[100]);
        let sign = |message| bench.sign(&buyer, Some(&play.parties()), message);
        Vec::from_iter(transcript[..3].iter().map(sign))
    };
    let statements = (0..AT_ONCE + 9).flat_map(opening).collect();
    let receipts = bench.submit(statements).await;
    bench.wait(2 * 86_400);
    bench.restart();

    bench.ledger().record_lapses(0).await.unwrap();
    for receipt in receipts {
        let session = bench.session(receipt.unwrap().session.unwrap());
        assert_eq!(
            (session.state, session.entries),
            (State::TimedOut.into(), 4)
        );
    }
}
