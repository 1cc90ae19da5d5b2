//! Takes entries in order, and gives the changes that bring the derived tables up to them.
//! The sequencer and a replay both go through it, so they cannot differ. It is also the [`World`]
//! that the sequencer decides in.

mod built;
mod changes;
mod erasing;
mod world;

use std::{
    cell::RefCell,
    collections::{BTreeMap, HashMap},
    mem,
    sync::Arc,
};

use counterfoil_governance::{Alert, AlertId};
use counterfoil_registry::Name;
use counterfoil_rules::{CarryOver, Parsed, State, evolve, knows_rules};
use counterfoil_session::LedgerConfig;
use counterfoil_statement::{Digest, Entry, EntryIndex, Leaf, LedgerSecret, Ruling, StreamId};
use counterfoil_tlog::Hash;
use quick_cache::{Weighter, unsync::Cache};

use self::changes::Written;
pub(crate) use self::{
    built::{built_up_to, is_outdated, mark_built, mark_unbuilt},
    changes::Changes,
};
use crate::{
    Error, Store, Stream,
    error::ReadFault,
    indexes::{
        alerts::{self, AlertCounts},
        nonces::{Nonce, RecentNonces, Used},
    },
    store::Writes,
};

/// Room for the sessions under way and their agents, by an estimate of their memory that errs high.
const CACHE_BYTES: u64 = 128 << 20;

/// A batch is closed once its statements and the states that it changes take this much memory.
const BATCH_MEMORY: usize = 64 << 20;

/// What a byte of a statement counts as there, so that a commit syncs 2 MiB of them at most.
const STATEMENT_WEIGHT: usize = 32;

/// The most that a state grows by, for each byte of a statement.
const GROWTH: usize = 2;

/// A later release's rulings may mean what this one cannot follow.
pub(crate) fn check_rules(rules: u32) -> Result<(), Error> {
    knows_rules(rules)
        .then_some(())
        .ok_or(Error::NewerRules(rules))
}

/// A stream, or the fact that there is none.
struct Slot {
    stream: Option<Stream>,
    written: Written,
    /// An estimate, as of when it was last read or written.
    memory: usize,
}

#[derive(Clone)]
struct ByBytes;

impl Weighter<StreamId, Slot> for ByBytes {
    fn weight(&self, _: &StreamId, slot: &Slot) -> u64 {
        // The cache would not keep one that is heavier than itself, so each entry would read it anew.
        (slot.memory as u64).min(CACHE_BYTES / 4)
    }
}

/// What the store may not have yet, each with the last entry that changed it.
#[derive(Default)]
struct Recent {
    streams: HashMap<StreamId, (EntryIndex, Slot)>,
    alerts: BTreeMap<AlertId, (EntryIndex, Option<Alert>)>,
    /// By skeleton, the last registration that was seen to hold each name.
    names: HashMap<String, (EntryIndex, StreamId)>,
    /// The hashes of the ids of sessions that were opened.
    opened: HashMap<Digest, EntryIndex>,
    /// Each link of a deal, with its session.
    links: BTreeMap<(Digest, StreamId), EntryIndex>,
}

/// One batch.
#[derive(Default)]
pub(crate) struct Sealed {
    pub leaves: Vec<Hash>,
    /// What it changes in the log's own tables, beside adding its entries.
    pub log: Writes,
    pub changes: Changes,
}

pub(crate) struct Projector {
    store: Arc<Store>,
    /// Absent only before the genesis.
    config: Option<Arc<LedgerConfig>>,
    pub secret: Arc<LedgerSecret>,
    pub nonces: Arc<RecentNonces>,
    /// Streams as the store has them.
    cache: RefCell<Cache<StreamId, Slot, ByBytes>>,
    recent: Recent,
    /// Read when an alert first changes.
    alert_counts: Option<AlertCounts>,
    pub fault: ReadFault,
    /// The entries that the store has the projections of.
    written: u64,
    /// The entries before the batch so far.
    sealed: u64,
    /// The entry that is being taken in, or else the next.
    current: EntryIndex,
    batch: Sealed,
    changed: Vec<StreamId>,
    batch_memory: usize,
}

