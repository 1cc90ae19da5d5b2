//! Where a did:web's document is (<https://w3c-ccg.github.io/did-method-web/#read-resolve>), and
//! whether the ledger may go there.
//!
//! ```text
//! did:web:acme.com               https://acme.com/.well-known/did.json
//! did:web:acme.com%3A8443:a:b    https://acme.com:8443/a/b/did.json
//! ```

use std::{collections::BTreeMap, net::SocketAddr, path::PathBuf};

use counterfoil_outbound::is_public;
use counterfoil_statement::Did;
use reqwest::Url;
use serde::Deserialize;
use smart_default::SmartDefault;

/// Names that the public DNS does not serve, or serves only as examples (RFC 6761 and after).
const SPECIAL_USE: [&str; 12] = [
    "alt",
    "arpa",
    "example",
    "example.com",
    "example.net",
    "example.org",
    "internal",
    "invalid",
    "local",
    "localhost",
    "onion",
    "test",
];

/// The settings under `[did_web]`.
#[derive(Debug, Clone, SmartDefault, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DidWebConfig {
    /// How long a fetched document is used before its host is asked again.
    #[default(300)]
    pub refresh_seconds: u32,
    /// Without it, only the hosts of `hosts` are asked.
    #[default(true)]
    pub look_up: bool,
    /// Certificates in PEM, trusted beside the system's.
    pub ca: Option<PathBuf>,
    /// Names that are not looked up, each with its address, which may be private.
    pub hosts: BTreeMap<String, SocketAddr>,
}

impl DidWebConfig {
    pub(super) fn mapped(&self, host: &str) -> Option<SocketAddr> {
        let mut hosts = self.hosts.iter();
        hosts.find_map(|(name, address)| name.eq_ignore_ascii_case(host).then_some(*address))
    }

    /// The URL of the document, or why it is never fetched.
    pub(super) fn locate(&self, did: &Did) -> Result<Url, &'static str> {
        let url = url_of(did)?;
        let host = url.domain().unwrap_or_default();
        let is_under = |name: &&str| {
            (host.strip_suffix(*name)).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
        };
        match self.mapped(host) {
            // Else a DID could name any port of the private machine.
            Some(address) if url.port().is_some_and(|port| port != address.port()) => {
                Err("its port is not the one that the operator has set for its host")
            }
            Some(_) => Ok(url),
            None if !host.contains('.') || SPECIAL_USE.iter().any(is_under) => {
                Err("its host is not a name of the public DNS")
            }
            None if !self.look_up => Err("this ledger looks up no names"),
            None => Ok(url),
        }
    }
}

/// Fails for a DID that no setting could make the ledger fetch.
pub(super) fn url_of(did: &Did) -> Result<Url, &'static str> {
    let id = did.as_str().strip_prefix("did:web:");
    let id = id.ok_or("the ledger resolves only did:key, did:jwk and did:web")?;
    let (authority, path) = id.split_once(':').unwrap_or((id, ".well-known"));
    let authority = authority.to_ascii_lowercase();
    let (host, port) = authority.split_once("%3a").unwrap_or((&authority, "443"));
    let path = format!("/{}/did.json", path.replace(':', "/"));
    // The URL parser knows every spelling of an IP address, and of a step up a path.
    let is_as_written = |url: &Url| url.domain() == Some(host) && url.path() == path;
    Url::parse(&format!("https://{host}:{port}{path}"))
        .ok()
        .filter(is_as_written)
        .filter(|_| !port.is_empty() && !host.split('.').any(str::is_empty) && !path.contains("//"))
        .ok_or("it must name a host, not an IP address, and a plain port and path")
}

/// One private address refuses them all, since the name's owner chose the list.
pub(super) fn all_public(addresses: &[SocketAddr]) -> bool {
    !addresses.is_empty() && addresses.iter().all(|address| is_public(address.ip()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn locate(config: &DidWebConfig, id: &str) -> Option<String> {
        let located = config.locate(&format!("did:web:{id}").parse().unwrap());
        located.ok().map(String::from)
    }

    #[test]
    fn a_did_web_leads_to_one_https_url_of_a_public_name() {
        let config = DidWebConfig::default();
        for (id, url) in [
            ("acme.com", "https://acme.com/.well-known/did.json"),
            (
                "Acme.com:Bots:a%20b",
                "https://acme.com/Bots/a%20b/did.json",
            ),
            (
                "contest.com%3A8443:a",
                "https://contest.com:8443/a/did.json",
            ),
        ] {
            assert_eq!(locate(&config, id).as_deref(), Some(url));
        }
        let refused = "127.0.0.1 127.1 2130706433 0x7f.0.0.1 0177.0.0.1 %5B%3A%3A1%5D %31%32%37.1 \
            localhost a.localhost localhost. intranet techcorp.example a.TEST a.invalid a.local \
            example.com a.example.org a.internal a..com acme.com%3A acme.com%3A99999 \
            a%40acme.com acme.com%2Fa acme.com:..:a acme.com:%2e%2E:a acme.com::a";
        for id in refused.split_whitespace() {
            assert_eq!(locate(&config, id), None, "{id}");
        }
    }

    #[test]
    fn a_mapped_host_is_reached_on_its_own_port_alone_even_without_look_ups() {
        let config = DidWebConfig {
            look_up: false,
            hosts: [("Seller.example".into(), ([127, 0, 0, 1], 8443).into())].into(),
            ..DidWebConfig::default()
        };
        for id in ["seller.example", "seller.example%3A8443:a"] {
            assert!(locate(&config, id).is_some(), "{id}");
        }
        for id in ["seller.example%3A22", "a.seller.example", "acme.com"] {
            assert_eq!(locate(&config, id), None, "{id}");
        }
    }

    #[test]
    fn one_private_address_among_public_ones_refuses_the_name() {
        let (public, private) = (([11, 0, 0, 1], 0).into(), ([10, 0, 0, 1], 0).into());
        assert!(all_public(&[public]));
        assert!(!all_public(&[public, private]) && !all_public(&[]));
    }
}
