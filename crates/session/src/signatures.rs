//! The signatures inside a message, and what their check rested on.

use std::cmp::Reverse;

use counterfoil_statement::{Did, EntryIndex, Finding, KeyId, PublicKey, Statement};
use serde::{Deserialize, Serialize};

use crate::{
    keyring::{Consulted, KEY_REVOKED, Keyring, RetiredKey},
    world::World,
};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SignedBy {
    pub kid: KeyId,
    pub key: PublicKey,
}

/// The check of one signature inside a message.
pub type SignatureCheck = Result<SignedBy, Finding>;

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
        let (signatures, consulted) = check_signatures(keyring, is_live, examine);
        Self {
            key,
            signatures,
            consulted,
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
    pub fn retired_keys(&self) -> &[RetiredKey] {
        &self.consulted.retired
    }

    /// False once a signer's keys or status have changed: the statement must then be checked again.
    pub fn is_current(&self, world: &dyn World) -> bool {
        let mut agents = self.consulted.agents.iter();
        agents.all(|(did, entry)| world.agent(did).and_then(|agent| agent.keys_entry) == *entry)
    }
}

/// A signature that fails under today's keys is tried under those of each earlier time, since a
/// transcript may be older than a rotation.
fn check_signatures(
    mut keyring: Keyring<'_>,
    is_live: bool,
    examine: impl Fn(&mut Keyring<'_>) -> SignatureChecks,
) -> (SignatureChecks, Consulted) {
    let mut signatures = examine(&mut keyring);
    if signatures.failures() == 0 || is_live {
        return (signatures, keyring.consulted);
    }
    let mut consulted = keyring.consulted.clone();
    for entry in keyring.retirements() {
        let mut earlier = keyring.clone();
        earlier.before = Some(entry);
        let attempt = examine(&mut earlier);
        // A key that was revoked and then dropped is revoked, which says more than not found.
        let faults = |signatures: &SignatureChecks| {
            (signatures.failures(), Reverse(signatures.revocations()))
        };
        if faults(&attempt) < faults(&signatures) {
            (signatures, consulted) = (attempt, earlier.consulted);
        }
        if signatures.failures() == 0 {
            break;
        }
    }
    (signatures, consulted)
}

impl SignatureChecks {
    pub fn failures(&self) -> usize {
        let all = self.author.iter().chain(&self.others);
        all.filter(|signature| signature.is_err()).count()
    }

    fn revocations(&self) -> usize {
        let all = self.author.iter().chain(&self.others);
        all.filter(|signature| matches!(signature, Err(finding) if finding.code == KEY_REVOKED))
            .count()
    }
}
