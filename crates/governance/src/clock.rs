//! What the log says of its own time.

use counterfoil_session::{
    AnyState, Interruption, Judged, Judgement, Recorded, World, invalid,
    time::{HOUR_MS, format_ms},
};
use counterfoil_statement::{Finding, Severity, Subject};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::policy_stream::amend_config;

/// A longer gap between two entries is downtime. A ledger that is off overnight has none.
pub const DOWNTIME_MS: i64 = 26 * HOUR_MS;

/// An entry that holds nothing but its time: a quiet ledger's `tick`, or the operator's `confirm_clock`.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tick {}

impl Tick {
    pub fn judge(&self, world: &dyn World) -> Judged {
        Ok(Judgement::accept(world.stream(Subject::Clock)))
    }
}

/// The ledger states that it recorded nothing for over 26 hours, up to this entry.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Downtime {
    /// The hour in which the entry before it arrived.
    pub from_ms: i64,
}

impl Downtime {
    /// Every bundle has this entry, so it does not give the exact time of another's.
    pub fn since(last_entry_ms: i64) -> Self {
        let from_ms = last_entry_ms - last_entry_ms.rem_euclid(HOUR_MS);
        Self { from_ms }
    }

    pub fn judge(&self, world: &dyn World, time_ms: i64) -> Judged {
        if self.from_ms < 0 || time_ms - self.from_ms <= DOWNTIME_MS {
            return invalid("Only a gap of over 26 hours is downtime.");
        }
        let [from, until] = [self.from_ms, time_ms].map(format_ms);
        let detail = format!(
            "The log has no entry from about {from} until {until}, so the ledger counts as having been down. Whoever had to answer or object gets that time back."
        );
        let finding = Finding::new("LEDGER_WAS_DOWN", detail).alerting(Severity::Medium);
        Ok(Judgement::accept(world.config().stream).noting([finding]))
    }

    pub fn apply(&self, state: &mut AnyState, recorded: Recorded<'_>) -> Result<(), String> {
        amend_config(state, recorded)?
            .interruptions
            .push(Interruption {
                ended: recorded.entry.into(),
                from_ms: Some(self.from_ms),
            });
        Ok(())
    }
}
