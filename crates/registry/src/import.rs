//! A record from a file: one of our own, an A2A agent card (<https://a2a-protocol.org>, 0.2 to 1.0)
//! or an ACDP registration. Of the last two only the members named here are taken, so whatever
//! else such a file holds never reaches the log. A card's signatures are not checked.

use std::collections::BTreeMap;

use counterfoil_reputation::Attribute;
use counterfoil_statement::{Did, json};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    name::Name,
    record::{AgentRecord, Capability, Endpoint},
};

#[derive(Deserialize)]
struct Card {
    name: String,
    skills: Vec<Skill>,
    #[serde(flatten)]
    preferred: Interface,
    #[serde(default)]
    description: String,
    #[serde(default)]
    version: String,
    #[serde(default, alias = "supportedInterfaces")]
    supported_interfaces: Vec<Interface>,
    #[serde(default, alias = "additionalInterfaces")]
    additional_interfaces: Vec<Interface>,
    #[serde(default, alias = "defaultInputModes")]
    default_input_modes: Vec<String>,
    #[serde(default, alias = "defaultOutputModes")]
    default_output_modes: Vec<String>,
    #[serde(default)]
    capabilities: BTreeMap<String, Value>,
    #[serde(alias = "documentationUrl")]
    documentation_url: Option<Value>,
    provider: Option<Value>,
}

#[derive(Deserialize)]
struct Interface {
    url: Option<String>,
    #[serde(alias = "protocolBinding", alias = "transport")]
    #[serde(alias = "preferredTransport", alias = "preferred_transport")]
    protocol_binding: Option<String>,
    #[serde(alias = "protocolVersion")]
    protocol_version: Option<String>,
}

#[derive(Deserialize)]
struct Skill {
    id: String,
    name: Option<String>,
    description: Option<String>,
    #[serde(default)]
    tags: Vec<String>,
    #[serde(default, alias = "inputModes")]
    input_modes: Vec<String>,
    #[serde(default, alias = "outputModes")]
    output_modes: Vec<String>,
}

#[derive(Deserialize)]
struct Acdp {
    id: String,
    name: String,
    capabilities: Vec<String>,
    interfaces: BTreeMap<String, String>,
    #[serde(default)]
    description: String,
    #[serde(default)]
    version: String,
    #[serde(default)]
    protocols: Vec<String>,
    host: Option<String>,
    port: Option<u16>,
}

/// The members of an ACDP registration that are kept in `metadata`, and served back from there.
pub(crate) const ACDP_METADATA: [&str; 4] = ["acdp_version", "endpoints", "model_info", "owner"];

impl AgentRecord {
    /// `did` is the agent that will sign it. The result is not yet [checked](Self::check).
    pub fn import(mut file: Value, did: &Did) -> Result<Self, String> {
        // As this registry and ACDP's answer a look-up.
        if let Some(wrapper) = ["record", "agent"].iter().find(|it| file[it].is_object()) {
            file = file[wrapper].take();
        }
        if !file.is_object() || file.get("agents").is_some() {
            return Err("it must describe one agent, as a JSON object".into());
        }
        let has = |members: &[&str]| members.iter().any(|it| file.get(it).is_some());
        if has(&["skills", "url", "supportedInterfaces"]) {
            let card = json::view::<Card>(&without_nulls(file));
            let card = card.map_err(|cause| format!("as an A2A agent card, {cause}"))?;
            Ok(card.into_record())
        } else if has(&["id", "interfaces"]) {
            let record = Acdp::read(&without_nulls(file), did);
            record.map_err(|cause| format!("as an ACDP registration, {cause}"))
        } else {
            json::view(&file).map_err(|cause| format!("as a registry record, {cause}"))
        }
    }
}

/// SDKs write an absent member as null.
fn without_nulls(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        Value::Object(members) => {
            let members = members.into_iter().filter(|(_, it)| !it.is_null());
            members
                .map(|(name, it)| (name, without_nulls(it)))
                .collect()
        }
        other => other,
    }
}

