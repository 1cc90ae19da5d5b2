//! The answer to a screening. Its sentences quote the request, and never an agent's own text.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::event::AsOf;
use crate::score::{Assessment, Chance, Score};
use crate::stake::Price;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Screening {
    /// Best first.
    pub shortlist: Vec<Shortlisted>,
    /// How many passed every phase, on the shortlist or below it.
    pub eligible: usize,
    /// In order of DID, and at most 1,000.
    pub excluded: Vec<Excluded>,
    pub excluded_count: usize,
    /// Revoked agents are counted, and never named.
    pub revoked_count: usize,
    /// So are quarantined ones.
    pub quarantined_count: usize,
    pub as_of: AsOf,
}

/// What an agent's record in the registry calls it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = RegisteredNames)]
pub struct Names {
    /// No other agent holds it.
    pub name: Option<String>,
    /// Its own text. Anyone may use any title.
    pub title: Option<String>,
}

impl Names {
    /// What to call it beside its DID. A title is quoted, so that it cannot pose as another's name.
    pub fn label(&self) -> Option<String> {
        let quoted = || self.title.as_ref().map(|it| format!("“{it}”"));
        self.name.clone().or_else(quoted)
    }
}

/// A saved screening of formula 1 lacks the members that have a default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Shortlisted {
    pub did: String,
    #[serde(flatten)]
    pub names: Names,
    /// Its own name for the offer that was ranked.
    pub capability: Option<String>,
    /// An unfavourable agent ranks last, unless reputation's weight is 0.
    pub assessment: Assessment,
    /// These three are those of its score.
    #[serde(default)]
    #[schema(required)]
    pub explanation: String,
    #[serde(default)]
    #[schema(required)]
    pub chance: Chance,
    #[serde(default)]
    #[schema(required)]
    pub exposure: Price,
    /// The weighted mean of the phases' values, discounted as far as its record falls short of the stake.
    pub total: f64,
    pub phases: Vec<PhaseResult>,
    /// Over all of its deals. Null if there is too little evidence.
    pub reputation: Option<Score>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Excluded {
    pub did: String,
    #[serde(flatten)]
    pub names: Names,
    /// The most that its record supports having at stake.
    #[serde(default)]
    #[schema(required)]
    pub exposure: Price,
    /// Every requirement that it failed.
    pub reasons: Vec<Exclusion>,
    pub phases: Vec<PhaseResult>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Exclusion {
    pub phase: Phase,
    pub code: ExclusionCode,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ExclusionCode {
    CapabilityMissing,
    ConstraintUnmet,
    SecurityLevelTooLow,
    CredentialMissing,
    CredentialLapsed,
    CredentialUnverified,
    TooLittleEvidence,
    ReputationTooLow,
    CostUnknown,
    OverBudget,
    TimeUnknown,
    TooSlow,
    RiskTooHigh,
    ChanceTooHigh,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = ScreeningPhase)]
pub enum Phase {
    Compatibility,
    Security,
    Reputation,
    CostBenefit,
    Risk,
}

/// What a phase's value rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = PhaseBasis)]
pub enum Basis {
    OwnClaim,
    Ledger,
    TooLittleEvidence,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PhaseResult {
    pub phase: Phase,
    pub passed: bool,
    /// From 0 to 1; more is better.
    pub value: f64,
    pub basis: Basis,
}
