//! The codes of the five consistency checks, and findings that hold only sometimes.

use counterfoil_statement::Finding;

pub const SYNTACTIC: &str = "SYNTACTIC_MISMATCH";

pub const SEMANTIC: &str = "SEMANTIC_MISMATCH";

pub const OPERATIONAL: &str = "OPERATIONAL_MISMATCH";

pub const SECURITY: &str = "SECURITY_MISMATCH";

pub const TEMPORAL: &str = "TEMPORAL_MISMATCH";

/// The findings whose condition holds.
pub fn those<const N: usize>(
    checks: [(bool, &'static str, &'static str); N],
) -> impl Iterator<Item = Finding> {
    let failed = checks.into_iter().filter(|(failed, ..)| *failed);
    failed.map(|(_, code, detail)| Finding::new(code, detail))
}

pub fn terms_unsigned() -> Finding {
    Finding::new(
        "TERMS_NOT_SIGNED",
        "The acceptance names the offer by id alone, so the offer's terms are only the provider's word. They enter the binding when the requester deposits the offer too, or accepts with its offerHash.",
    )
}

pub fn arrived_late() -> Finding {
    Finding::new(
        "ACCEPTANCE_ARRIVED_LATE",
        "The acceptance is dated in time but arrived after the offer's expiry, and the provider has not yet corroborated or confirmed it.",
    )
}