impl Projector {
    /// `store` has the projections of the first `size` entries.
    pub fn new(
        store: Arc<Store>,
        secret: Arc<LedgerSecret>,
        nonces: Arc<RecentNonces>,
        size: u64,
    ) -> Result<Self, Error> {
        Ok(Self {
            config: (size > 0).then(|| store.latest().config()).transpose()?,
            store,
            secret,
            nonces,
            cache: RefCell::new(Cache::with_weighter(CACHE_BYTES, ByBytes)),
            recent: Recent::default(),
            alert_counts: None,
            fault: ReadFault::default(),
            written: size,
            sealed: size,
            current: EntryIndex(size),
            batch: Sealed::default(),
            changed: Vec::new(),
            batch_memory: 0,
        })
    }

    pub fn shared_config(&self) -> &Arc<LedgerConfig> {
        (self.config.as_ref()).expect("the genesis is the first entry")
    }

    pub fn is_batch_heavy(&self) -> bool {
        self.batch_memory >= BATCH_MEMORY
    }

    /// An estimate of what the changes since the last seal hold.
    pub fn unsealed_memory(&self) -> usize {
        self.batch.changes.memory
    }

    /// The next entry of the log and of `stream`.
    pub fn chain(&mut self, stream: StreamId, ruling: Ruling) -> Result<Entry, Error> {
        let index = self.current;
        let end = self.changing(stream)?.stream.as_ref();
        let (position, previous) = end.map_or((0, None), |end| (end.length, Some(end.last_hash)));
        Ok(Entry::new(index, stream, position, previous, ruling))
    }

