//! What an ending must say: its reasons, and a remedy that can be carried out.

use counterfoil_session::{Money, Side, invalid, time};
use counterfoil_statement::{Finding, SessionRef, limits};

use crate::message::{aside::Aside, dispute::Remedy};

/// An action stays in the session's state. The reasons have room for more.
const ACTION_BYTES: usize = 4 * limits::NAME_BYTES;
const AMOUNT_DIGITS: usize = 32;

impl Remedy {
    pub fn due_ms(&self) -> Option<i64> {
        time::parse_ms(&self.due)
    }

    /// Its amount with the currency's usual decimals, or `None` if it has none that can be read.
    pub fn money(&self) -> Option<Money> {
        let Money { value, currency } = self.amount.as_ref()?;
        let is_some = value.len() <= AMOUNT_DIGITS && value.contains(|it| matches!(it, '1'..='9'));
        Money::parse(value, currency).filter(|_| is_some)
    }

    pub(crate) fn check(&self, parties: &SessionRef, time_ms: i64) -> Result<(), Finding> {
        let is_unfit = |it: &String| it.trim().is_empty() || it.len() > ACTION_BYTES;
        if Side::of(parties, &self.by).is_none() {
            invalid("A remedy is owed by one of the two parties.")
        } else if self.amount.is_none() && self.action.is_none() {
            invalid("A remedy needs an amount to pay, or something to do.")
        } else if self.amount.is_some() && self.money().is_none() {
            invalid(
                "A remedy's amount is more than nothing, in digits with at most one point, such as 1250.50, and its currency a code such as EUR.",
            )
        } else if self.action.as_ref().is_some_and(is_unfit) {
            invalid(format!(
                "A remedy's action is 1 to {ACTION_BYTES} bytes of text."
            ))
        } else if self.due_ms() <= Some(time_ms) {
            invalid("A remedy is due at an RFC 3339 time that has not passed.")
        } else {
            Ok(())
        }
    }
}

/// A ruling that has no `text` and no remedy was always taken, and still is.
pub(crate) fn check_reasons(ruling: &Aside, rules: u32) -> Result<(), Finding> {
    match ruling.ending() {
        Some((text, remedy))
            if rules >= 2 && text.trim().is_empty() && (remedy.is_some() || !text.is_empty()) =>
        {
            invalid("A ruling needs its reasons, and spaces are none.")
        }
        _ => Ok(()),
    }
}
