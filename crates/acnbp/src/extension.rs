//! What the rules read of a protocolExtension, and of the `governance` member beside it.

use std::collections::BTreeSet;

use counterfoil_governance::SecurityProfile;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(from = "Map<String, Value>")]
#[schemars(with = "Map<String, Value>", inline)]
pub struct Extension {
    pub names: Vec<String>,
    version: Option<String>,
    pub modes: Modes,
}

impl From<Map<String, Value>> for Extension {
    fn from(members: Map<String, Value>) -> Self {
        Self {
            names: names(&members),
            version: members.get("version").map(text),
            modes: Modes::of(&members),
        }
    }
}

/// The paper's own members of a protocolExtension, which name no extension.
const FRAME: [&str; 3] = ["version", "extensions", "compatibility"];

/// What the policy asks about. The authors' shapes have none of it.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Footing")]
pub struct StatedGovernance {
    /// Of ACNBP. By default, the `version` in the protocolExtension.
    pub version: Option<String>,
    /// Of the data, such as `sensitive`.
    pub classification: Option<String>,
    /// Safeguards, such as `redaction.pii`.
    pub capabilities: Option<BTreeSet<String>>,
}

fn text(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

fn names(extension: &Map<String, Value>) -> Vec<String> {
    let listed = match extension.get("extensions") {
        None | Some(Value::Null) => Vec::new(),
        Some(Value::Object(named)) => named.keys().cloned().collect(),
        Some(Value::Array(items)) => items
            .iter()
            .map(|item| text(item.get("name").unwrap_or(item)))
            .collect(),
        Some(one) => vec![text(one)],
    };
    let members = extension
        .keys()
        .filter(|name| !FRAME.contains(&name.as_str()));
    members.cloned().chain(listed).collect()
}

pub(crate) fn folded(name: &str) -> String {
    name.trim().to_ascii_lowercase()
}

/// The media types on an agent's card.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Modes {
    input: BTreeSet<String>,
    output: BTreeSet<String>,
}

impl Modes {
    fn of(extension: &Map<String, Value>) -> Self {
        let listed = |name: &str| {
            let card = extension.get("a2aAgentCard").unwrap_or(&Value::Null);
            let modes = card[name].as_array().into_iter().flatten();
            modes.filter_map(Value::as_str).map(folded).collect()
        };
        Self {
            input: listed("defaultInputModes"),
            output: listed("defaultOutputModes"),
        }
    }

    /// Whether one agent reads none of the media types that the other writes.
    pub fn clash(&self, other: &Self) -> bool {
        let apart = |sent: &BTreeSet<String>, read: &BTreeSet<String>| {
            let definite = |modes: &BTreeSet<String>| {
                !modes.is_empty() && !modes.iter().any(|mode| mode.contains('*'))
            };
            definite(sent) && definite(read) && sent.is_disjoint(read)
        };
        apart(&self.output, &other.input) || apart(&other.output, &self.input)
    }
}

impl StatedGovernance {
    /// To state no capabilities is to have none, or silence would pass any policy.
    pub fn profile(&self, extension: &Extension) -> SecurityProfile {
        SecurityProfile {
            versions: Vec::from_iter(self.version.clone().or_else(|| extension.version.clone())),
            classification: self.classification.clone(),
            capabilities: Some(self.capabilities.clone().unwrap_or_default()),
            extensions: extension.names.clone(),
        }
    }
}
