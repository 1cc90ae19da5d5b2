//! The writer's own figures, for Prometheus.

use std::time::Duration;

use counterfoil_tlog::Head;
use prometheus::{
    Histogram, HistogramOpts, IntCounter, IntGauge, Registry, core::Collector, exponential_buckets,
};

#[derive(Clone)]
pub(crate) struct Metrics {
    pub registry: Registry,
    pub writing: IntGauge,
    pub clock_confirmed: IntGauge,
    pub stream_ids: IntCounter,
    pub parsed_bytes: IntCounter,
    pub derived_bytes: IntCounter,
    pub index_rows: IntCounter,
    size: IntGauge,
    commit_seconds: Histogram,
    commit_entries: Histogram,
}

pub(crate) fn register<M: Collector + Clone + 'static>(
    registry: &Registry,
    metric: prometheus::Result<M>,
) -> M {
    let registered =
        metric.and_then(|metric| registry.register(Box::new(metric.clone())).map(|()| metric));
    registered.expect("each metric has a valid name of its own")
}

impl Metrics {
    pub fn new(head: Head) -> Self {
        let registry = Registry::new();
        let gauge = |name, help| register(&registry, IntGauge::new(name, help));
        let counter = |name, help| register(&registry, IntCounter::new(name, help));
        let doubling = |name, help, first, count| {
            let buckets = exponential_buckets(first, 2.0, count);
            let options = buckets.map(|buckets| HistogramOpts::new(name, help).buckets(buckets));
            register(&registry, options.and_then(Histogram::with_opts))
        };
        let metrics = Self {
            writing: gauge(
                "counterfoil_writing",
                "1 while the ledger takes statements, 0 once it has stopped.",
            ),
            clock_confirmed: gauge(
                "counterfoil_clock_confirmed",
                "0 while the log's time does not follow the system's clock.",
            ),
            stream_ids: counter(
                "counterfoil_writer_stream_ids_total",
                "Ids of streams that the writer had to work out itself.",
            ),
            parsed_bytes: counter(
                "counterfoil_writer_parsed_bytes_total",
                "JSON that the writer had to parse itself.",
            ),
            derived_bytes: counter(
                "counterfoil_writer_derived_bytes_total",
                "States and index rows that were written behind the log.",
            ),
            index_rows: counter(
                "counterfoil_writer_index_rows_total",
                "Index rows that were worked out for them.",
            ),
            size: gauge(
                "counterfoil_log_entries",
                "Entries in the newest checkpoint.",
            ),
            commit_seconds: doubling(
                "counterfoil_commit_seconds",
                "Time to write and sync a batch.",
                0.000_25,
                15,
            ),
            commit_entries: doubling("counterfoil_commit_entries", "Entries in a batch.", 1.0, 12),
            registry,
        };
        metrics.writing.set(1);
        metrics.clock_confirmed.set(1);
        metrics.size.set(head.size as i64);
        metrics
    }

    pub fn committed(&self, before: Head, after: Head, took: Duration) {
        self.size.set(after.size as i64);
        self.commit_entries
            .observe((after.size - before.size) as f64);
        self.commit_seconds.observe(took.as_secs_f64());
    }
}
