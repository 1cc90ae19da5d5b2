//! Requests for a session's erasure, as its state keeps them.

use counterfoil_session::{Moment, Side, time::DAY_MS};
use counterfoil_statement::{Digest, EntryIndex};
use serde::{Deserialize, Serialize};

/// How long the other party has to take its bundle or object.
pub const NOTICE_MS: i64 = 30 * DAY_MS;

/// What a session remembers of requests for its erasure. There has been at least one.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Requests {
    /// Who made the last one, and when.
    pub by: Side,
    pub made: Moment,
    /// Who ended it, and when.
    pub ended: Option<(Side, Moment)>,
    pub(crate) counts: [u8; 2],
    /// The last request or objection, to tell a repeat.
    pub(crate) last: (Digest, EntryIndex),
}

impl Requests {
    /// When the session is to be erased, unless the request has been ended.
    pub fn due_ms(&self) -> Option<i64> {
        self.ended
            .is_none()
            .then_some(self.made.time_ms + NOTICE_MS)
    }

    /// The other party's objection, which stands until that party itself asks.
    pub fn objection(&self) -> Option<Moment> {
        self.ended
            .filter(|(side, _)| *side != self.by)
            .map(|(_, at)| at)
    }
}
