//! The background work: ask a host, and log its document if the keys have changed.

use std::{sync::Arc, time::Instant};

use counterfoil_governance::Fetched;
use counterfoil_ledger::Declined;
use counterfoil_rules::{LATEST_RULES, Observation};
use counterfoil_session::access::Share;
use counterfoil_statement::Did;
use reqwest::Url;
use tokio::task::JoinSet;

use super::schedule::{Attempt, Job, Resolver, Unresolved};

impl Resolver {
    pub async fn run(self: Arc<Self>) {
        let (mut jobs, mut running) = (self.jobs.lock().await, JoinSet::new());
        while let Some(job) = jobs.recv().await {
            running.spawn(attempt(self.clone(), job));
            while running.try_join_next().is_some() {}
        }
    }

    pub(super) async fn look(
        &self,
        did: &Did,
        url: Url,
        payer: &Did,
    ) -> Result<Fetched, Unresolved> {
        // An enrolled DID has its own turns, whoever brings it up.
        let share = self
            .ledger
            .recent_view()
            .consult(|world| [did, payer].map(|it| Share::of(world, it)));
        let share = share.into_iter().flatten().find(|it| *it != Share::Guests);
        match self.fetcher.get(url, &share.unwrap_or(Share::Guests)).await {
            Ok(Some(document)) if document["id"] != did.as_str() => {
                Err(Unresolved::new("its id is not exactly that DID"))
            }
            Ok(document) => Ok(Fetched {
                did: did.clone(),
                document: document.map(Into::into),
            }),
            Err(cause) => {
                tracing::info!(%did, ?cause, "a DID document could not be fetched");
                Err(Unresolved::new(cause))
            }
        }
    }

    pub(super) fn is_news(&self, fetched: &Fetched) -> Result<bool, Unresolved> {
        let agent = self
            .ledger
            .recent_view()
            .consult(|world| world.agent(&fetched.did));
        let agent = agent.map_err(|_| unlogged("the store failed"))?;
        fetched
            .is_news(agent.as_deref(), LATEST_RULES)
            .map_err(|it| unlogged(&it.detail))
    }

    /// Whether an entry was added. The writer is troubled only with news.
    async fn log(&self, fetched: &Fetched) -> Result<bool, Unresolved> {
        if !self.is_news(fetched)? {
            return Ok(false);
        }
        let observation = Observation::Fetched(fetched.clone());
        match self.ledger.state(observation).await {
            Ok(_) => Ok(true),
            // The operator has pinned a document in the meantime.
            Err(Declined::Moot(_)) if !self.is_news(fetched)? => Ok(false),
            Err(Declined::Moot(Some(finding))) => Err(unlogged(&finding.detail)),
            Err(declined) => Err(unlogged(&declined.to_string())),
        }
    }
}

async fn attempt(resolver: Arc<Resolver>, job: Job) {
    let (ledger, did) = (&resolver.ledger, &job.did);
    tokio::time::sleep_until(job.not_before.into()).await;
    let started = Instant::now();
    let (logged, result) = match resolver.look(did, job.url, &job.payer).await {
        Ok(fetched) => (
            resolver.log(&fetched).await,
            Unresolved::unless_served(&fetched),
        ),
        Err(why) => (Ok(false), Err(why)),
    };
    let mut result = logged.clone().and(result);
    let label = match (&logged, &result) {
        (Ok(true), _) => "logged",
        (_, Ok(())) => "unchanged",
        (_, Err(_)) => "failed",
    };
    resolver.results.with_label_values(&[label]).inc();
    job.status.send_modify(|status| {
        let before = status.last.take();
        let mut failures = 0;
        if let Err(now) = &mut result {
            failures = before
                .as_ref()
                .map_or(1, |it| it.failures.saturating_add(1));
            // A host that goes down does not bring back the keys that it had withdrawn.
            now.outdated |= before.is_some_and(|it| it.result.is_err_and(|then| then.outdated));
        }
        status.running = false;
        status.last = Some(Attempt {
            started,
            ended: Instant::now(),
            log_size: ledger.recent_view().head().size,
            failures,
            result,
        });
    });
}

fn unlogged(why: &str) -> Unresolved {
    Unresolved {
        cause: format!(
            "what its host serves cannot be logged ({})",
            why.trim_end_matches('.')
        ),
        outdated: true,
    }
}
