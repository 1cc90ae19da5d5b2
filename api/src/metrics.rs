//! The service's figures. No label holds a DID or a session.

use actix_web::http::StatusCode;
use counterfoil_ledger::{Error, Ledger, View};
use counterfoil_statement::Severity;
use prometheus::{IntCounterVec, IntGauge, IntGaugeVec, Opts};

use crate::problem::Answer;

pub(crate) struct Metrics {
    statements: IntCounterVec,
    problems: IntCounterVec,
    alerts: IntCounterVec,
    open_alerts: IntGaugeVec,
    backup_age: IntGauge,
}

/// A counter with one label, whose `known` values are shown from the start.
pub(crate) fn counter(
    ledger: &Ledger,
    name: &str,
    help: &str,
    label: &str,
    known: &[&str],
) -> IntCounterVec {
    let counter = ledger.register(IntCounterVec::new(Opts::new(name, help), &[label]));
    for value in known {
        counter.with_label_values(&[value]);
    }
    counter
}

pub(crate) fn gauge(ledger: &Ledger, name: &str, help: &str, label: &str) -> IntGaugeVec {
    ledger.register(IntGaugeVec::new(Opts::new(name, help), &[label]))
}

impl Metrics {
    pub fn new(ledger: &Ledger) -> Self {
        let results = ["accepted", "refused", "repeat"];
        let help = "Alerts that the operator has not acknowledged.";
        Self {
            open_alerts: gauge(ledger, "counterfoil_alerts_open", help, "severity"),
            backup_age: ledger.register(IntGauge::new(
                "counterfoil_backup_age_seconds",
                "Since the last backup under the present log key, or else since the log began.",
            )),
            alerts: counter(
                ledger,
                "counterfoil_alerts_total",
                "Alerts in the log.",
                "severity",
                &[],
            ),
            statements: counter(
                ledger,
                "counterfoil_statements_total",
                "Statements given a receipt.",
                "result",
                &results,
            ),
            problems: counter(
                ledger,
                "counterfoil_problems_total",
                "Statements given a problem.",
                "code",
                // A rule cannot see the rise from a series that was absent.
                &["INTERNAL_ERROR", "OVERLOADED", "RATE_LIMITED", "STALE_IAT"],
            ),
        }
    }

    /// The counts of alerts come from the log, so a restart does not clear them.
    pub fn read_alerts(&self, view: &View) -> Result<(), Error> {
        let counts = view.alert_counts()?;
        for severity in Severity::ALL {
            let count = counts.get(&severity).copied().unwrap_or_default();
            let label = [severity.as_str()];
            let raised = self.alerts.with_label_values(&label);
            raised.inc_by(count.raised.saturating_sub(raised.get()));
            self.open_alerts
                .with_label_values(&label)
                .set(count.open as i64);
        }
        Ok(())
    }

    pub fn read_backup_age(&self, ledger: &Ledger) -> Result<(), Error> {
        let age_ms = ledger.now_ms() - ledger.backed_up_ms()?;
        self.backup_age.set(age_ms / 1000);
        Ok(())
    }

    pub fn answered(&self, answer: &Answer) {
        let (counter, label) = match answer {
            Ok((_, receipt)) if receipt.statement.is_some() => (&self.statements, "repeat"),
            Ok((StatusCode::CREATED, _)) => (&self.statements, "accepted"),
            Ok(_) => (&self.statements, "refused"),
            Err(failure) => (&self.problems, failure.code),
        };
        counter.with_label_values(&[label]).inc();
    }
}
