//! TLS for the API's listener.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use parking_lot::RwLock;
use rustls::{
    ServerConfig,
    crypto::aws_lc_rs,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
};
use serde::Deserialize;

use crate::error::{StartError, unusable};

/// The files are read this often, so that a renewal needs neither a hook nor a restart.
const REREAD: Duration = Duration::from_secs(2);

/// The settings under `[tls]`.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TlsConfig {
    /// In PEM: the server's own certificate, then any intermediates.
    pub certificate: PathBuf,
    /// In PEM, without a passphrase.
    pub key: PathBuf,
}

/// The certificate in force.
#[derive(Debug)]
pub(crate) struct Certificate {
    files: TlsConfig,
    current: RwLock<Arc<CertifiedKey>>,
}

impl Certificate {
    pub fn load(files: &TlsConfig) -> Result<Arc<Self>, StartError> {
        Ok(Arc::new(Self {
            current: RwLock::new(files.read()?.into()),
            files: files.clone(),
        }))
    }

    pub fn server_config(self: &Arc<Self>) -> ServerConfig {
        ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()
            .expect("the provider has TLS 1.2 and 1.3")
            .with_no_client_auth()
            .with_cert_resolver(self.clone())
    }

    /// Files that cannot be used, as half-way through a renewal, leave the last good pair in force.
    pub async fn follow_renewals(self: Arc<Self>) {
        let mut warned = None;
        loop {
            tokio::time::sleep(REREAD).await;
            let files = self.files.clone();
            match tokio::task::spawn_blocking(move || files.read()).await {
                Ok(Ok(read)) => {
                    warned = None;
                    let mut current = self.current.write();
                    if current.cert != read.cert {
                        *current = read.into();
                        tracing::info!("the TLS certificate was renewed");
                    }
                }
                Ok(Err(cause)) if warned != Some(cause.to_string()) => {
                    tracing::warn!(%cause, "the TLS files cannot be used, so the last good ones stay");
                    warned = Some(cause.to_string());
                }
                _ => {}
            }
        }
    }
}

impl ResolvesServerCert for Certificate {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        Some(self.current.read().clone())
    }
}

impl TlsConfig {
    /// A PEM error may quote a line of a key, so none is passed on.
    fn read(&self) -> Result<CertifiedKey, StartError> {
        let unusable = |setting, path: &Path, cause: &str| {
            unusable(&format!("tls.{setting}: {}", path.display()), cause)
        };
        let text = |setting, path: &Path| match fs::read(path) {
            Ok(bytes) => Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned()),
            // Naming the file would then log the key.
            Err(_) if path.to_string_lossy().contains("-----") => Err(unusable(
                setting,
                "-----…".as_ref(),
                "give the name of the file, and not its content",
            )),
            Err(cause) => Err(unusable(setting, path, &cause.to_string())),
        };
        let bad_chain = |cause: &str| unusable("certificate", &self.certificate, cause);
        let bad_key = |cause: &str| unusable("key", &self.key, cause);

        let chain = text("certificate", &self.certificate)?;
        let chain: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(chain.as_bytes()).collect();
        let chain = chain.ok().filter(|chain| !chain.is_empty());
        let chain = chain.ok_or_else(|| bad_chain("it holds no certificate in PEM"))?;
        let key = PrivateKeyDer::from_pem_slice(text("key", &self.key)?.as_bytes());
        let key =
            key.map_err(|_| bad_key("it holds no private key in PEM without a passphrase"))?;
        CertifiedKey::from_der(chain, key, &aws_lc_rs::default_provider()).map_err(|cause| {
            match cause {
                rustls::Error::InconsistentKeys(_) => {
                    bad_key("it is not the key of the first certificate in tls.certificate")
                }
                rustls::Error::InvalidCertificate(_) => bad_chain(&cause.to_string()),
                _ => bad_key(&cause.to_string()),
            }
        })
    }
}
