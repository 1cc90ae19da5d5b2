//! A made-up market that is unlike one of traders: votes come in bursts of a week, most voters are
//! never voted on, a fifth of the votes are against, and those who lose may stand again.

use rand::distr::{Distribution, weighted::WeightedIndex};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::ratings::Rating;

const DAYS: u64 = 1200;

struct Voter {
    leaves_on: u64,
    /// How often it votes.
    zeal: f64,
    /// It multiplies the odds of a vote against.
    harshness: f64,
    has_stood: bool,
}

pub fn ratings(seed: u64) -> Vec<Rating> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let (mut voters, mut ratings, mut retries) = (Vec::new(), Vec::new(), Vec::new());
    for day in 0..DAYS {
        voters.extend((0..if day == 0 { 300 } else { 3 }).map(|_| Voter {
            leaves_on: day + 1 + (-400.0 * rng.random_range(1e-9..1.0_f64).ln()) as u64,
            zeal: 1.0 / rng.random_range(0.02..1.0),
            harshness: rng.random_range(-1.2..1.2_f64).exp(),
            has_stood: false,
        }));
        let zeal = voters
            .iter()
            .map(|it| if day < it.leaves_on { it.zeal } else { 0.0 });
        let anyone = WeightedIndex::new(zeal).expect("three joined today");
        let again = retries.iter().filter(|(on, _)| *on == day);
        let mut candidates: Vec<usize> = again.map(|(_, who)| *who).collect();
        candidates.extend(Some(anyone.sample(&mut rng)).filter(|it| !voters[*it].has_stood));
        for candidate in candidates {
            voters[candidate].has_stood = true;
            let (log_odds, votes, days) = match rng.random_range(0..20) {
                0..9 => (-5.0..-1.6, 30..110, 7.0),
                9..15 => (-1.5..0.5, 25..90, 6.0),
                _ => (0.4..3.2, 4..20, 1.0),
            };
            let odds = rng.random_range::<f64, _>(log_odds).exp();
            if odds > 0.2 && rng.random() {
                retries.push((day + rng.random_range(90..360), candidate));
            }
            let mut cast =
                Vec::from_iter((0..rng.random_range(votes)).map(|_| anyone.sample(&mut rng)));
            cast.sort_unstable();
            cast.dedup();
            for voter in cast.into_iter().filter(|it| *it != candidate) {
                let odds = odds * voters[voter].harshness;
                ratings.push(Rating {
                    rater: voter as u64,
                    rated: candidate as u64,
                    value: if rng.random_bool(odds / (1.0 + odds)) {
                        -1.0
                    } else {
                        1.0
                    },
                    seconds: 86_400.0 * (day as f64 + days * rng.random::<f64>().powi(2)),
                });
            }
        }
    }
    ratings.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    ratings
}
