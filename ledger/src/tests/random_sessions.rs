//! Seeded random sessions, legal and not, interleaved in random batches across restarts.

use std::collections::{HashSet, VecDeque};

use counterfoil_a2cn::State;
use counterfoil_session::Side;
use counterfoil_statement::{SessionRef, Signer, Verdict};
use counterfoil_testkit::a2cn::{self, Play};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use serde_json::{Value, json};

use super::Bench;
use crate::rebuild;

type Deposit = (Signer, SessionRef, Value);

fn random_act(rng: &mut StdRng, play: &mut Play, side: Side) -> Value {
    let turn = play.by(side);
    match rng.random_range(0..12) {
        0 => turn.withdraws("STRATEGY_DECISION"),
        1 => turn.rejects("PRICE_TOO_HIGH"),
        2..=4 => turn.accepts(),
        _ => turn.offers(a2cn::terms(rng.random_range(1..4) * 1_000_000)),
    }
}

fn random_session(rng: &mut StdRng, agents: &[Signer], id: &str, now_ms: i64) -> VecDeque<Deposit> {
    let pair: Vec<&Signer> = agents.sample(rng, 2).collect();
    let mut play = a2cn::play(pair[0], pair[1], id, now_ms);
    let mut deposits = VecDeque::new();
    if rng.random_bool(0.3) {
        deposits.push_back((pair[0].clone(), play.pending(), play.init()));
    }
    let mut messages = vec![
        play.init(),
        play.ack(),
        play.initiator().offers(a2cn::terms(1_000_000)),
    ];
    let mut side = Side::Responder;
    for _ in 0..rng.random_range(0..6) {
        // A rival for the same place, from either side.
        let rival = rng.random_bool(0.15).then(|| {
            let side = *Side::BOTH.choose(rng).unwrap();
            random_act(rng, &mut play.clone(), side)
        });
        messages.push(random_act(rng, &mut play, side));
        messages.extend(rival);
        side = if rng.random_bool(0.9) {
            side.other()
        } else {
            side
        };
    }
    for mut message in messages {
        match rng.random_range(0..30) {
            0 => message["message_id"] = json!("altered"),
            1 => message["round_number"] = json!("two"),
            2 => drop(
                message
                    .as_object_mut()
                    .unwrap()
                    .remove("withdrawal_signature"),
            ),
            3 => message = json!({"type": "objection", "text": "No."}),
            _ => {}
        }
        for _ in 0..rng.random_range(1..=2) {
            let depositor = if rng.random_bool(0.03) {
                agents.choose(rng)
            } else {
                pair.choose(rng).copied()
            };
            deposits.push_back((depositor.unwrap().clone(), play.parties(), message.clone()));
        }
    }
    deposits
}

#[tokio::test]
async fn rebuilt_projections_equal_the_live_ones_byte_for_byte() {
    let (mut states, mut refusals) = (HashSet::new(), 0);
    for seed in 0..3 {
        let (mut rng, mut bench) = (StdRng::seed_from_u64(seed), Bench::new());
        let mut agents = Vec::new();
        for n in 0..5 {
            agents.push(bench.enrolled(n, ["Acme", "Other"][n as usize % 2]).await);
        }
        let mut open: Vec<_> = (0..60)
            .map(|n| random_session(&mut rng, &agents, &format!("s{n}"), bench.now_ms()))
            .collect();
        let mut keys = HashSet::new();
        while !open.is_empty() {
            let mut batch = Vec::new();
            for _ in 0..rng.random_range(1..40) {
                let at = rng.random_range(0..open.len());
                let next = open[at].pop_front();
                batch.extend(next.map(|(signer, parties, message)| {
                    bench.sign(&signer, Some(&parties), &message)
                }));
            }
            open.retain(|deposits| !deposits.is_empty());
            for receipt in bench.submit(batch).await.into_iter().map(Result::unwrap) {
                keys.extend(receipt.session);
                refusals += usize::from(receipt.verdict == Verdict::Refused);
            }
            bench.wait(rng.random_range(0..60));
            bench.ledger().record_lapses(0).await.unwrap();
            if rng.random_bool(0.05) {
                bench.restart();
            }
        }
        let live: Vec<_> = keys.iter().map(|key| bench.session(*key)).collect();
        states.extend(live.iter().map(|session| session.state));

        // fsck replays the log into a fresh store, and compares every row.
        assert_eq!(bench.damage(), [""; 0], "seed {seed}");
        rebuild(bench.folder.path(), &|_, _| {}).unwrap();
        bench.restart();
        assert_eq!(
            keys.iter()
                .map(|key| bench.session(*key))
                .collect::<Vec<_>>(),
            live,
            "seed {seed}"
        );
    }
    // The generator must keep reaching the corners that make this worth running.
    for state in [
        State::Completed,
        State::Withdrawn,
        State::TimedOut,
        State::Superseded,
    ] {
        assert!(states.contains(&state.into()), "no session ended {state:?}");
    }
    assert!(refusals > 100);
}
