//! The server's settings.

use std::{
    net::{Ipv4Addr, SocketAddr},
    path::Path,
};

#[cfg(feature = "cluster")]
use counterfoil_kafka::ClusterConfig;
use counterfoil_notices::NoticesConfig;
use counterfoil_outbound::MailConfig;
use itertools::chain;
use serde::Deserialize;
use smart_default::SmartDefault;

use crate::{DidWebConfig, StartError, TimestampConfig, TlsConfig, WitnessConfig};

#[derive(Debug, Clone, SmartDefault, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    #[default((Ipv4Addr::LOCALHOST, 8470).into())]
    pub listen: SocketAddr,
    /// Where `/metrics` is served. Without it, nowhere.
    pub metrics_listen: Option<SocketAddr>,
    pub tls: Option<TlsConfig>,
    /// The operator's word that a proxy ends TLS. Without it or `tls`, only loopback is served.
    pub behind_tls_proxy: bool,
    /// The folder of the outside record, best on another disk. The record is moved there.
    pub outside: Option<std::path::PathBuf>,
    /// Makes this one node of several.
    pub cluster: Option<ClusterConfig>,
    pub did_web: DidWebConfig,
    pub acdp: AcdpConfig,
    pub witnesses: Option<WitnessConfig>,
    pub timestamps: Option<TimestampConfig>,
    /// How long a bundle may wait for its cosignatures and its time-stamp.
    #[default(20)]
    pub bundle_wait_seconds: u16,
    /// Who is told of terminal states and alerts.
    pub webhooks: Vec<crate::Webhook>,
    pub notices: NoticesConfig,
    /// Without it, no mail is sent.
    pub mail: Option<MailConfig>,
}

#[cfg(not(feature = "cluster"))]
#[derive(Debug, Clone)]
pub enum ClusterConfig {}

#[cfg(not(feature = "cluster"))]
impl<'de> Deserialize<'de> for ClusterConfig {
    fn deserialize<D: serde::Deserializer<'de>>(_: D) -> Result<Self, D::Error> {
        let why = "this build cannot run as a node; build it with `--features cluster`";
        Err(serde::de::Error::custom(why))
    }
}

/// The settings under `[acdp]`.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AcdpConfig {
    /// Lets anyone who can reach the server read the listed agents under `/acdp/agents`.
    pub public: bool,
    pub zone: counterfoil_registry::Zone,
}

impl Config {
    /// Takes relative paths from `folder`, where the settings' own file is.
    pub fn relative_to(mut self, folder: &Path) -> Self {
        #[cfg(feature = "cluster")]
        if let Some(cluster) = &mut self.cluster {
            cluster.relative_to(folder);
        }
        let policy = self.witnesses.iter_mut().map(|it| &mut it.policy);
        let roots = self.timestamps.iter_mut().map(|it| &mut it.roots);
        let tls = (self.tls.iter_mut()).flat_map(|it| [&mut it.certificate, &mut it.key]);
        let mail = (self.mail.iter_mut()).flat_map(|it| chain!(&mut it.password_file, &mut it.ca));
        let others = chain!(&mut self.did_web.ca, &mut self.outside);
        for path in chain!(policy, roots, tls, mail, others) {
            *path = folder.join(&path);
        }
        self
    }
}

/// Refuses settings under which tokens and terms would cross a network in clear.
pub(crate) fn check_exposure(config: &Config) -> Result<(), StartError> {
    let is_local = |address: SocketAddr| address.ip().to_canonical().is_loopback();
    let safe = is_local(config.listen) || config.tls.is_some() || config.behind_tls_proxy;
    safe.then_some(()).ok_or(StartError::Exposed(config.listen))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_stays_on_loopback_unless_a_proxy_is_declared() {
        let tls = TlsConfig {
            certificate: "c.pem".into(),
            key: "k.pem".into(),
        };
        let local = [
            "127.0.0.1:1",
            "127.8.0.1:1",
            "[::1]:1",
            "[::ffff:127.0.0.1]:1",
        ];
        let exposed = ["0.0.0.0:1", "[::]:1", "10.0.0.1:1", "[::ffff:10.0.0.1]:1"];
        for listen in local.iter().chain(&exposed) {
            let allows = |tls, behind_tls_proxy| {
                let config = Config {
                    listen: listen.parse().unwrap(),
                    tls,
                    behind_tls_proxy,
                    ..Config::default()
                };
                check_exposure(&config).is_ok()
            };
            assert_eq!(allows(None, false), local.contains(listen), "{listen}");
            assert!(allows(None, true) && allows(Some(tls.clone()), false));
        }
    }
}
