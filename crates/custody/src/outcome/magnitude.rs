//! How large a deal was, to the nearest power of ten below. That is all an outcome tells of a price.

use counterfoil_governance::Policy;
use counterfoil_session::Price;

const SMALLEST: i8 = -2;

/// The euros at which each larger magnitude begins. Platforms may differ in a logarithm's last
/// digit, and a verifier must reach the ledger's answer.
const STEPS: [f64; 11] = [1e-1, 1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9];

/// `None` if the price has no one total, if that is negative, or if its currency has no rate.
pub(crate) fn magnitude(price: &Price, policy: &Policy) -> Option<i8> {
    let total = price.total()?;
    let units = total.value.parse::<f64>().ok().filter(|it| *it >= 0.0)?;
    let euros = units * policy.euros_per_unit(&total.currency)?;
    let reached = STEPS.iter().filter(|step| euros >= **step).count();
    Some(SMALLEST + reached as i8)
}
