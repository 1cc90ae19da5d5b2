//! Reading holds, requests for erasure and erasures. Each is made by depositing a command.
//!
//! All give the newest first, from `query.cursor` on, until there are `query.limit` or no more.

use counterfoil_custody::{ErasureView, HoldView, RequestView, RetentionPage, RetentionQuery};
use serde::de::DeserializeOwned;

use crate::{Client, Error};

type Listed<T> = Result<RetentionPage<T>, Error>;

impl Client {
    pub async fn holds(&self, query: RetentionQuery) -> Listed<HoldView> {
        self.list("/v1/holds", query).await
    }

    pub async fn erasure_requests(&self, query: RetentionQuery) -> Listed<RequestView> {
        self.list("/v1/erasure-requests", query).await
    }

    pub async fn erasures(&self, query: RetentionQuery) -> Listed<ErasureView> {
        self.list("/v1/erasures", query).await
    }

    async fn list<T: DeserializeOwned>(&self, path: &str, mut query: RetentionQuery) -> Listed<T> {
        let range = (query.cursor.take(), query.limit.take());
        let split = |page: RetentionPage<T>| (page.items, page.next);
        let (items, next) = self.pages(path, &query, range, split).await?;
        Ok(RetentionPage { items, next })
    }
}
