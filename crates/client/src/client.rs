//! The connection to one ledger as one signer: requests, access tokens, time-outs and retries.

use std::{
    net::IpAddr,
    sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock, atomic::AtomicBool},
    time::{Duration, Instant, SystemTime},
};

use counterfoil_statement::{AccessToken, Problem, Signer};
use counterfoil_tlog::{LogKey, LogKeys};
use reqwest::{
    Method, RequestBuilder, Url,
    header::{HeaderMap, RETRY_AFTER},
};
use serde::{Serialize, de::DeserializeOwned};

use crate::{Error, Roots, shown::Newest};

/// A host that takes longer than this to accept a connection is down.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Room for a full batch on a slow link.
const TIMEOUT: Duration = Duration::from_secs(60);
/// Well inside the 300 s for which a signed statement stays fresh.
const PATIENCE: Duration = Duration::from_secs(30);
/// The shortest wait that `Retry-After` can ask for.
pub(crate) const LEAST_WAIT: Duration = Duration::from_secs(1);
/// Longer than the renewal time and the allowed clock skew together, so no token is sent expired.
const TOKEN_SECONDS: i64 = 900;
const TOKEN_RENEWAL_SECONDS: i64 = 300;
/// The most that the ledger puts on one page.
pub(crate) const PAGE: usize = 1_000;
/// On a request, it allows a possibly stale answer. On an answer, it says that this is one.
const UNCONFIRMED: &str = "counterfoil-unconfirmed";

/// Cheap to clone. Clones share their connections.
#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    /// Without a final slash.
    url: Arc<str>,
    key: Arc<LogKey>,
    /// `key`, and the keys that rotations have put in its place.
    pub(crate) followed: Arc<RwLock<LogKeys>>,
    /// Whether the ledger has shown that it reads voices.
    pub(crate) voices: Arc<AtomicBool>,
    newest: Arc<Mutex<Newest>>,
    signer: Signer,
    /// The access token's `iat`, and the token.
    token: Arc<Mutex<Option<(i64, String)>>>,
    timeout: Duration,
    pub(crate) patience: Duration,
    on_unconfirmed: Option<Arc<dyn Fn() + Send + Sync>>,
}

