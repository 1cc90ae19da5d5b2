//! The failures that come from Kafka.

use std::path::Path;

use counterfoil_ledger::Error;

pub(crate) fn failed(cause: impl std::fmt::Display) -> Error {
    Error::Replication(format!("Kafka: {cause}"))
}

pub(crate) fn lost(what: &str) -> Error {
    Error::OtherHistory(format!(
        "Kafka does not have the log that this node has read ({what}), so it signs nothing. Name \
         the right brokers and topics or, if they have lost records, go on from the newest node \
         with `counterfoil succeed`"
    ))
}

pub(crate) fn lacks_key(folder: &Path, key: impl std::fmt::Display) -> Error {
    Error::Unfit(format!(
        "the log's key has been rotated to {key}, whose private key this node lacks, so it neither \
         signs nor writes. Copy log.seed from a node that has it to {}. If the key has been rotated \
         again since, also restart this node",
        folder.join("log.seed.next").display()
    ))
}
