//! What a requester asks of a screening. An unknown member is refused, so that a typo
//! cannot drop a requirement.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::candidate::{Attribute, SecurityLevel};
use crate::stake::Price;

/// The longest shortlist, list of exclusions and list of named candidates.
pub const MAX_LISTED: usize = 1000;
/// Each agent that an asker trusts is looked up for each question.
pub const MAX_TRUSTED: usize = 16;
/// In any currency. JSON holds whole numbers exactly only a little further.
const MAX_STAKE: f64 = 1e15;
/// Each requirement is checked against each candidate, so their number is bounded.
const MAX_REQUIREMENTS: usize = 64;
/// A requirement's name is repeated in the reason for each exclusion.
const MAX_NAME_BYTES: usize = 256;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ScreeningRequest {
    /// Its name or, if nobody offers one of that name, words that describe it. Needed unless
    /// `candidates` are named.
    pub capability: Option<String>,
    /// What you lose if the deal goes wrong. Small deals do not vouch for a large stake, and a
    /// newcomer can win a small one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stake: Option<Price>,
    /// The DIDs whose experience counts nearly as your own. Each must have agreed to share it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub trusts: Vec<String>,
    /// The DIDs to screen. If absent, the registry's providers of the capability.
    pub candidates: Option<Vec<String>>,
    /// What an offer's attributes must meet.
    pub constraints: BTreeMap<String, Constraint>,
    /// The same, but these only rank.
    pub preferences: BTreeMap<String, Constraint>,
    pub security: SecurityRequirement,
    /// The least `earned` over all of the agent's deals. Above 0, it bars newcomers.
    pub min_earned: Option<f64>,
    /// The least `score`. An agent with too little evidence does not meet it.
    pub min_score: Option<f64>,
    pub max_cost: Option<Price>,
    pub max_seconds: Option<u64>,
    /// The greatest share of the agent's evidence that may be against it.
    pub max_risk: Option<f64>,
    /// The greatest chance, from 0 to 1, that the deal goes wrong.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_chance: Option<f64>,
    pub weights: Weights,
    /// The length of the shortlist.
    pub limit: usize,
}

impl Default for ScreeningRequest {
    fn default() -> Self {
        Self {
            capability: None,
            stake: None,
            trusts: Vec::new(),
            candidates: None,
            constraints: BTreeMap::new(),
            preferences: BTreeMap::new(),
            security: SecurityRequirement::default(),
            min_earned: None,
            min_score: None,
            max_cost: None,
            max_seconds: None,
            max_risk: None,
            max_chance: None,
            weights: Weights::default(),
            limit: 10,
        }
    }
}

/// A value that an attribute must equal or, if the attribute is a list, hold; or a range.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, ToSchema)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "a constraint is a string, a number, a boolean, a list of strings, or an object with min or max"
)]
#[schema(as = ScreeningConstraint)]
pub enum Constraint {
    Is(Attribute),
    Within { min: Option<f64>, max: Option<f64> },
}

impl Constraint {
    pub fn is_met_by(&self, attribute: &Attribute) -> bool {
        match (self, attribute) {
            (Self::Within { min, max }, Attribute::Number(value)) => {
                min.is_none_or(|min| *value >= min) && max.is_none_or(|max| *value <= max)
            }
            (Self::Within { .. }, _) => false,
            (Self::Is(wanted), _) => match wanted.texts().zip(attribute.texts()) {
                Some((wanted, held)) => wanted
                    .iter()
                    .all(|text| held.iter().any(|other| same_name(text, other))),
                None => wanted == attribute,
            },
        }
    }
}

