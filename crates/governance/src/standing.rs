//! An agent's keys and status, as others' evidence shows them.
//!
//! An order about an agent may hold its organisation, its role, a ground or a whole DID document.
//! So the ledger restates, in a stream apart, only what a verifier needs of it. The rules check
//! signatures by that stream, in the ledger as in a verifier.

use counterfoil_session::{Agent, AnyState, Judged, Judgement, Moment, Source, World, invalid};
use counterfoil_statement::{
    Did, DidDocument, Entry, EntryIndex, Finding, KeyId, PublicKey, Subject,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    agent_change::AgentChange,
    documents::{read_document, replace_document},
    revocation::revoke,
};

/// The ledger states what an entry changed of an agent's keys or status.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StandingNote {
    pub did: Did,
    /// The entry that made the change.
    pub cause: EntryIndex,
    /// When that arrived.
    pub time_ms: i64,
    /// Absent if only `voids_before_ms` has changed, as by a second enrolment.
    pub change: Option<StandingChange>,
    /// Assertions about the agent from before this time are void.
    pub voids_before_ms: Option<i64>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "is", rename_all = "snake_case", deny_unknown_fields)]
pub enum StandingChange {
    /// These are now its keys. With none, it has no document.
    Keys {
        source: Source,
        keys: Vec<ListedKey>,
    },
    /// The key is written as a did:key.
    KeyRevoked {
        key: Did,
    },
    Revoked {},
    Quarantined {},
    Released {},
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListedKey {
    /// What follows the DID in the key's id, such as `#key-1`.
    pub id: String,
    /// The key itself, written as a did:key.
    pub key: Did,
}

fn spell(key: PublicKey) -> Did {
    key.key_id().did().clone()
}

fn read_key(spelled: &Did) -> Result<PublicKey, Finding> {
    let key = PublicKey::from_did(spelled).and_then(Result::ok);
    key.map_or_else(|| invalid("A key is not a did:key."), Ok)
}

impl StandingChange {
    /// What others are told of the accepted `change` in `entry`. `agent` is `did` just before
    /// that entry, or at any time since.
    pub fn of(
        did: &Did,
        change: AgentChange<'_>,
        entry: &Entry,
        agent: Option<&Agent>,
    ) -> Option<Self> {
        let rules = entry.ruling.rules;
        let keys = |source, document: Option<_>| {
            let read = document.and_then(|it| read_document(did, it, rules).ok());
            let methods = read.iter().flat_map(DidDocument::methods);
            let listed = methods.map(|(id, key)| ListedKey {
                id: id.as_str()[did.as_str().len()..].into(),
                key: spell(key),
            });
            Self::Keys {
                source,
                keys: listed.collect(),
            }
        };
        Some(match change {
            AgentChange::Enrol(it) => keys(Source::Pinned, Some(it.document.as_ref()?)),
            AgentChange::Pin(it) => keys(Source::Pinned, Some(&it.document)),
            AgentChange::Unpin => keys(Source::Pinned, None),
            AgentChange::Fetched(it) => keys(Source::Fetched, it.document.as_ref()),
            AgentChange::RevokeKey(it) => {
                // By now its id may stand for another key, or for none.
                let mut revoked = agent.iter().flat_map(|it| it.revoked_keys.iter());
                let then = revoked
                    .find(|it| it.since.entry == entry.index)
                    .map(|it| it.key);
                Self::KeyRevoked {
                    key: spell(then.or_else(|| it.named(agent, rules).ok())?),
                }
            }
            AgentChange::Revoke => Self::Revoked {},
            AgentChange::Quarantine => Self::Quarantined {},
            AgentChange::Release => Self::Released {},
            AgentChange::Invite(_) | AgentChange::Redeem(_) | AgentChange::Join(_) => return None,
        })
    }
}

impl StandingNote {
    /// `None` if the accepted `change` in `entry` is nothing that others need to know.
    pub fn due(
        world: &dyn World,
        did: &Did,
        change: AgentChange<'_>,
        entry: &Entry,
    ) -> Option<Self> {
        let agent = world.agent(did)?;
        let change = StandingChange::of(did, change, entry, Some(&agent));
        let stated_ms = world.standing(did).and_then(|it| it.changed_ms);
        (change.is_some() || stated_ms != agent.changed_ms).then(|| Self {
            did: did.clone(),
            cause: entry.index,
            time_ms: entry.ruling.time_ms,
            change,
            voids_before_ms: agent.changed_ms,
        })
    }

    /// The keys that it lists, if it lists any.
    pub fn document(&self) -> Result<Option<DidDocument>, Finding> {
        let Some(StandingChange::Keys { keys, .. }) = &self.change else {
            return Ok(None);
        };
        let method = |it: &ListedKey| match format!("{}{}", self.did, it.id).parse::<KeyId>() {
            Ok(id) if *id.did() == self.did => Ok((id, read_key(&it.key)?)),
            _ => invalid("A key's id is not one of the agent's."),
        };
        let methods = keys
            .iter()
            .map(method)
            .collect::<Result<Vec<_>, Finding>>()?;
        Ok((!methods.is_empty()).then(|| methods.into()))
    }

    pub fn judge(&self, world: &dyn World) -> Judged {
        self.document()?;
        if let Some(StandingChange::KeyRevoked { key }) = &self.change {
            read_key(key)?;
        }
        Ok(Judgement::accept(
            world.stream(Subject::Standing(&self.did)),
        ))
    }

    pub fn apply(&self, state: &mut AnyState, entry: &Entry) -> Result<(), String> {
        let agent = Agent::changing(state, &self.did, entry)?;
        self.change(agent, entry).map_err(|it| it.detail)?;
        (agent.changed_ms, agent.keys_entry) = (self.voids_before_ms, Some(entry.index));
        Ok(())
    }

    fn change(&self, agent: &mut Agent, entry: &Entry) -> Result<(), Finding> {
        let since = Moment {
            entry: self.cause,
            time_ms: self.time_ms,
        };
        match &self.change {
            Some(StandingChange::Keys { source, .. }) => {
                replace_document(agent, self.document()?, *source, entry, since)
            }
            Some(StandingChange::KeyRevoked { key }) => {
                revoke(agent, read_key(key)?, since, entry.ruling.rules)
            }
            Some(StandingChange::Revoked {}) => agent.revoked = agent.revoked.or(Some(since)),
            Some(StandingChange::Quarantined {}) => agent.quarantined = Some(since),
            Some(StandingChange::Released {}) => agent.quarantined = None,
            None => {}
        }
        Ok(())
    }
}
