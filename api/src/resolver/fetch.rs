//! One request for a DID document, under the limits of A2CN's reference: HTTPS, public addresses,
//! 5 s, 64 KiB, and no redirect, compression or proxy.

use std::{convert::Infallible, fs, sync::Arc, time::Duration};

use counterfoil_session::access::Share;
use counterfoil_statement::{json, limits};
use quick_cache::sync::Cache;
use reqwest::{
    Certificate, Client, StatusCode, Url,
    dns::{Addrs, Name, Resolve, Resolving},
    header::{ACCEPT, ACCEPT_ENCODING, CONTENT_ENCODING},
    redirect,
};
use serde_json::Value;
use tokio::sync::{OnceCell, Semaphore};

use super::location::{DidWebConfig, all_public};
use crate::error::{StartError, unusable};

/// For everything from the wait for a turn to the last byte.
pub(super) const TIMEOUT: Duration = Duration::from_secs(5);
/// A fetch takes a socket, so this is well under the usual limit of 1,024 open files.
const FETCHES_AT_ONCE: usize = 256;
/// So that neither one organisation nor all guests, with any number of hosts, can take every turn.
const FETCHES_PER_SHARE: usize = 96;

/// So that one hanging host, with any number of DIDs, leaves the other turns free.
const FETCHES_PER_HOST: usize = 8;

#[derive(Debug, thiserror::Error)]
pub(super) enum FetchError {
    #[error("its host did not answer within {} s", TIMEOUT.as_secs())]
    Slow,
    /// The cause is for the operator: told to a caller, it would let them survey a network.
    #[error("its host could not be reached over HTTPS at a public address")]
    Unreachable(#[from] reqwest::Error),
    #[error("its host answered with status {0}, and only 200 will do")]
    Status(u16),
    #[error("its host sent it compressed")]
    Compressed,
    #[error("it is over the limit of {} KiB", limits::DOCUMENT_BYTES / 1024)]
    TooLarge,
    #[error("it is not JSON")]
    NotJson,
}

pub(super) struct Fetcher {
    config: Arc<DidWebConfig>,
    roots: Vec<Certificate>,
    /// Made at the first fetch: loading the system's roots is slow, and fails where there are none.
    http: OnceCell<Client>,
    turns: Semaphore,
    /// The turns of each share, in all and at each host.
    shares: Cache<(Share, Option<String>), Arc<Semaphore>>,
}

/// The connection goes to the very addresses that were checked, so a second answer cannot differ.
struct PublicDns(Arc<DidWebConfig>);

impl Resolve for PublicDns {
    fn resolve(&self, name: Name) -> Resolving {
        let mapped = self.0.mapped(name.as_str());
        Box::pin(async move {
            if let Some(address) = mapped {
                return Ok(Box::new([address].into_iter()) as Addrs);
            }
            let found: Vec<_> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            if !all_public(&found) {
                return Err(format!("not every address is public: {found:?}").into());
            }
            Ok(Box::new(found.into_iter()) as Addrs)
        })
    }
}

impl Fetcher {
    pub fn new(config: Arc<DidWebConfig>) -> Result<Self, StartError> {
        let mut roots = Vec::new();
        if let Some(path) = &config.ca {
            let setting = format!("did_web.ca: {}", path.display());
            let pem = fs::read(path).map_err(|cause| unusable(&setting, cause))?;
            let pem = pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&pem);
            roots = Certificate::from_pem_bundle(pem).unwrap_or_default();
            if roots.is_empty() {
                return Err(unusable(&setting, "it holds no certificate in PEM"));
            }
        }
        Ok(Self {
            config,
            roots,
            http: OnceCell::new(),
            turns: Semaphore::new(FETCHES_AT_ONCE),
            shares: Cache::new(16 * FETCHES_AT_ONCE),
        })
    }

    /// On behalf of `share`. `None` if the host says that it has no such document.
    pub async fn get(&self, url: Url, share: &Share) -> Result<Option<Value>, FetchError> {
        let host = url.host_str().unwrap_or_default().to_owned();
        let [of_host, of_share] =
            [(Some(host), FETCHES_PER_HOST), (None, FETCHES_PER_SHARE)].map(|(host, count)| {
                let fresh = || Ok::<_, Infallible>(Arc::new(Semaphore::new(count)));
                let Ok(turns) = self
                    .shares
                    .get_or_insert_with(&(share.clone(), host), fresh);
                turns
            });
        let in_turn = async {
            let _turns = (
                of_host.acquire().await,
                of_share.acquire().await,
                self.turns.acquire().await,
            );
            self.request(url).await
        };
        let answer = tokio::time::timeout(TIMEOUT, in_turn).await;
        answer.unwrap_or(Err(FetchError::Slow))
    }

    async fn request(&self, url: Url) -> Result<Option<Value>, FetchError> {
        let http = self
            .http
            .get_or_try_init(|| async { self.client() })
            .await?;
        let mut response = http
            .get(url)
            .header(ACCEPT, "application/did+json, application/json")
            .header(ACCEPT_ENCODING, "identity")
            .send()
            .await?;
        match response.status() {
            StatusCode::OK => {}
            StatusCode::NOT_FOUND | StatusCode::GONE => return Ok(None),
            other => return Err(FetchError::Status(other.as_u16())),
        }
        if (response.headers().get(CONTENT_ENCODING)).is_some_and(|coding| coding != "identity") {
            return Err(FetchError::Compressed);
        }
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            if body.len() + chunk.len() > limits::DOCUMENT_BYTES {
                return Err(FetchError::TooLarge);
            }
            body.extend_from_slice(&chunk);
        }
        // RFC 8259 lets a reader pass over the mark that an editor may have saved.
        let text = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body);
        json::parse_rounding(text)
            .map(Some)
            .or(Err(FetchError::NotJson))
    }

    fn client(&self) -> reqwest::Result<Client> {
        Client::builder()
            .https_only(true)
            .no_proxy()
            .no_decompression()
            .redirect(redirect::Policy::none())
            .pool_max_idle_per_host(0)
            .dns_resolver(PublicDns(self.config.clone()))
            .tls_certs_merge(self.roots.clone())
            .user_agent(concat!("counterfoil/", env!("CARGO_PKG_VERSION")))
            .build()
    }
}
