//! Takes entries in order, and gives the writes that bring the derived tables up to them.
//! The sequencer and a rebuild both go through it, so they cannot differ. It is also the [`World`]
//! that the sequencer decides in.

mod erasing;

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet, HashMap},
    mem,
    sync::Arc,
};

use counterfoil_custody::SessionFile;
use counterfoil_governance::{Alert, AlertId};
use counterfoil_registry::Name;
use counterfoil_rules::{CarryOver, Parsed, State, evolve, knows_rules};
use counterfoil_session::{AnyState, Beside, LedgerConfig, Role, World};
use counterfoil_statement::{
    Did, Digest, Entry, EntryIndex, Leaf, LedgerSecret, Protocol, Ruling, SessionKey, SessionRef,
    StreamId, Subject, codec,
};
use counterfoil_tlog::{Frontier, Growth, Hash, Head};
use quick_cache::{Weighter, unsync::Cache};
use rocksdb::WriteBatch;

use crate::{
    Error, Store, Stream,
    error::ReadFault,
    indexes::{
        alerts,
        keys::Family,
        lists,
        nonces::{Nonce, Used},
        registry,
        retention::{self, Link},
        rows::{Difference, StreamRows},
    },
    store::{Rows, Table, node_key, streams::Layout},
};

/// Raise it with any change to a derived table's bytes. A folder with another is rebuilt as it opens.
const VERSION: u32 = 10;

/// Room for the sessions under way and their agents, by an estimate of their memory that errs high.
const CACHE_BYTES: u64 = 128 << 20;

/// A batch is closed once its statements and the states that it changes take this much memory.
const BATCH_MEMORY: usize = 64 << 20;

/// What a byte of a statement counts as there, so that a commit syncs 2 MiB of them at most.
const STATEMENT_WEIGHT: usize = 32;

/// Whether the derived tables were made by this release, from exactly this log.
pub(crate) fn is_current(rows: Rows<'_>, head: Head) -> Result<bool, Error> {
    Ok(rows.bytes(Table::Index, &Family::Built.key(&[]))? == Some(built(head)))
}

/// Whether an earlier release built them, so that the next start builds them anew.
pub(crate) fn is_outdated(rows: Rows<'_>, head: Head) -> Result<bool, Error> {
    let built = rows.get::<(u32, Head)>(Table::Index, &Family::Built.key(&[]))?;
    Ok(built.is_some_and(|(version, of)| version < VERSION && of == head))
}

/// A later release's rulings may mean what this one cannot follow.
pub(crate) fn check_rules(rules: u32) -> Result<(), Error> {
    knows_rules(rules)
        .then_some(())
        .ok_or(Error::NewerRules(rules))
}

fn built(head: Head) -> Vec<u8> {
    codec::encode(&(VERSION, head))
}

/// A row to write, or to delete, that follows from an entry and not from a stream's state.
type EntryRow = (Table, Vec<u8>, Option<Vec<u8>>);

/// A stream as the store has it, or the fact that it has none.
struct CachedStream {
    stream: Option<Stream>,
    /// Worked out when it is first changed.
    rows: Option<StreamRows>,
    layout: Layout,
}

#[derive(Clone)]
struct ByBytes;

impl Weighter<StreamId, CachedStream> for ByBytes {
    fn weight(&self, _: &StreamId, slot: &CachedStream) -> u64 {
        let rows = slot.rows.as_ref().map_or(0, StreamRows::count);
        // The cache would not keep one that is heavier than itself, so each entry would read it anew.
        ((slot.layout.memory + 160 * rows + 256) as u64).min(CACHE_BYTES / 4)
    }
}

pub(crate) struct Projector {
    store: Arc<Store>,
    /// Absent only before the genesis.
    config: Option<Arc<LedgerConfig>>,
    pub secret: Arc<LedgerSecret>,
    frontier: Frontier,
    cache: RefCell<Cache<StreamId, CachedStream, ByBytes>>,
    pub fault: ReadFault,
    // The batch so far.
    leaves: Vec<Hash>,
    changed: HashMap<StreamId, CachedStream>,
    nonces: HashMap<[u8; 16], Used>,
    /// By skeleton, the last registration that was seen to hold each name.
    names: HashMap<String, StreamId>,
    alerts: BTreeMap<AlertId, Option<Alert>>,
    entry_rows: Vec<EntryRow>,
    batch_memory: usize,
    /// How many index rows have been worked out since this was last taken.
    pub row_work: usize,
}

