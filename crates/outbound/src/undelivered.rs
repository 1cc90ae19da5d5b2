//! Why an attempt failed.

use std::error::Error;

use itertools::Itertools;

#[derive(Debug, Clone)]
pub struct Undelivered {
    /// A sentence for whoever gave the address. It shows nothing of the operator's network.
    pub reason: String,
    /// For the server's log. It holds no URL and no mailbox, since either may be private.
    pub cause: String,
}

impl Undelivered {
    pub fn new(reason: impl Into<String>) -> Self {
        let reason = reason.into();
        let cause = reason.clone();
        Self { reason, cause }
    }

    pub(crate) fn caused_by(reason: &str, error: &(dyn Error + 'static)) -> Self {
        let causes = std::iter::successors(Some(error), |&cause| cause.source());
        Self {
            reason: reason.into(),
            cause: causes.format(": ").to_string(),
        }
    }
}
