//! The entries of the policy stream, and what each changes.

use std::sync::Arc;

use counterfoil_session::{AnyState, LedgerConfig, Recorded};
use counterfoil_statement::{Did, EntryIndex, StreamSalt, Subject};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::policy::{Policy, PolicyState, SetPolicy};

/// Entry 0, signed by the ledger.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Genesis {
    pub origin: String,
    /// The did:key whose orders the ledger obeys.
    pub operator: Did,
    /// The did:key that signs what the ledger itself observes.
    pub ledger: Did,
    /// The key of the checkpoints, as a C2SP verifier key.
    pub log_key: String,
    pub policy: Policy,
    /// 32 bytes in hex, the key of every stream's id.
    pub stream_salt: StreamSalt,
}

/// The ledger states that this entry, and every later one, is judged by a newer version of the rules.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RaiseRules {
    pub version: u32,
}

impl Genesis {
    pub fn apply(&self, state: &mut AnyState, recorded: Recorded<'_>) -> Result<(), String> {
        let config = LedgerConfig {
            origin: self.origin.clone(),
            former_origins: Vec::new(),
            operator: self.operator.clone(),
            ledger: self.ledger.clone(),
            log_key: self.log_key.clone(),
            log_rotations: Vec::new(),
            salt: self.stream_salt,
            stream: self.stream_salt.stream(Subject::Policy),
            enrolment: self.policy.enrolment,
            rules: recorded.entry.ruling.rules,
            entry: EntryIndex(0),
            last_message: recorded.statement.message_digest(),
        };
        let (config, policy) = (config.into(), self.policy.clone().into());
        let first = state.is_empty().then_some(PolicyState { config, policy });
        *state = AnyState::new(first.ok_or("a log has one genesis")?.into());
        Ok(())
    }
}

impl SetPolicy {
    pub fn apply(&self, state: &mut AnyState, recorded: Recorded<'_>) -> Result<(), String> {
        let config = amend_config(state, recorded)?;
        config.enrolment = self.enrolment.unwrap_or(config.enrolment);
        let policy = &mut state.change::<PolicyState>(|| None)?.policy;
        *policy = Policy::clone(policy).amended(self.clone()).into();
        Ok(())
    }
}

/// The configuration, marked as changed by `recorded`.
pub fn amend_config<'a>(
    state: &'a mut AnyState,
    recorded: Recorded<'_>,
) -> Result<&'a mut LedgerConfig, String> {
    let config = Arc::make_mut(&mut state.change::<PolicyState>(|| None)?.config);
    (config.last_message, config.entry) = recorded.said();
    Ok(config)
}
