//! A server that is trusted with nothing: a witness, a time-stamp authority, or a ledger under audit.
//! Every answer is bounded in time and in size, and no redirect is followed.

use std::time::Duration;

use counterfoil_statement::Digest;
use counterfoil_tlog::{MAX_ENTRY_BYTES, Tile, TileKind};
use reqwest::{RequestBuilder, Url, header::CONTENT_TYPE};

use crate::{
    Roots,
    client::{http_client, http_url},
    error::root_cause,
    shown::Newest,
};

/// A hundred signatures, the most that a note may have, with room for post-quantum ones.
const CHECKPOINT_BYTES: usize = 512 * 1024;

/// No variant holds the URL, which may have a password in it.
#[derive(Debug, thiserror::Error)]
pub enum RemoteError {
    #[error("the URL must be http:// or https:// and then a host")]
    Url,
    #[error("no answer: {0}")]
    Unreachable(String),
    #[error("the answer is over the limit of {0} bytes")]
    TooLarge(usize),
    #[error("the answer for /{path} has the status {status}")]
    Status { path: String, status: u16 },
    #[error("the answer for /v1/log/keys is not a ledger's: {0}")]
    Keys(serde_json::Error),
}

impl From<reqwest::Error> for RemoteError {
    fn from(error: reqwest::Error) -> Self {
        Self::Unreachable(root_cause(&error.without_url()))
    }
}

/// Cheap to clone. Clones share their connections.
#[derive(Clone)]
pub struct Remote {
    http: reqwest::Client,
    url: Url,
    timeout: Duration,
    newest: Newest,
}

impl Remote {
    /// `timeout` is for each request, with its whole answer.
    pub fn new(url: &str, timeout: Duration) -> Result<Self, RemoteError> {
        Self::with_roots(url, timeout, &Roots::default())
    }

    pub fn with_roots(url: &str, timeout: Duration, roots: &Roots) -> Result<Self, RemoteError> {
        let url = http_url(url).ok_or(RemoteError::Url)?;
        let http = http_client(&url, roots)?;
        Ok(Self {
            http,
            url,
            timeout,
            newest: Newest::default(),
        })
    }

    /// For a ledger: shows it this checkpoint from now on, unless a newer one is known.
    pub fn remember(&mut self, checkpoint: &str) {
        self.newest.see(checkpoint);
    }

    /// The status and the body. An empty `path` is the URL itself.
    pub async fn post(
        &self,
        path: &str,
        content_type: &str,
        body: Vec<u8>,
        limit: usize,
    ) -> Result<(u16, Vec<u8>), RemoteError> {
        let request = self.http.post(self.at(path)).body(body);
        self.send(request.header(CONTENT_TYPE, content_type), limit)
            .await
    }

    /// A signed note, such as `checkpoint`. It is not checked.
    pub async fn note(&self, path: &str) -> Result<String, RemoteError> {
        let bytes = self.get(path, CHECKPOINT_BYTES).await?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// The last checkpoint of the log `origin` that this witness cosigned. It is not checked.
    pub async fn cosigned_checkpoint(&self, origin: &str) -> Result<String, RemoteError> {
        let log = hex::encode(Digest::of_bytes(origin.as_bytes()).0);
        self.note(&format!("{log}/checkpoint")).await
    }

    /// The ledger's announcements of new log keys, oldest first. They are not checked.
    pub async fn rotations(&self) -> Result<Vec<String>, RemoteError> {
        #[derive(serde::Deserialize)]
        struct Chain {
            rotations: Vec<String>,
        }
        let chain = serde_json::from_slice(&self.get("v1/log/keys", CHECKPOINT_BYTES).await?);
        let chain: Chain = chain.map_err(RemoteError::Keys)?;
        Ok(chain.rotations)
    }

    /// A tile's bytes. They are not checked.
    pub async fn tile(&self, tile: Tile) -> Result<Vec<u8>, RemoteError> {
        let each = match tile.kind {
            TileKind::Hashes(_) => 32,
            TileKind::Entries => 2 + MAX_ENTRY_BYTES,
        };
        // A problem's body must fit too, so that its status is what is reported.
        let limit = (each * usize::from(tile.width)).max(CHECKPOINT_BYTES);
        self.get(&format!("tile/{tile}"), limit).await
    }

    async fn get(&self, path: &str, limit: usize) -> Result<Vec<u8>, RemoteError> {
        match self.send(self.http.get(self.at(path)), limit).await? {
            (200, body) => Ok(body),
            (status, _) => Err(RemoteError::Status {
                path: path.to_owned(),
                status,
            }),
        }
    }

    fn at(&self, path: &str) -> Url {
        let mut url = self.url.clone();
        if !path.is_empty() {
            url.set_path(&format!("{}/{path}", self.url.path().trim_end_matches('/')));
        }
        url
    }

    async fn send(
        &self,
        request: RequestBuilder,
        limit: usize,
    ) -> Result<(u16, Vec<u8>), RemoteError> {
        let request = self.newest.show(request);
        let mut response = request.timeout(self.timeout).send().await?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            if body.len() + chunk.len() > limit {
                return Err(RemoteError::TooLarge(limit));
            }
            body.extend_from_slice(&chunk);
        }
        Ok((response.status().as_u16(), body))
    }
}
