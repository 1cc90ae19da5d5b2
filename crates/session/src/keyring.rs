//! Which key may make a signature, by what the log holds of its owner.

use std::sync::Arc;

use counterfoil_statement::{Did, EntryIndex, KeyId, PublicKey, SessionRef};

use crate::{
    agent::Agent,
    documents::{KnownDocument, RETIRED_DOCUMENTS},
    side::Side,
    world::World,
};

#[derive(Debug, Clone, thiserror::Error)]
pub enum KeyError {
    #[error("the ledger has no DID document for {0}; its operator can pin one")]
    NoDocument(Did),
    #[error("the DID document that the ledger holds lists no signing key {0}")]
    NotListed(KeyId),
    #[error("the key {0} was revoked in entry {1}")]
    Revoked(KeyId, EntryIndex),
    #[error("{0} was revoked in entry {1}")]
    AgentRevoked(Did, EntryIndex),
    #[error("{0} has been in quarantine since entry {1}, and can vouch for nobody")]
    Quarantined(Did, EntryIndex),
    #[error("{0} was erased, and can vouch for nobody")]
    Erased(Did),
    #[error(transparent)]
    Unusable(#[from] counterfoil_statement::Error),
}

/// A key that its owner's document listed once, and lists no longer.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) struct RetiredKey {
    pub kid: KeyId,
    pub key: PublicKey,
    /// The entry that replaced that document.
    pub until: EntryIndex,
}

/// What a check of signatures rested on.
#[derive(Debug, Clone, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Consulted {
    /// Each DID, with the entry that had last changed its keys.
    pub agents: Vec<(Did, Option<EntryIndex>)>,
    pub documents: Vec<EntryIndex>,
    pub retired: Vec<RetiredKey>,
}

/// Hands out keys, and remembers which documents it consulted so that the ruling can name them.
#[derive(Clone)]
pub struct Keyring<'a> {
    world: &'a dyn World,
    rules: u32,
    /// Set for the signatures inside a session's message, where anyone but a party vouches.
    pub(crate) parties: Option<&'a SessionRef>,
    /// Set to hand out the keys that were in force just before this entry.
    pub(crate) before: Option<EntryIndex>,
    /// Set for a message that has been in the log since this entry, and so is older than what followed.
    logged: Option<EntryIndex>,
    pub(crate) consulted: Consulted,
}

fn note<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}

impl<'a> Keyring<'a> {
    pub fn new(world: &'a dyn World, rules: u32) -> Self {
        Self {
            world,
            rules,
            parties: None,
            before: None,
            logged: None,
            consulted: Consulted::default(),
        }
    }

    /// The key of a statement, which may have been `logged` before. A rotation since then changes
    /// nothing, and a revocation does. From here on every key is handed out as it was then.
    pub fn statement_key(
        &mut self,
        kid: &KeyId,
        logged: Option<EntryIndex>,
    ) -> Result<PublicKey, KeyError> {
        self.before = logged;
        let key = self.key(kid)?;
        self.consulted.retired.clear();
        self.logged = logged;
        Ok(key)
    }

    /// Whether what happened in `entry` came before the message.
    fn counts(&self, entry: EntryIndex) -> bool {
        self.logged.is_none_or(|logged| entry < logged)
    }

    /// The version of the rules under which signatures are being checked.
    pub fn rules(&self) -> u32 {
        self.rules
    }