/// A whole answer, of any status.
#[derive(Debug, Clone)]
pub struct Answer {
    pub url: String,
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Client {
    /// `key` must come from the ledger's operator, and not from the server that it is to check.
    pub fn new(url: &str, key: LogKey, signer: Signer) -> Result<Self, Error> {
        Self::with_roots(url, key, signer, &Roots::default())
    }

    /// As [`Self::new`], for a ledger whose TLS certificate is from a private CA.
    pub fn with_roots(
        url: &str,
        key: LogKey,
        signer: Signer,
        roots: &Roots,
    ) -> Result<Self, Error> {
        let unusable = |cause: &str| Error::Url {
            url: url.to_owned(),
            cause: cause.to_owned(),
        };
        let parsed = http_url(url)
            .ok_or_else(|| unusable("it must be http:// or https:// and then a host"))?;
        if parsed.query().or(parsed.fragment()).is_some() {
            return Err(unusable("it must have no query or fragment"));
        }
        let url = parsed.as_str().trim_end_matches('/');
        let http = http_client(&parsed, roots);
        Ok(Self {
            http: http.map_err(|error| Error::unreachable(url, &error))?,
            url: url.into(),
            followed: Arc::new(LogKeys::from(key.clone()).into()),
            key: key.into(),
            voices: Arc::default(),
            newest: Arc::default(),
            signer,
            token: Arc::default(),
            timeout: TIMEOUT,
            patience: PATIENCE,
            on_unconfirmed: None,
        })
    }

    /// The same ledger and connections, as another signer.
    pub fn acting_as(&self, signer: Signer) -> Self {
        Self {
            signer,
            token: Arc::default(),
            ..self.clone()
        }
    }

    /// How long one request may take. 60 s by default.
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// How long to go on trying while the ledger asks to wait. 30 s by default.
    pub fn with_patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    /// Takes possibly stale answers from a node that is cut off from its cluster, and calls `notice`
    /// for each. Otherwise such a node answers with the problem `UNCONFIRMED`, as it does in any
    /// case when another than the operator asks for more than the public tree.
    pub fn accepting_unconfirmed(self, notice: impl Fn() + Send + Sync + 'static) -> Self {
        Self {
            on_unconfirmed: Some(Arc::new(notice)),
            ..self
        }
    }

    /// Call it with the headers of every answer.
    pub(crate) fn notice_unconfirmed(&self, headers: &HeaderMap) {
        if let (Some(notice), true) = (&self.on_unconfirmed, headers.contains_key(UNCONFIRMED)) {
            notice();
        }
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn key(&self) -> &LogKey {
        &self.key
    }

    pub fn signer(&self) -> &Signer {
        &self.signer
    }

    /// The newest checkpoint that this client or a clone has checked, which each request shows the
    /// ledger. Keep it between runs, and give it to [`Self::remember`].
    pub fn newest_checkpoint(&self) -> Option<String> {
        self.newest().note().map(str::to_owned)
    }

    /// Shows the ledger this checkpoint from now on, unless a newer one is known.
    pub fn remember(&self, checkpoint: &str) {
        self.newest().see(checkpoint);
    }

    fn newest(&self) -> MutexGuard<'_, Newest> {
        self.newest.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Reads JSON as the signer. `query` is `&()` if there is none.
    pub async fn get<T: DeserializeOwned>(
        &self,
        path: &str,
        query: &impl Serialize,
    ) -> Result<T, Error> {
        self.read(path, query).await?.json()
    }

    pub(crate) async fn read(&self, path: &str, query: &impl Serialize) -> Result<Answer, Error> {
        let request = self.request(Method::GET, path).query(query);
        self.send(request).await
    }

    /// Reads a list from `cursor` on, until there are `limit` items or no more, and returns them
    /// with the next cursor. `query` has neither, and `split` takes a page apart.
    pub(crate) async fn pages<P: DeserializeOwned, T, C: Serialize>(
        &self,
        path: &str,
        query: &impl Serialize,
        (mut cursor, limit): (Option<C>, Option<usize>),
        mut split: impl FnMut(P) -> (Vec<T>, Option<C>),
    ) -> Result<(Vec<T>, Option<C>), Error> {
        let (wanted, mut items) = (limit.unwrap_or(usize::MAX), Vec::new());
        loop {
            let request = self.request(Method::GET, path).query(query);
            let request = request.query(&[("limit", (wanted - items.len()).min(PAGE))]);
            let request = request.query(&[("cursor", cursor)]);
            let (page, next) = split(self.send(request).await?.json()?);
            items.extend(page);
            if next.is_none() || items.len() >= wanted {
                return Ok((items, next));
            }
            cursor = next;
        }
    }

    /// Posts JSON as the signer, and reads JSON.
    pub async fn post<T: DeserializeOwned>(
        &self,
        path: &str,
        body: &impl Serialize,
    ) -> Result<T, Error> {
        let request = self.request(Method::POST, path).json(body);
        self.send(request).await?.json()
    }

    /// A request with the signer's access token, for [`Self::send`]. `path` starts with a slash.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.anonymous(method, path).bearer_auth(self.token())
    }

    pub(crate) fn anonymous(&self, method: Method, path: &str) -> RequestBuilder {
        let url = format!("{}{path}", self.url);
        let request = self.http.request(method, url).timeout(self.timeout);
        let request = self.newest().show(request);
        match self.on_unconfirmed {
            Some(_) => request.header(UNCONFIRMED, "accept"),
            None => request,
        }
    }

    /// Sends a request, and again for as long as the ledger asks to wait. Only a success is an answer.
    pub async fn send(&self, request: RequestBuilder) -> Result<Answer, Error> {
        let answer = self.exchange(request).await?;
        match answer.status {
            200..300 => Ok(answer),
            _ => Err(answer.failure()),
        }
    }

    pub(crate) async fn exchange(&self, mut request: RequestBuilder) -> Result<Answer, Error> {
        let started = Instant::now();
        loop {
            let again = request.try_clone();
            let answer = async { Answer::of(request.send().await?).await }.await;
            let answer = answer.map_err(|error| Error::unreachable(&self.url, &error))?;
            self.notice_unconfirmed(&answer.headers);
            let wait = self.wait_asked(&answer, started);
            let (Some(wait), Some(again)) = (wait, again) else {
                return Ok(answer);
            };
            tokio::time::sleep(wait).await;
            request = again;
        }
    }

    /// How long the ledger asks to wait, if that is within the patience of a request that began at `started`.
    pub(crate) fn wait_asked(&self, answer: &Answer, started: Instant) -> Option<Duration> {
        answer.retry_after().filter(|wait| {
            matches!(answer.status, 429 | 503)
                && started.elapsed().saturating_add(*wait) <= self.patience
        })
    }

    fn token(&self) -> String {
        let now = now();
        let mut cached = self.token.lock().unwrap_or_else(PoisonError::into_inner);
        cached.take_if(|(iat, _)| !(0..TOKEN_RENEWAL_SECONDS).contains(&(now - *iat)));
        let sign = || AccessToken::sign(&self.signer, self.key.origin(), now, now + TOKEN_SECONDS);
        cached.get_or_insert_with(|| (now, sign())).1.clone()
    }
}

impl Answer {
    pub(crate) async fn of(mut response: reqwest::Response) -> reqwest::Result<Self> {
        Ok(Self {
            url: response.url().to_string(),
            status: response.status().as_u16(),
            headers: std::mem::take(response.headers_mut()),
            body: response.bytes().await?.into(),
        })
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Error> {
        serde_json::from_slice(&self.body).map_err(|cause| self.unexpected(cause))
    }

    /// JSON lines, of which there must be `count`.
    pub(crate) fn lines<T: DeserializeOwned>(&self, count: usize) -> Result<Vec<T>, Error> {
        let lines: Result<Vec<T>, _> = serde_json::Deserializer::from_slice(&self.body)
            .into_iter()
            .collect();
        match lines.map_err(|cause| self.unexpected(cause))? {
            lines if lines.len() == count => Ok(lines),
            lines => Err(self.unexpected(format!("{} lines for {count} statements", lines.len()))),
        }
    }

    pub fn text(&self) -> Result<&str, Error> {
        str::from_utf8(&self.body).map_err(|cause| self.unexpected(cause))
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub(crate) fn retry_after(&self) -> Option<Duration> {
        let seconds = self.header(RETRY_AFTER.as_str())?.parse().ok()?;
        Some(Duration::from_secs(seconds).max(LEAST_WAIT))
    }

    pub(crate) fn failure(&self) -> Error {
        match self.json::<Problem>() {
            Ok(problem) => problem.into(),
            Err(_) => self.unexpected("the body is not a problem with a code"),
        }
    }

    pub(crate) fn unexpected(&self, cause: impl ToString) -> Error {
        Error::Unexpected {
            url: self.url.clone(),
            status: self.status,
            cause: cause.to_string(),
        }
    }
}

pub(crate) fn http_url(text: &str) -> Option<Url> {
    let url = Url::parse(text).ok();
    url.filter(|url| matches!(url.scheme(), "http" | "https"))
}

pub(crate) fn http_client(url: &Url, roots: &Roots) -> reqwest::Result<reqwest::Client> {
    // A redirect would hand a statement's terms to a host that the caller did not name.
    let mut builder = reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        .user_agent(concat!("counterfoil/", env!("CARGO_PKG_VERSION")));
    if is_loopback(url) {
        builder = builder.no_proxy();
    }
    if url.scheme() == "http" {
        // Loading the system's roots is slow, and fails in a container that has none.
        builder = builder.tls_certs_only([]);
    }
    roots.trusted_by(builder).build()
}

/// A proxy's loopback is not ours, so such a host is always reached directly.
fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

/// In seconds since 1970.
pub(crate) fn now() -> i64 {
    let elapsed = SystemTime::UNIX_EPOCH.elapsed();
    elapsed.unwrap_or_default().as_secs() as i64
}
