//! Whose word counts, and for how much.

use super::story::Story;
use crate::fade::{VOTE, lasting, recent};
use crate::{Allegation, Assessment, Deal, Outcome, ReasonCode, Role, Scope, Viewer};

#[test]
fn a_newcomer_has_earned_nothing_and_is_said_to_be_unknown() {
    let score = Story::default().score(1);
    assert_eq!((score.earned, score.uncertainty), (0.0, 1.0));
    assert_eq!(score.assessment, Assessment::TooLittleEvidence);
    assert_eq!(score.reasons[0].code, ReasonCode::TooLittleEvidence);
}

#[test]
fn an_anchors_first_deal_counts_at_once_and_further_deals_count_for_less() {
    let mut story = Story::with_anchors([1]);
    story.completes(1, 2);
    assert_eq!(story.score(2).assessment, Assessment::Favourable);
    assert_eq!(story.score(2).weight_for, 0.5);
    story.completes(1, 2);
    story.completes(1, 2);
    assert_eq!(story.score(2).weight_for, 0.75);
}

#[test]
fn a_vouched_agent_is_heard_from_the_next_day_at_half_weight() {
    let mut story = Story::with_anchors([1]);
    story.completes(1, 2);
    story.completes(2, 3);
    assert_eq!(story.score(3).evidence.ignored, 1);
    story.waits(1);
    story.completes(2, 4);
    assert_eq!(story.score(3).evidence.good, 1);
    assert!((story.score(4).weight_for - 0.5 / 1.5).abs() < 1e-6);
}

#[test]
fn an_organisation_has_one_anchors_weight() {
    let mut story = Story::with_anchors([1]);
    for member in 10..40 {
        story.enrols(member, member < 30, "acme");
        story.completes(1, member);
    }
    story.waits(7);
    for member in 10..40 {
        story.completes(member, 2);
    }
    let score = story.score(2);
    assert_eq!((score.evidence.good, score.evidence.sources), (30, 1));
    assert!(score.weight_for < 1.0);
}

#[test]
fn an_organisations_agents_do_not_vouch_for_each_other() {
    let mut story = Story::default();
    story.enrols(1, true, "acme");
    story.enrols(2, true, "acme");
    story.enrols(3, false, "acme");
    story.completes(1, 2);
    story.completes(1, 3);
    story.completes(1, 8);
    story.waits(7);
    story.completes(3, 9);
    story.completes(8, 2);
    for agent in [1, 2, 3, 9] {
        assert_eq!(story.score(agent).earned, 0.0, "agent {agent}");
    }
}

#[test]
fn an_anchor_that_is_demoted_is_silent_at_once_with_all_it_sponsored() {
    let mut story = Story::with_anchors([1]);
    story.completes(1, 2);
    story.completes(2, 3);
    story.waits(7);
    assert!(story.score(3).earned > 0.0);
    story.enrols(1, false, "acme");
    assert_eq!((story.score(2).earned, story.score(3).earned), (0.0, 0.0));
}

#[test]
fn a_buyer_that_only_takes_delivery_is_heard_at_a_quarter_unless_it_bought_a_trifle() {
    for (magnitude, weight) in [(1, 0.25 / 1.25), (0, 0.0)] {
        let mut story = Story::with_anchors([1]);
        story.deals(
            1,
            magnitude,
            [2, 1],
            Outcome::Delivered { by: Role::Provider },
        );
        story.waits(1);
        story.completes(2, 3);
        assert!((story.score(3).weight_for - weight).abs() < 1e-6);
    }
}

#[test]
fn a_voice_whose_vouch_turns_to_a_fault_falls_back_on_its_next_best_or_is_silent() {
    let mut story = Story::with_anchors([1]);
    let direct = story.completes(1, 2);
    story.completes(1, 3);
    let further = story.completes(3, 2);
    story.completes(2, 4);
    let mut depths = Vec::new();
    for deal in [None, Some(direct), Some(further)] {
        if let Some(deal) = deal {
            story.then(&deal, Outcome::against_provider(Allegation::Conceded));
        }
        story.waits(1);
        let target = 10 + depths.len() as u64;
        story.completes(4, target);
        let vote = story.score(target).weight_for;
        depths.push((vote > 0.0).then(|| (1.0 / vote - 1.0).log2().round()));
    }
    assert_eq!(depths, [Some(2.0), Some(3.0), None]);
}

#[test]
fn a_newcomers_chance_is_the_ledgers_rate_which_fresh_identities_do_not_move() {
    let usual = |one_in: u64, fakes: u64| {
        let mut story = Story::with_anchors(0..40);
        for deal in 0..400 {
            let outcome = match deal % one_in {
                0 => Outcome::against_provider(Allegation::Unanswered),
                _ => Outcome::Delivered { by: Role::Provider },
            };
            story.deal(deal / 10, 100 + deal, outcome);
        }
        for fake in 1000..1000 + fakes {
            story.deal(
                fake,
                fake + 1,
                Outcome::against_provider(Allegation::Conceded),
            );
        }
        story.waits(1);
        let chance = story.score(5000).chance;
        assert!(chance.estimate == chance.usual && chance.low < 0.05 && chance.high > 0.9);
        chance.usual
    };
    assert!((usual(2, 0) - 0.5).abs() < 0.02 && (usual(10, 0) - 0.1).abs() < 0.02);
    assert_eq!(usual(10, 1000), usual(10, 0));
}

#[test]
fn a_busy_agent_is_judged_by_its_rate_of_faults() {
    let mut story = Story::with_anchors([1]);
    for deal in 0..2000 {
        for (provider, one_in) in [(2, 100), (3, 4)] {
            let fault = Outcome::against_provider(Allegation::Conceded);
            story.deal(
                1,
                provider,
                if deal % one_in == 0 {
                    fault
                } else {
                    Outcome::Completed
                },
            );
        }
    }
    assert_eq!(story.score(2).assessment, Assessment::Favourable);
    assert_eq!(story.score(3).assessment, Assessment::Unfavourable);
}

#[test]
fn scores_are_kept_by_role_and_capability() {
    let mut story = Story::with_anchors([1]);
    let mut deal = Deal::new(100, 1, 2);
    deal.capability = Some("Translation".into());
    story.then(&deal, Outcome::Delivered { by: Role::Provider });
    story.completes(2, 1);
    let good = |role, capability: Option<&str>| {
        let capability = capability.map(Into::into);
        let (all, scope) = (story.scores(), Scope { role, capability });
        let score = all.seen_by(&Viewer::Operator).score(&2.into(), &scope);
        score.unwrap().evidence.good
    };
    assert_eq!(good(None, None), 2);
    assert_eq!(good(Some(Role::Requester), None), 1);
    assert_eq!(good(Some(Role::Provider), Some("translation")), 1);
    assert_eq!(good(Some(Role::Requester), Some("translation")), 0);
    assert_eq!(good(None, Some("storage")), 0);
}

#[test]
fn praise_halves_in_60_days_and_a_fault_in_360() {
    assert!((recent(60) - VOTE / 2).abs() <= 1);
    assert!((lasting(360) - VOTE / 2).abs() <= 1);
    assert_eq!(lasting(u32::MAX), 0);
}
