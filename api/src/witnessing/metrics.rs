//! The witnessing's figures, for Prometheus.

use counterfoil_ledger::Ledger;
use prometheus::{IntCounter, IntCounterVec, IntGaugeVec, Opts};

use super::config::Witnesses;
use crate::metrics::gauge;

pub(super) struct Metrics {
    pub lag: IntGaugeVec,
    pub time: IntGaugeVec,
    pub witness_lag: IntGaugeVec,
    pub witness_failures: IntCounterVec,
    pub stamp_failures: IntCounter,
}

impl Metrics {
    pub fn new(ledger: &Ledger, witnesses: &Witnesses) -> Self {
        let help = "Requests that gave no cosignature.";
        let options = Opts::new("counterfoil_witness_failures_total", help);
        let witness_failures = ledger.register(IntCounterVec::new(options, &["witness", "kind"]));
        for (witness, _) in &witnesses.members {
            for kind in ["unreachable", "refused", "disagrees"] {
                witness_failures.with_label_values(&[&witness.name, kind]);
            }
        }
        let lag = "Entries past the newest witnessed, or time-stamped, checkpoint.";
        let time = "When that checkpoint was witnessed, or time-stamped.";
        let own_lag = "Entries that a witness has not cosigned.";
        let help = "Requests that gave no stamp.";
        let stamp_failures = IntCounter::new("counterfoil_timestamp_failures_total", help);
        Self {
            lag: gauge(ledger, "counterfoil_anchor_lag_entries", lag, "by"),
            time: gauge(ledger, "counterfoil_anchor_time_seconds", time, "by"),
            witness_lag: gauge(
                ledger,
                "counterfoil_witness_lag_entries",
                own_lag,
                "witness",
            ),
            witness_failures,
            stamp_failures: ledger.register(stamp_failures),
        }
    }
}