    /// A party to the session of the message that is being checked.
    pub fn party(&self, side: Side) -> Option<&'a Did> {
        side.party(self.parties?)
    }

    pub fn key(&mut self, kid: &KeyId) -> Result<PublicKey, KeyError> {
        let agent = self.agent(kid.did())?;
        let key = match (
            PublicKey::from_did_under(kid.did(), self.rules),
            agent.as_deref(),
        ) {
            (Some(key), _) => key?,
            (None, agent) => {
                let listed = self.listed(kid.did(), agent, |id| id == kid)?.pop();
                listed.ok_or_else(|| KeyError::NotListed(kid.clone()))?.1
            }
        };
        match agent.and_then(|agent| agent.revocation_of(key)) {
            Some(since) if self.counts(since.entry) => {
                Err(KeyError::Revoked(kid.clone(), since.entry))
            }
            _ => Ok(key),
        }
    }

    /// Every key that may sign for `did`.
    pub fn keys(&mut self, did: &Did) -> Result<Vec<(KeyId, PublicKey)>, KeyError> {
        let agent = self.agent(did)?;
        let mut keys = match PublicKey::from_did_under(did, self.rules).transpose()? {
            Some(key) => vec![(did.first_key(), key)],
            None => self.listed(did, agent.as_deref(), |_| true)?,
        };
        if let Some(agent) = agent {
            keys.retain(|(_, key)| {
                agent
                    .revocation_of(*key)
                    .is_none_or(|it| !self.counts(it.entry))
            });
        }
        Ok(keys)
    }

    /// The entries that retired a document of an agent consulted so far, from the newest back.
    pub(crate) fn retirements(&self) -> Vec<EntryIndex> {
        let mut entries = Vec::new();
        for agent in (self.consulted.agents.iter()).filter_map(|(did, _)| self.world.standing(did))
        {
            entries.extend(agent.retired.iter().map(|old| old.until.entry));
        }
        entries.sort_unstable_by(|a, b| b.cmp(a));
        entries.truncate(RETIRED_DOCUMENTS);
        entries
    }

    fn agent(&mut self, did: &Did) -> Result<Option<Arc<Agent>>, KeyError> {
        if self.world.config().is_own(did) {
            return Ok(None);
        }
        let agent = self.world.standing(did);
        let changed = agent.as_ref().and_then(|agent| agent.keys_entry);
        note(&mut self.consulted.agents, (did.clone(), changed));
        let vouches = self.parties.is_some_and(|it| Side::of(it, did).is_none());
        match agent.as_ref().map(|it| (it.revoked, it.quarantined)) {
            Some((Some(since), _)) if self.counts(since.entry) => {
                Err(KeyError::AgentRevoked(did.clone(), since.entry))
            }
            Some((_, Some(since))) if vouches && self.counts(since.entry) => {
                Err(KeyError::Quarantined(did.clone(), since.entry))
            }
            // Its revocations went with it, and must not be undone by that.
            None if vouches && self.rules >= 2 && self.world.is_erased(did) => {
                Err(KeyError::Erased(did.clone()))
            }
            _ => Ok(agent),
        }
    }

    fn listed(
        &mut self,
        did: &Did,
        agent: Option<&Agent>,
        wanted: impl Fn(&KeyId) -> bool,
    ) -> Result<Vec<(KeyId, PublicKey)>, KeyError> {
        let unknown = || KeyError::NoDocument(did.clone());
        let agent = agent.ok_or_else(unknown)?;
        let then = |before| agent.retired.iter().find(|old| before <= old.until.entry);
        let (old, current) = (self.before.and_then(then), agent.document.as_ref());
        let document = old.map(|old| &old.document).or(current);
        let document = document.ok_or_else(unknown)?;
        note(&mut self.consulted.documents, document.entry);

        let methods = document.keys.methods().filter(|(id, _)| wanted(id));
        let keys: Vec<_> = methods.map(|(id, key)| (id.clone(), key)).collect();
        if let Some(until) = old.map(|old| old.until.entry).filter(|it| self.counts(*it)) {
            for (kid, key) in keys.iter().cloned() {
                let lists = |known: &KnownDocument| known.keys.methods().any(|(_, it)| it == key);
                if !current.is_some_and(lists) {
                    note(&mut self.consulted.retired, RetiredKey { kid, key, until });
                }
            }
        }
        Ok(keys)
    }
}
