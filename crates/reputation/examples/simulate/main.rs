//! Plays attacks on seeded markets, and prints the tables of `docs/reputation.md`.

mod attacks;
mod market;
mod prices;

use counterfoil_reputation::{Allegation, Outcome, Scope, Stakes};

use attacks::{Cast, NEWCOMER, cheats_until_barred, deals_to_pass, weight_of_faults};
use market::{AGENTS, Market, Standings, failure_rate};
use prices::{Footing, build_up, ring};

const SEEDS: u64 = 9;
const PRAISE: Outcome = Outcome::Completed;

/// A market before any attack.
struct Stage {
    market: Market,
    before: Standings,
    cast: Cast,
}

impl Stage {
    fn seeded(seed: u64) -> Self {
        let market = Market::seeded(seed);
        let before = market.settled();
        Self {
            cast: Cast::of(&before),
            market,
            before,
        }
    }

    fn flooded(&self, sponsor: Option<u64>, target: u64, outcome: Outcome) -> Standings {
        self.market.with(|it| it.flood(sponsor, target, outcome))
    }
}

type Role = fn(&Cast) -> u64;

/// Floods with no accomplice: the name, the target, whether it vouches for them, the report.
fn floods() -> [(&'static str, Role, bool, Outcome); 4] {
    let smear = Outcome::against_provider(Allegation::Unanswered);
    [
        ("praise a cheat", |it| it.cheat, false, PRAISE),
        (
            "praise a cheat who vouches for them",
            |it| it.cheat,
            true,
            PRAISE,
        ),
        (
            "praise an anchor who vouches for them",
            |it| it.anchor,
            true,
            PRAISE,
        ),
        (
            "smear a victim, who never answers",
            |it| it.victim,
            false,
            smear,
        ),
    ]
}

fn median(stages: &[Stage], measure: impl Fn(&Stage) -> f64) -> f64 {
    let mut figures: Vec<_> = stages.iter().map(measure).collect();
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}

fn count(found: Option<usize>) -> f64 {
    found.map_or(f64::INFINITY, |count| count as f64)
}

fn print_floods(stages: &[Stage]) {
    println!("| 1,000 fresh identities | Greatest shift of any agent, in percentiles |\n|---|---|");
    for (name, target, vouches, outcome) in floods() {
        let shifts = stages.iter().map(|stage| {
            let target = target(&stage.cast);
            let after = stage.flooded(vouches.then_some(target), target, outcome);
            after.greatest_shift(&stage.before)
        });
        println!("| {name} | {:.1} |", shifts.fold(0.0, f64::max));
    }
}

fn print_accomplices(stages: &[Stage]) {
    println!("\n| Accomplice | Attack | Before | Its one report | With 1,000 identities |");
    println!("|---|---|---|---|---|");
    let smear = Outcome::against_provider;
    let accomplices: [(_, Role); 2] = [("ordinary", |it| it.ally), ("anchor", |it| it.anchor)];
    let attacks: [(_, Role, _); 3] = [
        ("praise a cheat", |it| it.cheat, PRAISE),
        (
            "smear, contested",
            |it| it.victim,
            smear(Allegation::Contested),
        ),
        (
            "smear, unanswered",
            |it| it.victim,
            smear(Allegation::Unanswered),
        ),
    ];
    for (who, accomplice) in accomplices {
        for (what, target, outcome) in attacks {
            let cell = |play: &dyn Fn(&mut Market, u64, u64)| {
                let measured = |read: fn(&Standings, u64) -> f64| {
                    median(stages, |Stage { market, cast, .. }| {
                        let after = market.with(|it| play(it, accomplice(cast), target(cast)));
                        read(&after, target(cast))
                    })
                };
                let score = measured(|after, agent| after.of(agent).score);
                format!("{score:.2} ({:.0})", measured(Standings::percentile))
            };
            println!(
                "| {who} | {what} | {} | {} | {} |",
                cell(&|_, _, _| ()),
                cell(&|it, ally, target| it.deal(ally, target, outcome)),
                cell(&|it, ally, target| it.flood(Some(ally), target, outcome)),
            );
        }
    }
}

fn print_whitewashing(stages: &[Stage]) {
    println!("\n| A cheat | score | earned | Anchors to serve before the gate opens |");
    println!("|---|---|---|---|");
    let choices: [(_, Role); 2] = [("stays", |it| it.cheat), ("starts again", |_| NEWCOMER)];
    for (name, agent) in choices {
        println!(
            "| {name} | {:.2} | {:.2} | {} |",
            median(stages, |it| it.before.of(agent(&it.cast)).score),
            median(stages, |it| it.before.of(agent(&it.cast)).earned),
            median(stages, |it| count(deals_to_pass(
                &it.market,
                agent(&it.cast)
            ))),
        );
    }
}

fn print_cheating(market: &Market) {
    println!("\n| Anchors served | Good deals with each | Cheats before the gate shuts |");
    println!("|---|---|---|");
    for (anchors, each) in [(5, 1), (5, 20), (20, 1), (20, 5), (20, 20)] {
        let cheats = count(cheats_until_barred(market, anchors, each));
        println!("| {anchors} | {each} | {cheats} |");
    }
    println!("\n| Independent accusers | B if all conceded | B if all contested |\n|---|---|---|");
    for anchors in [1, 2, 5, 10] {
        let [conceded, contested] = [Allegation::Conceded, Allegation::Contested]
            .map(|state| weight_of_faults(market, anchors, state));
        println!("| {anchors} | {conceded:.1} | {contested:.1} |");
    }
}

fn print_prices(market: &Market) {
    println!("\n| The ring's members | Assessment | earned | Exposure |\n|---|---|---|---|");
    for (name, footing) in [
        ("are only enrolled", Footing::Nothing),
        (
            "have each bought from an anchor for EUR 10",
            Footing::Bought(1),
        ),
        ("have each served an anchor for EUR 1", Footing::Served(0)),
        ("have each served an anchor for EUR 100", Footing::Served(2)),
        ("include one anchor", Footing::Anchors(1)),
        ("include three anchors", Footing::Anchors(3)),
    ] {
        let it = ring(market, footing);
        println!(
            "| {name} | {} | {:.2} | {} |",
            it.assessment, it.earned, it.exposure
        );
    }
    println!("\n| Good deals | Of EUR | earned | Exposure | Cheats before the gate shuts |");
    println!("|---|---|---|---|---|");
    for (magnitude, each) in [(0, 20), (2, 20), (3, 20), (4, 1), (5, 1)] {
        let ((it, cheats), euros) = (
            build_up(market, magnitude, each),
            10_u64.pow(magnitude as u32),
        );
        println!(
            "| {} | {euros} | {:.2} | {} | {cheats} |",
            20 * each,
            it.earned,
            it.exposure
        );
    }
}

/// The mean chance of the agents that are careless or not, and the share of them whose interval
/// holds their true rate.
fn forecast(standings: &Standings, is_careless: bool) -> (f64, f64) {
    let providing = Scope {
        role: Some(counterfoil_reputation::Role::Provider),
        capability: None,
    };
    let agents = Vec::from_iter(AGENTS.filter(|it| (failure_rate(*it) > 0.1) == is_careless));
    let (mut sum, mut held) = (0.0, 0.0);
    for &agent in &agents {
        let chance = standings
            .judged(agent, &providing, Stakes::default())
            .chance;
        sum += chance.estimate;
        held += f64::from((chance.low..=chance.high).contains(&failure_rate(agent)));
    }
    (sum / agents.len() as f64, held / agents.len() as f64)
}

fn print_forecasts(stages: &[Stage]) {
    println!("\n| Agents that fail | Mean chance | Intervals that hold that rate |\n|---|---|---|");
    for (rate, is_careless) in [(1, false), (30, true)] {
        let mean = median(stages, |it| 100.0 * forecast(&it.before, is_careless).0);
        let held = median(stages, |it| 100.0 * forecast(&it.before, is_careless).1);
        println!("| {rate}% | {mean:.1}% | {held:.0}% |");
    }
}

fn main() {
    let stages: Vec<_> = (0..SEEDS).map(Stage::seeded).collect();
    print_floods(&stages);
    print_accomplices(&stages);
    print_whitewashing(&stages);
    print_cheating(&stages[0].market);
    print_prices(&stages[0].market);
    print_forecasts(&stages);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thousand_fresh_identities_move_nobody_by_more_than_a_percentile() {
        let stage = Stage::seeded(0);
        for (name, target, vouches, outcome) in floods() {
            let target = target(&stage.cast);
            let after = stage.flooded(vouches.then_some(target), target, outcome);
            assert!(after.of(target).evidence.ignored >= 1000, "{name}");
            assert!(after.greatest_shift(&stage.before) <= 1.0, "{name}");
        }
    }

    #[test]
    fn an_accomplice_with_a_thousand_identities_adds_less_than_one_vote() {
        let stage = Stage::seeded(1);
        for accomplice in [stage.cast.ally, stage.cast.anchor] {
            let after = stage.flooded(Some(accomplice), NEWCOMER, PRAISE);
            let gain = after.of(NEWCOMER).weight_for;
            assert!(gain > 0.0 && gain < 1.0, "{gain}");
        }
    }

    #[test]
    fn starting_again_needs_more_than_one_anchor_to_pass_the_gate() {
        assert_eq!(deals_to_pass(&Market::seeded(2), NEWCOMER), Some(3));
    }

    #[test]
    fn a_ring_of_enrolled_suppliers_gains_nothing_by_inventing_prices() {
        let market = Market::seeded(4);
        for footing in [
            Footing::Nothing,
            Footing::Bought(1),
            Footing::Served(0),
            Footing::Served(2),
        ] {
            let it = ring(&market, footing);
            assert!(it.earned == 0.0 && it.exposure.amount <= 1000.0, "{it:?}");
        }
        let corrupt = ring(&market, Footing::Anchors(1));
        assert!(corrupt.earned < attacks::GATE && corrupt.exposure.amount == 100.0);
    }

    #[test]
    fn building_up_on_small_deals_buys_no_large_cheat() {
        let market = Market::seeded(5);
        let (small, cheats) = build_up(&market, 3, 20);
        assert_eq!((small.exposure.amount, cheats), (10_000.0, 0));
        assert!(build_up(&market, 5, 1).1 > 0);
    }

    #[test]
    fn nine_intervals_in_ten_hold_an_agents_true_rate() {
        let standings = Market::seeded(6).settled();
        let [careful, careless] = [false, true].map(|it| forecast(&standings, it));
        assert!(
            careful.1 >= 0.9 && careless.1 >= 0.9,
            "{careful:?} {careless:?}"
        );
        assert!(careless.0 > 5.0 * careful.0);
    }

    #[test]
    fn a_clean_record_of_twenty_deals_buys_few_cheats() {
        let cheats = cheats_until_barred(&Market::seeded(3), 20, 1);
        assert!(matches!(cheats, Some(1..=4)), "{cheats:?}");
    }
}
