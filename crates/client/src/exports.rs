//! Fetching a bundle or a compliance export, a piece at a time.

use std::time::{Duration, Instant};

use counterfoil_governance::{ExportRequest, SystemView};
use counterfoil_statement::{Did, EntryIndex, SessionKey};
use reqwest::{Method, RequestBuilder, Response};

use crate::{Answer, Client, Error};

/// A download takes as long as it is large, so only silence ends it.
const TOTAL_TIMEOUT: Duration = Duration::from_secs(7 * 86_400);
const IDLE_TIMEOUT: Duration = Duration::from_secs(300);
/// The zip's files of sessions are named with this and a number, which shows how far a download is.
const PART: &[u8] = b"sessions/";
const PART_DIGITS: usize = 6;

/// A zip that is on its way. `counterfoil_evidence::verify_file` checks it.
pub struct Download {
    /// The entry that logs it.
    pub entry: Option<EntryIndex>,
    /// False if the ledger says that it could not log the request, so that the evidence may be incomplete.
    pub has_fresh_cut_off: bool,
    /// The name that the ledger gives it, without `.zip`, if that is harmless as the name of a file.
    pub stem: Option<String>,
    /// How far an export has come, of `parts`.
    pub part: u64,
    pub parts: u64,
    response: Response,
    url: String,
}

fn stem_of(response: &Response) -> Option<String> {
    let header = response
        .headers()
        .get("content-disposition")?
        .to_str()
        .ok()?;
    let name = header.strip_prefix("attachment; filename=\"")?;
    let stem = name.strip_suffix(".zip\"")?;
    let is_harmless = stem.len() <= 200
        && ["evidence-", "export-"]
            .iter()
            .any(|it| stem.starts_with(it))
        && stem
            .bytes()
            .all(|it| it.is_ascii_alphanumeric() || it == b'-');
    is_harmless.then(|| stem.into())
}

async fn unless_silent<T>(
    url: &str,
    awaited: impl Future<Output = reqwest::Result<T>>,
) -> Result<T, Error> {
    match tokio::time::timeout(IDLE_TIMEOUT, awaited).await {
        Ok(done) => done.map_err(|error| Error::unreachable(url, &error)),
        Err(_) => Err(Error::Unreachable {
            url: url.into(),
            cause: format!("it sent nothing for {} s", IDLE_TIMEOUT.as_secs()),
        }),
    }
}

impl Client {
    pub async fn export(&self, request: &ExportRequest) -> Result<Download, Error> {
        self.download(self.request(Method::POST, "/v1/exports").json(request))
            .await
    }

    pub async fn download_bundle(&self, key: SessionKey) -> Result<Download, Error> {
        self.download(self.request(Method::POST, &format!("/v1/sessions/{key}/evidence")))
            .await
    }

    /// The session's evidence bundle, as a zip in memory. `counterfoil_evidence::verify` checks it.
    pub async fn bundle(&self, key: SessionKey) -> Result<Vec<u8>, Error> {
        let (mut download, mut zip) = (self.download_bundle(key).await?, Vec::new());
        while let Some(chunk) = download.chunk().await? {
            zip.extend(chunk);
        }
        Ok(zip)
    }

    async fn download(&self, request: RequestBuilder) -> Result<Download, Error> {
        let (request, started) = (request.timeout(TOTAL_TIMEOUT), Instant::now());
        let response = loop {
            let attempt = request.try_clone().expect("its body is in memory");
            let response = unless_silent(self.url(), attempt.send()).await?;
            self.notice_unconfirmed(response.headers());
            if response.status().is_success() {
                break response;
            }
            let answer = unless_silent(self.url(), Answer::of(response)).await?;
            tokio::time::sleep(
                self.wait_asked(&answer, started)
                    .ok_or_else(|| answer.failure())?,
            )
            .await;
        };
        let number = |name| response.headers().get(name)?.to_str().ok()?.parse().ok();
        Ok(Download {
            entry: number("counterfoil-entry").map(EntryIndex),
            has_fresh_cut_off: !response.headers().contains_key("counterfoil-fresh-cut-off"),
            stem: stem_of(&response),
            part: 0,
            parts: number("counterfoil-parts").unwrap_or(0),
            response,
            url: self.url().into(),
        })
    }

    /// The declared AI systems of an organisation or an agent. With neither, those of the
    /// signer's own organisation, or of the signer itself.
    pub async fn systems(
        &self,
        organisation: Option<&str>,
        agent: Option<&Did>,
    ) -> Result<Vec<SystemView>, Error> {
        let agent = agent.map(Did::as_str);
        let query = [("organisation", organisation), ("agent", agent)];
        self.get("/v1/systems", &query).await
    }
}

impl Download {
    /// The next bytes of the zip, or `None` at its end.
    pub async fn chunk(&mut self) -> Result<Option<Vec<u8>>, Error> {
        let Some(chunk) = unless_silent(&self.url, self.response.chunk()).await? else {
            return Ok(None);
        };
        let number = |name: &[u8]| str::from_utf8(name.strip_prefix(PART)?).ok()?.parse().ok();
        let seen = chunk.windows(PART.len() + PART_DIGITS).filter_map(number);
        self.part = seen.fold(self.part, u64::max).min(self.parts);
        Ok(Some(chunk.into()))
    }
}
