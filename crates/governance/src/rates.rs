//! What one unit of a currency is worth in euros, as far as the size of a deal depends on it.

use std::collections::{BTreeMap, BTreeSet};

use counterfoil_session::{Money, brief};

const EURO: &str = "EUR";

/// What [`Money`] calls a currency whose name it could not read.
const NO_CURRENCY: &str = "XXX";

/// Rough on purpose, since only orders of magnitude matter. Outcomes rest on this table, so it is
/// part of version 2 of the rules: once that is released, no row may be added or changed.
#[rustfmt::skip]
const BUILT_IN: &[(&str, f64)] = &[
    ("EUR", 1.0),
    ("AED", 0.23), ("ALL", 0.01), ("AMD", 0.0023), ("ARS", 0.0006), ("AUD", 0.6),
    ("AZN", 0.5), ("BAM", 0.51), ("BDT", 0.007), ("BGN", 0.51), ("BHD", 2.3),
    ("BOB", 0.12), ("BRL", 0.16), ("BWP", 0.06), ("BYN", 0.28), ("CAD", 0.62),
    ("CHF", 1.1), ("CLP", 0.0009), ("CNY", 0.12), ("COP", 0.0002), ("CRC", 0.0017),
    ("CZK", 0.04), ("DKK", 0.13), ("DOP", 0.014), ("DZD", 0.007), ("EGP", 0.018),
    ("ETB", 0.006), ("EURC", 1.0), ("GBP", 1.2), ("GEL", 0.32), ("GHS", 0.07),
    ("GTQ", 0.11), ("HKD", 0.11), ("HUF", 0.0026), ("IDR", 0.00005), ("ILS", 0.26),
    ("INR", 0.01), ("IQD", 0.0007), ("ISK", 0.007), ("JMD", 0.005), ("JOD", 1.2),
    ("JPY", 0.006), ("KES", 0.007), ("KHR", 0.0002), ("KRW", 0.0006), ("KWD", 2.8),
    ("KZT", 0.0017), ("LKR", 0.003), ("MAD", 0.09), ("MDL", 0.05), ("MKD", 0.016),
    ("MOP", 0.11), ("MUR", 0.019), ("MXN", 0.05), ("MYR", 0.2), ("NGN", 0.0006),
    ("NOK", 0.09), ("NPR", 0.006), ("NZD", 0.5), ("OMR", 2.2), ("PAB", 0.9),
    ("PEN", 0.25), ("PHP", 0.015), ("PKR", 0.003), ("PLN", 0.23), ("PYG", 0.00012),
    ("QAR", 0.24), ("RON", 0.2), ("RSD", 0.0085), ("RUB", 0.01), ("SAR", 0.23),
    ("SEK", 0.09), ("SGD", 0.67), ("THB", 0.027), ("TND", 0.29), ("TRY", 0.02),
    ("TWD", 0.028), ("TZS", 0.00035), ("UAH", 0.02), ("UGX", 0.00024), ("USD", 0.9),
    ("USDC", 0.9), ("USDT", 0.9), ("UYU", 0.022), ("UZS", 0.00007), ("VND", 0.000033),
    ("XAF", 0.0015), ("XOF", 0.0015), ("ZAR", 0.05), ("ZMW", 0.04),
];

/// The operator's rate, or else the built-in one.
pub(crate) fn euros_per_unit(rates: &BTreeMap<String, f64>, currency: &str) -> Option<f64> {
    let given = rates.iter().map(|(code, rate)| (code.as_str(), *rate));
    let mut known = given.chain(BUILT_IN.iter().copied());
    known.find_map(|(code, rate)| code.eq_ignore_ascii_case(currency).then_some(rate))
}

pub(crate) fn check_rates(rates: &BTreeMap<String, f64>) -> Result<(), String> {
    let mut seen = BTreeSet::new();
    for (name, &rate) in rates {
        let code = Money::parse("1", name).map(|it| it.currency);
        let Some(code) = code.filter(|it| it != NO_CURRENCY) else {
            return Err(format!(
                "In rates, {:?} is no currency code, such as USD. In a TOML file, a member of the policy goes above the first table.",
                brief(name)
            ));
        };
        if !(rate.is_finite() && rate > 0.0) {
            return Err(format!(
                "In rates, {code} must be a finite number above 0, and is {rate}."
            ));
        }
        if code == EURO && rate != 1.0 {
            return Err(format!("Rates are in euros, so {EURO} is always 1."));
        }
        if let Some(code) = seen.replace(code) {
            return Err(format!(
                "In rates, {code} is given twice, since case does not count."
            ));
        }
    }
    Ok(())
}
