//! Replays a ratings file through the product's scoring code, and prints how well it foresaw the
//! negative ratings, beside a plain decayed Beta. `docs/reputation.md` has the protocol.

mod elections;
mod measures;
mod ratings;
mod replay;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};

use measures::Measures;
use ratings::Rating;
use replay::{Forecast, Part};

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("backtest: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn read(path: &OsString) -> Result<Vec<Rating>> {
    std::fs::read(path)
        .map_err(Into::into)
        .and_then(|bytes| ratings::parse(&bytes))
        .with_context(|| format!("cannot read {}", path.display()))
}

/// Of the score, which only ranks, of the chance, and of the plain Beta.
fn measured(forecasts: &[Forecast]) -> Result<[Measures; 3]> {
    let of = |chance: fn(&Forecast) -> f64| {
        Measures::of(forecasts.iter().map(|it| (chance(it), it.is_negative)))
    };
    Ok([
        of(|it| 1.0 - it.score)?,
        of(|it| it.chance)?,
        of(|it| it.beta)?,
    ])
}

fn run() -> Result<()> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let (ratings, part) = match arguments.as_slice() {
        [flag] if flag == "--elections" => (elections::ratings(0), Part::Test),
        [path] => (read(path)?, Part::Test),
        [flag, path] | [path, flag] if flag == "--tune" => (read(path)?, Part::Tuning),
        _ => bail!(
            "usage: backtest [--tune] FILE, whose columns are rater, rated, rating, time; or backtest --elections"
        ),
    };
    let forecasts = replay::forecasts(&ratings, part)?;
    let negative = forecasts.iter().filter(|it| it.is_negative).count();
    println!("ratings {}", ratings.len());
    println!("scored {}, of which {negative} negative", forecasts.len());
    let [score, chance, beta] = measured(&forecasts)?;
    println!("auc {:.4}", score.auc);
    for (name, it) in [("chance", chance), ("decayed Beta", beta)] {
        println!(
            "{name}: AUC {:.4}, Brier score {:.4}, calibration error {:.4}",
            it.auc, it.brier, it.calibration_error
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[ignore = "needs COUNTERFOIL_VECTORS"]
    fn on_both_bitcoin_markets_the_score_ranks_well_and_the_chance_beats_a_decayed_beta() {
        let folder = std::env::var("COUNTERFOIL_VECTORS").unwrap();
        for (market, scored, least_auc) in [("otc", 17_796, 0.84), ("alpha", 12_093, 0.80)] {
            let path = format!("{folder}/ratings/soc-sign-bitcoin{market}.csv");
            let forecasts = replay::forecasts(&read(&path.into()).unwrap(), Part::Test).unwrap();
            let [score, chance, beta] = measured(&forecasts).unwrap();
            assert_eq!(forecasts.len(), scored);
            assert!(score.auc.min(chance.auc) >= least_auc, "{market}");
            assert!(chance.brier < beta.brier, "{market}");
            assert!(
                chance.calibration_error < beta.calibration_error,
                "{market}"
            );
        }
    }

    #[test]
    fn where_votes_come_in_bursts_the_score_ranks_nearly_as_well_as_one_that_hears_everyone() {
        let forecasts = replay::forecasts(&elections::ratings(1), Part::Test).unwrap();
        let [score, chance, beta] = measured(&forecasts).unwrap();
        assert!(score.auc > beta.auc - 0.025, "{} {}", score.auc, beta.auc);
        assert!(
            chance.calibration_error < 0.03,
            "{}",
            chance.calibration_error
        );
    }
}
