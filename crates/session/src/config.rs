//! Who the ledger is, and the rules in force: what every statement needs of the policy stream.

use counterfoil_statement::{
    Audience, Did, Digest, EntryIndex, Error, StreamId, StreamKey, StreamSalt,
};
use counterfoil_tlog::{LogKeys, Rotation};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::documents::Moment;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LedgerConfig {
    pub origin: String,
    /// Those of the logs that this one succeeds, oldest first.
    pub former_origins: Vec<String>,
    pub operator: Did,
    pub ledger: Did,
    /// The key of the checkpoints from now on.
    pub log_key: String,
    /// The announcements that lead to it from the genesis's key, oldest first.
    pub log_rotations: Vec<String>,
    /// That of a log which began in format 1.
    pub salt: Option<StreamSalt>,
    /// The key of the streams' ids. A log of format 1 has none until its upgrade.
    pub stream_key: Option<StreamKey>,
    /// The policy stream, whose state has the rest of the policy.
    pub stream: StreamId,
    pub enrolment: EnrolmentRule,
    /// The version of the rules in force.
    pub rules: u32,
    /// The entry that last changed the policy stream.
    pub entry: EntryIndex,
    /// The message of that entry. Only the latest command is a repeat: an earlier one is a change back.
    pub last_message: Digest,
    /// Oldest first.
    pub interruptions: Vec<Interruption>,
    /// When the rules first rose, if they began at version 1.
    pub upgraded: Option<Moment>,
}

/// A time in which someone's answer, objection or hold may not have reached the log.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Interruption {
    /// The entry that states it, which is also its end.
    pub ended: Moment,
    /// The start of a downtime. A succession has none, since nobody knows what it lost.
    pub from_ms: Option<i64>,
}

impl LedgerConfig {
    /// Whether `did` is the operator or the ledger, whose keys are in the policy stream alone.
    pub fn is_own(&self, did: &Did) -> bool {
        *did == self.operator || *did == self.ledger
    }

    pub fn interruptions_after(&self, entry: EntryIndex) -> &[Interruption] {
        let before = self
            .interruptions
            .partition_point(|it| it.ended.entry <= entry);
        &self.interruptions[before..]
    }

    pub fn check_audience(&self, aud: &Audience) -> Result<(), Error> {
        aud.check(&self.origin, &self.former_origins)
    }

    /// Takes the successor's name, if `rotation` ends the log.
    pub fn follow_origin(&mut self, rotation: &Rotation) {
        if rotation.is_succession() {
            let ended = std::mem::replace(&mut self.origin, rotation.new.origin().into());
            self.former_origins.push(ended);
        }
    }

    /// Every key that the checkpoints have had, on the log's own word.
    pub fn log_keys(&self) -> Result<LogKeys, counterfoil_tlog::Error> {
        LogKeys::follow(&self.log_key.parse()?, &self.log_rotations)
    }
}

/// Who may open a session.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, ToSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum EnrolmentRule {
    /// Only agents that the operator has enrolled.
    #[default]
    Closed,
    /// Anyone whose signature can be checked.
    Open,
}
