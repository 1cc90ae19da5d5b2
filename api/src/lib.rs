//! The service: the HTTP routes of the public contract, and who may use each.

mod caller;
mod claims;
#[cfg(feature = "cluster")]
mod cluster;
mod config;
mod console;
mod cores;
mod download;
mod duties;
mod error;
mod examine;
mod exports;
mod feed;
mod intake;
mod metrics;
mod openapi;
mod permits;
mod problem;
mod request_log;
mod resolver;
mod routes;
mod scores;
mod server;
mod service;
mod snapshot;
mod sockets;
mod tls;
mod token;
mod transit;
mod turns;
mod webhooks;
mod witnessing;

pub use config::{AcdpConfig, Config};
pub use error::StartError;
pub use openapi::openapi;
pub use resolver::DidWebConfig;
pub use server::Server;
pub use tls::TlsConfig;
pub use webhooks::{EventKind, Webhook};
pub use witnessing::{TimestampConfig, WitnessConfig};
