//! Records as ACDP's registry shows them (<https://github.com/zerocmd/acdp>), and the DNS zone
//! (RFC 1035, section 5) in which its clients find them:
//!
//! ```text
//! _llm-agent._tcp.<name>.<zone>.  SRV  0 0 <port> <host>.
//! _llm-agent._tcp.<name>.<zone>.  TXT  "ver=1.0" "caps=a,b" "desc=…" "did=…"
//! ```
//!
//! ACDP 1.1 calls agents over A2A, and finds them by `a2a` in a record or in the TXT record.

use std::{collections::BTreeMap, fmt::Write, net::IpAddr};

use counterfoil_statement::Did;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    import::ACDP_METADATA,
    name::{Name, is_host_name},
    record::{AgentRecord, Endpoint},
    registration::Registration,
};

const SERVICE: &str = "_llm-agent._tcp";

/// With the service's labels and the longest name, it makes the 253 bytes of a DNS name.
const ZONE_BYTES: usize = 108;

/// Where A2A has an agent's card, on its host.
const AGENT_CARD: &str = "/.well-known/agent-card.json";

const TXT_STRING_BYTES: usize = 255;

/// How long a resolver may go on giving an agent that has left the zone.
const TTL_SECONDS: u32 = 300;

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Serialize, utoipa::ToSchema)]
pub struct AcdpAgent {
    /// Its name in the zone, or its DID if it has no name.
    pub id: String,
    pub did: Did,
    pub name: String,
    pub description: String,
    pub capabilities: Vec<String>,
    pub interfaces: BTreeMap<String, String>,
    pub protocols: Vec<String>,
    pub version: String,
    pub host: Option<String>,
    pub port: Option<u16>,
    /// Its last heartbeat or change, in seconds since 1970.
    pub last_update: f64,
    /// For an agent that speaks A2A: its `url`, which is also `interfaces.a2a`.
    pub a2a: Option<Value>,
    /// `acdp_version`, `endpoints`, `model_info` and `owner`, if the record's metadata has them.
    #[serde(flatten)]
    pub more: BTreeMap<String, Value>,
}

/// The domain under which every agent's name stands.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Zone(String);

impl Default for Zone {
    /// ACDP's own.
    fn default() -> Self {
        Self("agents.local".into())
    }
}

fn normal(domain: &str) -> String {
    domain.trim().trim_end_matches('.').to_ascii_lowercase()
}

impl TryFrom<String> for Zone {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let zone = normal(&text);
        match is_host_name(&zone) && zone.len() <= ZONE_BYTES {
            true => Ok(Self(zone)),
            false => Err(format!("a zone is a domain of at most {ZONE_BYTES} bytes")),
        }
    }
}

impl Zone {
    pub fn id(&self, registration: &Registration) -> String {
        match &registration.record.name {
            Some(name) => format!("{name}.{}", self.0),
            None => registration.did.to_string(),
        }
    }

    /// The name in an id, with or without this zone.
    pub fn name_in(&self, id: &str) -> Option<Name> {
        let id = normal(id);
        let name = id.strip_suffix(&format!(".{}", self.0));
        name.unwrap_or(&id).parse().ok()
    }

    pub fn agent(&self, registration: &Registration, last_seen_ms: Option<i64>) -> AcdpAgent {
        let (id, record) = (self.id(registration), &registration.record);
        let (host, port) = record.host_and_port().unzip();
        // Reversed, so that the preferred one of each kind stays.
        let interfaces = record.location.iter().rev().map(|it| {
            let interface = it.interface.as_deref().unwrap_or("rest");
            (interface.to_owned(), it.url.clone())
        });
        let a2a_url = record.a2a().map(|it| it.url.clone());
        let a2a = a2a_url.as_ref().map(|url| {
            let stated = record.metadata.get("a2a").map(|it| it.to_value());
            let mut block = stated.filter(|it| it.is_object()).unwrap_or_default();
            block["url"] = json!(url);
            block
        });
        let kept = |name: &&str| Some((name.to_string(), record.metadata.get(*name)?.to_value()));
        let last_ms = registration.updated.time_ms.max(last_seen_ms.unwrap_or(0));
        AcdpAgent {
            did: registration.did.clone(),
            name: match record.title.is_empty() {
                true => id.clone(),
                false => record.title.clone(),
            },
            id,
            description: record.description.clone(),
            capabilities: record.capability_names().map(String::from).collect(),
            interfaces: interfaces
                .chain(a2a_url.map(|url| ("a2a".into(), url)))
                .collect(),
            a2a,
            protocols: record.protocols.keys().cloned().collect(),
            version: record.version.clone(),
            host,
            port,
            last_update: last_ms as f64 / 1000.0,
            more: ACDP_METADATA.iter().filter_map(kept).collect(),
        }
    }

