//! A `money_basis`: the decimal amounts from which a total in minor units was made (section 9A.9).
//!
//! Net and gross are compared as labels, and never converted.

use counterfoil_statement::json;
use serde_json::Value;

use crate::evidence::{
    format::{acts, text},
    shape::has_exactly,
};

/// Whether every `money_basis` adds up to the total of the act that it describes.
pub(crate) fn holds(record: &Value) -> bool {
    let terminal = &record["terminal"];
    let of_terminal = |claim| {
        let id = &terminal["message_id"];
        let mut named = acts(record)
            .iter()
            .filter(|entry| id.is_string() && entry["message_id"] == *id);
        matches!((named.next(), named.next()), (Some(entry), None) if describes(claim, entry))
    };
    acts(record).iter().all(|entry| {
        entry
            .get("money_basis")
            .is_none_or(|claim| describes(claim, entry))
    }) && terminal.get("money_basis").is_none_or(of_terminal)
}

fn describes(claim: &Value, entry: &Value) -> bool {
    let terms = &entry["act"]["terms"];
    let (label, currency) = (text(&claim["basis"]), text(&claim["currency"]));
    let labelled = match label {
        "net" | "gross" => terms.get("basis").is_none_or(|basis| basis == label),
        _ => ["per_unit", "line_total", "unspecified"].contains(&label),
    };
    let stated = [&claim["normalized_total_minor"], &terms["total_value"]].map(json::integer);
    has_exactly(
        claim,
        &[
            "currency",
            "minor_unit_exponent",
            "basis",
            "normalized_total_minor",
            "raw_amounts",
        ],
        &[],
    ) && labelled
        && currency.len() == 3
        && currency.bytes().all(|c| c.is_ascii_uppercase())
        && terms["currency"] == currency
        && sum(claim).is_some_and(|total| stated == [Some(total); 2])
}

fn sum(claim: &Value) -> Option<i64> {
    let exponent = json::integer(&claim["minor_unit_exponent"])
        .filter(|exponent| (0..=4).contains(exponent))?;
    let amounts = claim["raw_amounts"]
        .as_array()
        .filter(|amounts| !amounts.is_empty())?;
    amounts.iter().try_fold(0i64, |total, amount| {
        total.checked_add(minor(amount.as_str()?, exponent as usize)?)
    })
}

/// An amount finer than the minor unit is refused, since rounding would alter money.
fn minor(amount: &str, exponent: usize) -> Option<i64> {
    let (sign, digits) = amount
        .strip_prefix('-')
        .map_or((1, amount), |rest| (-1, rest));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let plain =
        !whole.is_empty() && (whole == "0" || !whole.starts_with('0')) && !digits.ends_with('.');
    let scaled = format!("{whole}{fraction:0<exponent$}");
    (plain && fraction.len() <= exponent && scaled.bytes().all(|c| c.is_ascii_digit()))
        .then_some(())?;
    Some(sign * scaled.parse::<i64>().ok()?)
}
