//! The periods that run in a dispute, and the time that each gets back after an interruption.

use counterfoil_session::{LedgerConfig, Moment, time::DAY_MS};
use counterfoil_statement::EntryIndex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Long enough for a notice to reach a person who is away for a week.
pub const ANSWER_DAYS: i64 = 14;

/// How long a party has to object before anything ends or is erased without its word.
pub const NOTICE_MS: i64 = 30 * DAY_MS;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum PeriodKind {
    /// For the accused to answer.
    Answer,
    /// For the accuser to deposit anything that the accused has signed.
    Proof,
    /// For a party to object to the operator's closing of the dispute.
    Closing,
}

impl PeriodKind {
    fn length_ms(self) -> i64 {
        match self {
            Self::Answer => ANSWER_DAYS * DAY_MS,
            Self::Proof | Self::Closing => NOTICE_MS,
        }
    }
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Period {
    pub kind: PeriodKind,
    /// The entry that began or last extended it.
    pub set: EntryIndex,
    pub due_ms: i64,
}

impl Period {
    pub fn begin(kind: PeriodKind, at: Moment) -> Self {
        Self {
            kind,
            set: at.entry,
            due_ms: at.time_ms + kind.length_ms(),
        }
    }

    /// Its new end, if an interruption or an upgrade has fallen within it.
    pub fn extended(&self, config: &LedgerConfig) -> Option<i64> {
        // Under version 1 no complaint lapsed, so its accuser has had no warning.
        let upgraded = config
            .upgraded
            .filter(|it| self.kind == PeriodKind::Proof && it.entry > self.set);
        let mut due_ms = upgraded.map_or(self.due_ms, |it| it.time_ms + NOTICE_MS);
        for it in config.interruptions_after(self.set) {
            let until_ms = it.ended.time_ms;
            due_ms = match it.from_ms {
                Some(from_ms) if due_ms <= from_ms => due_ms,
                // Nobody can be expected to notice within minutes that the ledger is back.
                Some(from_ms) if self.kind != PeriodKind::Closing => {
                    until_ms + (due_ms - from_ms).clamp(DAY_MS, self.kind.length_ms())
                }
                _ => until_ms + self.kind.length_ms(),
            };
        }
        (due_ms > self.due_ms).then_some(due_ms)
    }
}
