//! Complaints, their answers and rulings.

use super::story::Story;
use crate::Allegation::{self, Conceded, Contested, Dismissed, Open, Unanswered, Upheld};
use crate::{Assessment, Fault, Outcome, Role};

const BUYER: u64 = 1;
const SELLER: u64 = 100;

fn complaint(state: Allegation) -> Outcome {
    Outcome::against_provider(state)
}

fn weight_against(accusers: u64, each: usize, state: Allegation) -> f64 {
    let mut story = Story::with_anchors(0..accusers);
    for accuser in (0..accusers).cycle().take(accusers as usize * each) {
        story.deal(accuser, SELLER, complaint(state));
    }
    story.score(SELLER).weight_against
}

#[test]
fn an_allegation_counts_in_full_only_once_established() {
    for state in [Conceded, Unanswered, Upheld] {
        assert_eq!(weight_against(1, 1, state), 3.0, "{state:?}");
    }
    for state in [Open, Contested] {
        assert_eq!(weight_against(1, 1, state), 0.75, "{state:?}");
    }
}

#[test]
fn a_hundred_contested_complaints_of_one_accuser_weigh_less_than_one_conceded() {
    assert!(weight_against(1, 100, Contested) < weight_against(1, 1, Conceded));
}

#[test]
fn denying_everything_saves_one_complaint_at_most() {
    assert_eq!(
        weight_against(10, 1, Contested),
        weight_against(9, 1, Conceded)
    );
}

#[test]
fn a_complaint_replaces_the_deals_praise_and_repeating_it_adds_nothing() {
    let mut story = Story::with_anchors([BUYER, SELLER]);
    let deal = story.completes(BUYER, SELLER);
    story.then(&deal, complaint(Open));
    story.waits(30);
    let once = story.score(SELLER);
    story.then(&deal, complaint(Open));
    assert_eq!((once.evidence.good, once.evidence.open), (0, 1));
    assert_eq!(story.score(SELLER).score, once.score);
    assert_eq!(story.score(BUYER).earned, 0.0);
}

#[test]
fn a_dismissal_clears_the_accused_and_counts_against_the_accuser() {
    let mut story = Story::with_anchors([BUYER, SELLER]);
    let deal = story.deal(BUYER, SELLER, complaint(Unanswered));
    story.then(&deal, complaint(Dismissed));
    story.then(&deal, complaint(Open));
    assert_eq!(story.score(SELLER).weight_against, 0.0);
    assert_eq!(story.score(SELLER).assessment, Assessment::Favourable);
    assert_eq!(story.score(BUYER).evidence.unfounded, 1);
}

#[test]
fn neither_a_late_denial_nor_a_counter_complaint_undoes_a_ruling() {
    let mut story = Story::with_anchors([BUYER, SELLER]);
    let deal = story.deal(BUYER, SELLER, complaint(Upheld));
    story.then(&deal, complaint(Contested));
    let (against, state) = (Role::Requester, Open);
    story.then(&deal, Outcome::Alleged { against, state });
    assert_eq!(story.score(SELLER).evidence.upheld, 1);
    assert_eq!(story.score(BUYER).evidence.open, 1);
}

#[test]
fn a_settlement_ends_a_complaint_but_not_an_equivocation() {
    let mut story = Story::with_anchors([BUYER]);
    let settled = story.deal(BUYER, SELLER, complaint(Conceded));
    story.then(&settled, Outcome::Completed);
    assert_eq!(story.score(SELLER).weight_against, 0.0);
    let forked = story.deal(7, SELLER, Outcome::Equivocated { by: Role::Provider });
    story.then(&forked, Outcome::Completed);
    assert_eq!(story.score(SELLER).weight_against, 6.0);
}

#[test]
fn a_victim_keeps_the_voice_that_the_disputed_deal_gave_it() {
    let mut story = Story::with_anchors([SELLER]);
    let deal = story.completes(BUYER, SELLER);
    story.then(&deal, complaint(Unanswered));
    story.waits(7);
    assert_eq!(story.score(SELLER).assessment, Assessment::Unfavourable);
}

#[test]
fn an_agent_sees_each_deal_that_counts_against_it() {
    let mut story = Story::with_anchors([BUYER]);
    let heard = story.deal(BUYER, SELLER, complaint(Open));
    story.completes(BUYER, SELLER);
    let unheard = story.deal(7, SELLER, complaint(Unanswered));
    let all = story.scores();
    let charges = all.reputation.charges(&all.log, &SELLER.into(), (0, 9));
    let seen: Vec<_> = (charges.unwrap().into_iter())
        .map(|(deal, it)| (deal, it.fault, it.has_weight))
        .collect();
    assert_eq!(
        seen,
        [
            (unheard.id, Fault::Unanswered, false),
            (heard.id, Fault::Open, true)
        ]
    );
}

#[test]
fn a_second_session_of_the_same_deal_neither_clears_an_allegation_nor_blocks_one() {
    let mut story = Story::with_anchors([1]);
    let complaint = Outcome::against_provider(crate::Allegation::Conceded);
    let deal = story.deal(1, 2, complaint);
    let charged = story.score(2).score;
    let copy = crate::Deal {
        session: 99.into(),
        ..deal.clone()
    };
    story.then(&copy, Outcome::Completed);
    assert_eq!(story.score(2).score, charged);
    story.then(&deal, Outcome::Completed);
    assert_eq!(story.score(2).evidence.good, 1);

    let first = story.completes(3, 1);
    story.then(&crate::Deal::new(first.id, 1, 3), complaint);
    assert_eq!(story.score(3).score, charged);
}

#[test]
fn a_ruling_or_a_concession_counts_although_no_anchor_reaches_the_other_party() {
    for (state, loser) in [(Upheld, SELLER), (Conceded, SELLER), (Dismissed, BUYER)] {
        let mut story = Story::default();
        story.deal(BUYER, SELLER, complaint(state));
        story.waits(1);
        let seen = story.score_for(7, loser);
        assert_eq!(seen.assessment, Assessment::Unfavourable, "{state:?}");
        assert_eq!((seen.exposure.amount, seen.evidence.ignored), (0.0, 0));
    }
}

#[test]
fn each_concession_to_an_unheard_buyer_costs_as_an_anchors_complaint_would() {
    let mut story = Story::with_anchors(0..20);
    (0..20).for_each(|anchor| _ = story.completes(anchor, SELLER));
    story.deal(50, SELLER, complaint(Conceded));
    assert_eq!(story.score(SELLER).weight_against, 3.0);
    (51..55).for_each(|buyer| _ = story.deal(buyer, SELLER, complaint(Conceded)));
    assert_eq!(story.score(SELLER).assessment, Assessment::Unfavourable);
}

#[test]
fn a_verdict_is_explained_beside_its_counts() {
    let mut story = Story::with_anchors(1..4);
    story.deals(16, 2, [1, SELLER], Outcome::Completed);
    (2..4).for_each(|buyer| story.deals(1, 2, [buyer, SELLER], complaint(Conceded)));
    let score = story.score(SELLER);
    assert_eq!(score.assessment, Assessment::Unfavourable);
    for said in [
        "16 good deals and 2 faults",
        "0.9 in favour and 6.0 against",
        "the same few",
    ] {
        assert!(score.explanation.contains(said), "{}", score.explanation);
    }
}
