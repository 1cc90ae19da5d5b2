//! Asking hosts for their documents on behalf of a rehearsal, which logs none of them.

use std::collections::{HashMap, HashSet};

use counterfoil_governance::Fetched;
use counterfoil_statement::Did;
use futures_util::future::join_all;

use super::schedule::{Payer, Resolution, Resolver, Unresolved};

/// What one rehearsal has seen of each host.
#[derive(Clone, Default)]
pub(crate) struct Peeks(HashMap<Did, Result<Fetched, Unresolved>>);

impl Peeks {
    pub fn documents(&self) -> impl Iterator<Item = &Fetched> {
        self.0.values().flatten()
    }

    pub(super) fn resolution(&self, did: &Did) -> Resolution {
        match self.0.get(did).map(|seen| {
            seen.as_ref()
                .map_err(Clone::clone)
                .and_then(Unresolved::unless_served)
        }) {
            None => Resolution::Pending,
            Some(Ok(())) => Resolution::Current,
            Some(Err(why)) => Resolution::Failed(why),
        }
    }
}

impl Resolver {
    /// Each is charged to the caller, apart from its deposits' allowance.
    pub async fn peek(
        &self,
        peeks: &mut Peeks,
        dids: HashSet<Did>,
        (caller, is_admitted): (&Did, bool),
    ) {
        let look = async |did: &Did| {
            let url = self.config.locate(did).map_err(Unresolved::new)?;
            let payer = if is_admitted {
                Payer::Admitted(caller)
            } else {
                Payer::Guest(caller)
            };
            payer.charge(&self.rehearsed)?;
            let fetched = self.look(did, url, caller).await?;
            self.is_news(&fetched).map(|_| fetched)
        };
        peeks
            .0
            .extend(join_all(dids.iter().map(async |did| (did.clone(), look(did).await))).await);
    }
}
