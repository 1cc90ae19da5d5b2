//! The registry as the API shows it.

use std::collections::BTreeMap;

use counterfoil_statement::{Did, EntryIndex};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{
    record::AgentRecord,
    registration::{Attestation, Registration},
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RegistrationView {
    pub did: Did,
    /// Made by the ledger from the record, if that has a name.
    pub ans_name: Option<String>,
    /// What the agent says of itself. Of this, the ledger has checked only the name.
    pub record: AgentRecord,
    /// The operator's word on its credentials.
    pub attested: BTreeMap<String, Attestation>,
    /// The entry that holds the record as the agent signed it.
    pub entry: EntryIndex,
    pub updated_ms: i64,
    pub expires_ms: i64,
    /// Its last heartbeat since this server started. It is not in the log.
    pub last_seen_ms: Option<i64>,
}

impl RegistrationView {
    pub fn new(registration: &Registration, last_seen_ms: Option<i64>) -> Self {
        Self {
            did: registration.did.clone(),
            ans_name: registration.record.ans_name(),
            record: AgentRecord::clone(&registration.record),
            attested: registration.attested.clone(),
            entry: registration.updated.entry,
            updated_ms: registration.updated.time_ms,
            expires_ms: registration.expires_ms,
            last_seen_ms,
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RegistryPage {
    pub agents: Vec<RegistrationView>,
    /// Pass it back as `cursor`. Only its absence ends the list: a page may be short, or empty.
    pub next: Option<u64>,
    /// On an empty first page, up to 5 capabilities that share a word with `capability` or `text`,
    /// best first. Agents wrote these names.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub suggestions: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Heartbeat {
    pub last_seen_ms: i64,
    /// A heartbeat does not move it; a `renew` does.
    pub expires_ms: i64,
}

/// A record must meet all that is given.
#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct RegistryQuery {
    /// A capability's name. If no listed agent offers that, the words of a task, which one offer must have.
    pub capability: Option<String>,
    /// Tags, with commas between.
    pub tag: Option<String>,
    /// Words in any order, with case, accents and English endings aside.
    pub text: Option<String>,
    /// A JSON object, as in a screening: `{"to": "fr", "pages": {"min": 50}}`.
    pub constraints: Option<String>,
    /// A name or an ANS name.
    pub name: Option<String>,
    pub protocol: Option<String>,
    /// As in `metadata.model_info.provider`.
    pub model_provider: Option<String>,
    /// Only agents whose last heartbeat is at most this old.
    pub seen_within_seconds: Option<u32>,
    pub cursor: Option<u64>,
    /// 1 to 1,000. 50 by default.
    pub limit: Option<usize>,
}

impl RegistryQuery {
    /// What to base suggestions on. It is blank after the first page.
    pub fn words_sought(&self) -> String {
        let is_first = self.cursor.unwrap_or(0) == 0;
        let given = self
            .capability
            .iter()
            .chain(&self.text)
            .filter(|_| is_first);
        Vec::from_iter(given.map(String::as_str)).join(" ")
    }
}
