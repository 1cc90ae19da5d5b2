//! Serious incidents, and the time within which Article 73 of the EU AI Act has them reported.
//!
//! The outer limit is whole days of 24 hours from the awareness that the signer states. Within it,
//! the report is due at once when a causal link is likely, or for a death suspected. The ledger
//! cannot know those times, nor that an authority received a report.

use counterfoil_session::{Moment, time::DAY_MS};
use counterfoil_statement::{Did, EntryIndex, SessionKey};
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

    pub fn words(self) -> &'static str {
        match self {
            Self::Widespread => "A widespread infringement",
            Self::CriticalInfrastructure => "A disruption of critical infrastructure",
            Self::Death => "A person's death",
            Self::Other => "Another serious incident",
        }
    }

    /// Article 73(3) wants these reported at once, whether or not a causal link has been found.
    fn needs_no_link(self) -> bool {
        matches!(self, Self::Widespread | Self::CriticalInfrastructure)
    }

    /// What `linked_at` is the time of: Article 73(4) for a death, and otherwise 73(2).
    pub fn link(self) -> &'static str {
        match self {
            Self::Death => "suspected",
            _ => "found reasonably likely",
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
    /// When a causal link to the system was found reasonably likely, or for a death first suspected.
    /// The report is then due at once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub linked_at: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sessions: Vec<SessionKey>,
}

/// An incident has been reported. A partial report meets the deadline, and leaves the incident open.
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
    /// The date of that report.
    pub completed_ms: Option<i64>,
    /// The entry that first recorded a complete report. Until then the incident is open.
    pub closed: Option<Moment>,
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
}

/// What is left to do about an incident.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = IncidentProgress)]
pub enum Progress {
    /// A first or a complete report is still to come.
    #[default]
    Pending,
    /// A first report is due at once, or overdue.
    Urgent,
    Done,
    DoneLate,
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

    /// Whether the log lacked its complete report at any time from `start_ms` on.
    pub fn was_open_since(&self, start_ms: i64) -> bool {
        self.closed.is_none_or(|it| it.time_ms >= start_ms)
    }

    /// In words, as of `time_ms`.
    pub fn status(&self, time_ms: i64) -> &'static str {
        self.standing(time_ms).0
    }

    pub fn progress(&self, time_ms: i64) -> Progress {
        self.standing(time_ms).1
    }

    fn standing(&self, time_ms: i64) -> (&'static str, Progress) {
        let is_late = self.reported_ms.unwrap_or(time_ms) > self.deadline_ms;
        let is_due = self.linked_ms.is_some() || self.class.needs_no_link();
        match (self.reported_ms, self.complete, is_late) {
            (None, _, true) => ("overdue", Progress::Urgent),
            (None, ..) if is_due => ("due now", Progress::Urgent),
            (None, ..) => ("not yet reported", Progress::Pending),
            (Some(_), false, false) => ("reported in part", Progress::Pending),
            (Some(_), false, true) => ("reported in part, late", Progress::Pending),
            (Some(_), true, false) => ("reported in time", Progress::Done),
            (Some(_), true, true) => ("reported late", Progress::DoneLate),
        }
    }
}
