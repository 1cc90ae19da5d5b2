//! Why a server does not start.

use std::{io, net::SocketAddr};

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("cannot listen on {0}: {1}")]
    Listen(SocketAddr, io::Error),
    #[error(
        "{0} is not loopback, and plain HTTP would expose tokens and terms: give a certificate \
         under [tls] in the config, or put a proxy that ends TLS in front and set behind_tls_proxy = true"
    )]
    Exposed(SocketAddr),
    #[error("{setting}: {cause}")]
    Setting { setting: String, cause: String },
    #[error(
        "the other nodes cannot reach this one at {0}: set cluster.url, such as https://node1.example:8470"
    )]
    NodeUrl(String),
    #[error("cannot watch for signals: {0}")]
    Signals(#[from] io::Error),
    #[error(transparent)]
    Ledger(#[from] counterfoil_ledger::Error),
    #[error("witnessing/conflict.checkpoint may prove another history, and cannot be read: {0}")]
    Conflict(counterfoil_ledger::Error),
}

pub(crate) fn unusable(setting: &str, cause: impl ToString) -> StartError {
    let (setting, cause) = (setting.to_owned(), cause.to_string());
    StartError::Setting { setting, cause }
}
