//! The asker's own experience.

use super::story::{Story, overall};
use crate::Allegation::Contested;
use crate::Assessment::{Favourable, TooLittleEvidence, Unfavourable};
use crate::{Event, Outcome, Perspective, Role, Viewer};

const BUYER: u64 = 1000;
const COLLEAGUE: u64 = 1001;
const SELLER: u64 = 100;
const GOOD: Outcome = Outcome::Delivered { by: Role::Provider };

#[test]
fn twenty_good_deals_pass_the_gate_for_their_buyer_at_once_and_for_nobody_else() {
    let mut story = Story::default();
    story.deals(20, 3, [BUYER, SELLER], GOOD);
    let own = story.score_for(BUYER, SELLER);
    assert!(own.earned > 0.85 && own.exposure.amount == 7000.0);
    assert_eq!(
        (own.evidence.good, own.evidence.own, own.evidence.ignored),
        (20, 20, 0)
    );
    story.waits(1);
    assert_eq!(story.score_for(7, SELLER).assessment, TooLittleEvidence);
}

#[test]
fn a_buyers_own_complaint_outweighs_for_it_the_praise_of_fifty_anchors() {
    let mut story = Story::with_anchors(0..50);
    (0..50).for_each(|anchor| _ = story.completes(anchor, SELLER));
    story.waits(1);
    story.deal(BUYER, SELLER, Outcome::against_provider(Contested));
    assert_eq!(story.score_for(BUYER, SELLER).assessment, Unfavourable);
    assert_eq!(story.score(SELLER).assessment, Favourable);
}

#[test]
fn a_colleagues_deals_count_as_ones_own_from_midnight_and_while_it_is_active() {
    let mut story = Story::default();
    story.enrols(BUYER, false, "acme");
    story.enrols(COLLEAGUE, false, "acme");
    story.deals(3, 2, [COLLEAGUE, SELLER], GOOD);
    assert_eq!(story.score_for(BUYER, SELLER).earned, 0.0);
    story.waits(1);
    assert_eq!(
        story.score_for(BUYER, SELLER),
        story.score_for(COLLEAGUE, SELLER)
    );
    assert_eq!(story.score_for(BUYER, SELLER).evidence.own, 3);
    story.push(Event::Enrolled {
        agent: COLLEAGUE.into(),
        anchor: false,
        organisation: Some("acme".into()),
        active: false,
    });
    assert_eq!(story.score_for(BUYER, SELLER).earned, 0.0);
}

#[test]
fn an_organisation_does_not_vouch_for_its_own_agents_to_itself() {
    let mut story = Story::default();
    story.enrols(BUYER, false, "acme");
    story.enrols(SELLER, false, "acme");
    story.deals(3, 2, [BUYER, SELLER], GOOD);
    assert_eq!(story.score_for(BUYER, SELLER).earned, 0.0);
}

#[test]
fn a_trusted_agents_deal_counts_half_as_much_as_ones_own_and_not_before_midnight() {
    let mut story = Story::default();
    story.deals(2, 2, [7, SELLER], GOOD);
    story.deals(1, 2, [BUYER, SELLER + 1], GOOD);
    let trusting = |story: &Story, agent| {
        let (all, viewer) = (story.scores(), Viewer::of([BUYER]));
        overall(&all.seen_by(&viewer).trusting(&[7.into()]), agent)
    };
    assert_eq!(trusting(&story, SELLER).earned, 0.0);
    story.waits(1);
    let [heard, own] = [SELLER, SELLER + 1].map(|it| trusting(&story, it));
    assert!((heard.earned - own.earned).abs() < 1e-6 && own.earned > 0.5);
    assert_eq!(heard.evidence.trusted, 2);
    assert!(heard.explanation.ends_with("you trust add 2 deals."));
}

#[test]
fn an_earlier_score_tells_an_officer_nothing_of_the_firm_that_one_of_its_agents_has_left() {
    let mut story = Story::default();
    story.enrols(BUYER, false, "acme");
    story.enrols(COLLEAGUE, false, "acme");
    story.deals(3, 2, [COLLEAGUE, SELLER], GOOD);
    story.waits(1);
    let then = story.as_of();
    story.enrols(BUYER, false, "brio");
    let (all, officer) = (story.scores(), Viewer::of([BUYER]));
    let earlier = Perspective::at(then, &all.reputation, &all.log, &officer);
    assert_eq!(overall(&earlier, SELLER).evidence.own, 0);
}
