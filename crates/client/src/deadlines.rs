//! Reading what falls due, and where notices of it go.

use counterfoil_deadlines::{ContactStatus, DeadlinePage, DeadlineQuery};

use crate::{Client, Error};

impl Client {
    /// Soonest first, from `query.cursor` on, until there are `query.limit` or no more.
    /// Without a limit, that is all of them.
    pub async fn deadlines(&self, mut query: DeadlineQuery) -> Result<DeadlinePage, Error> {
        let range = (query.cursor.take(), query.limit.take());
        let split = |page: DeadlinePage| (page.deadlines, page.next);
        let (deadlines, next) = self.pages("/v1/deadlines", &query, range, split).await?;
        Ok(DeadlinePage { deadlines, next })
    }

    /// To change it, deposit a [`crate::Command::Notify`].
    pub async fn contact(&self) -> Result<ContactStatus, Error> {
        self.get("/v1/contact", &()).await
    }
}
