//! What one asker can learn from the scores of others.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::determinism::{AGENTS, random_story};
use super::story::{Scores, Story, overall};
use crate::Allegation::{Conceded, Contested, Dismissed, Open, Unanswered, Upheld};
use crate::fade::DAY_MS;
use crate::{
    AsOf, Deal, Event, Evidence, INTERVAL_MS, Outcome, Perspective, Point, Reputation, Role, Scope,
    Score, Viewer,
};

const BUYER: u64 = 1;
const SELLER: u64 = 2;
const RIVAL: u64 = 3;

fn seen(story: &Story, asker: u64, agent: u64) -> Score {
    undated(story.score_for(asker, agent))
}

fn undated(score: Score) -> Score {
    let as_of = AsOf::default();
    Score { as_of, ..score }
}

/// Each score and history of the agents of a random story, in each scope.
fn everything(all: &Scores, viewer: &Viewer) -> Vec<(Score, Vec<Point>)> {
    let (view, mut answers) = (all.seen_by(viewer), Vec::new());
    for role in [None, Some(Role::Requester), Some(Role::Provider)] {
        for capability in [None, Some("storage".to_owned())] {
            let scope = Scope { role, capability };
            answers.extend((0..AGENTS).map(|agent| {
                let (_, points) = view.history(&agent.into(), &scope).unwrap();
                (undated(view.score(&agent.into(), &scope).unwrap()), points)
            }));
        }
    }
    answers
}

/// A random story whose last 200 entries are of one day.
fn busy_day(seed: u64) -> (Story, usize) {
    let mut story = random_story(&mut Xoshiro256PlusPlus::seed_from_u64(seed));
    // Some seeds end in the first days, when an agent's first deal can be of today.
    story.log.truncate(if seed < 2 { 210 } else { 1000 });
    let first = story.log.len() - 200;
    story.time_ms = (story.log[first].time_ms / DAY_MS + 1 + seed) * DAY_MS;
    for entry in &mut story.log[first..] {
        story.time_ms += 100_000;
        entry.time_ms = story.time_ms;
    }
    story.time_ms += INTERVAL_MS;
    (story, first)
}

fn is_established(outcome: &Outcome) -> bool {
    match outcome {
        Outcome::Alleged { state, .. } => matches!(state, Conceded | Unanswered | Upheld),
        other => matches!(other, Outcome::Equivocated { .. }),
    }
}

#[test]
fn a_day_of_deals_complaints_and_enrolments_looks_to_an_outsider_like_an_empty_day() {
    for seed in 0..5 {
        let (mut story, first) = busy_day(seed);
        let empty = Scores::of(&story.log[..first], story.time_ms);
        for entry in &mut story.log[first..] {
            match &mut entry.event {
                Event::Outcome { outcome, .. } if is_established(outcome) => {
                    *outcome = Outcome::against_provider(Open);
                }
                _ => {}
            }
        }
        let (busy, outsider) = (story.scores(), Viewer::of([1000]));
        assert_eq!(everything(&busy, &outsider), everything(&empty, &outsider));
        let exactly = |all| everything(all, &Viewer::Operator);
        assert_ne!(exactly(&busy), exactly(&empty));
    }
}

#[test]
fn an_asker_sees_a_day_as_if_it_had_only_its_own_deals_and_counts_those_at_once() {
    for seed in 0..5 {
        let (mut story, first) = busy_day(seed);
        let own = [5, 6, 7, 8, 9, 10];
        let viewer = Viewer::of(own);
        let is_own = |deal: &Deal| viewer.covers(&deal.requester) || viewer.covers(&deal.provider);
        let mut today = story.log.split_off(first);
        let mut keep = |is_kept: &dyn Fn(&Deal, &Outcome) -> bool| {
            today.retain(|it| matches!(&it.event, Event::Outcome { deal, outcome } if is_kept(deal, outcome)));
            Scores::of(story.log.iter().chain(&today), story.time_ms)
        };
        let whole = keep(&|deal, outcome| is_own(deal) || !is_established(outcome));
        let only_own = keep(&|deal, _| is_own(deal));
        let scores = |all, viewer| everything(all, viewer).into_iter().map(|it| it.0);
        assert!(scores(&whole, &viewer).eq(scores(&only_own, &viewer)));
        let deals = |it: Score| {
            let Evidence {
                good,
                open,
                contested,
                conceded,
                unanswered,
                upheld,
                unfounded,
                equivocations,
                ignored,
                ..
            } = it.evidence;
            good + open
                + contested
                + conceded
                + unanswered
                + upheld
                + unfounded
                + equivocations
                + ignored
        };
        assert!(
            scores(&whole, &viewer)
                .map(deals)
                .eq(scores(&only_own, &Viewer::Operator).map(deals))
        );
        assert!(scores(&whole, &viewer).ne(scores(&whole, &Viewer::of([1000]))));
    }
}

