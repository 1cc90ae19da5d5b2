//! What can be found against a purchase that is accepted. A merchant reads these, so none quotes a
//! term or tells of another sale.

use counterfoil_statement::{Finding, Severity};

/// They rest on the other uses of an open mandate.
pub(crate) const LINKED: [&str; 5] = [
    "MANDATE_REUSED",
    CHECKOUT_REUSED,
    "CONSTRAINT_BUDGET",
    "CONSTRAINT_AGENT_RECURRENCE",
    "USES_NOT_COUNTED",
];

pub(crate) const CHECKOUT_REUSED: &str = "CHECKOUT_MANDATE_REUSED";

/// Whether the code says that the purchase was not shown to be within its mandate.
pub(crate) fn is_breach(code: &str) -> bool {
    let others = [
        "MANDATE_EXPIRED",
        "MANDATE_NOT_YET_VALID",
        "PRESET_CHANGED",
        "UNKNOWN_CONSTRAINT",
        "AMOUNT_MISMATCH",
        "SELF_ISSUED",
    ];
    code.starts_with("CONSTRAINT_") || LINKED.contains(&code) || others.contains(&code)
}

/// Whether a finding is about the purchase, and not about one deposit.
pub(crate) fn is_lasting(code: &str) -> bool {
    let others = [
        "RECEIPTS_DISAGREE",
        "RECEIPT_PREDATES_MANDATE",
        "PAYEE_DIFFERS",
        "ISSUERS_DIFFER",
    ];
    is_breach(code) || others.contains(&code)
}

/// Whether it tells of another use that is a fault only if this purchase succeeds.
pub(crate) fn is_pending(finding: &Finding) -> bool {
    finding.alert.is_none() && LINKED.contains(&&*finding.code)
}

pub(crate) fn fault(code: &'static str, detail: impl Into<String>) -> Finding {
    Finding::new(code, detail).alerting(Severity::High)
}
