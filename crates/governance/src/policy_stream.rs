//! The entries of the policy stream, and what each changes.

use std::sync::Arc;

use counterfoil_session::{AnyState, LedgerConfig, Moment, Recorded, invalid, refuse};
use counterfoil_statement::{Did, EntryIndex, Finding, StreamId, StreamKey, StreamSalt, json::Raw};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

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
    #[serde(serialize_with = "as_founded")]
    pub policy: Policy,
    /// The public key, in hex, of the VRF that gives each stream its id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stream_key: Option<StreamKey>,
    /// What format 1 had in its place: 32 bytes in hex, the key of an HMAC.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stream_salt: Option<StreamSalt>,
}

fn as_founded<S: Serializer>(policy: &Policy, serializer: S) -> Result<S::Ok, S::Error> {
    policy.as_founded().serialize(serializer)
}

/// The ledger states that this entry, and every later one, is judged by a newer version of the rules.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RaiseRules {
    pub version: u32,
    /// Set by the rise that upgrades a log of format 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub upgrade: Option<Upgrade>,
}

/// What a log of format 1 lacks.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Upgrade {
    /// As in the genesis of a new log.
    pub stream_key: StreamKey,
    /// The message of entry 0 without its salt, for evidence that must not disclose that.
    pub genesis: Raw,
}

impl Upgrade {
    pub fn new(stream_key: StreamKey, genesis: &Value) -> Self {
        let members = genesis.as_object().into_iter().flatten();
        let kept = members.filter(|(name, _)| *name != "stream_salt");
        let genesis: Value = kept
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect();
        Self {
            stream_key,
            genesis: genesis.into(),
        }
    }
}

impl RaiseRules {
    pub fn check(&self, config: &LedgerConfig) -> Result<(), Finding> {
        if self.version <= config.rules {
            refuse("NO_CHANGE", "The rules only ever rise.")
        } else if self.upgrade.is_some() == config.stream_key.is_some() {
            invalid(
                "A log gets its stream key with its first rise past version 1, and never another.",
            )
        } else {
            Ok(())
        }
    }

    pub fn apply(&self, config: &mut LedgerConfig, at: Moment) {
        let given = self.upgrade.as_ref().map(|it| it.stream_key);
        config.upgraded = config.upgraded.or(given.and(Some(at)));
        (config.rules, config.stream_key) = (self.version, config.stream_key.or(given));
    }
}

impl Genesis {
    /// The id of the policy's stream. `None` unless it has the key that these rules need, and no other.
    pub fn stream(&self, rules: u32) -> Option<StreamId> {
        match (self.stream_salt, self.stream_key) {
            (Some(salt), None) if rules < 2 => Some(salt.policy()),
            (None, Some(key)) if rules >= 2 => Some(key.policy()),
            _ => None,
        }
    }

    pub fn apply(&self, state: &mut AnyState, recorded: Recorded<'_>) -> Result<(), String> {
        let config = LedgerConfig {
            origin: self.origin.clone(),
            former_origins: Vec::new(),
            operator: self.operator.clone(),
            ledger: self.ledger.clone(),
            log_key: self.log_key.clone(),
            log_rotations: Vec::new(),
            salt: self.stream_salt,
            stream_key: self.stream_key,
            stream: recorded.entry.leaf.stream,
            enrolment: self.policy.enrolment,
            rules: recorded.entry.ruling.rules,
            entry: EntryIndex(0),
            last_message: recorded.statement.message_digest(),
            interruptions: Vec::new(),
            upgraded: None,
        };
        let (config, policy) = (config.into(), self.policy.clone().into());
        let first = state.is_empty().then_some(PolicyState {
            config,
            policy,
            retention_set: EntryIndex(0),
        });
        *state = AnyState::new(first.ok_or("a log has one genesis")?.into());
        Ok(())
    }
}

impl SetPolicy {
    pub fn apply(&self, state: &mut AnyState, recorded: Recorded<'_>) -> Result<(), String> {
        let config = amend_config(state, recorded)?;
        config.enrolment = self.enrolment.unwrap_or(config.enrolment);
        let state = state.change::<PolicyState>(|| None)?;
        let policy = Policy::clone(&state.policy).amended(self.clone());
        if policy.retention_days != state.policy.retention_days {
            state.retention_set = recorded.entry.index;
        }
        state.policy = policy.into();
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