impl Projector {
    pub fn new(
        store: Arc<Store>,
        secret: Arc<LedgerSecret>,
        frontier: Frontier,
        config: Option<Arc<LedgerConfig>>,
    ) -> Self {
        Self {
            store,
            config,
            secret,
            frontier,
            cache: RefCell::new(Cache::with_weighter(CACHE_BYTES, ByBytes)),
            fault: ReadFault::default(),
            leaves: Vec::new(),
            changed: HashMap::new(),
            nonces: HashMap::new(),
            alerts: BTreeMap::new(),
            names: HashMap::new(),
            entry_rows: Vec::new(),
            batch_memory: 0,
            row_work: 0,
        }
    }

    /// The tree before the batch so far.
    pub fn head(&self) -> Head {
        self.frontier.head()
    }

    pub fn shared_config(&self) -> &Arc<LedgerConfig> {
        (self.config.as_ref()).expect("the genesis is the first entry")
    }

    pub fn is_batch_heavy(&self) -> bool {
        self.batch_memory >= BATCH_MEMORY
    }

    fn next_index(&self) -> EntryIndex {
        EntryIndex(self.frontier.head().size + self.leaves.len() as u64)
    }

    /// The entry that used this `jti`, and whether it was for the same signed input.
    pub fn used(&self, nonce: Nonce) -> Result<Option<(EntryIndex, bool)>, Error> {
        let used = match self.nonces.get(&nonce.key) {
            Some(used) => Some(*used),
            None => self.store.latest().get(Table::Nonces, &nonce.key)?,
        };
        Ok(used.map(|Used(index, input)| (index, input == nonce.input)))
    }

    /// The next entry of the log and of `stream`.
    pub fn chain(&mut self, stream: StreamId, ruling: Ruling) -> Result<Entry, Error> {
        let index = self.next_index();
        let end = self.changing(stream)?.stream.as_ref();
        let (position, previous) = end.map_or((0, None), |end| (end.length, Some(end.last_hash)));
        Ok(Entry::new(index, stream, position, previous, ruling))
    }

    /// Adds a leaf to the log and to its stream. Returns the stream's entry before it, and its state.
    fn extend(
        &mut self,
        index: EntryIndex,
        leaf: &Leaf,
        last_hash: Hash,
    ) -> Result<(Option<EntryIndex>, &mut State), Error> {
        self.leaves.push(last_hash);
        let stream = &mut self.changing(leaf.stream)?.stream;
        let end = stream.take();
        let expected = end.as_ref().map(|end| (end.length, Some(end.last_hash)));
        if (leaf.position, leaf.previous) != expected.unwrap_or((0, None)) {
            return Err(Error::Damaged(format!(
                "entry {index} does not continue the chain of its stream"
            )));
        }
        let before = end.as_ref().map(|end| end.last);
        let (first, state) = end.map_or((index, State::Empty), |end| (end.first, end.state));
        let stream = stream.insert(Stream {
            length: leaf.position + 1,
            first,
            last: index,
            last_hash,
            state,
        });
        Ok((before, &mut stream.state))
    }

    /// Takes in the next entry, and returns the index of its stream's entry before it.
    pub fn apply(&mut self, entry: &Entry, parsed: &Parsed) -> Result<Option<EntryIndex>, Error> {
        let (index, leaf) = (entry.index, &entry.leaf);
        check_rules(entry.ruling.rules)?;
        self.batch_memory += parsed.statement.jws().as_str().len() * STATEMENT_WEIGHT;
        let carried = match parsed.carries_over(entry) {
            Some(from) => self
                .changing(from)?
                .stream
                .as_mut()
                .map(|it| CarryOver::take(&mut it.state)),
            None => None,
        };
        let (before, state) = self.extend(index, leaf, entry.hash)?;
        if let Some(carried) = carried {
            *state = carried;
        }
        evolve(state, parsed, entry)?;
        match state {
            State::Policy(policy) => self.config = Some(policy.config.clone()),
            State::Registration(it) => {
                let names = Vec::from_iter(it.names.iter().map(Name::skeleton));
                self.names
                    .extend(names.into_iter().map(|name| (name, leaf.stream)));
            }
            _ => {}
        }
        if self.config.is_none() {
            return Err(Error::Damaged("entry 0 is not a genesis".into()));
        }
        let nonce = Nonce::of(self.index_key(), &parsed.statement);
        self.nonces.insert(nonce.key, Used(index, nonce.input));
        let alerts = alerts::changed_by(self, entry, parsed);
        self.alerts
            .extend(alerts.into_iter().map(|(id, alert)| (id, Some(alert))));
        self.note_for_erasure(entry, parsed)?;
        Ok(before)
    }

