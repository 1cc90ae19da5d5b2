//! Alerts as the API shows them.

use counterfoil_statement::{Did, Digest, EntryIndex, Protocol, SessionKey, SessionRef, Severity};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};

use crate::alert::{
    matter::Matter,
    raised::{Alert, AlertId},
    title::title,
};

impl Alert {
    pub fn title(&self) -> String {
        title(&self.code)
    }

    /// How its matter ended, if it is one that can.
    pub fn ending(&self) -> Option<&'static str> {
        Matter::of(&self.code).map(Matter::ending)
    }

    pub fn is_of_dispute(&self) -> bool {
        let words = ["DISPUTE", "COMPLAINT", "CLOSING", "TIME_EXTENDED"];
        self.session.is_some() && words.iter().any(|it| self.code.contains(it))
    }
}

/// For the caller: another side's acknowledgement does not count. One that is settled is `acknowledged`.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    ToSchema,
    strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum AlertStatus {
    Open,
    Acknowledged,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Acknowledgement {
    pub entry: EntryIndex,
    pub time_ms: i64,
    pub signer: Did,
    pub note: Option<String>,
}

/// The later entry that ended what an alert warned of.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AlertSettlement {
    pub entry: EntryIndex,
    pub time_ms: i64,
    pub detail: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AlertIncident {
    pub agent: Did,
    pub id: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum AlertOrder {
    #[default]
    Newest,
    /// By severity, and then the newest first.
    Worst,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AlertView {
    pub id: AlertId,
    /// An acknowledgement gives it as `alert_hash`.
    pub hash: Option<Digest>,
    pub status: AlertStatus,
    pub severity: Severity,
    pub code: String,
    /// The code in words.
    #[serde(default)]
    pub title: String,
    pub detail: String,
    /// The entry whose finding it is.
    pub entry: EntryIndex,
    /// Arrival, in milliseconds since 1970.
    pub time_ms: i64,
    pub protocol: Protocol,
    #[serde(rename = "type")]
    pub kind: String,
    /// Who deposited the statement.
    pub signer: Did,
    pub session: Option<SessionKey>,
    pub parties: Option<SessionRef>,
    /// Whether it is about that session's dispute.
    #[serde(default)]
    pub of_dispute: bool,
    pub incident: Option<AlertIncident>,
    /// What an attempt that failed authentication said of itself. Nobody is known to have said it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claim: Option<Value>,
    pub acknowledgements: Vec<Acknowledgement>,
    pub settled: Option<AlertSettlement>,
    /// Whether it is open, and the caller's role may acknowledge it.
    #[serde(default)]
    pub can_acknowledge: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct AlertQuery {
    #[param(inline)]
    pub status: Option<AlertStatus>,
    /// Only this severity and above.
    pub severity: Option<Severity>,
    /// Only findings with this code.
    pub code: Option<String>,
    pub session: Option<SessionKey>,
    /// Only those that concern this DID.
    pub party: Option<Did>,
    /// `newest` first by default.
    #[param(inline)]
    pub order: Option<AlertOrder>,
    /// The `next` of the page before.
    pub cursor: Option<AlertId>,
    /// 50 by default.
    #[param(minimum = 1, maximum = 1000)]
    pub limit: Option<usize>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AlertPage {
    pub alerts: Vec<AlertView>,
    /// Null on the last page. Under a narrow filter, a page before the last may be short or empty.
    pub next: Option<AlertId>,
}