    /// Adds a leaf to the log and to its stream. Returns the stream's entry before it, and its state.
    fn extend(
        &mut self,
        leaf: &Leaf,
        last_hash: Hash,
    ) -> Result<(Option<EntryIndex>, &mut State), Error> {
        let index = self.current;
        self.batch.leaves.push(last_hash);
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
    /// `nonce` is its statement's, if that is at hand.
    pub fn apply(
        &mut self,
        entry: &Entry,
        parsed: &Parsed,
        nonce: Option<Nonce>,
    ) -> Result<Option<EntryIndex>, Error> {
        let (index, leaf, bytes) = (
            entry.index,
            &entry.leaf,
            parsed.statement.jws().as_str().len(),
        );
        check_rules(entry.ruling.rules)?;
        self.batch_memory += bytes * STATEMENT_WEIGHT;
        self.batch.changes.memory += bytes * GROWTH;
        let carried = match parsed.carries_over(entry) {
            Some(from) => self
                .changing(from)?
                .stream
                .as_mut()
                .map(|it| CarryOver::take(&mut it.state)),
            None => None,
        };
        let (before, state) = self.extend(leaf, entry.hash)?;
        if let Some(carried) = carried {
            *state = carried;
        }
        let was_empty = matches!(state, State::Empty);
        evolve(state, parsed, entry)?;
        let links = match state {
            State::Session(it) => it.deal.links(),
            _ => Vec::new(),
        };
        match state {
            State::Policy(policy) => self.config = Some(policy.config.clone()),
            State::Session(it) if was_empty => {
                let id = Digest::of_bytes(it.parties.id.as_bytes());
                self.recent.opened.insert(id, index);
            }
            State::Registration(it) => {
                let names = Vec::from_iter(it.names.iter().map(Name::skeleton));
                let held = names.into_iter().map(|name| (name, (index, leaf.stream)));
                self.recent.names.extend(held);
            }
            _ => {}
        }
        (self.recent.links).extend(links.into_iter().map(|it| ((it, leaf.stream), index)));
        let no_genesis = || Error::Damaged("entry 0 is not a genesis".into());
        let blinding = (self.secret).index_key(self.config.as_ref().ok_or_else(no_genesis)?.salt);
        let nonce = nonce.unwrap_or_else(|| Nonce::of(blinding, &parsed.statement));
        self.set_nonce(nonce.key, Some(Used(index, nonce.input)));
        for (id, alert) in alerts::changed_by(self, entry, parsed) {
            self.set_alert(id, Some(alert))?;
        }
        self.note_for_erasure(entry, parsed)?;
        self.current.0 += 1;
        Ok(before)
    }

    fn set_nonce(&mut self, key: [u8; 16], used: Option<Used>) {
        self.nonces.change(self.current, key, used);
        self.batch.changes.nonces.push((key, used));
    }

    fn find_alert(&self, id: AlertId) -> Result<Option<Alert>, Error> {
        match self.recent.alerts.get(&id) {
            Some((_, alert)) => Ok(alert.clone()),
            None => alerts::get(self.store.latest(), id),
        }
    }

    fn set_alert(&mut self, id: AlertId, alert: Option<Alert>) -> Result<(), Error> {
        let before = self.find_alert(id)?;
        let counts = match &mut self.alert_counts {
            Some(counts) => counts,
            unread => unread.insert(alerts::counts(self.store.latest())?),
        };
        let change = (before.as_ref(), alert.as_ref());
        alerts::write(id, change, counts, &mut self.batch.changes.rows);
        self.recent.alerts.insert(id, (self.current, alert));
        Ok(())
    }

    /// Ends the batch. The caller must have its changes written, in order, or drop this projector.
    pub fn seal(&mut self) -> Result<Sealed, Error> {
        self.fault.check()?;
        let mut batch = mem::take(&mut self.batch);
        batch.changes.streams.reserve(self.changed.len());
        for id in self.changed.drain(..) {
            let (_, slot) = &self.recent.streams[&id];
            let change = |stream: &Stream| (id, (stream.clone(), slot.written.clone()));
            batch
                .changes
                .streams
                .extend(slot.stream.as_ref().map(change));
        }
        (self.sealed, self.batch_memory) = (self.current.0, 0);
        Ok(batch)
    }

    /// The store now has the projections of the first `size` entries, so memory need not keep them.
    pub fn release(&mut self, size: u64) {
        if mem::replace(&mut self.written, size) == size {
            return;
        }
        let recent = &mut self.recent;
        for (id, (_, slot)) in recent.streams.extract_if(|_, it| it.0.0 < size) {
            let memory = slot.written.memory();
            self.cache.get_mut().insert(id, Slot { memory, ..slot });
        }
        recent.alerts.retain(|_, it| it.0.0 >= size);
        recent.names.retain(|_, it| it.0.0 >= size);
        recent.links.retain(|_, it| it.0 >= size);
        recent.opened.retain(|_, it| it.0 >= size);
        self.nonces.written(size);
    }

    fn changing(&mut self, id: StreamId) -> Result<&mut Slot, Error> {
        let last = self.recent.streams.get(&id).map(|(last, _)| last.0);
        if last.is_none() {
            let cached = self.cache.get_mut().remove(&id);
            let slot = cached.map_or_else(|| self.load(id), |(_, slot)| Ok(slot))?;
            self.batch.changes.memory += slot.memory;
            self.recent.streams.insert(id, (self.current, slot));
        }
        let (changed_by, slot) = (self.recent.streams.get_mut(&id)).expect("it was just put there");
        if last.is_none_or(|last| last < self.sealed) {
            self.batch_memory += slot.memory;
            self.changed.push(id);
        }
        *changed_by = self.current;
        Ok(slot)
    }

    fn load(&self, id: StreamId) -> Result<Slot, Error> {
        let (stream, layout) = self.store.latest().stored_stream(id)?.unzip();
        let written = Written::new(stream.clone(), layout.unwrap_or_default());
        Ok(Slot {
            stream,
            memory: written.memory(),
            written,
        })
    }

    /// A stream's state as the entries so far have left it.
    fn state(&self, id: StreamId) -> Option<State> {
        let state = |slot: &Slot| slot.stream.as_ref().map(|it| it.state.clone());
        let (recent, mut cache) = (self.recent.streams.get(&id), self.cache.borrow_mut());
        if let Some(slot) = recent.map(|(_, slot)| slot).or_else(|| cache.get(&id)) {
            return state(slot);
        }
        let slot = self.fault.or_default(self.load(id).map(Some))?;
        let seen = state(&slot);
        cache.insert(id, slot);
        seen
    }
}