    /// Whether the batch so far has left all but sessions and their outcomes as they were.
    pub fn changes_only_deals(&self) -> bool {
        self.changed_states()
            .all(|(_, it)| matches!(it, State::Session(_) | State::Outcomes(_)))
    }

    fn changed_states(&self) -> impl Iterator<Item = (StreamId, &State)> {
        self.changed
            .iter()
            .filter_map(|(id, it)| Some((*id, &it.stream.as_ref()?.state)))
    }

    /// Ends the batch. Memory is then ahead of the store: the caller must write it all, or drop
    /// this projector. A stream that changed many times in the batch is written once.
    pub fn seal(&mut self) -> Result<(WriteBatch, Growth), Error> {
        self.fault.check()?;
        let (store, mut writes) = (&*self.store, WriteBatch::default());
        let index = store.table(Table::Index);
        let blinding = self.secret.index_key(self.config().salt);
        let mut difference = Difference::default();
        for (id, mut slot) in self.changed.drain() {
            let Some(stream) = &slot.stream else { continue };
            slot.rows
                .get_or_insert_default()
                .update(blinding, id, stream, &mut difference);
            slot.layout = store.put_stream(id, stream, &slot.layout, &mut writes);
            self.cache.get_mut().insert(id, slot);
        }
        (self.batch_memory, self.row_work) = (0, self.row_work + difference.work);
        // A row may pass from one stream to another, so all are written after all are deleted.
        for key in difference.deleted {
            writes.delete_cf(index, key);
        }
        for (key, value) in difference.added {
            writes.put_cf(index, key, value);
        }
        for (key, used) in self.nonces.drain() {
            writes.put_cf(store.table(Table::Nonces), key, codec::encode(&used));
        }
        for (table, key, value) in self.entry_rows.drain(..) {
            store.set(table, &key, value, &mut writes);
        }
        alerts::write(store, mem::take(&mut self.alerts), &mut writes)?;
        self.names.clear();
        let growth = self.frontier.extend(&mem::take(&mut self.leaves));
        for (level, place, hash) in growth.tile_nodes() {
            writes.put_cf(store.table(Table::Nodes), node_key(level, place), hash.0);
        }
        self.frontier = growth.frontier().clone();
        Ok((writes, growth))
    }

    /// Marks the derived tables as whole, in the same write as their last rows or after it.
    pub fn mark_built(&self, writes: &mut WriteBatch) {
        let index = self.store.table(Table::Index);
        writes.put_cf(index, Family::Built.key(&[]), built(self.head()));
    }

    fn changing(&mut self, id: StreamId) -> Result<&mut CachedStream, Error> {
        if !self.changed.contains_key(&id) {
            let cached = self.cache.get_mut().remove(&id);
            let mut slot = cached.map_or_else(|| self.load(id), |(_, slot)| Ok(slot))?;
            if let (Some(stream), None) = (&slot.stream, &slot.rows) {
                let rows = slot.rows.insert(StreamRows::default());
                rows.update(self.index_key(), id, stream, &mut Difference::default());
            }
            self.batch_memory += slot.layout.memory;
            self.changed.insert(id, slot);
        }
        Ok(self.changed.get_mut(&id).expect("it was just put there"))
    }

    fn load(&self, id: StreamId) -> Result<CachedStream, Error> {
        let (stream, layout) = self.store.latest().stored_stream(id)?.unzip();
        Ok(CachedStream {
            stream,
            rows: None,
            layout: layout.unwrap_or_default(),
        })
    }

    /// Looks at a stream as the batch so far has left it.
    fn peek<T>(&self, id: StreamId, look: impl Fn(&Stream) -> T) -> Option<T> {
        let mut cache = self.cache.borrow_mut();
        if let Some(slot) = self.changed.get(&id).or_else(|| cache.get(&id)) {
            return slot.stream.as_ref().map(look);
        }
        let slot = self.fault.or_default(self.load(id).map(Some))?;
        let seen = slot.stream.as_ref().map(look);
        cache.insert(id, slot);
        seen
    }
}

impl World for Projector {
    fn config(&self) -> &LedgerConfig {
        self.shared_config()
    }

