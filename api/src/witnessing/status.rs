//! How the witnessing stands, for a console and for Prometheus. It names no URL: one may hold a password.

use serde::Serialize;
use utoipa::ToSchema;

use super::{
    Witnessing,
    rounds::{SignerStatus, size_of},
};

#[derive(Serialize, ToSchema)]
#[schema(as = WitnessingStatus)]
pub(crate) struct Status {
    /// The entries in the log.
    pub size: u64,
    /// Null if no witness is configured.
    pub quorum: Option<Quorum>,
    pub witnesses: Vec<NamedWitness>,
    /// The time-stamp authority, or null if none is configured.
    pub timestamps: Option<SignerStatus>,
    /// Set once another history is proven, which stops the ledger.
    pub conflict: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Quorum {
    /// The largest tree that a quorum has cosigned, or 0.
    pub size: u64,
    /// When it had, in seconds since 1970.
    pub time: Option<u64>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = WitnessStatus)]
pub(crate) struct NamedWitness {
    pub name: String,
    /// Its vkey.
    pub key: String,
    #[serde(flatten)]
    pub status: SignerStatus,
}

impl Witnessing {
    /// `size` is the log's.
    pub fn status(&self, size: u64) -> Status {
        let state = self.state.borrow();
        let witnessed = state.rounds.witnessed.as_ref();
        let members = self.witnesses.members.iter().zip(&state.witnesses);
        Status {
            size,
            quorum: (!state.witnesses.is_empty()).then(|| Quorum {
                size: size_of(witnessed),
                time: witnessed.and_then(|round| round.quorum_time),
            }),
            witnesses: members
                .map(|((witness, _), status)| NamedWitness {
                    name: witness.name.clone(),
                    key: witness.key.to_string(),
                    status: status.clone(),
                })
                .collect(),
            timestamps: state.authority.clone(),
            conflict: state.conflict.clone(),
        }
    }

    /// Sets the gauges, which move with the log and so are worked out at each scrape.
    pub fn measure(&self, size: u64) {
        let (status, metrics) = (self.status(size), &self.metrics);
        let lag = |signed: u64| size.saturating_sub(signed) as i64;
        let quorum = status.quorum.map(|it| ("quorum", it.size, it.time));
        let stamp = status.timestamps.map(|it| ("timestamp", it.size, it.time));
        for (by, signed, time) in quorum.into_iter().chain(stamp) {
            metrics.lag.with_label_values(&[by]).set(lag(signed));
            let time = time.unwrap_or_default() as i64;
            metrics.time.with_label_values(&[by]).set(time);
        }
        for NamedWitness { name, status, .. } in status.witnesses {
            let gauge = metrics.witness_lag.with_label_values(&[name]);
            gauge.set(lag(status.size));
        }
    }
}
