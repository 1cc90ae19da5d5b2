//! Handshake attempts that get no entry of their own are put on record as claims, up to a rate.

use std::{
    num::NonZeroU32,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use counterfoil_governance::{Claimed, ClaimsOmitted};
use counterfoil_ledger::Ledger;
use counterfoil_rules::Observation;
use counterfoil_statement::{Glance, Protocol, Statement};
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter};
use prometheus::IntCounterVec;

use crate::{
    metrics::counter,
    problem::{Denial, Failure},
};

/// Claims at once, for all senders together, since none is known. Then one a second: each is
/// signed on the writer.
const BURST: NonZeroU32 = NonZeroU32::new(30).unwrap();

pub(crate) struct Claims {
    rate: DefaultDirectRateLimiter,
    /// Since the last tally.
    omitted: AtomicU64,
    results: IntCounterVec,
}

impl Claims {
    pub fn new(ledger: &Ledger) -> Self {
        Self {
            rate: RateLimiter::direct(Quota::per_second(NonZeroU32::MIN).allow_burst(BURST)),
            omitted: AtomicU64::new(0),
            results: counter(
                ledger,
                "counterfoil_claims_total",
                "Handshake attempts that failed authentication.",
                "result",
                &["recorded", "omitted"],
            ),
        }
    }

    /// Of a well-formed statement whose signer is not known to have sent it here and now, or may not.
    pub fn of(line: &[u8], failure: &Failure) -> Option<Claimed> {
        failure.denial.filter(|it| *it != Denial::Unresolved)?;
        Glance::at(line).filter(|it| it.claims.protocol == Protocol::Handshake)?;
        let statement = Statement::parse(str::from_utf8(line).ok()?).ok()?;
        counterfoil_handshake::claimed(&statement, failure.code)
    }

    /// Call it before the attempt is answered, so that whoever has seen the answer can find the claim.
    pub async fn note(&self, ledger: &Ledger, claimed: Claimed) {
        let observation = Observation::Claim(claimed.into());
        let result = if self.rate.check().is_ok() && ledger.state(observation).await.is_ok() {
            "recorded"
        } else {
            self.omitted.fetch_add(1, Relaxed);
            "omitted"
        };
        self.results.with_label_values(&[result]).inc();
    }

    /// States how many attempts have had no claim.
    pub async fn tally(&self, ledger: &Ledger) {
        let count = self.omitted.swap(0, Relaxed);
        let observation = Observation::ClaimsOmitted(ClaimsOmitted { count });
        if count > 0 && ledger.state(observation).await.is_err() {
            self.omitted.fetch_add(count, Relaxed);
        }
    }
}