#[test]
fn a_rival_that_polls_sees_a_score_move_only_at_midnight_or_by_its_own_established_fault() {
    let (story, first) = busy_day(3);
    let (log, mut all) = (story.scores().log, Reputation::default());
    let mut poll = |size: usize, time_ms| {
        let (log_size, rival) = (size as u64, Viewer::of([1000]));
        all = std::mem::take(&mut all)
            .follow(&log, AsOf { log_size, time_ms })
            .unwrap();
        let view = Perspective::new(&all, &log, &rival);
        Vec::from_iter((0..AGENTS).map(|agent| undated(overall(&view, agent))))
    };
    let (mut before, mut moves) = (poll(first, story.log[first].time_ms), 0);
    for size in first + 1..story.log.len() {
        let time_ms = story.log[size - 1].time_ms;
        assert_eq!(poll(size, time_ms), before, "entry {} shows", size - 1);

        let after = poll(size, story.log[size].time_ms);
        let interval = story.log[..size]
            .iter()
            .filter(|it| it.time_ms / INTERVAL_MS == time_ms / INTERVAL_MS);
        let faulty = Vec::from_iter(interval.filter_map(|it| match &it.event {
            Event::Outcome {
                deal,
                outcome:
                    outcome @ (Outcome::Alleged { against: role, .. }
                    | Outcome::Equivocated { by: role }),
            } if is_established(outcome) => Some([deal.requester, deal.provider][*role as usize]),
            _ => None,
        }));
        for agent in (0..AGENTS).filter(|it| after[*it as usize] != before[*it as usize]) {
            assert!(faulty.contains(&agent.into()));
            assert_eq!(story.log[size].time_ms % INTERVAL_MS, 0);
            moves += 1;
        }
        before = after;
    }
    assert!(moves > 5);
}

#[test]
fn an_established_fault_replaces_an_earlier_good_deal_in_the_faulty_partys_score_alone() {
    let equivocated = Outcome::Equivocated { by: Role::Provider };
    let faults = [Conceded, Unanswered, Upheld].map(Outcome::against_provider);
    for (fault, good) in faults
        .into_iter()
        .chain([equivocated])
        .zip([1, 100, 1, 100])
    {
        let mut story = Story::with_anchors([BUYER, SELLER, RIVAL]);
        let deals = Vec::from_iter((0..good).map(|_| story.completes(BUYER, SELLER)));
        story.waits(1);
        let rivals_view = |story: &Story| [BUYER, SELLER].map(|it| seen(story, RIVAL, it));
        let buyers_counts = |story: &Story| Evidence {
            own: 0,
            ..seen(story, BUYER, SELLER).evidence
        };
        let before = rivals_view(&story);
        for outcome in [Outcome::against_provider(Open), fault] {
            story.time_ms += INTERVAL_MS;
            story.then(&deals[0], outcome);
            story.time_ms += INTERVAL_MS - 1 - story.time_ms % INTERVAL_MS;
            assert_eq!(rivals_view(&story), before);
            assert_eq!(buyers_counts(&story), story.score(SELLER).evidence);
        }
        story.time_ms += 1;
        let exact = undated(story.score(SELLER));
        assert_eq!(exact.evidence.good, good - 1);
        assert_eq!(rivals_view(&story), [before[0].clone(), exact.clone()]);
        assert_eq!(buyers_counts(&story), exact.evidence);
    }
}

#[test]
fn a_fault_that_is_lifted_stays_for_others_until_midnight() {
    for lifted in [Contested, Dismissed] {
        let mut story = Story::with_anchors([BUYER, SELLER]);
        let deal = story.deal(BUYER, SELLER, Outcome::against_provider(Unanswered));
        story.then(&deal, Outcome::against_provider(lifted));
        story.time_ms += INTERVAL_MS;
        assert_eq!(seen(&story, RIVAL, SELLER).evidence.unanswered, 1);
        assert_eq!(seen(&story, RIVAL, BUYER).evidence, Evidence::default());
        assert_eq!(seen(&story, BUYER, SELLER).evidence.unanswered, 0);
        story.waits(1);
        assert_eq!(seen(&story, RIVAL, SELLER), undated(story.score(SELLER)));
    }
}

#[test]
fn an_anchors_quarantine_points_to_none_of_its_counterparties() {
    let mut story = Story::with_anchors([BUYER]);
    story.completes(BUYER, SELLER);
    story.waits(1);
    story.deal(BUYER, SELLER, Outcome::against_provider(Unanswered));
    story.time_ms += INTERVAL_MS;
    let before = seen(&story, RIVAL, SELLER);
    assert_eq!((before.evidence.good, before.evidence.unanswered), (1, 1));
    story.enrols(BUYER, false, "acme");
    story.time_ms += INTERVAL_MS;
    assert_eq!(story.score(SELLER).evidence.ignored, 2);
    assert_eq!(seen(&story, RIVAL, SELLER), before);
    story.waits(1);
    assert_eq!(seen(&story, RIVAL, SELLER).evidence.ignored, 2);
}

#[test]
fn tomorrows_figures_do_not_depend_on_the_hour_of_a_deal() {
    let tomorrow = |seed| {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut story = Story::with_anchors([BUYER, SELLER]);
        for outcome in [Outcome::Completed, Outcome::against_provider(Conceded)] {
            story.time_ms += rng.random_range(0..DAY_MS / 2);
            story.deal(BUYER, SELLER, outcome);
        }
        story.time_ms = DAY_MS;
        everything(&story.scores(), &Viewer::of([1000]))
    };
    assert_eq!(tomorrow(1), tomorrow(2));
}
