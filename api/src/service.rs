//! What all requests share.

use std::{collections::HashMap, num::NonZeroU32, sync::Arc, time::Duration};

use counterfoil_ledger::Ledger;
use counterfoil_notices::Courier;
use counterfoil_statement::{Did, limits};
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use parking_lot::RwLock;
use tokio::sync::watch;

use crate::{
    Config, StartError,
    claims::Claims,
    cores::Cores,
    error::unusable,
    feed::Feed,
    metrics::Metrics,
    permits::{self, Permits},
    resolver::Resolver,
    turns::Turns,
    witnessing::Witnessing,
};

/// A rehearsal takes a thread from start to end, and has all its sessions in memory.
const REHEARSALS_AT_ONCE: usize = 2;

/// A parsed statement can take a hundred times its size.
const PARSING_READS_AT_ONCE: usize = 4;

pub(crate) struct Service {
    pub ledger: Arc<Ledger>,
    pub metrics: Metrics,
    pub claims: Claims,
    pub signers: DefaultKeyedRateLimiter<Did>,
    pub reads: Arc<Permits>,
    pub statements: Arc<Permits>,
    pub batches: Arc<Permits>,
    pub bundles: Arc<Permits>,
    pub exports: Arc<Permits>,
    pub streams: Arc<Permits>,
    pub cores: Cores,
    pub rehearsals: Turns,
    /// For reads that parse a session's statements.
    pub turns: Arc<Turns>,
    pub resolver: Arc<Resolver>,
    pub witnessing: Arc<Witnessing>,
    pub feed: Arc<Feed>,
    pub courier: Arc<Courier>,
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
        let permits = |limits| Permits::new(limits, Arc::downgrade(&ledger));
        let courier = Courier::new(ledger.clone(), &config.notices, config.mail.as_ref());
        Ok(Self {
            courier: Arc::new(courier.map_err(|(setting, cause)| unusable(setting, cause))?),
            metrics: Metrics::new(&ledger),
            claims: Claims::new(&ledger),
            signers: RateLimiter::keyed(Quota::per_second(rate)),
            reads: permits(permits::READS),
            statements: permits(permits::STATEMENTS),
            batches: permits(permits::BATCHES),
            bundles: permits(permits::BUNDLES),
            exports: permits(permits::EXPORTS),
            streams: permits(permits::STREAMS),
            cores: Cores::new()?,
            rehearsals: Turns::new(REHEARSALS_AT_ONCE),
            witnessing: Witnessing::new(&ledger, witnesses, timestamps, bundle_wait)?.into(),
            resolver: Resolver::new(&config.did_web, &ledger)?.into(),
            turns: Turns::new(PARSING_READS_AT_ONCE).into(),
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
