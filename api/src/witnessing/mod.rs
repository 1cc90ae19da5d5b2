//! Outside parties vouch for the log, beside the writer and never in its way.
//!
//! The log makes a checkpoint for every batch, and a quorum must be on one of them. So one task
//! picks a checkpoint from time to time, as a *round*. Each witness's task and the authority's
//! work on the newest round at their own pace.

mod config;
mod conflict;
mod cosign;
mod gather;
mod metrics;
mod rounds;
mod shown;
mod stamp;
mod status;
mod store;
mod tasks;

pub(crate) use self::{
    conflict::{check_history, keep_proof},
    gather::Witnessing,
    rounds::Round,
    shown::weigh_shown,
    status::Status,
    store::StoredRound,
    tasks::spawn,
};
pub use config::{TimestampConfig, WitnessConfig};
