//! Serious incidents, and the time within which Article 73 of the EU AI Act has them reported.
//!
//! The ledger counts whole days of 24 hours from the awareness that the signer states. It cannot
//! know that time, nor that an authority received a report.

use counterfoil_session::time::{self, DAY_MS};
use counterfoil_statement::{Did, EntryIndex, Finding, SessionKey, Severity};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    ToSchema,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Class {
    /// A widespread infringement: 2 days.
    Widespread,
    /// A disruption of critical infrastructure: 2 days.
    CriticalInfrastructure,
    /// 10 days.
    Death,
    /// Any other serious incident: 15 days.
    Other,
}

impl Class {
    pub fn days(self) -> i64 {
        match self {
            Self::Widespread | Self::CriticalInfrastructure => 2,
            Self::Death => 10,
            Self::Other => 15,
        }
    }
}

/// An agent's system has had a serious incident. Stating the same `id` again corrects it.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Incident {
    pub agent: Did,
    /// The organisation's own reference.
    pub id: String,
    pub class: Class,
    /// When the organisation became aware of it, in RFC 3339.
    pub aware_at: String,
    /// When a causal link to the system was found to be reasonably likely.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub linked_at: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sessions: Vec<SessionKey>,
}

/// An incident has been reported. The first report meets the deadline, even a partial one.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct IncidentReport {
    pub agent: Did,
    pub id: String,
    /// In RFC 3339.
    pub reported_at: String,
    /// The authority, or for a deployer the provider.
    pub recipient: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub partial: bool,
}

/// What happened, in free text. It is a message of its own so that an export can leave it out.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct IncidentNote {
    pub agent: Did,
    pub id: String,
    pub text: String,
}

/// How near an unreported incident is to its deadline.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, ToSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Open,
    LastDay,
    Overdue,
}

/// The ledger states that an unreported incident has reached a stage.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct IncidentDeadline {
    pub agent: Did,
    pub id: String,
    pub stage: Stage,
}

/// An incident as it stands. Times are in milliseconds since 1970.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Tracked {
    pub id: String,
    pub class: Class,
    /// The entry that first stated it, and that entry's arrival.
    pub entry: EntryIndex,
    pub stated_ms: i64,
    pub aware_ms: i64,
    pub linked_ms: Option<i64>,
    pub deadline_ms: i64,
    pub sessions: Vec<SessionKey>,
    /// Of the first report.
    pub reported_ms: Option<i64>,
    pub recipient: Option<String>,
    /// Whether a report that is not partial has been stated.
    pub complete: bool,
    /// The last stage that has raised an alert.
    pub alerted: Stage,
}

impl Stage {
    pub(crate) fn at(deadline_ms: i64, time_ms: i64) -> Self {
        match deadline_ms - time_ms {
            ..0 => Self::Overdue,
            0..DAY_MS => Self::LastDay,
            _ => Self::Open,
        }
    }

    pub(crate) fn alert(self, deadline_ms: i64) -> Option<Finding> {
        let (code, tense, severity) = match self {
            Self::Open => return None,
            Self::LastDay => ("INCIDENT_DUE", "is due within a day,", Severity::High),
            Self::Overdue => ("INCIDENT_OVERDUE", "was due", Severity::Critical),
        };
        let deadline = time::format_ms(deadline_ms);
        let detail = format!("The incident's report {tense} by {deadline}, and none is recorded.");
        Some(Finding::new(code, detail).alerting(severity))
    }
}

impl Tracked {
    /// When it reaches a stage that has raised no alert yet.
    pub(crate) fn next_alert_ms(&self) -> Option<i64> {
        match (self.reported_ms, self.alerted) {
            (None, Stage::Open) => Some(self.deadline_ms - DAY_MS + 1),
            (None, Stage::LastDay) => Some(self.deadline_ms + 1),
            _ => None,
        }
    }

    /// In words, as of `time_ms`.
    pub fn status(&self, time_ms: i64) -> &'static str {
        match (self.reported_ms, Stage::at(self.deadline_ms, time_ms)) {
            (Some(reported_ms), _) if reported_ms > self.deadline_ms => "reported late",
            (Some(_), _) => "reported in time",
            (None, Stage::Overdue) => "overdue",
            (None, _) => "not yet reported",
        }
    }
}
