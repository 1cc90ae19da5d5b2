//! What is at stake, and the sizes of the deals that can vouch for it. Sizes are in euros.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The stake of a question that names none, in euros.
pub(crate) const USUAL_STAKE: f64 = 100.0;

/// The least price of each size.
const EUROS: [f64; Size::COUNT] = [1e-2, 1e-1, 1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9];

/// A deal's order of magnitude.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Size(u8);

impl Size {
    pub(crate) const COUNT: usize = 12;
    pub(crate) const LEAST: Self = Self(0);
    pub(crate) const GREATEST: Self = Self(Self::COUNT as u8 - 1);
    /// Above every deal.
    pub(crate) const BEYOND: Self = Self(Self::COUNT as u8);
    /// The least that vouches for the usual stake. A deal with no known price has it.
    pub(crate) const ORDINARY: Self = Self(3);

    pub(crate) fn all() -> impl DoubleEndedIterator<Item = Self> {
        (0..Self::BEYOND.0).map(Self)
    }

    pub(crate) fn of_magnitude(magnitude: Option<i8>) -> Self {
        magnitude.map_or(Self::ORDINARY, |it| Self((it.clamp(-2, 9) + 2) as u8))
    }

    pub(crate) fn index(self) -> usize {
        self.0.into()
    }

    pub(crate) fn euros(self) -> f64 {
        EUROS[self.index()]
    }

    /// The size of a stake, the size below it, and the share for which that one still vouches: all
    /// at the bottom of the stake's size and nothing at twice that, so that no stake is a cliff.
    pub(crate) fn around(euros: f64) -> (Self, Self, f64) {
        let size = Self::all()
            .rfind(|it| it.euros() <= euros)
            .unwrap_or_default();
        let share = 2.0 - euros / size.euros();
        (size, Self(size.0.saturating_sub(1)), share.clamp(0.0, 1.0))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub amount: f64,
    pub currency: String,
}

impl std::fmt::Display for Price {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        counterfoil_session::Money::new(self.amount, &self.currency).fmt(f)
    }
}

/// What an asker has at stake, and what the operator's policy says of money.
#[derive(Clone, Debug)]
pub struct Stakes {
    /// In `currency`.
    pub amount: Option<f64>,
    /// Of every amount in the answer.
    pub currency: String,
    pub euros_per_unit: f64,
    /// The exposure of an agent with no record.
    pub newcomer_euros: f64,
}

impl Default for Stakes {
    fn default() -> Self {
        Self {
            amount: None,
            currency: "EUR".into(),
            euros_per_unit: 1.0,
            newcomer_euros: USUAL_STAKE,
        }
    }
}

impl Stakes {
    pub fn of_euros(amount: f64) -> Self {
        Self {
            amount: Some(amount),
            ..Self::default()
        }
    }

    /// A budget may be for one word or one hour, so it can raise the usual stake and never lower it.
    pub fn as_budget(mut self) -> Self {
        self.amount = self.amount.filter(|_| self.euros() > Some(USUAL_STAKE));
        self
    }

    pub(crate) fn euros(&self) -> Option<f64> {
        self.amount.map(|it| it * self.euros_per_unit)
    }

    /// Rounded down to two digits, which is more than an order of magnitude knows.
    pub(crate) fn price(&self, euros: f64) -> Price {
        let digits = format!("{:.9e}", euros / self.euros_per_unit);
        let rounded = digits.get(..3).zip(digits.split_once('e'));
        let amount = rounded.and_then(|(two, (_, power))| format!("{two}e{power}").parse().ok());
        self.priced(amount.unwrap_or_default())
    }

    pub(crate) fn priced(&self, amount: f64) -> Price {
        let currency = self.currency.clone();
        Price { amount, currency }
    }
}

/// The stake for which a score holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct JudgedAt {
    pub stake: Price,
    pub basis: StakeBasis,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum StakeBasis {
    /// The question named none.
    #[default]
    Usual,
    Asked,
    /// The size of a fault of the last 360 days, which is greater than either.
    Fault,
}
