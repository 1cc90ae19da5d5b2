//! DID documents as the ledger takes them in: pinned by the operator, or fetched from their host.

use counterfoil_session::{
    Agent, KnownDocument, Moment, RETIRED_DOCUMENTS, RetiredDocument, Source, refuse, time::DAY_MS,
};
use counterfoil_statement::{Did, DidDocument, Entry, Finding, json::Raw};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// An agent's state is read for each of its statements, so a host may not make it large.
const FETCHED_KEYS: usize = 32;

/// Room for any real rotation, while a host that flaps adds at most 512 KiB a day to the log.
const CHANGES_A_DAY: usize = 8;

/// The ledger states what a did:web's host served, when its keys differ from those last logged.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Fetched {
    pub did: Did,
    /// Null if the host answered that there is none, which is how a did:web is deactivated.
    pub document: Option<Raw>,
}

pub(crate) fn read_document(did: &Did, document: &Raw, rules: u32) -> Result<DidDocument, Finding> {
    DidDocument::read_under(did, &document.to_value(), rules)
        .map_err(|error| Finding::new("INVALID_DOCUMENT", format!("For {did}, {error}.")))
}

fn lists_all_of(document: &DidDocument, other: &DidDocument) -> bool {
    other
        .methods()
        .all(|(id, key)| document.key(id) == Some(key))
}

impl Fetched {
    pub(crate) fn keys(&self, rules: u32) -> Result<Option<DidDocument>, Finding> {
        let read = |document| read_document(&self.did, document, rules);
        self.document.as_ref().map(read).transpose()
    }

    /// Whether logging it would change the agent's keys. Their order is no change.
    pub fn is_news(&self, agent: Option<&Agent>, rules: u32) -> Result<bool, Finding> {
        let known = agent.and_then(|it| it.document.as_ref());
        match (known, self.keys(rules)?) {
            (Some(known), _) if known.source == Source::Pinned => Ok(false),
            (_, Some(keys)) if keys.methods().count() > FETCHED_KEYS => {
                let detail = format!("It lists over {FETCHED_KEYS} signing keys.");
                refuse("INVALID_DOCUMENT", detail)
            }
            (Some(known), Some(keys)) => {
                Ok(!(lists_all_of(&keys, &known.keys) && lists_all_of(&known.keys, &keys)))
            }
            (known, keys) => Ok(known.is_some() || keys.is_some()),
        }
    }

    pub fn check(&self, agent: Option<&Agent>, rules: u32, time_ms: i64) -> Result<(), Finding> {
        if !self.is_news(agent, rules)? {
            return refuse("NO_CHANGE", "It changes no key.");
        }
        let changes = agent.map_or(&[][..], |agent| &agent.fetched_ms);
        if changes.iter().filter(|at| time_ms - **at < DAY_MS).count() >= CHANGES_A_DAY {
            let detail = format!("Its keys have changed {CHANGES_A_DAY} times within a day.");
            return refuse("TOO_MANY_CHANGES", detail);
        }
        Ok(())
    }
}

fn keep_last<T>(list: &mut Vec<T>, count: usize) {
    list.drain(..list.len().saturating_sub(count));
}

/// `entry` holds the keys, which count from `since`.
pub(crate) fn replace_document(
    agent: &mut Agent,
    keys: Option<DidDocument>,
    source: Source,
    entry: &Entry,
    since: Moment,
) {
    let carried_over =
        |old: &KnownDocument| (keys.as_ref()).is_some_and(|keys| lists_all_of(keys, &old.keys));
    agent.retired.retain(|old| !carried_over(&old.document));
    if let Some(document) = agent.document.take().filter(|old| !carried_over(old)) {
        let until = since;
        agent.changed_ms = Some(since.time_ms);
        agent.retired.push(RetiredDocument { document, until });
        keep_last(&mut agent.retired, RETIRED_DOCUMENTS);
    }
    if source == Source::Fetched {
        agent.fetched_ms.push(since.time_ms);
        keep_last(&mut agent.fetched_ms, CHANGES_A_DAY);
    }
    agent.keys_entry = Some(entry.index);
    agent.document = keys.map(|keys| KnownDocument {
        entry: entry.index,
        source,
        keys: keys.into(),
    });
}
