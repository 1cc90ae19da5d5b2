//! Where a webhook may connect. A name is checked as it is resolved for each connection, so a DNS
//! record that changes later cannot lead into the operator's own network.

use std::{net::IpAddr, sync::OnceLock, time::Duration};

use ipnet::IpNet;
use reqwest::{
    Client, Url,
    dns::{Addrs, Name, Resolve, Resolving},
    redirect,
};

use crate::{
    address::{is_public, networks},
    undelivered::Undelivered,
};

/// For a whole attempt. A receiver should answer first and work afterwards.
const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, Clone)]
enum Allowed {
    PublicAnd(Vec<IpNet>),
    Within(Vec<IpNet>),
}

impl Allowed {
    fn holds(&self, address: IpAddr) -> bool {
        let (Self::PublicAnd(list) | Self::Within(list)) = self;
        list.iter().any(|it| it.contains(&address.to_canonical()))
            || matches!(self, Self::PublicAnd(_)) && is_public(address)
    }

    fn client_for(self, url: &Url) -> Result<Client, String> {
        let mut builder = Client::builder()
            .dns_resolver(self)
            // A redirect or a proxy would choose an address that nobody has checked.
            .redirect(redirect::Policy::none())
            .no_proxy()
            .timeout(TIMEOUT)
            .user_agent(concat!("counterfoil/", env!("CARGO_PKG_VERSION")));
        if url.scheme() == "http" {
            builder = builder.tls_certs_only([]);
        }
        (builder.build()).map_err(|cause| format!("TLS cannot be set up: {cause}"))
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
pub struct Destination {
    /// As it was written, which is what an operator's receiver expects in `aud`.
    pub url: String,
    pub(crate) http: Client,
}

impl Destination {
    /// One that the operator names. `allow` has the only networks in which it may be.
    pub fn configured(url: &str, allow: Option<&[IpNet]>) -> Result<Self, String> {
        let parsed = Url::parse(url).map_err(|cause| format!("its url is malformed: {cause}"))?;
        Ok(Self {
            url: url.trim().into(),
            http: allowed(&parsed, allow)?.client_for(&parsed)?,
        })
    }
}

/// Admits the destinations that users name. Unlike the operator, a user allows nothing by naming it.
pub struct Guard {
    /// The networks that the operator has opened to users, also for plain HTTP.
    opened: Vec<IpNet>,
    /// For http and for https. Loading the system's roots is slow, so each is made once, on demand.
    clients: [OnceLock<Result<Client, String>>; 2],
}

impl Guard {
    pub fn new(opened: Vec<IpNet>) -> Self {
        let clients = Default::default();
        Self { opened, clients }
    }

    /// Refuses what can be refused without a look-up or a connection.
    pub fn check(&self, url: &str) -> Result<(), Undelivered> {
        self.allowed(url).map(drop)
    }

    pub fn admit(&self, url: &str) -> Result<Destination, Undelivered> {
        let (parsed, allowed) = self.allowed(url)?;
        let client = &self.clients[usize::from(parsed.scheme() == "https")];
        let http = client.get_or_init(|| allowed.client_for(&parsed)).clone();
        Ok(Destination {
            url: url.into(),
            http: http.map_err(|cause| Undelivered {
                reason: "The ledger cannot make secure connections. Tell its operator.".into(),
                cause,
            })?,
        })
    }

    fn allowed(&self, url: &str) -> Result<(Url, Allowed), Undelivered> {
        let refuse = |reason| Err(Undelivered::new(reason));
        let Ok(url) = Url::parse(url) else {
            return refuse("This is not a web address.");
        };
        let allowed = match url.scheme() {
            "https" => Allowed::PublicAnd(self.opened.clone()),
            "http" if !self.opened.is_empty() => Allowed::Within(self.opened.clone()),
            _ => return refuse("This ledger calls only addresses that start with https://."),
        };
        if has_login(&url) {
            refuse("The address must hold no user or password. Check the signature instead.")
        } else if literal(&url).is_some_and(|address| !allowed.holds(address)) {
            refuse("This ledger calls only public addresses, over https.")
        } else {
            Ok((url, allowed))
        }
    }
}

/// The address that a URL spells out. It is connected to without the resolver, so it needs its own check.
fn literal(url: &Url) -> Option<IpAddr> {
    url.host_str()?.trim_matches(['[', ']']).parse().ok()
}

fn has_login(url: &Url) -> bool {
    !url.username().is_empty() || url.password().is_some()
}

fn allowed(url: &Url, allow: Option<&[IpNet]>) -> Result<Allowed, &'static str> {
    let literal = literal(url);
    let is_local =
        url.host_str() == Some("localhost") || literal.is_some_and(|it| it.is_loopback());
    let allowed = match (allow, literal) {
        (Some([]), _) => return Err("allow is empty, so nothing could be sent"),
        (Some(list), _) => Allowed::Within(list.into()),
        // To name an address is to allow it.
        (None, Some(address)) => Allowed::Within(vec![address.to_canonical().into()]),
        (None, None) if is_local => Allowed::Within(networks("127.0.0.0/8 ::1/128")),
        (None, None) => Allowed::PublicAnd(Vec::new()),
    };
    if !matches!(url.scheme(), "http" | "https") {
        Err("its url must start with https:// or http://")
    } else if has_login(url) {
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

    #[test]
    fn a_user_allows_no_address_by_naming_it() {
        let closed = Guard::new(Vec::new());
        for url in [
            "https://127.0.0.1/",
            "https://2130706433/",
            "https://0x7f.1/",
            "https://[::1]/",
            "https://[::ffff:10.1.2.3]/",
            "https://10.1.2.3:8443/",
            "http://hooks.example/",
            "ftp://hooks.example/",
            "https://user:secret@hooks.example/",
            "hooks.example",
        ] {
            assert!(closed.check(url).is_err(), "{url}");
        }
        let leads = |guard: &Guard, url, address: &str| {
            let (_, allowed) = guard.allowed(url).unwrap();
            allowed.holds(address.parse().unwrap())
        };
        assert!(!leads(&closed, "https://localhost/", "127.0.0.1"));
        assert!(leads(&closed, "https://hooks.example/", "11.0.0.1"));

        let opened = Guard::new(networks("10.0.0.0/8"));
        for (url, address, expected) in [
            ("https://hooks.example/", "11.0.0.1", true),
            ("https://hooks.example/", "10.1.2.3", true),
            ("https://hooks.example/", "192.168.0.1", false),
            ("http://hooks.example/", "10.1.2.3", true),
            ("http://hooks.example/", "11.0.0.1", false),
        ] {
            assert_eq!(leads(&opened, url, address), expected, "{url} {address}");
        }
    }
}
