//! Revocation and quarantine. Both count from their entry on, by arrival, whatever time a
//! signature claims: a stolen key can backdate. Neither touches what arrived before.

use counterfoil_session::{Agent, AgentStatus, Moment, RevokedKey, World, invalid, refuse};
use counterfoil_statement::{Did, Entry, Finding, KeyId, PublicKey};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A ground is a sentence or a reference, not a file.
pub const GROUND_BYTES: usize = 1_024;

/// Keeps an agent from making its own state large. The operator may revoke more.
const OWN_REVOCATIONS: usize = 256;

/// The operator changes an agent's standing, or lets its host speak for it again.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StatusChange {
    pub did: Did,
    /// Why. Only the agent, those who oversee it and the operator can read it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ground: Option<String>,
}

/// The operator, or the agent itself, revokes one key of that agent for good.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RevokeKey {
    pub did: Did,
    /// The key's id in the agent's document, or the key itself written as a did:key.
    pub key: KeyId,
    /// Why. Only the agent, those who oversee it and the operator can read it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ground: Option<String>,
}

fn check_subject(world: &dyn World, did: &Did, ground: Option<&str>) -> Result<(), Finding> {
    if world.config().is_own(did) {
        invalid("The operator's and the ledger's keys cannot be revoked or quarantined.")
    } else {
        check_ground(ground).and_then(|()| check_not_revoked(world, did))
    }
}

fn check_ground(ground: Option<&str>) -> Result<(), Finding> {
    if ground.is_some_and(|ground| ground.len() > GROUND_BYTES) {
        return invalid(format!("A ground is at most {GROUND_BYTES} bytes."));
    }
    Ok(())
}

pub(crate) fn check_not_revoked(world: &dyn World, did: &Did) -> Result<(), Finding> {
    match world.agent(did).and_then(|agent| agent.revoked) {
        Some(Moment { entry, .. }) => refuse(
            "AGENT_REVOKED",
            format!("{did} was revoked in entry {entry}, and a revocation is final."),
        ),
        None => Ok(()),
    }
}

impl StatusChange {
    pub fn check(&self, world: &dyn World) -> Result<(), Finding> {
        check_subject(world, &self.did, self.ground.as_deref())
    }

    pub fn check_ground(&self) -> Result<(), Finding> {
        check_ground(self.ground.as_deref())
    }

    pub fn check_quarantine(&self, world: &dyn World) -> Result<(), Finding> {
        let changes = world.status(&self.did) != AgentStatus::Quarantined;
        self.check_change(world, changes, "is in quarantine already")
    }

    pub fn check_release(&self, world: &dyn World) -> Result<(), Finding> {
        let changes = world.status(&self.did) != AgentStatus::Active;
        self.check_change(world, changes, "is not in quarantine")
    }

    pub fn check_unpin(&self, world: &dyn World) -> Result<(), Finding> {
        let changes = world.agent(&self.did).is_some_and(|it| it.is_pinned());
        self.check_change(world, changes, "has no pin")
    }

    fn check_change(&self, world: &dyn World, changes: bool, or: &str) -> Result<(), Finding> {
        self.check(world)?;
        if changes {
            return Ok(());
        }
        refuse("NO_CHANGE", format!("{} {or}.", self.did))
    }
}

impl RevokeKey {
    pub(crate) fn named(&self, agent: Option<&Agent>, rules: u32) -> Result<PublicKey, Finding> {
        let Self { did, key: id, .. } = self;
        if let Some(key) = PublicKey::from_did_under(id.did(), rules) {
            let own = PublicKey::from_did_under(did, rules);
            return match key {
                Ok(key) if own.is_some_and(|own| own != Ok(key)) => {
                    invalid(format!("A did:{} has no other key.", did.method()))
                }
                key => key.or_else(|error| invalid(format!("The key cannot be read: {error}."))),
            };
        }
        let methods = agent.into_iter().flat_map(Agent::methods);
        let mut keys = methods.filter(|(it, _)| *it == id).map(|(_, key)| key);
        match keys.next() {
            None => invalid(format!("The ledger knows no key {id} of {did}.")),
            Some(first) if keys.all(|key| key == first) => Ok(first),
            Some(_) => invalid(format!(
                "The id {id} has stood for more than one key. Write the key as a did:key."
            )),
        }
    }

    pub fn check(&self, world: &dyn World, signer: &Did) -> Result<(), Finding> {
        check_subject(world, &self.did, self.ground.as_deref())?;
        let agent = world.agent(&self.did);
        let key = self.named(agent.as_deref(), world.config().rules)?;
        let Some(agent) = agent else { return Ok(()) };
        if let Some(Moment { entry, .. }) = agent.revocation_of(key) {
            let detail = format!("The key was revoked in entry {entry}.");
            return refuse("NO_CHANGE", detail);
        }
        if *signer == self.did && agent.revoked_keys.len() >= OWN_REVOCATIONS {
            return invalid(format!(
                "Past {OWN_REVOCATIONS} keys of one agent, only the operator may revoke more."
            ));
        }
        Ok(())
    }

    /// Whether the ledger knows the key as one of the agent's.
    pub fn is_listed(&self, world: &dyn World) -> bool {
        let (agent, rules) = (world.agent(&self.did), world.config().rules);
        self.named(agent.as_deref(), rules).is_ok_and(|key| {
            let mut listed = agent.iter().flat_map(|it| it.methods());
            PublicKey::from_did_under(&self.did, rules).is_some() || listed.any(|(_, it)| it == key)
        })
    }

    pub(crate) fn apply(&self, agent: &mut Agent, entry: &Entry) -> Result<(), Finding> {
        let rules = entry.ruling.rules;
        let key = self.named(Some(agent), rules)?;
        revoke(agent, key, entry.into(), rules);
        Ok(())
    }
}

pub(crate) fn revoke(agent: &mut Agent, key: PublicKey, since: Moment, rules: u32) {
    agent.revoked_keys.push(RevokedKey { key, since });
    if PublicKey::from_did_under(&agent.did, rules) == Some(Ok(key)) {
        agent.revoked = Some(since);
    }
}
