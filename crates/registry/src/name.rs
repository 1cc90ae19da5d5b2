//! Names. One label goes to the first agent that asks. A domain goes only to its own did:web.

use std::str::FromStr;

use counterfoil_statement::Did;
use derive_more::Display;
use schemars::JsonSchema;
use serde::Serialize;
use serde_with::DeserializeFromStr;
use utoipa::ToSchema;

/// Leaves room for a service's labels and a zone within the 253 bytes of a DNS name.
const NAME_BYTES: usize = 128;

pub(crate) const LABEL_BYTES: usize = 63;

/// The provider in the ANS name of an agent that has no domain.
const NO_DOMAIN: &str = "registry";

/// A host name in lower case (RFC 1123).
#[derive(
    Debug, Clone, PartialEq, Eq, Display, Serialize, DeserializeFromStr, JsonSchema, ToSchema,
)]
#[schemars(with = "String")]
#[schema(as = AgentName, value_type = String, example = "translator-c")]
pub struct Name(String);

pub(crate) fn is_host_name(text: &str) -> bool {
    text.len() <= 253
        && text.split('.').all(|label| {
            (1..=LABEL_BYTES).contains(&label.len())
                && label.trim_matches('-') == label
                && label
                    .bytes()
                    .all(|c| c.is_ascii_alphanumeric() || c == b'-')
        })
}

/// The ASCII letters and digits of `text`, with a hyphen for each run of anything else.
pub(crate) fn label(text: &str) -> String {
    let parts = text.split(|c: char| !c.is_ascii_alphanumeric());
    let parts: Vec<_> = parts.filter(|part| !part.is_empty()).collect();
    parts.join("-").to_ascii_lowercase()
}

impl Name {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_domain(&self) -> bool {
        self.0.contains('.')
    }

    /// The domain that `did` proves. A path or a port proves none: a host may lend those to anyone.
    pub fn of_domain(did: &Did) -> Option<Self> {
        let name: Self = did.as_str().strip_prefix("did:web:")?.parse().ok()?;
        name.is_domain().then_some(name)
    }

    /// The same for names that a reader could take for each other. A domain is only itself, or a
    /// look-alike could shut out the true owner by coming first.
    pub fn skeleton(&self) -> String {
        if self.is_domain() {
            return self.0.clone();
        }
        // `i` is here for its capital, as names are read without regard to case.
        let letters = self.0.replace('-', "").replace('0', "o");
        let letters = letters.replace(['1', 'i'], "l");
        letters.replace('m', "rn").replace('w', "vv")
    }

    /// `protocol://agent.capability.provider.vVersion`. It is derived, so it is as safe as the name.
    pub(crate) fn in_ans(&self, protocol: &str, capability: &str, version: &str) -> String {
        let (agent, provider) = self.0.split_once('.').unwrap_or((&self.0, NO_DOMAIN));
        let (protocol, capability) = (label(protocol), label(capability));
        let numbers = version.split(|c: char| !c.is_ascii_digit());
        let numbers = numbers.filter(|it| !it.is_empty()).chain(["0"; 3]);
        let version = numbers.take(3).collect::<Vec<_>>().join(".");
        format!("{protocol}://{agent}.{capability}.{provider}.v{version}")
    }

    /// A name, or the one in an ANS name.
    pub fn read(text: &str) -> Result<Self, &'static str> {
        let Some((_, ans)) = text.trim().split_once("://") else {
            return text.trim().parse();
        };
        let labels = ans.rsplit_once(".v").map(|(labels, _)| labels);
        match Vec::from_iter(labels.unwrap_or_default().splitn(3, '.'))[..] {
            [agent, _, NO_DOMAIN] => agent.parse(),
            [agent, _, provider] => format!("{agent}.{provider}").parse(),
            _ => Err("an ANS name is protocol://agent.capability.provider.vVersion"),
        }
    }
}

impl FromStr for Name {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let name = Self(text.to_ascii_lowercase());
        if text.len() > NAME_BYTES || !is_host_name(text) {
            Err(
                "a name is up to 63 ASCII letters, digits and inner hyphens, or a domain of up to 128",
            )
        } else if !name.is_domain() && name.0.starts_with("xn--") {
            Err("a name may not start with xn--, which would be shown as other letters")
        } else {
            Ok(name)
        }
    }
}

/// Equal for keywords that a screening takes for the same.
pub(crate) fn folded(keyword: &str) -> String {
    keyword.trim().to_ascii_lowercase()
}
