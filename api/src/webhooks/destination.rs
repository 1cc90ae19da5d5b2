//! Where a webhook may connect. A name is checked as it is resolved for each connection, so a DNS
//! record that changes later cannot lead into the operator's own network.

use std::{net::IpAddr, sync::LazyLock, time::Duration};

use ipnet::IpNet;
use reqwest::{
    Client, Url,
    dns::{Addrs, Name, Resolve, Resolving},
    redirect,
};

use crate::address::networks;

/// For a whole attempt. A receiver should answer first and work afterwards.
const TIMEOUT: Duration = Duration::from_secs(10);

/// From IANA's special-purpose registries, with the IPv6 ranges that embed an IPv4 address.
static NOT_PUBLIC: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    networks(
        "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 \
         192.0.2.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3 \
         ::/3 2001::/23 2001:db8::/32 2002::/16 3fff::/20 4000::/2 8000::/1",
    )
});

#[derive(Debug, Clone)]
enum Allowed {
    Public,
    Within(Vec<IpNet>),
}

impl Allowed {
    fn holds(&self, address: IpAddr) -> bool {
        let address = address.to_canonical();
        let is_in = |list: &[IpNet]| list.iter().any(|network| network.contains(&address));
        match self {
            Self::Public => !is_in(&NOT_PUBLIC),
            Self::Within(list) => is_in(list),
        }
    }
}

impl Resolve for Allowed {
    fn resolve(&self, name: Name) -> Resolving {
        let allowed = self.clone();
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let usable = Vec::from_iter(found.filter(|address| allowed.holds(address.ip())));
            if usable.is_empty() {
                return Err(
                    "the host has no address that is allowed; `allow` lists the networks that are"
                        .into(),
                );
            }
            Ok(Box::new(usable.into_iter()) as Addrs)
        })
    }
}

#[derive(Clone)]
pub(super) struct Destination {
    /// As the operator wrote it, which is what a receiver expects in `aud`.
    pub url: String,
    pub http: Client,
}

impl Destination {
    pub fn new(url: &str, allow: Option<&[IpNet]>) -> Result<Self, String> {
        let parsed = Url::parse(url).map_err(|cause| format!("its url is malformed: {cause}"))?;
        let mut builder = Client::builder()
            .dns_resolver(allowed(&parsed, allow)?)
            // A redirect or a proxy would choose an address that nobody has checked.
            .redirect(redirect::Policy::none())
            .no_proxy()
            .timeout(TIMEOUT)
            .user_agent(concat!("counterfoil/", env!("CARGO_PKG_VERSION")));
        if parsed.scheme() == "http" {
            builder = builder.tls_certs_only([]);
        }
        let http = builder
            .build()
            .map_err(|cause| format!("TLS cannot be set up: {cause}"))?;
        Ok(Self {
            url: url.trim().into(),
            http,
        })
    }
}

fn allowed(url: &Url, allow: Option<&[IpNet]>) -> Result<Allowed, &'static str> {
    let host = url.host_str().unwrap_or_default();
    let literal: Option<IpAddr> = host.trim_matches(['[', ']']).parse().ok();
    let is_local = host == "localhost" || literal.is_some_and(|address| address.is_loopback());
    let allowed = match (allow, literal) {
        (Some([]), _) => return Err("allow is empty, so nothing could be sent"),
        (Some(list), _) => Allowed::Within(list.into()),
        // To name an address is to allow it.
        (None, Some(address)) => Allowed::Within(vec![address.to_canonical().into()]),
        (None, None) if is_local => Allowed::Within(networks("127.0.0.0/8 ::1/128")),
        (None, None) => Allowed::Public,
    };
    if !matches!(url.scheme(), "http" | "https") {
        Err("its url must start with https:// or http://")
    } else if !url.username().is_empty() || url.password().is_some() {
        Err("its url must hold no user or password; the receiver checks the signature instead")
    } else if url.scheme() == "http" && !is_local && allow.is_none() {
        Err(
            "plain http would expose who deals with whom: use https, or list the receiver's network in allow",
        )
    } else if literal.is_some_and(|address| !allowed.holds(address)) {
        Err("the address in its url is not in allow")
    } else {
        Ok(allowed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Decides only. Nothing is resolved, and nothing connects.
    fn permits(url: &str, allow: Option<&str>, address: &str) -> Result<bool, &'static str> {
        let allow = allow.map(networks);
        Ok(allowed(&url.parse().unwrap(), allow.as_deref())?.holds(address.parse().unwrap()))
    }

    #[test]
    fn a_name_leads_only_to_public_addresses_unless_networks_are_listed() {
        let url = "https://hooks.example/in";
        for inner in [
            "127.0.0.1",
            "10.1.2.3",
            "169.254.1.1",
            "0.0.0.0",
            "::1",
            "::ffff:10.1.2.3",
            "64:ff9b::a01:203",
            "fd00::1",
            "fe80::1",
        ] {
            assert_eq!(permits(url, None, inner), Ok(false), "{inner}");
        }
        for public in ["11.0.0.1", "2a00::1"] {
            assert_eq!(permits(url, None, public), Ok(true), "{public}");
            assert_eq!(permits(url, Some("10.0.0.0/8"), public), Ok(false));
        }
        assert_eq!(permits(url, Some("10.0.0.0/8"), "10.1.2.3"), Ok(true));
    }

    #[test]
    fn a_url_that_is_unsafe_or_outside_its_networks_is_refused() {
        for (url, allow) in [
            ("http://hooks.example/", None),
            ("ftp://hooks.example/", None),
            ("https://user:secret@hooks.example/", None),
            ("https://[fd00::1]/", Some("10.0.0.0/8")),
            ("https://hooks.example/", Some("")),
        ] {
            assert!(permits(url, allow, "10.1.2.3").is_err(), "{url}");
        }
        assert_eq!(
            permits("http://hooks.internal/", Some("10.0.0.0/8"), "10.1.2.3"),
            Ok(true)
        );
    }
}
