//! The failures that come from Kafka.

use counterfoil_ledger::Error;

pub(crate) fn failed(cause: impl std::fmt::Display) -> Error {
    Error::Replication(format!("Kafka: {cause}"))
}

pub(crate) fn stalled() -> Error {
    failed("the topics could not be read to their end")
}

pub(crate) fn lost(what: &str) -> Error {
    Error::OtherHistory(format!(
        "Kafka does not have the log that this node has read ({what}), so it signs nothing. Name \
         the right brokers and topics or, if they have lost records, go on from the newest node \
         with `counterfoil succeed`"
    ))
}
