//! A score depends on the log's prefix and the day, and on nothing else.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::story::Story;
use crate::Allegation::{Conceded, Contested, Dismissed, Open, Unanswered, Upheld};
use crate::cache::FEW_DEALS;
use crate::graph::Graph;
use crate::tally::{Tally, WeightContext};
use crate::{
    AsOf, Deal, Event, Outcome, Perspective, Reputation, Role, Scope, Score, Scoreboard, Skipped,
    Viewer,
};

pub const AGENTS: u64 = 40;

/// Every kind of event, deals that change their outcome, and two busy agents.
pub fn random_story(rng: &mut Xoshiro256PlusPlus) -> Story {
    let mut story = Story::with_anchors([0, 5]);
    let mut deals: Vec<Deal> = Vec::new();
    for _ in 0..1200 {
        story.time_ms += rng.random_range(0..6_000_000);
        let (agent, role) = (
            rng.random_range(2..AGENTS),
            Role::BOTH[rng.random_range(0..2)],
        );
        let states = [Open, Contested, Conceded, Unanswered, Upheld, Dismissed];
        let outcome = match rng.random_range(0..40) {
            0 => Outcome::Equivocated { by: role },
            1..10 => Outcome::Alleged {
                against: role,
                state: states[rng.random_range(0..states.len())],
            },
            10..30 => Outcome::Delivered { by: role },
            _ => Outcome::Completed,
        };
        match rng.random_range(0..200) {
            0 => story.push(Event::Removed {
                agent: agent.into(),
            }),
            1..5 => {
                let organisation = ["acme", "brio"][rng.random_range(0..2)];
                story.enrols(rng.random_range(2..2 * AGENTS), rng.random(), organisation);
            }
            5..50 if !deals.is_empty() => {
                story.then(&deals[rng.random_range(0..deals.len())], outcome);
            }
            kind => {
                let provider = rng.random_range(0..if kind < 150 { 2 } else { AGENTS });
                let mut deal = Deal::new(story.log.len() as u64, agent, provider);
                deal.capability = rng.random_bool(0.6).then(|| "storage".into());
                story.then(&deal, outcome);
                deals.push(deal);
            }
        }
    }
    story
}

fn all_scores(reputation: &Reputation) -> Vec<Score> {
    let task = Scope {
        role: Some(Role::Provider),
        capability: Some("storage".into()),
    };
    let mut scores = Vec::new();
    for viewer in [Viewer::Operator, Viewer::of([5, 6])] {
        let seen = Perspective::new(reputation, &viewer);
        let both = |agent: u64| [&Scope::default(), &task].map(|it| seen.score(&agent.into(), it));
        scores.extend((0..AGENTS).flat_map(both));
    }
    scores
}

#[test]
fn following_in_any_batches_gives_the_bits_of_a_replay() {
    for seed in 0..4 {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let log = random_story(&mut rng).log;
        let board = Scoreboard::default();
        let mut size = 0_usize;
        while size < log.len() {
            // Batches overlap, and the follower's clock may be ahead of the log's.
            let from = size.saturating_sub(2);
            size = log.len().min(size + rng.random_range(1..20));
            let as_of = AsOf {
                log_size: size as u64,
                time_ms: log[size - 1].time_ms + rng.random_range(0..50_000_000),
            };
            board.follow(&log[from..size], as_of);
            let live = board.read();
            let replayed = Reputation::replay(&log, live.as_of());
            assert_eq!(
                all_scores(&live),
                all_scores(&replayed),
                "seed {seed}, size {size}"
            );
        }
    }
}

#[test]
fn a_busy_agents_running_tally_equals_a_fresh_fold_in_reverse_order() {
    let reputation = random_story(&mut Xoshiro256PlusPlus::seed_from_u64(9)).reputation();
    let (table, day) = (reputation.table(), reputation.day());
    let graph = &Graph::of(table, day);
    let busy = table.roster.find(&1.into()).unwrap();
    let deals = table.roster.deals(busy);
    assert!(deals.len() > 2 * FEW_DEALS);
    let rows = deals.iter().rev().map(|&deal| table.row(deal));
    let fresh = Tally::of(WeightContext::now(table, graph, day), busy, rows);
    let served = reputation.score(&1.into(), &Scope::default());
    assert_eq!(served, Score::of(&fresh.totals, reputation.as_of()));
}

#[test]
fn an_earlier_size_or_time_gives_the_score_of_then() {
    let mut story = Story::with_anchors([1]);
    let deal = story.completes(1, 2);
    let then = story.score(2);
    story.waits(20);
    story.then(&deal, Outcome::against_provider(Conceded));
    let by_time = AsOf {
        log_size: u64::MAX,
        ..then.as_of
    };
    for as_of in [then.as_of, by_time] {
        let earlier = Reputation::replay(&story.log, as_of);
        assert_eq!(earlier.score(&2.into(), &Scope::default()), then);
    }
    assert!(story.score(2).score < then.score);
}

#[test]
fn an_outcome_that_fits_no_deal_is_reported_and_changes_nothing() {
    let mut story = Story::with_anchors([1]);
    let deal = story.completes(1, 2);
    story.completes(1, 1);
    story.then(&Deal::new(deal.id, 3, 2), Outcome::against_provider(Upheld));
    let board = Scoreboard::default();
    let skipped = board.follow(&story.log, story.as_of());
    assert_eq!(
        skipped,
        [
            Skipped::OneParty { index: 2 },
            Skipped::OtherParties { index: 3 }
        ]
    );
    assert_eq!(
        board.read().score(&2.into(), &Scope::default()).score,
        2.0 / 3.0
    );
}

#[test]
fn the_score_is_the_manuals_formula_and_has_the_same_bits_everywhere() {
    let mut story = Story::with_anchors([1, 2]);
    story.completes(1, 3);
    for requester in [1, 3, 3, 3] {
        story.completes(requester, 9);
    }
    story.deal(2, 9, Outcome::against_provider(Contested));
    story.waits(30);
    let (praise, fault) = (0.5_f64.powf(30.0 / 60.0), 0.5_f64.powf(30.0 / 360.0));
    let behind_first_anchor = praise + f64::min(0.5, 3.0 * 0.5 * praise);
    let good = behind_first_anchor / (1.0 + behind_first_anchor);
    let bad = 6.0 * 0.25 * fault / (1.0 + fault);
    let score = story.score(9).score;
    assert!((score - (good + 0.5) / (good + bad + 1.0)).abs() < 1e-8);
    // Signed scores must be reproducible: if this moves, raise `FORMULA`.
    assert_eq!(score.to_bits(), 4_601_960_594_951_293_304);
}
