//! The refusal of a message that is well formed and still cannot be used.

use counterfoil_statement::Finding;

pub(crate) fn invalid<T>(detail: impl Into<String>) -> Result<T, Finding> {
    Err(Finding::new("INVALID_REQUEST", detail))
}
