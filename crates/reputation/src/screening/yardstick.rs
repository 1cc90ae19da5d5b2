//! The price and the time that offers are measured against.

use std::collections::BTreeMap;

use super::candidate::Offer;
use super::request::ScreeningRequest;
use crate::event::normalised;
use crate::stake::Price;

/// Figures of one kind: from agents with a favourable record, and from the rest.
#[derive(Default)]
struct Samples([Vec<f64>; 2]);

impl Samples {
    fn push(&mut self, is_favourable: bool, figure: f64) {
        self.0[usize::from(!is_favourable)].push(figure);
    }

    /// The rest are heard only if nobody else is, so fake offers cannot shift the median.
    fn median(self) -> Option<f64> {
        let mut figures = self.0.into_iter().find(|figures| !figures.is_empty())?;
        let middle = figures.len() / 2;
        Some(*figures.select_nth_unstable_by(middle, f64::total_cmp).1)
    }
}

/// The request's own limits or, where it has none, the median offer.
pub(super) struct Yardstick {
    prices: BTreeMap<String, f64>,
    seconds: Option<f64>,
}

impl Yardstick {
    pub(super) fn of<'a>(
        request: &ScreeningRequest,
        offers: impl Iterator<Item = (bool, &'a Offer)>,
    ) -> Self {
        let mut prices = BTreeMap::<String, Samples>::new();
        let mut times = Samples::default();
        for (is_favourable, offer) in offers {
            if let Some(price) = offer.price() {
                let samples = prices.entry(normalised(&price.currency)).or_default();
                samples.push(is_favourable, price.amount);
            }
            if let Some(seconds) = offer.seconds {
                times.push(is_favourable, seconds as f64);
            }
        }
        let medians = prices
            .into_iter()
            .filter_map(|(currency, samples)| Some((currency, samples.median()?)));
        Self {
            prices: match &request.max_cost {
                Some(budget) => [(normalised(&budget.currency), budget.amount)].into(),
                None => medians.collect(),
            },
            seconds: request.max_seconds.map(|it| it as f64).or(times.median()),
        }
    }

    pub(super) fn cheapness(&self, price: &Price) -> f64 {
        let usual = self.prices.get(&normalised(&price.currency));
        usual.map_or(0.0, |&usual| merit(price.amount, usual))
    }

    pub(super) fn speed(&self, seconds: u64) -> f64 {
        (self.seconds).map_or(0.0, |usual| merit(seconds as f64, usual))
    }
}

/// 1 at nothing, a half at the yardstick, and towards 0 beyond it.
fn merit(figure: f64, usual: f64) -> f64 {
    if figure == 0.0 {
        1.0
    } else {
        1.0 / (1.0 + figure / usual.abs())
    }
}
