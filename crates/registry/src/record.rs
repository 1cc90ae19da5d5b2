//! What an agent says of itself, and the bounds within which it may.

use std::collections::BTreeMap;

use counterfoil_reputation::{Attribute, Offer, Price, SecurityLevel};
use counterfoil_session::time;
use counterfoil_statement::json::{self, Raw};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use crate::name::{Name, label};

/// A search reads many records, so each must be small.
const RECORD_BYTES: usize = 32 * 1024;

/// Each is a row that the writer must write.
pub(crate) const TERMS: usize = 1_024;

const CAPABILITIES: usize = 128;

const KEYWORD_BYTES: usize = 128;

const SCHEMES: [&str; 6] = ["https", "http", "wss", "ws", "grpcs", "grpc"];

/// The agent's own claim. Its id is the DID that signed it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AgentRecord {
    /// Unique: one DNS label, or the domain of the agent's did:web.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<Name>,
    /// For people. Anyone may use any title.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub title: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub description: String,
    /// Of the agent's own software.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub version: String,
    pub capabilities: Vec<Capability>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    /// Where it is reached, the preferred place first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub location: Vec<Endpoint>,
    /// The versions that it speaks of each protocol.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub protocols: BTreeMap<String, Vec<String>>,
    pub security_level: SecurityLevel,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub credentials: Vec<ClaimedCredential>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(value_type = BTreeMap<String, serde_json::Value>)]
    pub metadata: BTreeMap<String, Raw>,
}

/// One offer. A record may have several of one name, such as a fast one and a cheap one.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = AgentCapability)]
pub struct Capability {
    pub name: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub description: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    /// What constraints are checked against.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub attributes: BTreeMap<String, Attribute>,
    pub cost: Option<Price>,
    /// How long the task takes.
    pub seconds: Option<u64>,
    /// From 0 to 1, such as a guaranteed accuracy.
    pub quality: Option<f64>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = AgentEndpoint)]
pub struct Endpoint {
    /// The ledger never connects to it.
    pub url: String,
    /// How it is spoken to, such as `rest` or `jsonrpc`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub interface: Option<String>,
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ClaimedCredential {
    pub name: String,
    pub issuer: Option<String>,
    /// RFC 3339.
    pub expires: Option<String>,
}

impl Capability {
    pub fn named(name: &str) -> Self {
        let name = name.to_owned();
        Self {
            name,
            ..Self::default()
        }
    }

    pub fn offer(&self) -> Offer {
        Offer {
            capability: self.name.clone(),
            attributes: self.attributes.clone(),
            cost: self.cost.clone(),
            seconds: self.seconds,
            quality: self.quality,
        }
    }

    fn check(&self) -> Result<(), String> {
        keywords("name", [&self.name])?;
        keywords("tags", &self.tags)?;
        keywords("attributes", self.attributes.keys())?;
        keywords("cost.currency", self.cost.iter().map(|it| &it.currency))?;
        if self.cost.as_ref().is_some_and(|cost| cost.amount < 0.0) {
            return Err("cost.amount may not be negative".into());
        }
        if self.quality.is_some_and(|it| !(0.0..=1.0).contains(&it)) {
            return Err("quality must be from 0 to 1".into());
        }
        Ok(())
    }
}

impl Endpoint {
    /// `None` unless it is a URL that a record may hold.
    pub(crate) fn parsed(&self) -> Option<Url> {
        // The parser would drop these in silence, and another reader's might not.
        let is_hidden = |c: char| c.is_whitespace() || c.is_control() || c == '\\';
        Url::parse(&self.url).ok().filter(|url| {
            SCHEMES.contains(&url.scheme())
                && url.has_host()
                && url.username().is_empty()
                && url.password().is_none()
                && !self.url.contains(is_hidden)
        })
    }
}

/// A comma parts keywords in a query and in a TXT record.
pub(crate) fn keywords<'a>(
    member: &str,
    texts: impl IntoIterator<Item = &'a String>,
) -> Result<(), String> {
    let is_keyword = |text: &String| {
        !text.trim().is_empty()
            && text.len() <= KEYWORD_BYTES
            && !text.contains(|c: char| c.is_control() || c == ',')
    };
    match texts.into_iter().all(is_keyword) {
        true => Ok(()),
        false => Err(format!(
            "{member} takes 1 to {KEYWORD_BYTES} bytes of text, with no comma or control character"
        )),
    }
}

pub(crate) fn instant(member: &str, text: &str) -> Result<i64, String> {
    time::parse_ms(text)
        .ok_or_else(|| format!("{member} must be an RFC 3339 time, such as 2027-01-31T09:00:00Z"))
}

impl AgentRecord {
    /// The error names the member at fault, and quotes nothing.
    pub fn check(&self) -> Result<(), String> {
        let within = |what: &str, count: usize, limit: usize| match count <= limit {
            true => Ok(()),
            false => Err(format!("it has {count} {what}, and the limit is {limit}")),
        };
        within("bytes", json::canonical(self).len(), RECORD_BYTES)?;
        within("capabilities", self.capabilities.len(), CAPABILITIES)?;
        let terms = self.terms().len();
        within("different words, tags and attribute values", terms, TERMS)?;
        keywords("tags", &self.tags)?;
        keywords("protocols", self.protocols.keys())?;
        keywords("protocols", self.protocols.values().flatten())?;
        for (at, capability) in self.capabilities.iter().enumerate() {
            let checked = capability.check();
            checked.map_err(|cause| format!("capabilities[{at}].{cause}"))?;
        }
        for (at, credential) in self.credentials.iter().enumerate() {
            keywords(&format!("credentials[{at}].name"), [&credential.name])?;
            if let Some(expires) = &credential.expires {
                instant(&format!("credentials[{at}].expires"), expires)?;
            }
        }
        for (at, endpoint) in self.location.iter().enumerate() {
            keywords(&format!("location[{at}].interface"), &endpoint.interface)?;
            if endpoint.parsed().is_none() {
                return Err(format!(
                    "location[{at}].url must be a URL with a host, no user or password, and one of the schemes {}",
                    SCHEMES.join(", ")
                ));
            }
        }
        Ok(())
    }

    /// From its name, its first protocol, its first capability and its version.
    pub fn ans_name(&self) -> Option<String> {
        let is_spelt = |text: &&String| !label(text).is_empty();
        let protocol = self.protocols.keys().find(is_spelt);
        let capability = self.capabilities.iter().map(|it| &it.name).find(is_spelt);
        Some(self.name.as_ref()?.in_ans(
            protocol.map_or("ans", String::as_str),
            capability.map_or("default", String::as_str),
            &self.version,
        ))
    }
}