    /// The start of the zone's file. `serial` must grow from one file to the next.
    pub fn head(&self, nameserver: &str, serial: u32) -> Result<String, &'static str> {
        let (zone, nameserver) = (&self.0, normal(nameserver));
        // Inside the zone it would need an address, and an agent could take its name.
        if !is_host_name(&nameserver) || format!(".{nameserver}").ends_with(&format!(".{zone}")) {
            return Err("the nameserver must be a host name outside the zone");
        }
        Ok(format!(
            "$ORIGIN {zone}.\n$TTL {TTL_SECONDS}\n\
             @ IN SOA {nameserver}. hostmaster {serial} 300 60 86400 60\n\
             @ IN NS {nameserver}.\n"
        ))
    }

    /// Adds an agent that has a name and a host. Nothing that it wrote can add a record of another's.
    pub fn add(&self, registration: &Registration, file: &mut String) {
        let record = &registration.record;
        let (Some(_), Some((mut host, port))) = (&record.name, record.host_and_port()) else {
            return;
        };
        // A client looks for the card on the host and port of the SRV record.
        let has_card = record.a2a().and_then(Endpoint::host_and_port) == Some((host.clone(), port));
        let id = self.id(registration);
        // The target of an SRV record must be a name.
        if let Ok(address) = host.parse::<IpAddr>() {
            let kind = if address.is_ipv4() { "A" } else { "AAAA" };
            let _ = writeln!(file, "{id}. IN {kind} {address}");
            host.clone_from(&id);
        }
        let _ = writeln!(file, "{SERVICE}.{id}. IN SRV 0 0 {port} {host}.");
        let names = Vec::from_iter(record.capability_names());
        let mut caps = format!("caps={}", names.join(","));
        while caps.len() > TXT_STRING_BYTES {
            caps.truncate(caps.rfind(',').unwrap_or("caps=".len()));
        }
        let mut desc = format!("desc={}", record.description);
        desc.truncate(desc.floor_char_boundary(TXT_STRING_BYTES));
        let did = format!("did={}", registration.did);
        let protocols = Vec::from_iter(record.protocols.keys().map(String::as_str));
        let (proto, a2a) = (
            format!("proto={}", protocols.join(",")),
            format!("a2a={AGENT_CARD}"),
        );
        let strings: &[&str] = match has_card {
            true => &["ver=1.1", &caps, &desc, &did, &proto, &a2a],
            false => &["ver=1.0", &caps, &desc, &did],
        };
        let strings = strings.iter().copied();
        let strings = strings.filter(|it| it.len() <= TXT_STRING_BYTES);
        let text = Vec::from_iter(strings.map(quoted)).join(" ");
        let _ = writeln!(file, "{SERVICE}.{id}. IN TXT {text}");
    }
}

fn quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    for byte in text.bytes() {
        match byte {
            b' '..=b'~' if !matches!(byte, b'"' | b'\\') => quoted.push(byte.into()),
            _ => quoted += &format!("\\{byte:03}"),
        }
    }
    quoted + "\""
}

impl AgentRecord {
    /// In the record's order, each once.
    pub fn capability_names(&self) -> impl Iterator<Item = &str> {
        let mut seen = std::collections::HashSet::new();
        let names = self.capabilities.iter().map(|it| it.name.trim());
        names.filter(move |name| seen.insert(name.to_ascii_lowercase()))
    }

    /// Where it takes A2A over HTTP. ACDP's clients speak JSON-RPC, so that binding comes first.
    fn a2a(&self) -> Option<&Endpoint> {
        let at = |interface: Option<&str>| {
            let mut over_http = (self.location.iter()).filter(|it| {
                it.parsed()
                    .is_some_and(|url| url.scheme().starts_with("http"))
            });
            over_http.find(|it| it.interface.as_deref() == interface)
        };
        let is_a2a = |name: &String| {
            name.split('/')
                .next()
                .is_some_and(|it| it.eq_ignore_ascii_case("a2a"))
        };
        let bindings = [Some("jsonrpc"), Some("http+json"), None];
        let bound = || bindings.into_iter().find_map(at);
        at(Some("a2a")).or_else(|| self.protocols.keys().any(is_a2a).then(bound)?)
    }

    /// Of the first place that DNS can state.
    fn host_and_port(&self) -> Option<(String, u16)> {
        self.location.iter().find_map(Endpoint::host_and_port)
    }
}

impl Endpoint {
    /// `None` unless DNS can state it. BIND refuses a whole zone for one ill-formed host.
    fn host_and_port(&self) -> Option<(String, u16)> {
        let url = self.parsed()?;
        let host = normal(url.host_str()?.trim_matches(['[', ']']));
        let port = url.port_or_known_default().unwrap_or(443);
        (is_host_name(&host) || host.parse::<IpAddr>().is_ok()).then_some((host, port))
    }
}
