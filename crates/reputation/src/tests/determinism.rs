//! A score depends on the log's prefix and the day, and on nothing else.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::story::{Scores, Story, overall};
use crate::Allegation::{Conceded, Contested, Dismissed, Open, Unanswered, Upheld};
use crate::deal_result::DealResult;
use crate::record::Record;
use crate::roster::Voice;
use crate::versioned::Stamp;
use crate::{
    AgentId, AsOf, Deal, Entries, Log, MemoryLog, Outcome, Perspective, Reputation, Role, Scope,
    Score, Stakes, Viewer,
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
            0..5 => {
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
                deal.magnitude = rng.random_bool(0.7).then(|| rng.random_range(0..4));
                story.then(&deal, outcome);
                deals.push(deal);
            }
        }
    }
    story
}

fn all_scores(as_of: AsOf, reputation: &Reputation, log: &MemoryLog) -> Vec<Score> {
    let task = Scope {
        role: Some(Role::Provider),
        capability: Some("storage".into()),
    };
    let mut scores = Vec::new();
    for viewer in [Viewer::Operator, Viewer::of([5, 6])] {
        let seen = Perspective::at(as_of, reputation, log, &viewer)
            .trusting(&[7.into()])
            .staking(Stakes::of_euros(1500.0));
        let both = |agent: u64| {
            [&Scope::default(), &task].map(|it| seen.score(&agent.into(), it).unwrap())
        };
        scores.extend((0..AGENTS).flat_map(both));
    }
    scores
}

#[test]
fn following_in_any_batches_and_asking_later_both_give_the_bits_of_a_replay() {
    for seed in 0..4 {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let story = random_story(&mut rng);
        let Scores { log, reputation } = story.scores();
        let (mut live, mut size) = (Reputation::default(), 0);
        while size < story.log.len() {
            size = story.log.len().min(size + rng.random_range(1..40));
            // The follower's clock may be ahead of the log's.
            let ahead = rng.random_range(0..50_000_000) * u64::from(rng.random_bool(0.3));
            let as_of = AsOf {
                log_size: size as u64,
                time_ms: story.log[size - 1].time_ms + ahead,
            };
            live = live.follow(&log, as_of).unwrap();
            let replayed = all_scores(as_of, &Reputation::replay(&log, as_of).unwrap(), &log);
            assert_eq!(
                all_scores(as_of, &live, &log),
                replayed,
                "seed {seed}, size {size}"
            );
            if ahead == 0 {
                assert_eq!(
                    all_scores(as_of, &reputation, &log),
                    replayed,
                    "seed {seed}, size {size}"
                );
            }
        }
    }
}

#[test]
fn after_any_changes_each_voice_is_as_near_an_anchor_as_a_search_from_scratch_finds() {
    for seed in 0..12 {
        let mut story = random_story(&mut Xoshiro256PlusPlus::seed_from_u64(seed));
        story.log.truncate(100 + 100 * seed as usize);
        for entry in &mut story.log {
            if let crate::Event::Outcome { deal, .. } = &mut entry.event {
                deal.magnitude = None;
            }
        }
        story.waits(1);
        let Scores { log, reputation } = story.scores();
        let (roster, now) = (&reputation.roster, reputation.context(Stamp::LATEST));
        let agents = Vec::from_iter((0..AGENTS).filter_map(|it| roster.find(&it.into())));
        let voice = |agent| roster.voice(agent, Stamp::LATEST);
        let mut vouches: Vec<(Voice, Voice, u8)> = Vec::new();
        for &agent in &agents {
            for deal in Record::read(&log, roster, agent, log.size())
                .unwrap()
                .deals
                .values()
            {
                let (it, was_served) = (
                    deal.report,
                    deal.was_praised[deal.report.role.other() as usize],
                );
                if it.result.is_vouch()
                    || was_served && !matches!(it.result, DealResult::Charged(_))
                {
                    vouches.push((
                        voice(it.by),
                        voice(agent),
                        if it.result.is_vouch() { 1 } else { 2 },
                    ));
                }
            }
        }
        let anchors = agents
            .iter()
            .map(|it| voice(*it))
            .filter(|it| it.is_anchor());
        let mut depths = std::collections::BTreeMap::from_iter(anchors.map(|it| (it, 0)));
        for depth in 1..=8 {
            for (from, to, steps) in vouches.iter().filter(|it| it.0.group() != it.1.group()) {
                if depths.get(from).is_some_and(|it| it + steps == depth) {
                    depths.entry(*to).or_insert(depth);
                }
            }
        }
        for voice in agents.into_iter().map(voice) {
            let found = now.graph.chain(voice, Stamp::LATEST).next().map(|it| it.1);
            assert_eq!(found, depths.get(&voice).copied(), "seed {seed}");
        }
    }
}

/// Counts the entries that are read.
struct Metered(MemoryLog, std::cell::Cell<usize>);

impl Log for Metered {
    fn entries(&self, indices: std::ops::Range<u64>) -> Entries<'_> {
        Box::new(
            self.0
                .entries(indices)
                .inspect(|_| self.1.update(|it| it + 1)),
        )
    }

    fn outcomes_of(&self, agent: &AgentId, indices: std::ops::Range<u64>) -> Entries<'_> {
        Box::new((self.0.outcomes_of(agent, indices)).inspect(|_| self.1.update(|it| it + 1)))
    }
}

#[test]
fn an_earlier_score_reads_only_that_agents_deals_and_a_new_day_reads_none() {
    let mut story = Story::with_anchors([1]);
    story.deals(3, 2, [1, 2], Outcome::Completed);
    story.deals(1000, 2, [1, 3], Outcome::Completed);
    story.waits(1);
    let then = story.score(2);
    story.waits(20);
    story.deals(1000, 2, [1, 3], Outcome::Completed);
    story.deal(1, 2, Outcome::against_provider(Conceded));
    let Scores { log, reputation } = story.scores();
    let log = Metered(log, 0.into());
    story.waits(1);
    let reputation = reputation.follow(&log, story.as_of()).unwrap();
    let earlier = Perspective::at(then.as_of, &reputation, &log, &Viewer::Operator);
    assert_eq!((overall(&earlier, 2), log.1.get()), (then, 3));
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
    let (recent, lasting) = (0.5_f64.powf(30.0 / 60.0), 0.5_f64.powf(30.0 / 360.0));
    let behind_first_anchor = recent + f64::min(0.5, 3.0 * 0.5 * recent);
    let good = behind_first_anchor / (1.0 + behind_first_anchor);
    let [lately, faults] = [recent, lasting].map(|left| 0.25 * left / (1.0 + left));
    let it = story.score(9);
    for (figure, formula) in [
        (it.score, (good + 0.25) / (good + 6.0 * lately + 0.5)),
        (it.earned, good / (good + 6.0 * faults + 1.0)),
        (
            it.chance.estimate,
            (lately + 0.25 * it.chance.usual) / (good + lately + 0.25),
        ),
    ] {
        assert!((figure - formula).abs() < 1e-8);
    }
    // Signed scores must be reproducible: if these move, raise `FORMULA`.
    assert_eq!(
        [it.score, it.chance.high].map(f64::to_bits),
        [4_602_277_104_859_999_990, 4_605_570_850_012_981_075]
    );
}
