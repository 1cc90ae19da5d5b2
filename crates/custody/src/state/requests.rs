//! Requests for a session's erasure, as its state keeps them.

use counterfoil_session::{Moment, Side};
use counterfoil_statement::{Digest, EntryIndex};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The entry that told both parties of an erasure or of the closing of a dispute, and the earliest time for that.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[schema(as = GivenNotice)]
pub struct Notice {
    pub entry: EntryIndex,
    pub time_ms: i64,
    pub due_ms: i64,
}

impl Notice {
    pub(crate) fn new(Moment { entry, time_ms }: Moment, due_ms: i64) -> Self {
        Self {
            entry,
            time_ms,
            due_ms,
        }
    }
}

/// What a session remembers of requests for its erasure. There has been at least one.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Requests {
    /// Who made the last one, and when.
    pub by: Side,
    pub made: Moment,
    /// Who ended it, and when.
    pub ended: Option<(Side, Moment)>,
    /// The request itself, or a later notice. A dispute, or a deal that goes on, voids it.
    pub notice: Option<Notice>,
    pub(crate) counts: [u8; 2],
    /// The last request or objection, to tell a repeat.
    pub(crate) last: (Digest, EntryIndex),
}

impl Requests {
    pub fn is_pending(&self) -> bool {
        self.ended.is_none()
    }

    /// The other party's objection, which stands until that party itself asks.
    pub fn objection(&self) -> Option<Moment> {
        self.ended
            .filter(|(side, _)| *side != self.by)
            .map(|(_, at)| at)
    }
}
