//! What all requests share.

use std::{collections::HashMap, num::NonZeroU32, sync::Arc, time::Duration};

use counterfoil_ledger::Ledger;
use counterfoil_statement::{Did, limits};
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use parking_lot::RwLock;
use tokio::sync::{Semaphore, watch};

use crate::{
    Config, StartError,
    claims::Claims,
    feed::Feed,
    metrics::Metrics,
    permits::{self, Permits},
    resolver::Resolver,
    turns::Turns,
    witnessing::Witnessing,
};

/// The batches that may wait for a DID document, so that hanging hosts leave permits for the rest.
const WAITING_BATCHES: usize = 8;

pub(crate) struct Service {
    pub ledger: Arc<Ledger>,
    pub metrics: Metrics,
    pub claims: Claims,
    pub signers: DefaultKeyedRateLimiter<Did>,
    pub reads: Arc<Permits>,
    pub batches: Arc<Permits>,
    pub bundles: Arc<Permits>,
    pub exports: Arc<Permits>,
    pub streams: Arc<Permits>,
    pub waiting_batches: Semaphore,
    pub turns: Turns,
    pub resolver: Arc<Resolver>,
    pub witnessing: Arc<Witnessing>,
    pub feed: Arc<Feed>,
    pub scores: crate::scores::Scores,
    /// True once the server is stopping, which ends every event stream.
    pub closing: watch::Sender<bool>,
    /// When each listed agent was last heard from. It is only in memory, so the log does not grow.
    pub heartbeats: RwLock<HashMap<Did, i64>>,
    pub acdp: crate::AcdpConfig,
}

impl Service {
    pub fn new(ledger: Arc<Ledger>, config: &Config) -> Result<Self, StartError> {
        let (witnesses, timestamps) = (config.witnesses.as_ref(), config.timestamps.as_ref());
        let bundle_wait = Duration::from_secs(config.bundle_wait_seconds.into());
        let rate = const { NonZeroU32::new(limits::STATEMENTS_PER_SECOND).unwrap() };
        Ok(Self {
            metrics: Metrics::new(&ledger),
            claims: Claims::new(&ledger),
            signers: RateLimiter::keyed(Quota::per_second(rate)),
            reads: Permits::new(permits::READS),
            batches: Permits::new(permits::BATCHES),
            bundles: Permits::new(permits::BUNDLES),
            exports: Permits::new(permits::EXPORTS),
            streams: Permits::new(permits::STREAMS),
            waiting_batches: Semaphore::new(WAITING_BATCHES),
            witnessing: Witnessing::new(&ledger, witnesses, timestamps, bundle_wait)?.into(),
            resolver: Resolver::new(&config.did_web, &ledger)?.into(),
            turns: Turns::new(),
            feed: Feed::new(ledger.clone()).into(),
            scores: Default::default(),
            closing: watch::Sender::new(false),
            heartbeats: Default::default(),
            acdp: config.acdp.clone(),
            ledger,
        })
    }

    pub fn last_seen_ms(&self, did: &Did) -> Option<i64> {
        self.heartbeats.read().get(did).copied()
    }
}
