//! How good a list of forecasts is. Each is a chance, and whether the rating was negative.

use anyhow::{Result, ensure};

/// Of equal width, for the calibration error.
const BINS: usize = 10;

pub struct Measures {
    /// The chance that a negative rating had the higher forecast than a positive one, ties half.
    pub auc: f64,
    /// The mean squared error.
    pub brier: f64,
    /// The mean gap between a bin's forecasts and its share of negative ratings, by its size.
    pub calibration_error: f64,
}

impl Measures {
    pub fn of(forecasts: impl Iterator<Item = (f64, bool)>) -> Result<Self> {
        let mut forecasts = Vec::from_iter(forecasts);
        forecasts.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut negative, mut positive, mut ordered) = (0.0, 0.0, 0.0);
        for tied in forecasts.chunk_by(|a, b| a.0 == b.0) {
            let bad = tied.iter().filter(|it| it.1).count() as f64;
            let good = tied.len() as f64 - bad;
            ordered += bad * (positive + good / 2.0);
            negative += bad;
            positive += good;
        }
        ensure!(
            negative > 0.0 && positive > 0.0,
            "an AUC needs ratings of both signs, and {positive} positive and {negative} negative were scored"
        );
        let (mut squares, mut gaps) = (0.0, [0.0; BINS]);
        for &(chance, is_negative) in &forecasts {
            let error = chance - f64::from(is_negative);
            squares += error * error;
            gaps[((chance * BINS as f64) as usize).min(BINS - 1)] += error;
        }
        let count = negative + positive;
        Ok(Self {
            auc: ordered / (negative * positive),
            brier: squares / count,
            calibration_error: gaps.iter().map(|it| it.abs()).sum::<f64>() / count,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ties_count_half_and_errors_cancel_only_within_a_bin() {
        let forecasts = [(1.0, true), (0.5, true), (0.5, false), (0.25, false)];
        let it = Measures::of(forecasts.into_iter()).unwrap();
        assert_eq!(it.auc, 3.5 / 4.0);
        assert_eq!(it.brier, 0.5625 / 4.0);
        assert_eq!(it.calibration_error, 0.25 / 4.0);
    }
}
