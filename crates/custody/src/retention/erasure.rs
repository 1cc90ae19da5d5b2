//! The ledger's statement of an erasure, and what it leaves in place of each stream.

use std::{any::Any, collections::BTreeSet, sync::Arc};

use counterfoil_session::{Erased, Moment, Side, StreamState, Unrecorded, World, access};
use counterfoil_statement::{
    Did, Digest, Entry, EntryIndex, IndexKey, Statement, StreamId, Subject,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::state::file::Sessions;

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, ToSchema, strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[schema(as = ErasureBasis)]
pub enum Basis {
    /// The operator's `erase` or `erase_agent`.
    Order,
    /// A party asked, and nobody objected in time.
    Request,
    /// The policy's period is over.
    Retention,
    /// It was erased once, and a restored backup had brought it back.
    Restore,
}

/// The ledger states what it erases with this entry. It holds no DID and no term.
///
/// What does not fit in one goes in others with the same subject. The one that has the subject
/// among its `streams` is the main one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Erasure {
    pub of: Erased,
    /// The session's key, or the agent's stream.
    pub subject: StreamId,
    pub basis: Basis,
    /// The entry of the order, the request, the policy or the succession.
    pub cause: EntryIndex,
    /// The operator's, if it gave the order.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ground: Option<String>,
    /// Who may know of it, in hex: the parties and their organisations, as only the ledger can read them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sealed: Option<String>,
    /// What format 1 had in its place: their hashes under the salt.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub concerns: Vec<StreamId>,
    /// Each loses all its rulings and statements, and is closed.
    pub streams: Vec<StreamId>,
    /// Single entries of other streams, which told of the subject.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub entries: Vec<EntryIndex>,
}

/// The state of an erased stream.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Tombstone {
    pub erased: Moment,
    /// Without its lists of what went.
    pub erasure: Erasure,
}

impl StreamState for Tombstone {
    fn parts(&self) -> Vec<&dyn Any> {
        vec![&self.erasure.of]
    }
}

impl Tombstone {
    pub fn of(world: &dyn World, stream: StreamId) -> Option<Arc<Self>> {
        world.any_state(stream).get()
    }
}

/// Two parties, each with its organisation.
const CONCERNED: usize = 4;

/// Each side's export shows the erasure. So its length says nothing, and with `subject` in it, two
/// erasures do not show that they concern one organisation.
pub(crate) fn seal_concerns<'a>(
    world: &dyn World,
    subject: StreamId,
    agents: impl IntoIterator<Item = &'a Did>,
) -> String {
    let (key, mut blocks) = (world.index_key(), vec![subject.0]);
    for did in agents {
        blocks.push(key.agent(did).0);
        blocks.extend(access::organisation(world, did).map(|name| key.organisation(&name).0));
    }
    blocks.resize(1 + CONCERNED, blocks[1]);
    hex::encode(key.secret.wrap(&blocks))
}

impl Erasure {
    pub fn is_main(&self) -> bool {
        self.streams.contains(&self.subject)
    }

    /// Whether it takes the entry at `index` of `stream`, if that came before it.
    pub fn covers(&self, index: EntryIndex, stream: StreamId) -> bool {
        self.streams.contains(&stream) || self.entries.contains(&index)
    }

    /// The keyed hashes of the agents and the organisations that may know of it, each once.
    pub fn concerned(&self, key: IndexKey<'_>) -> BTreeSet<Digest> {
        let sealed = self
            .sealed
            .as_ref()
            .and_then(|it| key.secret.unwrap(&hex::decode(it).ok()?));
        let salted = self.concerns.iter().map(|it| key.rekey(it.0));
        salted
            .chain(sealed.into_iter().flatten().skip(1).map(Digest))
            .collect()
    }

    /// The same erasure for a restored backup, or `None` if nothing of it is left to do there.
    /// Single entries are found anew, since the backup may have others at their indices.
    pub fn again(&self, world: &dyn World) -> Option<Self> {
        let mut streams = self.streams.clone();
        streams.retain(|stream| Tombstone::of(world, *stream).is_none());
        (!streams.is_empty()).then(|| Self {
            basis: Basis::Restore,
            cause: world.config().entry,
            ..self.part(streams, Vec::new())
        })
    }

    pub fn tombstone(&self, entry: &Entry) -> Tombstone {
        let (erased, erasure) = (entry.into(), self.part(Vec::new(), Vec::new()));
        Tombstone { erased, erasure }
    }

    pub(crate) fn part(&self, streams: Vec<StreamId>, entries: Vec<EntryIndex>) -> Self {
        Self {
            ground: self.ground.clone(),
            sealed: self.sealed.clone(),
            concerns: self.concerns.clone(),
            streams,
            entries,
            ..*self
        }
    }
}

/// An erased stream is closed. What its subject sends is not recorded at all, since even a
/// refusal would put back what was erased.
pub fn check_not_erased(world: &dyn World, statement: &Statement) -> Result<(), Unrecorded> {
    let signer = statement.signer();
    world.check_open(world.stream(Subject::Standing(signer)))?;
    let Some(parties) = statement.session() else {
        return Ok(());
    };
    let Some(side) = Side::of(parties, signer) else {
        return Ok(());
    };
    let key = world.stream(Subject::Session(statement.protocol(), parties));
    if world.session(key).is_some() {
        return Ok(());
    }
    world.check_open(key)?;
    // It is turned away whomever it names, and may not ask what became of them.
    if !access::is_on_record(world, signer) {
        return Ok(());
    }
    let other = side.other().party(parties);
    other.map_or(Ok(()), |did| {
        world.check_open(world.stream(Subject::Standing(did)))
    })
}
