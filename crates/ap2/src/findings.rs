//! What can be found against a purchase that is accepted. A merchant reads these, so none quotes a
//! term or tells of another sale.

use counterfoil_statement::{Finding, Severity};

/// They rest on the other uses of an open mandate.
pub(crate) const LINKED: [&str; 6] = [
    "MANDATE_REUSED",
    CHECKOUT_REUSED,
    MAYBE_REUSED,
    "CONSTRAINT_BUDGET",
    "CONSTRAINT_AGENT_RECURRENCE",
    "USES_NOT_COUNTED",
];

pub(crate) const CHECKOUT_REUSED: &str = "CHECKOUT_MANDATE_REUSED";
pub(crate) const MAYBE_REUSED: &str = "CHECKOUT_MANDATE_MAYBE_REUSED";

/// Whether the code leaves it open whether the purchase was within its mandate.
pub(crate) fn is_doubt(code: &str) -> bool {
    [
        MAYBE_REUSED,
        "USES_NOT_COUNTED",
        "ISSUERS_DIFFER",
        "TOTAL_NOT_READ",
        "DATES_DISAGREE",
    ]
    .contains(&code)
}

/// Whether the code, with an alert, says that the purchase was outside its mandate.
pub(crate) fn is_breach(code: &str) -> bool {
    let others = [
        "MANDATE_EXPIRED",
        "MANDATE_NOT_YET_VALID",
        "MANDATE_REUSED",
        CHECKOUT_REUSED,
        "PRESET_CHANGED",
        "UNKNOWN_CONSTRAINT",
        "AMOUNT_MISMATCH",
        "SELF_ISSUED",
    ];
    code.starts_with("CONSTRAINT_") || others.contains(&code)
}

/// Whether a finding is about the purchase, and not about one deposit.
pub(crate) fn is_lasting(code: &str) -> bool {
    is_breach(code) || is_doubt(code) || ["RECEIPTS_DISAGREE", "PAYEE_DIFFERS"].contains(&code)
}

/// Whether it tells of another use that matters only if this purchase succeeds.
pub(crate) fn is_pending(finding: &Finding) -> bool {
    finding.alert.is_none() && LINKED.contains(&&*finding.code)
}

pub(crate) fn warning(code: &'static str, detail: impl Into<String>) -> Finding {
    Finding::new(code, detail).alerting(Severity::Medium)
}

pub(crate) fn fault(code: &'static str, detail: impl Into<String>) -> Finding {
    Finding::new(code, detail).alerting(Severity::High)
}
