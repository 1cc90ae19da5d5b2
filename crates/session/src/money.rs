//! Money and prices as people read them. Nothing here rounds: a price reads as it was stated.

use std::fmt;

use iso_currency::Currency;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Letters in the name of a currency that ISO 4217 does not list, such as USDC.
const CURRENCY_LETTERS: usize = 12;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema, ToSchema)]
pub struct Money {
    /// A decimal number of whole units, such as `95000.00` or `0.0025`.
    pub value: String,
    /// In capitals. `XXX` if what was stated is not the name of a currency.
    pub currency: String,
}

/// The digits after the point, by ISO 4217.
pub fn exponent(code: &str) -> Option<usize> {
    Currency::from_code(code)?.exponent().map(usize::from)
}

/// Anything but letters could pose as a part of the amount.
fn code(stated: &str) -> String {
    let name = stated.trim();
    let is_name = (1..=CURRENCY_LETTERS).contains(&name.len())
        && name.bytes().all(|letter| letter.is_ascii_alphabetic());
    if is_name { name } else { "XXX" }.to_ascii_uppercase()
}

impl Money {
    /// From whole units, with at least the currency's usual number of decimals.
    pub fn new(amount: f64, currency: &str) -> Self {
        // Rust prints the shortest digits that read back as the same number. Adding 0 turns -0 into 0.
        Self::padded(&(amount + 0.0).to_string(), code(currency))
    }

    /// From digits with at most one point between them. `None` for anything else, or for what is not
    /// the name of a currency.
    pub fn parse(digits: &str, currency: &str) -> Option<Self> {
        let is_number = |part: &str| !part.is_empty() && part.bytes().all(|it| it.is_ascii_digit());
        let is_sound = digits.splitn(2, '.').all(is_number);
        let named = Some(code(currency)).filter(|it| it.eq_ignore_ascii_case(currency));
        Some(Self::padded(digits, named.filter(|_| is_sound)?))
    }

    fn padded(digits: &str, currency: String) -> Self {
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let places = exponent(&currency).unwrap_or(0);
        let value = format!("{whole}.{fraction:0<places$}");
        let value = value.trim_end_matches('.').to_owned();
        Self { value, currency }
    }

    /// From cents or their like. `None` if ISO 4217 does not say how many make a whole unit.
    pub fn from_minor(minor: i64, currency: &str) -> Option<Self> {
        let currency = code(currency);
        let places = exponent(&currency)?;
        let digits = format!("{:01$}", minor.unsigned_abs(), places + 1);
        let (whole, fraction) = digits.split_at(digits.len() - places);
        let value = format!("{}{whole}.{fraction}", if minor < 0 { "-" } else { "" });
        let value = value.trim_end_matches('.').to_owned();
        Some(Self { value, currency })
    }

    /// `None` unless it is a whole number of its currency's minor units.
    pub fn minor(&self) -> Option<i64> {
        let (whole, fraction) = self.value.split_once('.').unwrap_or((&self.value, ""));
        (fraction.len() == exponent(&self.currency)?).then_some(())?;
        format!("{whole}{fraction}").parse().ok()
    }
}

/// `CHF 95,000.00`
impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown = self.value.clone();
        let sign = usize::from(shown.starts_with('-'));
        let point = shown.find('.').unwrap_or(shown.len());
        for at in (sign + 1..point).rev().skip(2).step_by(3) {
            if shown.is_char_boundary(at) {
                shown.insert(at, ',');
            }
        }
        write!(f, "{} {shown}", self.currency)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = StatedPrice)]
pub struct Price {
    /// The whole of it, such as `EUR 400.00 a month`.
    pub text: String,
    /// Null unless the price is one figure.
    pub amount: Option<Money>,
    /// What the amount buys, such as `a month` or `per word`. Null if it buys the whole deal.
    pub per: Option<String>,
}

impl Price {
    pub fn fixed(amount: Money) -> Self {
        Self {
            text: amount.to_string(),
            amount: Some(amount),
            per: None,
        }
    }

    pub fn rate(amount: Money, per: String) -> Self {
        Self {
            text: format!("{amount} {per}"),
            amount: Some(amount),
            per: Some(per),
        }
    }

    /// A price that no one figure gives, such as a tiered one.
    pub fn worded(text: String) -> Self {
        Self {
            text,
            amount: None,
            per: None,
        }
    }

    /// What the whole deal costs, where the price says so.
    pub fn total(&self) -> Option<&Money> {
        self.amount.as_ref().filter(|_| self.per.is_none())
    }
}

#[cfg(test)]
mod tests {
    use super::Money;

    #[test]
    fn minor_units_are_scaled_by_the_currency() {
        let shown = |minor, code| Money::from_minor(minor, code).map(|it| it.to_string());
        assert_eq!(shown(9_500_000, "CHF").unwrap(), "CHF 95,000.00");
        assert_eq!(shown(-5, "GBP").unwrap(), "GBP -0.05");
        assert_eq!(shown(-950_000, "JPY").unwrap(), "JPY -950,000");
        assert_eq!(shown(1_234_567, "KWD").unwrap(), "KWD 1,234.567");
        assert_eq!(shown(500, "USDC"), None);
    }

    #[test]
    fn a_stated_amount_is_never_rounded() {
        let cases = [
            (0.0025, "EUR", "EUR 0.0025", None),
            (1250.5, " chf", "CHF 1,250.50", Some(125_050)),
            (-0.0, "USD", "USD 0.00", Some(0)),
            (400.0, "JPY", "JPY 400", Some(400)),
            (1e20, "USD", "USD 100,000,000,000,000,000,000.00", None),
            (7.0, "usdc", "USDC 7", None),
            (7.0, "EUR 1\u{202e}", "XXX 7", None),
        ];
        for (amount, code, text, minor) in cases {
            let money = Money::new(amount, code);
            assert_eq!((&*money.to_string(), money.minor()), (text, minor));
        }
    }
}
