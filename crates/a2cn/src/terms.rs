//! The terms of an offer (A2CN section 7.2), and the members that the two deal types add.
//!
//! Line items are not added up: A2CN does not require that they make the total.

use counterfoil_session::{Money, Price};
use counterfoil_session::{exponent, refuse};
use counterfoil_statement::{
    Did, Digest, Finding,
    json::{self, Hashable},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The only currencies that version 1 of the rules knew to have hundredths.
const FIRST_CURRENCIES: [&str; 24] = [
    "USD", "EUR", "GBP", "CAD", "AED", "AUD", "BRL", "CHF", "CNY", "CZK", "DKK", "HKD", "ILS",
    "INR", "MXN", "NOK", "NZD", "PLN", "SAR", "SEK", "SGD", "THB", "TRY", "ZAR",
];

/// Amounts are in hundredths, so A2CN admits only currencies known to have them (ISO 4217).
const NO_HUNDREDTHS: &str = "The currency is not one that is known to have two decimals.";

/// `net` or `gross`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Value", rename_all = "lowercase")]
pub enum Basis {
    Net,
    Gross,
    Invalid,
}

impl From<Value> for Basis {
    fn from(stated: Value) -> Self {
        match stated.as_str() {
            Some("net") => Self::Net,
            Some("gross") => Self::Gross,
            _ => Self::Invalid,
        }
    }
}

pub(crate) fn check_basis(basis: Option<Basis>) -> Result<(), Finding> {
    match basis {
        Some(Basis::Invalid) => refuse(
            "INVALID_BASIS",
            "A basis must be \"net\" or \"gross\", or be left out.",
        ),
        _ => Ok(()),
    }
}

/// Terms as their bytes, and what the rules read of them.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Terms {
    json: Option<Hashable>,
    pub total: Option<i64>,
    pub currency: Option<String>,
    pub basis: Option<Basis>,
    pub net_days: Option<i64>,
    /// A2CN has no member for these. The terms may give each as a DID, at their top level or in `custom_terms`.
    pub arbiter: Option<Did>,
    pub buyer: Option<Did>,
    pub seller: Option<Did>,
}

impl Terms {
    pub fn new(terms: &Value) -> Self {
        let named = |member: &str| {
            let did = terms[member].as_str();
            did.or(terms["custom_terms"][member].as_str())?.parse().ok()
        };
        Self {
            json: Some(Hashable::new(terms)),
            total: json::integer(&terms["total_value"]),
            currency: terms["currency"].as_str().map(str::to_owned),
            basis: terms.get("basis").cloned().map(Basis::from),
            net_days: json::integer(&terms["payment_terms"]["net_days"]),
            arbiter: named("arbiter"),
            buyer: named("buyer"),
            seller: named("seller"),
        }
    }

    pub(crate) fn price(&self) -> Option<Price> {
        Money::from_minor(self.total?, self.currency.as_ref()?).map(Price::fixed)
    }

    /// Parses them anew, for a record or a person.
    pub fn to_value(&self) -> Value {
        self.json.as_ref().map_or(Value::Null, |it| it.to_value())
    }

    /// Their RFC 8785 form.
    pub fn canonical(&self) -> &str {
        self.json.as_ref().map_or("null", Hashable::canonical)
    }

    /// Stands for them where two records are compared. It is equal only for equal terms.
    pub fn fingerprint(&self) -> Value {
        let text = self.json.as_ref().map_or("null", |it| it.as_str());
        Digest::of_bytes(text.as_bytes()).to_string().into()
    }
}

/// Why the money in these terms could be misread.
pub(crate) fn money_fault(terms: &Value) -> Option<String> {
    let is_known = |code: &str| exponent(code) == Some(2);
    match terms["currency"].as_str().is_some_and(is_known) {
        true => line_item_fault(terms, true),
        false => Some(NO_HUNDREDTHS.into()),
    }
}

/// What version 1 of the rules found wrong with a currency that later ones take.
pub(crate) fn former_fault(currency: Option<&str>, rules: u32) -> Option<&'static str> {
    (rules < 2 && !FIRST_CURRENCIES.contains(&currency.unwrap_or_default()))
        .then_some(NO_HUNDREDTHS)
}

/// Old evidence records are not held to the `whole` rule, but only to what would misstate money.
pub(crate) fn line_item_fault(terms: &Value, whole: bool) -> Option<String> {
    let Some(items) = terms.get("line_items")?.as_array() else {
        return whole.then(|| "The line_items are not a list.".into());
    };
    items.iter().zip(1..).find_map(|(item, number)| {
        let has = |name: &&str| item.get(name).is_some();
        let unsound = |name: &&str| (whole || has(name)) && json::integer(&item[name]).is_none();
        let fault = if let Some(name) = ["unit_price", "total"].into_iter().find(has) {
            format!("has {name}, which could be in major or in minor units")
        } else if let Some(name) = ["unit_price_minor", "total_minor"]
            .into_iter()
            .find(unsound)
        {
            format!("needs an integer {name}")
        } else if whole
            && has(&"quantity")
            && json::integer(&item["quantity"]).is_none_or(|count| count < 0)
        {
            "has a quantity that is negative or not an integer".into()
        } else {
            return None;
        };
        Some(format!("Line item {number} {fault}."))
    })
}

enum Shape {
    Text,
    /// An integer that must be there, of at least 1.
    Count,
    Between(i64, i64),
    /// An object with a boolean `enabled`.
    Switch,
}

const SAAS: &str = "saas_renewal";

const GOODS: &str = "goods_procurement";

/// The members that each type of deal adds to the terms.
const DEAL_MEMBERS: [(&str, &str, Shape); 7] = [
    (SAAS, "seat_count", Shape::Count),
    (SAAS, "subscription_tier", Shape::Text),
    (SAAS, "support_tier", Shape::Text),
    (SAAS, "auto_renew_terms", Shape::Switch),
    (SAAS, "uptime_sla_percent", Shape::Between(0, 10_000)),
    (GOODS, "delivery_days", Shape::Count),
    (GOODS, "unit_of_measure", Shape::Text),
];

/// Each member that the terms lack or misstate, with the type of deal that wants it.
pub(crate) fn unfit_members(terms: &Value) -> Vec<(&'static str, &'static str)> {
    let fits = |name: &str, shape: &Shape| match (terms.get(name), shape) {
        (value, Shape::Count) => value.and_then(json::integer) >= Some(1),
        (None, _) => true,
        (Some(value), Shape::Text) => value.is_string(),
        (Some(value), Shape::Between(least, most)) => {
            json::integer(value).is_some_and(|number| (*least..=*most).contains(&number))
        }
        (Some(value), Shape::Switch) => value["enabled"].is_boolean(),
    };
    DEAL_MEMBERS
        .into_iter()
        .filter(|(_, name, shape)| !fits(name, shape))
        .map(|(deal_type, name, _)| (deal_type, name))
        .collect()
}
