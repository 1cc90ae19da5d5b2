//! What the check of an opening found.

use counterfoil_statement::{Finding, Severity};

/// What the check found. Every breach raises an alert.
#[derive(Debug, Default)]
#[must_use]
pub struct Review {
    breaches: Vec<Finding>,
    /// What is allowed, but must be on record.
    pub(crate) notes: Vec<Finding>,
}

impl Review {
    /// The first breach refuses the message. All else is added to `findings`.
    pub fn enforce(mut self, findings: &mut Vec<Finding>) -> Result<(), Finding> {
        let cause = (!self.breaches.is_empty()).then(|| self.breaches.remove(0));
        self.report(findings);
        cause.map_or(Ok(()), Err)
    }

    /// For a deal that happens whatever the ledger says: a breach is a finding, and no refusal.
    pub fn report(self, findings: &mut Vec<Finding>) {
        findings.extend(self.breaches.into_iter().chain(self.notes));
    }

    /// For a second look at what has been judged before, whose notes are on record already.
    pub fn breaches_only(mut self) -> Self {
        self.notes.clear();
        self
    }

    pub fn note(&mut self, finding: Finding) {
        self.notes.push(finding);
    }

    pub fn breach(&mut self, code: &'static str, detail: impl Into<String>) {
        let finding = Finding::new(code, detail).alerting(Severity::High);
        self.breaches.push(finding);
    }
}
