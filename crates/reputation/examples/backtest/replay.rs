//! The protocol: score each rated user from strictly earlier ratings, then count the rating.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;
use counterfoil_reputation::{
    Allegation, Deal, Event, MemoryLog, Outcome, Perspective, Reputation, Role, Scope, Viewer,
};

use crate::ratings::Rating;

const ANCHORS: usize = 10;
/// Of the plain Beta. It was the best of six on Bitcoin OTC.
const HALF_LIFE_SECONDS: f64 = 30.0 * 86_400.0;

#[derive(Clone, Copy)]
pub enum Part {
    /// From 10% to 50% of the ratings.
    Tuning,
    /// The last half.
    Test,
}

/// The figures are from before the rating.
pub struct Forecast {
    pub is_negative: bool,
    pub score: f64,
    pub chance: f64,
    /// The chance by a plain decayed Beta, which hears every rater alike.
    pub beta: f64,
}

/// One user's faded ratings, positive and negative, and the time to which they are faded.
#[derive(Default)]
struct Beta([f64; 2], f64);

impl Beta {
    fn at(&mut self, seconds: f64) -> &mut [f64; 2] {
        let left = 0.5_f64.powf((seconds - self.1) / HALF_LIFE_SECONDS);
        *self = Self(self.0.map(|it| it * left), seconds);
        &mut self.0
    }
}

/// `ratings` are in order of time. A rating of 0 is neither forecast nor counted.
pub fn forecasts(ratings: &[Rating], part: Part) -> Result<Vec<Forecast>> {
    let (tenth, half) = (ratings.len() / 10, ratings.len() / 2);
    let scored = match part {
        Part::Tuning => tenth..half,
        Part::Test => half..ratings.len(),
    };
    let (mut log, mut reputation) = (MemoryLog::default(), Reputation::default());
    anchors(&ratings[..tenth]).for_each(|user| log.push(0, Event::anchor(user.into())));
    let (mut betas, mut forecasts) = (BTreeMap::<u64, Beta>::new(), Vec::new());
    let placed = Vec::from_iter(
        ratings[..scored.end]
            .iter()
            .enumerate()
            .filter(|it| it.1.value != 0.0),
    );
    for moment in placed.chunk_by(|a, b| a.1.seconds == b.1.seconds) {
        let seconds = moment[0].1.seconds;
        let time_ms = (seconds * 1e3) as u64;
        reputation = reputation.follow(&log, log.as_of(time_ms))?;
        let exactly = Perspective::new(&reputation, &log, &Viewer::Operator);
        for (_, rating) in moment.iter().filter(|it| scored.contains(&it.0)) {
            let score = exactly.figures(&rating.rated.into(), &Scope::default())?;
            let [positive, negative] = *betas.entry(rating.rated).or_default().at(seconds);
            forecasts.push(Forecast {
                is_negative: rating.value < 0.0,
                score: score.score,
                chance: score.chance.estimate,
                beta: (negative + 1.0) / (positive + negative + 2.0),
            });
        }
        for (_, rating) in moment {
            betas.entry(rating.rated).or_default().at(seconds)[usize::from(rating.value < 0.0)] +=
                1.0;
            log.push(time_ms, event(log.size(), rating));
        }
    }
    Ok(forecasts)
}

/// The users who received the most positive ratings; of equals, the first to appear.
fn anchors(ratings: &[Rating]) -> impl Iterator<Item = u64> {
    let mut praise = BTreeMap::<u64, usize>::new();
    for rating in ratings.iter().filter(|rating| rating.value > 0.0) {
        *praise.entry(rating.rated).or_default() += 1;
    }
    let mut users: Vec<_> = praise.into_iter().collect();
    users.sort_by_key(|&(_, count)| Reverse(count));
    users.into_iter().take(ANCHORS).map(|(user, _)| user)
}

/// A rating is a deal of its own, and speaks only of the rated user.
fn event(number: u64, rating: &Rating) -> Event {
    let outcome = if rating.value > 0.0 {
        Outcome::Delivered { by: Role::Provider }
    } else {
        Outcome::against_provider(Allegation::Unanswered)
    };
    let deal = Deal::new(number, rating.rater, rating.rated);
    Event::Outcome { deal, outcome }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_forecast_sees_only_strictly_earlier_ratings() {
        let rating = |rater, rated, value, seconds| Rating {
            rater,
            rated,
            value,
            seconds,
        };
        let mut ratings = vec![rating(0, 1, 1.0, 1.0); 7];
        ratings.extend([2.0, 2.0, 2.5].map(|seconds| rating(1, 2, -1.0, seconds)));
        let forecasts = forecasts(&ratings, Part::Test).unwrap();
        let [.., first, second, last] = &forecasts[..] else {
            panic!("five are forecast")
        };
        assert_eq!(
            [first.score, first.beta, second.score, second.beta],
            [0.5; 4]
        );
        assert!(last.score < 0.2 && (last.beta - 0.75).abs() < 1e-6);
    }
}
