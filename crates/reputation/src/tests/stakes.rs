//! What deals are worth, and what is at stake.

use super::story::Story;
use crate::Allegation::{Conceded, Contested};
use crate::Assessment::{Favourable, TooLittleEvidence, Unfavourable};
use crate::{Outcome, StakeBasis, Stakes};

const SELLER: u64 = 100;
const GOOD: Outcome = Outcome::Completed;

/// It has had one good deal of that magnitude with each of so many anchors.
fn served(anchors: u64, magnitude: i8) -> Story {
    let mut story = Story::with_anchors(0..anchors);
    (0..anchors).for_each(|anchor| story.deals(1, magnitude, [anchor, SELLER], GOOD));
    story
}

#[test]
fn deals_of_one_cent_earn_nothing_unless_no_more_is_at_stake() {
    let story = served(3, -2);
    let usual = story.score(SELLER);
    assert_eq!((usual.assessment, usual.earned), (TooLittleEvidence, 0.0));
    assert!(
        usual
            .explanation
            .contains("3 good deals are too small to vouch for EUR 100.00")
    );
    assert_eq!(story.score_at(0.05, SELLER).earned, 0.6);
}

#[test]
fn a_deal_vouches_up_to_the_top_of_its_magnitude_and_fades_out_by_twice_that() {
    let story = served(4, 2);
    let votes = [1.0, 1000.0, 1500.0, 2000.0, 1e15].map(|it| story.score_at(it, SELLER).weight_for);
    assert_eq!(votes, [2.0, 2.0, 1.0, 0.0, 0.0]);
}

#[test]
fn small_deals_offset_no_large_fault_at_any_stake_however_many_parties_praise_them() {
    let mut story = served(50, 0);
    story.deals(1, 5, [0, SELLER], Outcome::against_provider(Conceded));
    for score in [story.score(SELLER), story.score_at(1.0, SELLER)] {
        assert_eq!(
            (score.assessment, score.exposure.amount),
            (Unfavourable, 0.0)
        );
        assert_eq!(score.judged_at.basis, StakeBasis::Fault);
        assert!(
            score
                .explanation
                .contains("too small to offset a fault of EUR 100,000.00")
        );
    }
    story.waits(360);
    (0..50).for_each(|anchor| story.deals(1, 0, [anchor, SELLER], GOOD));
    assert_eq!(story.score_at(1.0, SELLER).assessment, Favourable);
}

#[test]
fn a_large_complaint_that_is_only_disputed_does_not_void_a_record() {
    let mut story = served(20, 2);
    story.deals(1, 6, [0, SELLER], Outcome::against_provider(Contested));
    assert_eq!(story.score(SELLER).assessment, Favourable);
}

#[test]
fn a_thousand_small_deals_with_the_same_buyer_do_not_dilute_its_complaint() {
    let mut story = served(2, 4);
    story.deals(1, 4, [0, SELLER], Outcome::against_provider(Contested));
    let before = story.score_at(50_000.0, SELLER).weight_against;
    story.deals(1000, 0, [0, SELLER], GOOD);
    assert_eq!(story.score_at(50_000.0, SELLER).weight_against, before);
}

#[test]
fn a_voice_vouches_for_no_more_than_it_was_trusted_with() {
    let mut story = Story::with_anchors([1]);
    story.deals(1, 2, [1, 2], GOOD);
    story.waits(1);
    story.deals(9, 8, [2, SELLER], GOOD);
    let judged = [1000.0, 2000.0].map(|it| story.score_at(it, SELLER).assessment);
    assert_eq!(judged, [Favourable, TooLittleEvidence]);
}

#[test]
fn exposure_grows_with_independent_voices_and_one_voice_at_any_price_adds_none() {
    let exposure = |anchors, magnitude| served(anchors, magnitude).score(SELLER).exposure.amount;
    let grown = [0, 3, 10, 100].map(|anchors| exposure(anchors, 3));
    assert_eq!(grown, [100.0, 500.0, 4000.0, 10_000.0]);
    let mut story = Story::with_anchors([1]);
    story.deals(500, 9, [1, SELLER], GOOD);
    assert_eq!(story.score(SELLER).exposure.amount, 100.0);
}

#[test]
fn amounts_are_in_the_askers_currency_and_rounded_down() {
    let yen = Stakes {
        currency: "JPY".into(),
        euros_per_unit: 0.006,
        ..Stakes::default()
    };
    assert_eq!(yen.price(100.0).to_string(), "JPY 16,000");
    assert_eq!(
        [0.0, 0.07, 999.0].map(|it| Stakes::default().price(it).amount),
        [0.0, 0.07, 990.0]
    );
}

#[test]
fn a_small_fault_keeps_its_rate_at_a_larger_stake_and_condemns_only_a_bad_record() {
    let failed = |mut story: Story| {
        story.deals(1, 0, [50, SELLER], Outcome::against_provider(Conceded));
        story.score_at(5000.0, SELLER)
    };
    let good = failed(served(20, 2));
    assert_eq!(
        (good.assessment, good.chance.estimate),
        (TooLittleEvidence, good.chance.usual)
    );
    assert_eq!(failed(served(2, 2)).assessment, Unfavourable);
    assert_eq!(failed(served(0, 2)).weight_against, 3.0);
    assert_eq!(failed(served(20, 3)).weight_against, 3.0);
}

#[test]
fn a_small_deal_with_an_anchor_lowers_nothing_that_a_longer_chain_of_large_ones_gave() {
    let mut story = Story::with_anchors([1]);
    for parties in [[1, 2], [2, 3], [3, SELLER]] {
        story.deals(1, 5, parties, GOOD);
    }
    story.waits(1);
    let before = story.score_at(100_000.0, SELLER).weight_for;
    story.deals(1, 1, [1, 3], GOOD);
    story.waits(1);
    assert!(before > 0.0 && story.score_at(100_000.0, SELLER).weight_for > before);
}

#[test]
fn a_greater_stake_never_clears_an_unfavourable_agent() {
    let mut barred = 0;
    for (anchors, fault) in (0..8).flat_map(|it| [(it, Conceded), (it, Contested)]) {
        let mut story = served(anchors, 1);
        story.deals(1, 1, [0, SELLER], Outcome::against_provider(fault));
        if story.score(SELLER).assessment == Unfavourable {
            barred += 1;
            for stake in [150.0, 500.0, 1e6] {
                assert_eq!(story.score_at(stake, SELLER).assessment, Unfavourable);
            }
        }
    }
    assert!(barred > 4);
}
