//! The state of the policy stream: who the ledger is, and the policy in force.

use counterfoil_statement::{Did, Digest, EntryIndex, StreamSalt};
use counterfoil_tlog::{LogKeys, Rotation};
use serde::{Deserialize, Serialize};

use super::{Genesis, Policy};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Charter {
    pub origin: String,
    /// Those of the logs that this one succeeds, oldest first.
    pub former_origins: Vec<String>,
    pub operator: Did,
    pub ledger: Did,
    /// The key of the checkpoints from now on.
    pub log_key: String,
    /// The announcements that lead to it from the genesis's key, oldest first.
    pub log_rotations: Vec<String>,
    pub salt: StreamSalt,
    pub policy: Policy,
    /// The version of the rules in force.
    pub rules: u32,
    /// The entry that last changed any of this.
    pub entry: EntryIndex,
    /// The message of that entry. Only the latest order is a repeat: an earlier one is a change back.
    pub(super) last_order: Digest,
}

impl Charter {
    /// Whether `did` is the operator or the ledger, whose standing is the charter's alone.
    pub fn is_own(&self, did: &Did) -> bool {
        *did == self.operator || *did == self.ledger
    }

    /// The origin to check `aud` against. A successor still answers to its earlier names.
    pub fn origin_for(&self, aud: &str) -> &str {
        let former = self.former_origins.iter().find(|origin| *origin == aud);
        former.unwrap_or(&self.origin)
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

    pub(super) fn new(genesis: Genesis, rules: u32, last_order: Digest) -> Self {
        Self {
            origin: genesis.origin,
            former_origins: Vec::new(),
            operator: genesis.operator,
            ledger: genesis.ledger,
            log_key: genesis.log_key,
            log_rotations: Vec::new(),
            salt: genesis.stream_salt,
            policy: genesis.policy,
            rules,
            entry: EntryIndex(0),
            last_order,
        }
    }
}
