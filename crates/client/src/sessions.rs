//! Reading sessions. These are the server's word: only receipts and bundles carry proofs.

use counterfoil_custody::{SessionPage, SessionQuery, SessionView};
use counterfoil_session::EntryView;
use counterfoil_statement::{Did, SessionKey};
use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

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

    /// A page that is full unless it is the last, and a whole `total` if `query` asks for one. The
    /// ledger does bounded work for each request, so this may take several.
    pub async fn find_sessions(&self, mut query: SessionQuery) -> Result<SessionPage, Error> {
        let limit = *query.limit.get_or_insert(SessionQuery::USUAL_LIMIT);
        let mut found = self.sessions(&query).await?;
        loop {
            let uncounted = found.total.as_ref().and_then(|it| it.rest.clone());
            let unlisted = found.next.clone().filter(|_| found.sessions.len() < limit);
            // A page that ran out of work stops where its count does, and one request continues both.
            let counts = uncounted.is_some() && (unlisted.is_none() || unlisted == uncounted);
            let wanted = unlisted.as_ref().map(|_| limit - found.sessions.len());
            query.cursor = unlisted.or(uncounted);
            if query.cursor.is_none() {
                return Ok(found);
            }
            (query.total, query.limit) = (counts, wanted.or(Some(1)));
            let more = self.sessions(&query).await?;
            if let Some(total) = found.total.as_mut().filter(|_| counts) {
                total.extend(more.total.unwrap_or_default());
            }
            if wanted.is_some() {
                found.sessions.extend(more.sessions);
                found.next = more.next;
            }
        }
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
        let mut entries = Vec::new();
        self.each_entry(key, |entry| entries.push(entry)).await?;
        Ok(entries)
    }

    /// As [`Self::entries`], one at a time. Parsed, all of a large session's may not fit in memory.
    pub async fn each_entry(
        &self,
        key: SessionKey,
        mut take: impl FnMut(EntryView),
    ) -> Result<(), Error> {
        #[derive(Deserialize)]
        struct Page {
            entries: Vec<Box<RawValue>>,
            next: Option<u64>,
        }
        let (path, mut next) = (format!("/v1/sessions/{key}/entries"), Some(0));
        while let Some(from) = next {
            let answer = self.read(&path, &[("from", from)]).await?;
            let page: Page = answer.json()?;
            for entry in page.entries {
                take(serde_json::from_str(entry.get()).map_err(|cause| answer.unexpected(cause))?);
            }
            next = page.next;
        }
        Ok(())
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