    fn secret(&self) -> &LedgerSecret {
        &self.secret
    }

    fn beside(&self, session: SessionKey, kind: Beside) -> Vec<StreamId> {
        let stored = self
            .fault
            .or_default(retention::beside(self.store.latest(), session, kind));
        let pending = self
            .changed_states()
            .filter(|(_, state)| state.beside() == Some((session, kind)));
        let stored = stored
            .into_iter()
            .filter(|id| !self.changed.contains_key(id));
        let mut found = Vec::from_iter(stored.chain(pending.map(|(id, _)| id)));
        found.sort_unstable();
        found
    }

    fn find_session(&self, protocol: Protocol, parties: &SessionRef) -> Option<SessionKey> {
        let is_pending = || {
            self.changed_states()
                .any(|(_, state)| matches!(state, State::Session(it) if it.parties == *parties))
        };
        let is_stored = || {
            self.fault.or_default(lists::has_named(
                self.store.latest(),
                self.index_key(),
                parties,
            ))
        };
        (is_pending() || is_stored()).then(|| self.stream(Subject::Session(protocol, parties)))
    }

    fn alert(&self, entry: EntryIndex, finding: u16) -> AnyState {
        let id = AlertId::new(entry, finding);
        let stored = || self.fault.or_default(alerts::get(self.store.latest(), id));
        let alert = self.alerts.get(&id).cloned().unwrap_or_else(stored);
        alert.map_or_else(AnyState::default, |alert| AnyState::new(alert.into()))
    }

    fn alerts_hashed(&self, hash: Digest) -> Vec<(EntryIndex, u16)> {
        let stored = self
            .fault
            .or_default(alerts::hashed(self.store.latest(), hash));
        let pending = self
            .alerts
            .iter()
            .filter_map(|(id, it)| (it.as_ref()?.hash == hash).then_some(*id));
        let ids = BTreeSet::from_iter(stored.into_iter().chain(pending));
        ids.iter().map(|id| (id.entry(), id.finding())).collect()
    }

    fn sessions_of(&self, party: &Did) -> Vec<StreamId> {
        self.fault.or_default(retention::sessions_of(
            self.store.latest(),
            self.index_key(),
            party,
        ))
    }

    fn has_session(&self, did: &Did) -> bool {
        let names = |it: &SessionFile| {
            let grantees = it.grants.iter().map(|grant| &grant.grantee);
            it.parties
                .parties()
                .chain(it.arbiter())
                .chain(grantees)
                .any(|named| named == did)
        };
        let mut pending = self.changed_states();
        pending.any(|(_, state)| matches!(state, State::Session(it) if names(it)))
            || self.fault.or_default(lists::has_session(
                self.store.latest(),
                self.index_key(),
                did,
            ))
    }

    fn has_agent(&self, organisation: &str) -> bool {
        let is_its_agent = |state: &State| match state {
            State::Agent(it) => it.enrolment.as_ref().is_some_and(|it| {
                it.role == Role::Agent && it.organisation.as_deref() == Some(organisation)
            }),
            _ => false,
        };
        let stored = lists::member_streams(self.store.latest(), self.index_key(), organisation);
        let mut stored = self.fault.or_default(stored).into_iter();
        stored.any(|id| is_its_agent(&State::of(self, id)))
            || self.changed_states().any(|(_, it)| is_its_agent(it))
    }

    fn relying_on(&self, subject: StreamId) -> Vec<StreamId> {
        let ends = self
            .fault
            .or_default(Link::Relying.ends(self.store.latest(), subject));
        ends.into_iter().map(StreamId).collect()
    }

    fn mentions(&self, subject: StreamId) -> Vec<EntryIndex> {
        let ends = self
            .fault
            .or_default(Link::Mentions.ends(self.store.latest(), subject));
        ends.into_iter()
            .map(|end| EntryIndex(u64::from_be_bytes(end)))
            .collect()
    }

    fn name_holders(&self, skeleton: &str) -> Vec<StreamId> {
        let stored = registry::name_holder(self.store.latest(), self.index_key(), skeleton);
        let pending = self.names.get(skeleton).copied();
        self.fault
            .or_default(stored)
            .into_iter()
            .chain(pending)
            .collect()
    }

    fn any_state(&self, id: StreamId) -> AnyState {
        self.peek(id, |stream| stream.state.clone())
            .unwrap_or_default()
            .into()
    }
}
