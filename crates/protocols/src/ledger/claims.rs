//! Handshake attempts that could not be authenticated (AG-175, clause 4.6).
//!
//! Anyone can send one in anyone's name, so the ledger states only what it claimed, in a stream of
//! its own that belongs to no agent or session.

use counterfoil_statement::{
    Digest, Entry, Finding, KeyId, Protocol, SessionRef, Severity, Statement, Subject,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Messages, State, World, handshake::Message, ruling::Judgement};

/// In one day of UTC. A claim's statement is under 13 KiB, so strangers can add 13 MiB a day at most.
pub const CLAIMS_PER_DAY: u32 = 1_000;
const DAY_MS: i64 = 86_400_000;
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
    pub message: Value,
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

impl ClaimTally {
    fn at(state: &State, time_ms: i64) -> Self {
        let day = time_ms / DAY_MS;
        match state {
            State::Claims(tally) if tally.day == day => *tally,
            _ => Self { day, count: 0 },
        }
    }

    pub(super) fn count(state: &mut State, entry: &Entry) {
        let mut tally = Self::at(state, entry.ruling.time_ms);
        tally.count += 1;
        *state = State::Claims(tally);
    }
}

impl Claimed {
    /// `None` unless it is of a handshake. Each part that is kept has a bounded size.
    pub fn of(statement: &Statement, cause: &str) -> Option<Self> {
        let session =
            (statement.session()).filter(|_| statement.protocol() == Protocol::Handshake)?;
        let message = Message::parse(statement.message()).map_or(Value::Null, |message| {
            let mut known = match &message {
                Message::Hello(hello) => json!(hello),
                Message::Answer(answer) => json!(answer),
                Message::Confirm(confirm) => {
                    json!({"hello": confirm.hello, "answer": confirm.answer})
                }
            };
            known["type"] = message.kind().into();
            known
        });
        Some(Self {
            cause: cause.to_owned(),
            statement: statement.digest(),
            kid: statement.kid().clone(),
            iat: statement.iat().clamp(0, LAST_SECOND),
            session: session.clone(),
            message,
        })
    }

    pub(super) fn judge(&self, world: &dyn World, time_ms: i64) -> Result<Judgement, Finding> {
        let state = world.state(world.stream(Subject::Claims));
        if ClaimTally::at(&state, time_ms).count >= CLAIMS_PER_DAY {
            let detail = format!("The limit of {CLAIMS_PER_DAY} claims a day has been reached.");
            return Err(Finding::new("CLAIM_LIMIT_REACHED", detail));
        }
        let detail = format!(
            "An attempt at a handshake was turned away with {}. It is attributed to nobody.",
            self.cause
        );
        Ok(alerting(
            world,
            Finding::new("HANDSHAKE_UNAUTHENTICATED", detail),
        ))
    }
}

impl ClaimsOmitted {
    pub(super) fn judge(&self, world: &dyn World) -> Judgement {
        let detail = format!(
            "Attempts at a handshake were turned away faster than they may be recorded: {} more.",
            self.count
        );
        alerting(world, Finding::new("CLAIMS_OMITTED", detail))
    }
}

fn alerting(world: &dyn World, finding: Finding) -> Judgement {
    let mut judgement = Judgement::accept(world.stream(Subject::Claims));
    judgement.findings.push(finding.alerting(Severity::Medium));
    judgement
}
