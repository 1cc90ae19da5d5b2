//! Where a bundle or an export ends.
//!
//! The ledger logs each request, and that entry is the cut-off. While it cannot write, the evidence
//! ends with its last checkpoint, and the request is in the signed manifest instead.

use counterfoil_rules::Observation;
use counterfoil_session::Moment;
use counterfoil_statement::{Entry, EntryIndex};

use crate::{Logged, Refusal};

/// What the manifest, the report and a verifier say of evidence whose request is not in the log.
pub const NO_FRESH_CUT_OFF: &str = "The ledger could not write when this was made, as on a full disk or after a rollback, so the request for it is not in the log, and nothing in the log shows that it is complete. That nothing later was deposited, and that nothing is left out at the end, is taken on trust. Ask for a new one once the ledger writes again.";

#[derive(Debug, Clone)]
pub struct Ending {
    /// The last entry of the log that the evidence covers.
    pub last: EntryIndex,
    pub(crate) time_ms: i64,
    /// A cut-off, or an export.
    pub request: Observation,
    /// The entry that logs the request. `None` if there is no fresh cut-off.
    pub(crate) entry: Option<Entry>,
}

impl Ending {
    pub fn logged(logged: &Logged) -> Result<Self, Refusal> {
        Ok(Self {
            last: logged.index,
            time_ms: logged.ruling.time_ms,
            request: logged.observation().ok_or(Refusal::NoCutOff)?.clone(),
            entry: Some(logged.entry.clone()),
        })
    }

    /// For evidence under a checkpoint of exactly `size` entries.
    pub fn unlogged(size: u64, time_ms: i64, request: Observation) -> Self {
        Self {
            last: EntryIndex(size.saturating_sub(1)),
            time_ms,
            request,
            entry: None,
        }
    }

    pub fn is_logged(&self) -> bool {
        self.entry.is_some()
    }

    pub(crate) fn moment(&self) -> Moment {
        Moment {
            entry: self.last,
            time_ms: self.time_ms,
        }
    }

    /// Whether the ledger had taken `entry` in by then, going by its place or by its time.
    pub(crate) fn follows(&self, entry: &Entry) -> bool {
        entry.index <= self.last || entry.ruling.time_ms < self.time_ms
    }
}
