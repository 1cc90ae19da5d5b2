//! What an open mandate allows, and what a closed payment mandate asks for.

use counterfoil_session::{
    Money, exponent,
    time::{DAY_MS, HOUR_MS, parse_ms},
};
use counterfoil_statement::{Finding, json};
use jiff::{civil::DateTime, tz::Offset};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    cart::Requirement,
    checkout::{Merchant, list},
    token::{Amount, SKEW_MS, malformed, text},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Kind {
    Checkout,
    Payment,
}

impl Kind {
    pub const BOTH: [Self; 2] = [Self::Checkout, Self::Payment];

    pub fn name(self) -> &'static str {
        ["checkout", "payment"][self as usize]
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Instrument {
    pub id: String,
    pub kind: Option<String>,
    pub description: Option<String>,
}

impl Instrument {
    fn read(value: &Value) -> Option<Self> {
        Some(Self {
            id: text(&value["id"])?,
            kind: text(&value["type"]),
            description: text(&value["description"]),
        })
    }

    pub fn allows(&self, used: &Self) -> bool {
        self.id == used.id && (self.kind.is_none() || self.kind == used.kind)
    }
}

/// A payment initiation service provider: its legal name, its brand and its domain.
pub(crate) type Pisp = [Option<String>; 3];

fn pisp(value: &Value) -> Option<Pisp> {
    let names = ["legal_name", "brand_name", "domain_name"].map(|it| text(&value[it]));
    names.iter().any(Option::is_some).then_some(names)
}

/// ISO 8601. With no offset it is in UTC, and a bare date is its first instant plus `within_day_ms`.
fn instant(value: &Value, within_day_ms: i64) -> Option<i64> {
    let text = value.as_str()?;
    parse_ms(text).or_else(|| {
        let start = Offset::UTC
            .to_timestamp(text.parse::<DateTime>().ok()?)
            .ok()?;
        Some(
            start.as_millisecond()
                + if text.contains(['T', 't', ' ']) {
                    0
                } else {
                    within_day_ms
                },
        )
    })
}

/// `Some(None)` for a member that is absent, and `None` for one that cannot be read.
fn optional<T>(value: &Value, read: impl Fn(&Value) -> Option<T>) -> Option<Option<T>> {
    if value.is_null() {
        Some(None)
    } else {
        read(value).map(Some)
    }
}

/// What a closed payment mandate asks for.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Payment {
    pub amount: Amount,
    pub payee: Merchant,
    pub instrument: Instrument,
    pub pisp: Option<Pisp>,
    /// `None` for at once.
    pub execution_ms: Option<i64>,
}

impl Payment {
    pub fn read(closed: &Value) -> Result<Self, Finding> {
        let needs = |what: &str| malformed("payment mandate", format!("it needs {what}"));
        let amount = &closed["payment_amount"];
        Ok(Self {
            amount: Amount::read(&amount["amount"], &amount["currency"]).ok_or_else(|| {
                needs("a payment_amount with a currency, in whole minor units and not negative")
            })?,
            payee: Merchant::read(&closed["payee"]).ok_or_else(|| needs("a payee"))?,
            instrument: Instrument::read(&closed["payment_instrument"])
                .ok_or_else(|| needs("a payment_instrument with an id"))?,
            pisp: pisp(&closed["pisp"]),
            execution_ms: optional(&closed["execution_date"], |it| instant(it, 0))
                .ok_or_else(|| needs("an execution_date in ISO 8601, or none"))?,
        })
    }
}

/// How much sooner than its period a use may come: a job at a fixed local time does, once a year.
pub(crate) const PERIOD_SLACK_MS: i64 = HOUR_MS + SKEW_MS;

/// Each `frequency`, with the fewest days that its period ever has, and how to say it.
const FREQUENCIES: [(&str, i64, &str); 7] = [
    ("ON_DEMAND", 0, "whenever it is needed"),
    ("DAILY", 1, "once a day"),
    ("WEEKLY", 7, "once a week"),
    ("BIWEEKLY", 14, "once in two weeks"),
    ("MONTHLY", 28, "once a month"),
    ("QUARTERLY", 89, "once a quarter"),
    ("ANNUALLY", 365, "once a year"),
];

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Constraint {
    Merchants(Vec<Merchant>),
    Items(Vec<Requirement>),
    Payees(Vec<Merchant>),
    Instruments(Vec<Instrument>),
    Pisps(Vec<Pisp>),
    Range {
        least: Option<Amount>,
        most: Amount,
    },
    Execution {
        not_before_ms: Option<i64>,
        not_after_ms: Option<i64>,
    },
    /// The hash of an open checkout mandate.
    Reference(String),
    Budget(Amount),
    Recurrence {
        gap_ms: i64,
        how_often: String,
        most: Option<i64>,
    },
    /// Its type, which AP2 does not define for this mandate, or whose members cannot be read.
    Unknown(String),
}

/// AP2 gives a budget's `max` no unit, and its SDK and its example have whole units. No payment can
/// use a fraction of a minor unit, so that is dropped.
fn budget(value: &Value) -> Option<Amount> {
    let whole = Money::new(value["max"].as_f64()?, value["currency"].as_str()?);
    let point = whole.value.find('.').unwrap_or(whole.value.len());
    let digits = whole.value.replace('.', "");
    let minor = digits
        .get(..point + exponent(&whole.currency)?)?
        .parse()
        .ok()?;
    Some(Amount {
        minor,
        currency: whole.currency,
    })
}

impl Constraint {
    pub fn read(kind: Kind, value: &Value) -> Self {
        let name = value["type"].as_str().unwrap_or_default();
        Self::known(kind, name, value).unwrap_or_else(|| Self::Unknown(name.into()))
    }

    fn known(kind: Kind, name: &str, value: &Value) -> Option<Self> {
        // A list that is withheld whole allows nothing.
        let allowed = value
            .get("allowed")
            .unwrap_or(const { &Value::Array(Vec::new()) });
        let amount = |it: &Value| Amount::read(it, &value["currency"]);
        Some(match (kind, name) {
            (Kind::Checkout, "checkout.allowed_merchants") => {
                Self::Merchants(list(allowed, Merchant::read)?)
            }
            (Kind::Checkout, "checkout.line_items") => {
                Self::Items(Requirement::read_all(&value["items"])?)
            }
            (Kind::Checkout, _) => return None,
            (_, "payment.allowed_payees") => Self::Payees(list(allowed, Merchant::read)?),
            (_, "payment.allowed_payment_instruments") => {
                Self::Instruments(list(allowed, Instrument::read)?)
            }
            (_, "payment.allowed_pisps") => Self::Pisps(list(allowed, pisp)?),
            (_, "payment.amount_range") => Self::Range {
                least: optional(&value["min"], amount)?,
                most: amount(&value["max"])?,
            },
            (_, "payment.execution_date") => Self::Execution {
                not_before_ms: optional(&value["not_before"], |it| instant(it, 0))?,
                not_after_ms: optional(&value["not_after"], |it| instant(it, DAY_MS - 1))?,
            },
            (_, "payment.reference") => {
                Self::Reference(text(&value["conditional_transaction_id"])?)
            }
            (_, "payment.budget") => Self::Budget(budget(value)?),
            (_, "payment.agent_recurrence") => {
                let (_, days, how_often) = FREQUENCIES
                    .into_iter()
                    .find(|it| value["frequency"] == it.0)?;
                Self::Recurrence {
                    gap_ms: days * DAY_MS,
                    how_often: how_often.into(),
                    most: optional(&value["max_occurrences"], json::integer)?,
                }
            }
            _ => return None,
        })
    }
}
