//! Reading sessions. These are the server's word: only receipts and bundles carry proofs.

use counterfoil_custody::{SessionPage, SessionQuery, SessionView};
use counterfoil_session::{EntryPage, EntryView};
use counterfoil_statement::{Did, SessionKey};
use itertools::Itertools;
use reqwest::Method;
use serde_json::Value;

use crate::{Client, Error, client::PAGE};

/// A protocol's own record of a finished deal.
#[derive(Debug, Clone, PartialEq)]
pub struct Record {
    pub record: Value,
    /// Parties that have signed no statement in the session.
    pub unheard: Vec<Did>,
}

impl Client {
    /// One page, newest first.
    pub async fn sessions(&self, query: &SessionQuery) -> Result<SessionPage, Error> {
        self.get("/v1/sessions", query).await
    }

    /// Every page from `query` on. Its `limit` is the size of each.
    pub async fn all_sessions(&self, mut query: SessionQuery) -> Result<Vec<SessionView>, Error> {
        query.limit.get_or_insert(PAGE);
        let mut sessions = Vec::new();
        loop {
            let page = self.sessions(&query).await?;
            sessions.extend(page.sessions);
            query.cursor = page.next;
            if query.cursor.is_none() {
                return Ok(sessions);
            }
        }
    }

    pub async fn session(&self, key: SessionKey) -> Result<SessionView, Error> {
        self.get(&format!("/v1/sessions/{key}"), &()).await
    }

    /// Every entry of a session, oldest first.
    pub async fn entries(&self, key: SessionKey) -> Result<Vec<EntryView>, Error> {
        let path = format!("/v1/sessions/{key}/entries");
        let (mut entries, mut next) = (Vec::new(), Some(0));
        while let Some(from) = next {
            let page: EntryPage = self.get(&path, &[("from", from)]).await?;
            entries.extend(page.entries);
            next = page.next;
        }
        Ok(entries)
    }

    /// The session's evidence bundle, as a zip. `counterfoil_evidence::verify` checks it.
    pub async fn bundle(&self, key: SessionKey) -> Result<Vec<u8>, Error> {
        let request = self.request(Method::POST, &format!("/v1/sessions/{key}/evidence"));
        Ok(self.send(request).await?.body)
    }

    /// `None` until the deal has a record.
    pub async fn record(&self, key: SessionKey) -> Result<Option<Record>, Error> {
        let answer = match self.read(&format!("/v1/sessions/{key}/record"), &()).await {
            Err(error) if error.code() == Some("NO_RECORD") => return Ok(None),
            answer => answer?,
        };
        let listed = answer.header("counterfoil-unheard").unwrap_or_default();
        let unheard = listed.split([',', ' ']).filter(|did| !did.is_empty());
        let unheard = unheard.map(str::parse).try_collect();
        Ok(Some(Record {
            record: answer.json()?,
            unheard: unheard.map_err(|cause| answer.unexpected(cause))?,
        }))
    }
}