impl Card {
    fn into_record(self) -> AgentRecord {
        let (mut location, mut versions) = (Vec::new(), Vec::new());
        let interfaces = self
            .supported_interfaces
            .into_iter()
            .chain([self.preferred]);
        for interface in interfaces.chain(self.additional_interfaces) {
            versions.extend(interface.protocol_version);
            let Some(url) = interface.url else { continue };
            let binding = interface.protocol_binding.as_deref().unwrap_or("JSONRPC");
            let endpoint = Endpoint {
                url: match binding.eq_ignore_ascii_case("grpc") && !url.contains("://") {
                    true => format!("grpc://{}", url.trim()),
                    false => url.trim().to_owned(),
                },
                interface: Some(binding.to_ascii_lowercase()),
            };
            if !location.contains(&endpoint) {
                location.push(endpoint);
            }
        }
        versions.sort();
        versions.dedup();
        let capability = |skill: Skill| {
            let mut attributes = BTreeMap::new();
            let inputs = [&skill.input_modes, &self.default_input_modes];
            let outputs = [&skill.output_modes, &self.default_output_modes];
            for (name, own_or_default) in [("input_modes", inputs), ("output_modes", outputs)] {
                if let Some(modes) = own_or_default.into_iter().find(|it| !it.is_empty()) {
                    attributes.insert(name.into(), Attribute::List(modes.clone()));
                }
            }
            if let Some(streaming) = self.capabilities.get("streaming").and_then(Value::as_bool) {
                attributes.insert("streaming".into(), Attribute::Flag(streaming));
            }
            let description: Vec<_> = skill.name.into_iter().chain(skill.description).collect();
            Capability {
                description: description.join(": "),
                tags: skill.tags,
                attributes,
                ..Capability::named(skill.id.trim())
            }
        };
        let metadata = [
            ("provider", self.provider),
            ("documentation_url", self.documentation_url),
        ];
        let metadata = metadata.into_iter();
        AgentRecord {
            title: self.name,
            description: self.description,
            version: self.version,
            capabilities: self.skills.into_iter().map(capability).collect(),
            location,
            protocols: [("a2a".into(), versions)].into(),
            metadata: metadata
                .filter_map(|(name, value)| Some((name.into(), value?.into())))
                .collect(),
            ..AgentRecord::default()
        }
    }
}

impl Acdp {
    fn read(file: &Value, did: &Did) -> Result<AgentRecord, String> {
        let mut it: Self = json::view(file)?;
        if let Some(url) = file["a2a"]["url"].as_str() {
            it.interfaces.entry("a2a".into()).or_insert(url.into());
        }
        let mut protocols = BTreeMap::<_, Vec<_>>::new();
        for name in it.protocols {
            // A search for `a2a` must find `a2a/0.3`.
            if let Some((bare, version)) = name.split_once('/') {
                protocols
                    .entry(bare.into())
                    .or_default()
                    .push(version.into());
            }
            protocols.entry(name).or_default();
        }
        let id = it.id.trim().trim_end_matches('.');
        let own = Name::of_domain(did).filter(|own| own.as_str().eq_ignore_ascii_case(id));
        let label = || id.split('.').next()?.replace('_', "-").parse().ok();
        // An interface may be only a path, on the host that DNS gives.
        let host = it.host.as_deref().unwrap_or(id);
        let port = it.port.map(|port| format!(":{port}")).unwrap_or_default();
        let endpoint = |(interface, url): (String, String)| Endpoint {
            url: match url.trim() {
                path if path.starts_with('/') => format!("https://{host}{port}{path}"),
                url => url.to_owned(),
            },
            interface: Some(interface),
        };
        let mut location: Vec<_> = it.interfaces.into_iter().map(endpoint).collect();
        location.sort_by_key(|it| it.interface.as_deref() != Some("rest"));
        let capabilities = it.capabilities.iter();
        let kept = |name: &&str| Some((name.to_string(), file.get(name)?.clone().into()));
        Ok(AgentRecord {
            name: own.or_else(label),
            title: it.name,
            description: it.description,
            version: it.version,
            capabilities: capabilities
                .map(|it| Capability::named(it.trim()))
                .collect(),
            location,
            protocols,
            metadata: ACDP_METADATA
                .iter()
                .chain(&["a2a"])
                .filter_map(kept)
                .collect(),
            ..AgentRecord::default()
        })
    }
}
