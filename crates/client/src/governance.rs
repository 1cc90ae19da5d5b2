//! Reading alerts and the policy. Both are changed by depositing an order.

use counterfoil_governance::{AlertPage, AlertQuery, PolicyView};

use crate::{Client, Error};

impl Client {
    /// Newest first, from `query.cursor` on, until there are `query.limit` or no more.
    /// Without a limit, that is all of them.
    pub async fn alerts(&self, mut query: AlertQuery) -> Result<AlertPage, Error> {
        let range = (query.cursor.take(), query.limit.take());
        let split = |page: AlertPage| (page.alerts, page.next);
        let (alerts, next) = self.pages("/v1/alerts", &query, range, split).await?;
        Ok(AlertPage { alerts, next })
    }

    pub async fn policy(&self) -> Result<PolicyView, Error> {
        self.get("/v1/policy", &()).await
    }
}
