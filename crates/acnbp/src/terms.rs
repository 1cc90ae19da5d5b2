//! What messages are made of: skills, costs, quality of service and the requester's context.
//!
//! Only members that some rule reads are typed. [`Exact`] keeps the rest as it was signed.

use std::collections::BTreeMap;

use counterfoil_session::time;
use counterfoil_statement::{Did, Digest};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::{
    exact::{Exact, Members},
    parameters::Parameters,
};

/// An RFC 3339 time.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(extend("format" = "date-time"))]
pub struct Time(pub i64);

impl TryFrom<String> for Time {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let time = time::parse_ms(&text).map(Self);
        time.ok_or("expected an RFC 3339 time with its offset")
    }
}

pub fn ms(time: Option<Time>) -> Option<i64> {
    time.map(|time| time.0)
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Skill {
    pub skill_id: String,
    /// A JSON Schema of the skill's input.
    pub parameters_schema: Option<Parameters>,
    /// The ids of skills that this one needs.
    #[serde(default)]
    pub dependencies: Vec<String>,
}

/// Skills, in any order.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(from = "Vec<Exact<Skill>>")]
pub struct SkillSet {
    /// Sorted by id.
    pub skills: Vec<Exact<Skill>>,
}

impl From<Vec<Exact<Skill>>> for SkillSet {
    fn from(mut skills: Vec<Exact<Skill>>) -> Self {
        skills.sort_by(|one, other| one.skill_id.cmp(&other.skill_id));
        Self { skills }
    }
}

pub(crate) fn digests(skills: &[Exact<Skill>]) -> Vec<Digest> {
    skills.iter().map(|skill| skill.digest).collect()
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum PricingModel {
    Fixed,
    PerUnit,
    Tiered,
    Subscription,
    Custom,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Costs {
    pub currency: String,
    pub pricing_model: PricingModel,
    pub fixed_cost: Option<f64>,
    pub per_unit_cost: Option<f64>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[schemars(rename = "Money")]
pub struct Amount {
    pub currency: String,
    pub amount: f64,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Quality {
    pub latency: Option<Latency>,
    pub uptime_percentage: Option<f64>,
    pub throughput: Option<Throughput>,
    pub turnaround_time: Option<Turnaround>,
    pub error_rate: Option<f64>,
    /// A number is compared only with a bound written as `{"min": …}` or `{"max": …}`.
    #[serde(default)]
    #[schemars(with = "Members", extend("default" = {}))]
    pub custom_parameters: BTreeMap<String, Measure>,
}

/// What is compared of a custom measure.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(from = "Value")]
pub enum Measure {
    Number(f64),
    /// Its `min` and its `max`.
    Range([Option<f64>; 2]),
    /// The hash of a string or a boolean.
    Exactly(Digest),
    Other,
}

impl From<Value> for Measure {
    fn from(stated: Value) -> Self {
        match stated {
            Value::Object(_) => Self::Range(["min", "max"].map(|end| stated[end].as_f64())),
            Value::Bool(_) | Value::String(_) => Self::Exactly(Digest::of_json(&stated)),
            _ => stated.as_f64().map_or(Self::Other, Self::Number),
        }
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Latency {
    pub average: Option<f64>,
    pub p95: Option<f64>,
    pub p99: Option<f64>,
    pub unit: TimeUnit,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Throughput {
    pub value: f64,
    pub unit: String,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Turnaround {
    pub value: f64,
    pub unit: TimeUnit,
}

impl Turnaround {
    pub fn ms(&self) -> f64 {
        self.value * self.unit.ms()
    }
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum TimeUnit {
    Ms,
    S,
    Seconds,
    Minutes,
    Hours,
    Days,
}

impl TimeUnit {
    pub fn ms(self) -> f64 {
        match self {
            Self::Ms => 1.0,
            Self::S | Self::Seconds => 1e3,
            Self::Minutes => 60e3,
            Self::Hours => 3_600e3,
            Self::Days => 86_400e3,
        }
    }
}

/// What the requester needs.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Context {
    pub desired_capability_id: String,
    #[serde(default)]
    pub required_skills: Vec<RequiredSkill>,
    /// The least that will do.
    pub quality_of_service_requirements: Option<Quality>,
    /// The most that may be charged.
    pub cost_constraints: Option<Costs>,
    #[serde(default)]
    pub security_requirements: SecurityRequirements,
    #[serde(default)]
    pub contextual_parameters: Members,
    #[serde(default)]
    pub preferred_protocols: Vec<PreferredProtocol>,
    pub execution_deadline: Option<Time>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RequiredSkill {
    /// A skill's id, in which `*` stands for any text.
    pub skill_id_pattern: String,
    /// True by default.
    pub is_mandatory: Option<bool>,
    #[serde(default)]
    pub parameters_constraints: Members,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct SecurityRequirements {
    pub required_compliance: Vec<String>,
    pub required_security_features: Vec<String>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PreferredProtocol {
    pub protocol_name: String,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Attestation {
    pub standard: String,
    /// The last day on which it holds, in UTC.
    pub expiry_date: Option<Date>,
}

/// A date, as YYYY-MM-DD.
#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(extend("format" = "date"))]
pub struct Date {
    pub last_ms: i64,
}

impl TryFrom<String> for Date {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        // 9999-12-31, a common way to say "never", ends after the last time that can be held.
        let date = text.parse::<jiff::civil::Date>();
        let date = date.map_err(|_| "expected a date, as YYYY-MM-DD")?;
        let last_ms = time::parse_ms(&format!("{date}T23:59:59.999Z")).unwrap_or(i64::MAX);
        Ok(Self { last_ms })
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SecurityFeature {
    pub feature_name: String,
}

/// Any further clauses. Two have a meaning to the ledger.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Clauses {
    /// Who is to settle a dispute.
    pub arbiter: Option<Did>,
    /// The most that an abort may claim.
    pub penalty: Option<Amount>,
}