pub(super) fn same_name(one: &str, other: &str) -> bool {
    one.trim().eq_ignore_ascii_case(other.trim())
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SecurityRequirement {
    pub min_level: SecurityLevel,
    /// Credentials that must be held, unexpired and unrevoked.
    pub credentials: Vec<String>,
    /// Do not take the agent's own word for them.
    pub verified_only: bool,
}

/// How much each phase counts. Only the ratios matter.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[schema(as = ScreeningWeights)]
pub struct Weights {
    pub compatibility: f64,
    pub security: f64,
    pub reputation: f64,
    pub cost_benefit: f64,
    pub risk: f64,
}

impl Default for Weights {
    fn default() -> Self {
        Self {
            compatibility: 0.2,
            security: 0.2,
            reputation: 0.3,
            cost_benefit: 0.15,
            risk: 0.15,
        }
    }
}

impl Weights {
    pub(super) fn by_phase(&self) -> [f64; 5] {
        [
            self.compatibility,
            self.security,
            self.reputation,
            self.cost_benefit,
            self.risk,
        ]
    }
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ScreeningError {
    #[error("a screening needs a capability or a list of candidates")]
    NothingAsked,
    #[error("{what} is {value}, and must be from {min} to {max}")]
    OutOfRange {
        what: &'static str,
        value: f64,
        min: f64,
        max: f64,
    },
    #[error("the stake is {0}, and must be above 0 and at most {MAX_STAKE}")]
    Stake(f64),
    #[error("a stake needs both its amount and its currency")]
    StakeWithoutCurrency,
    #[error("the weights are {0:?}: none may be negative, and their sum must be above 0")]
    Weights([f64; 5]),
    #[error("the range of {name:?} needs a min or a max, and min may not be above max")]
    EmptyRange { name: String },
}

impl ScreeningRequest {
    pub fn without_candidates(&self) -> Self {
        Self {
            candidates: None,
            ..self.clone()
        }
    }

    /// [`screen`](super::screen) does this too. Call it to refuse before reading the registry.
    pub fn check(&self) -> Result<(), ScreeningError> {
        let is_blank = |name: &str| name.trim().is_empty();
        if (self.capability.as_deref()).map_or(self.candidates.is_none(), is_blank) {
            return Err(ScreeningError::NothingAsked);
        }
        let weights = self.weights.by_phase();
        let sum: f64 = weights.iter().sum();
        if weights.iter().any(|weight| *weight < 0.0) || !sum.is_normal() {
            return Err(ScreeningError::Weights(weights));
        }
        let mut requirements = self.security.credentials.len();
        for (name, constraint) in self.constraints.iter().chain(&self.preferences) {
            requirements += match *constraint {
                Constraint::Is(Attribute::List(ref texts)) => texts.len().max(1),
                Constraint::Within { min, max }
                    if min.or(max).is_none() || min.zip(max).is_some_and(|(a, b)| a > b) =>
                {
                    return Err(ScreeningError::EmptyRange { name: name.clone() });
                }
                _ => 1,
            };
        }
        let names = (self.constraints.keys().chain(self.preferences.keys()))
            .chain(&self.security.credentials)
            .chain(&self.capability);
        let longest = names.map(String::len).max().unwrap_or(0);
        let named = self.candidates.as_ref().map_or(0, Vec::len);
        for (what, value, min, max) in [
            ("limit", self.limit, 1, MAX_LISTED),
            ("the number of candidates", named, 0, MAX_LISTED),
            (
                "the number of requirements",
                requirements,
                0,
                MAX_REQUIREMENTS,
            ),
            ("the length of a name in bytes", longest, 0, MAX_NAME_BYTES),
        ] {
            within(what, Some(value as f64), min as f64, max as f64)?;
        }
        within("min_earned", self.min_earned, 0.0, 1.0)?;
        within("min_score", self.min_score, 0.0, 1.0)?;
        within("max_risk", self.max_risk, 0.0, 1.0)?;
        within("max_chance", self.max_chance, 0.0, 1.0)?;
        check_question(self.stake.as_ref(), &self.trusts)?;
        let budget = self.max_cost.as_ref().map(|price| price.amount);
        within("max_cost.amount", budget, 0.0, f64::INFINITY)
    }
}

/// What a screening and a question about one agent have in common.
pub(crate) fn check_question(
    stake: Option<&Price>,
    trusts: &[String],
) -> Result<(), ScreeningError> {
    let (named, most) = (trusts.len() as f64, MAX_TRUSTED as f64);
    within(
        "the number of agents that you trust",
        Some(named),
        0.0,
        most,
    )?;
    match stake.map(|it| it.amount) {
        Some(amount) if !(amount > 0.0 && amount <= MAX_STAKE) => {
            Err(ScreeningError::Stake(amount))
        }
        _ => Ok(()),
    }
}

fn within(
    what: &'static str,
    value: Option<f64>,
    min: f64,
    max: f64,
) -> Result<(), ScreeningError> {
    match value {
        Some(value) if !(min..=max).contains(&value) => Err(ScreeningError::OutOfRange {
            what,
            value,
            min,
            max,
        }),
        _ => Ok(()),
    }
}
