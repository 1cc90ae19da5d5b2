//! The signatures inside a message, and what their check rested on.

use std::cmp::Reverse;

use counterfoil_statement::{Did, EntryIndex, Finding, KeyId, PublicKey, Statement};
use serde::{Deserialize, Serialize};

use crate::{
    keyring::{Consulted, KeyError, Keyring, RetiredKey},
    world::World,
};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SignedBy {
    pub kid: KeyId,
    pub key: PublicKey,
}

/// The check of one signature inside a message.
pub type SignatureCheck = Result<SignedBy, SignatureFailure>;

/// `?` makes one of a [`KeyError`] or of a [`Finding`].
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SignatureFailure {
    pub cause: FailureCause,
    pub finding: Finding,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum FailureCause {
    KeyRevoked,
    AgentRevoked,
    Quarantined,
    /// The signature is wrong or its key unknown. Only this can change with a newer DID document.
    Unproven,
}

impl From<Finding> for SignatureFailure {
    fn from(finding: Finding) -> Self {
        let cause = FailureCause::Unproven;
        Self { cause, finding }
    }
}

impl From<KeyError> for SignatureFailure {
    fn from(error: KeyError) -> Self {
        use FailureCause::{AgentRevoked, KeyRevoked, Quarantined, Unproven};
        let (cause, code, fault) = match error {
            KeyError::Revoked(..) => (KeyRevoked, "KEY_REVOKED", "arrived too late"),
            KeyError::AgentRevoked(..) => (AgentRevoked, "AGENT_REVOKED", "arrived too late"),
            KeyError::Erased(_) => (AgentRevoked, "AGENT_REVOKED", "does not count"),
            KeyError::Quarantined(..) => (Quarantined, "AGENT_QUARANTINED", "does not count"),
            _ => (Unproven, "KEY_NOT_FOUND", "cannot be checked"),
        };
        let detail = format!("A signature in the message {fault}: {error}.");
        let finding = Finding::new(code, detail);
        Self { cause, finding }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct SignatureChecks {
    /// The author's own signature, if the message has one or needs one. A failure refuses it.
    pub author: Option<SignatureCheck>,
    /// Any others, in an order that the protocol chooses, for its rules to judge.
    pub others: Vec<SignatureCheck>,
}

/// What the checks of one statement found. One node of a cluster can pass it to another.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Checks {
    /// The key that signed the statement.
    pub key: PublicKey,
    pub signatures: SignatureChecks,
    /// The version of the rules under which they were made.
    #[serde(default)]
    pub rules: u32,
    /// The message has a number that RFC 8785 would round, where that is allowed.
    #[serde(default)]
    pub has_unsafe_number: bool,
    consulted: Consulted,
}

impl Checks {
    /// `keyring` has handed out `key`, and `examine` checks the signatures inside the message.
    /// A message that `is_live` cannot be older than a rotation.
    pub fn new<'a>(
        statement: &'a Statement,
        key: PublicKey,
        mut keyring: Keyring<'a>,
        is_live: bool,
        examine: impl Fn(&mut Keyring<'_>) -> SignatureChecks,
    ) -> Self {
        keyring.parties = statement.session();
        let mut signatures = examine(&mut keyring);
        // A transcript may be older than a rotation, so what fails under today's keys is tried under
        // those of each earlier time.
        if !is_live && signatures.failures().next().is_some() {
            let today = keyring.clone();
            for entry in today.retirements() {
                let mut earlier = today.clone();
                earlier.before = Some(entry);
                let attempt = examine(&mut earlier);
                if attempt.faults() < signatures.faults() {
                    (signatures, keyring.consulted) = (attempt, earlier.consulted);
                }
                if signatures.failures().next().is_none() {
                    break;
                }
            }
        }
        Self {
            key,
            signatures,
            rules: keyring.rules(),
            has_unsafe_number: false,
            consulted: keyring.consulted,
        }
    }

    pub fn documents(&self) -> Vec<EntryIndex> {
        self.consulted.documents.clone()
    }

    /// Every DID whose keys were asked for, whether or not the ledger had them.
    pub fn signers(&self) -> impl Iterator<Item = &Did> {
        self.consulted.agents.iter().map(|(did, _)| did)
    }

    /// The retired keys without which a signature in the message would have failed.
    pub(crate) fn retired_keys(&self) -> &[RetiredKey] {
        &self.consulted.retired
    }

    /// False once a signer's keys or status have changed: the statement must then be checked again.
    pub fn is_current(&self, world: &dyn World) -> bool {
        let mut agents = self.consulted.agents.iter();
        agents.all(|(did, entry)| world.standing(did).and_then(|agent| agent.keys_entry) == *entry)
    }
}

impl SignatureChecks {
    pub fn failures(&self) -> impl Iterator<Item = &SignatureFailure> {
        let all = self.author.iter().chain(&self.others);
        all.filter_map(|signature| signature.as_ref().err())
    }

    /// Less is better. A key that was revoked and then dropped is revoked, which says more than not found.
    fn faults(&self) -> (usize, Reverse<usize>) {
        let revoked = |it: &&SignatureFailure| it.cause == FailureCause::KeyRevoked;
        let revocations = self.failures().filter(revoked).count();
        (self.failures().count(), Reverse(revocations))
    }
}
