//! A score over time.

use super::story::Story;
use crate::fade::DAY_MS;
use crate::{Allegation, Outcome, Point, Scope, Viewer};

fn history(story: &Story, asker: u64) -> Vec<Point> {
    let (scores, viewer) = (story.scores(), Viewer::of([asker]));
    let history = scores
        .seen_by(&viewer)
        .history(&2.into(), &Scope::default());
    history.unwrap().1
}

#[test]
fn while_sponsors_stay_each_point_is_the_score_of_its_time() {
    let mut story = Story::with_anchors([1]);
    assert_eq!(history(&story, 2), []);
    let deal = story.completes(1, 2);
    let mut scores = vec![story.score(2).score];
    for state in [
        Allegation::Open,
        Allegation::Unanswered,
        Allegation::Dismissed,
    ] {
        story.waits(20);
        story.then(&deal, Outcome::against_provider(state));
        scores.push(story.score(2).score);
    }
    story.waits(30);
    scores.push(story.score(2).score);
    let points = history(&story, 2);
    assert_eq!(points.iter().map(|it| it.score).collect::<Vec<_>>(), scores);
}

#[test]
fn a_history_by_days_shows_no_time_of_a_deal_and_is_bounded() {
    let mut story = Story::with_anchors([1]);
    for _ in 0..200 {
        story.time_ms += DAY_MS + 1234;
        story.completes(1, 2);
    }
    story.waits(1);
    let mut points = history(&story, 3);
    assert_eq!(points.len(), 60);
    assert_eq!(points.pop().unwrap().score, story.score(2).score);
    assert!(points.iter().all(|it| (it.time_ms + 1) % DAY_MS == 0));
}
