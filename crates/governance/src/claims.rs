//! Handshake attempts that could not be authenticated (AG-175, clause 4.6).
//!
//! Anyone can send one in anyone's name, so the ledger states only what it claimed, in a stream of
//! its own that belongs to no agent or session.

use counterfoil_session::{AnyState, Judged, Judgement, StreamState, World, refuse, time::DAY_MS};
use counterfoil_statement::{
    Digest, Entry, Finding, KeyId, SessionRef, Severity, Statement, Subject, json::Raw,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// In one day of UTC. A claim's statement is under 13 KiB, so strangers can add 13 MiB a day at most.
pub const CLAIMS_PER_DAY: u32 = 1_000;

/// The end of the year 9999. A later `iat` might not be a number that a statement may hold.
const LAST_SECOND: i64 = 253_402_300_799;

/// The ledger states what a handshake statement that it did not take said of itself.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Claimed {
    /// The code of the problem with which it was answered.
    pub cause: String,
    /// The SHA-256 of the statement. That of a replay is also in the ruling on its original.
    pub statement: Digest,
    pub kid: KeyId,
    pub iat: i64,
    pub session: SessionRef,
    /// The members that the protocol knows, but for assertions. Null if it is malformed.
    pub message: Raw,
}

/// The ledger states how many attempts it has turned away, since it last said so, without a claim.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ClaimsOmitted {
    pub count: u64,
}

/// The state of the claims stream: how many the latest day with any has had.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct ClaimTally {
    day: i64,
    count: u32,
}

impl StreamState for ClaimTally {}

impl ClaimTally {
    fn at(state: &AnyState, time_ms: i64) -> Self {
        let day = time_ms / DAY_MS;
        match state.get::<Self>() {
            Some(tally) if tally.day == day => *tally,
            _ => Self { day, count: 0 },
        }
    }

    pub fn count(state: &mut AnyState, entry: &Entry) {
        let mut tally = Self::at(state, entry.ruling.time_ms);
        tally.count += 1;
        *state = AnyState::new(tally.into());
    }
}

impl Claimed {
    /// `message` is what may be kept of the statement's. Each other part has a bounded size.
    pub fn new(statement: &Statement, cause: &str, message: Value) -> Option<Self> {
        Some(Self {
            cause: cause.to_owned(),
            statement: statement.digest(),
            kid: statement.kid().clone(),
            iat: statement.iat().clamp(0, LAST_SECOND),
            session: statement.session()?.clone(),
            message: message.into(),
        })
    }

    pub fn judge(&self, world: &dyn World, time_ms: i64) -> Judged {
        let state = world.state_of(Subject::Claims);
        if ClaimTally::at(&state, time_ms).count >= CLAIMS_PER_DAY {
            let detail = format!("The limit of {CLAIMS_PER_DAY} claims a day has been reached.");
            return refuse("CLAIM_LIMIT_REACHED", detail);
        }
        let detail = format!(
            "An attempt at a handshake was turned away with {}. It is attributed to nobody.",
            self.cause
        );
        Ok(alerting(world, "HANDSHAKE_UNAUTHENTICATED", detail))
    }
}

impl ClaimsOmitted {
    pub fn judge(&self, world: &dyn World) -> Judgement {
        let detail = format!(
            "Attempts at a handshake were turned away faster than they may be recorded: {} more.",
            self.count
        );
        alerting(world, "CLAIMS_OMITTED", detail)
    }
}

fn alerting(world: &dyn World, code: &'static str, detail: String) -> Judgement {
    let finding = Finding::new(code, detail).alerting(Severity::Medium);
    Judgement::accept(world.stream(Subject::Claims)).noting([finding])
}
