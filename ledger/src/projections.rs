//! The projections follow the log: within a second, or as soon as someone wants to read.
//!
//! They are written without the write-ahead log. A crash takes them back to their last flush, and
//! the next start replays the log from there.

use std::{
    mem,
    sync::{
        Arc, Mutex, MutexGuard,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, Instant},
};

use crate::{
    Checkpoint, Error, Store, View,
    indexes::nonces::RecentNonces,
    metrics::Metrics,
    projector::{Changes, mark_built},
    store::{StoreSnapshot, Writes},
    view::Agents,
    worker::Worker,
};

/// Unless someone reads, changes wait this long, or until they hold this much memory.
const LAG: Duration = Duration::from_secs(1);
const LAG_BYTES: usize = 48 << 20;
/// Past this the committer waits for them.
const MOST_BYTES: usize = 2 * LAG_BYTES;
const POLL: Duration = Duration::from_millis(100);

pub(crate) struct Projections {
    store: Arc<Store>,
    metrics: Metrics,
    pending: Mutex<Pending>,
    /// Held while they are written. It has the cause, once a write has failed.
    writing: Mutex<Option<Error>>,
    shown: Mutex<Arc<View>>,
    /// How many entries the store itself has the projections of.
    written: AtomicU64,
    pub nonces: Arc<RecentNonces>,
}

struct Pending {
    /// The newest.
    checkpoint: Arc<Checkpoint>,
    changes: Changes,
    /// When the oldest of them was committed.
    since: Option<Instant>,
}

fn lock<T>(it: &Mutex<T>) -> MutexGuard<'_, T> {
    it.lock().expect("a panic here would have lost changes")
}

impl Projections {
    pub fn start(
        store: Arc<Store>,
        view: View,
        metrics: Metrics,
    ) -> Result<(Arc<Self>, Worker), Error> {
        let projections = Arc::new(Self {
            store,
            metrics,
            pending: Mutex::new(Pending {
                checkpoint: view.checkpoint.clone(),
                changes: Changes::default(),
                since: None,
            }),
            writing: Mutex::default(),
            written: view.head().size.into(),
            shown: Mutex::new(view.into()),
            nonces: Arc::default(),
        });
        let shared = projections.clone();
        let worker = Worker::every("projector", POLL, move || {
            let pending = lock(&shared.pending);
            if pending.since.is_some_and(|it| it.elapsed() >= LAG)
                || pending.changes.memory >= LAG_BYTES
            {
                drop(pending);
                shared.view();
            }
        })?;
        Ok((projections, worker))
    }

    /// Takes the changes of a batch that is synced and signed.
    pub fn add(&self, checkpoint: Arc<Checkpoint>, changes: Changes, is_urgent: bool) {
        self.recent().trees.add(checkpoint.head());
        let mut pending = lock(&self.pending);
        pending.checkpoint = checkpoint;
        pending.changes.add(changes);
        pending.since.get_or_insert_with(Instant::now);
        if is_urgent || pending.changes.memory >= MOST_BYTES {
            drop(pending);
            self.view();
        }
    }

    pub fn checkpoint(&self) -> Arc<Checkpoint> {
        lock(&self.pending).checkpoint.clone()
    }

    /// The last view that was made.
    pub fn recent(&self) -> Arc<View> {
        lock(&self.shown).clone()
    }

    /// The same, if it has the first `size` entries.
    pub fn reaching(&self, size: u64) -> Option<Arc<View>> {
        Some(self.recent()).filter(|it| it.head().size >= size)
    }

    pub fn written(&self) -> u64 {
        self.written.load(Ordering::Acquire)
    }

    pub fn view(&self) -> Arc<View> {
        self.view_of(self.checkpoint().head().size)
    }

    /// A view that has at least the first `size` entries, which must be committed.
    pub fn view_of(&self, size: u64) -> Arc<View> {
        self.reaching(size).unwrap_or_else(|| {
            let mut failure = lock(&self.writing);
            self.reaching(size)
                .unwrap_or_else(|| self.catch_up(&mut failure))
        })
    }

    fn catch_up(&self, failure: &mut Option<Error>) -> Arc<View> {
        let (checkpoint, changes) = {
            let mut pending = lock(&self.pending);
            pending.since = None;
            (pending.checkpoint.clone(), mem::take(&mut pending.changes))
        };
        let (before, head) = (self.recent(), checkpoint.head());
        let agents = match changes.bear_on_agents() {
            true => Agents::default(),
            false => before.agents.clone(),
        };
        let (mut writes, index_rows) = changes.into_writes(before.index_key());
        self.metrics.derived_bytes.inc_by(writes.bytes() as u64);
        self.metrics.index_rows.inc_by(index_rows as u64);
        mark_built(head, &mut writes);
        let mut unwritten = before.unwritten.clone();
        if unwritten.is_none() {
            *failure = self.store.write_unlogged(&writes).err();
        }
        // A full disk stops every write to RocksDB. Receipts were given, so readers get these from memory.
        match unwritten.is_some() || failure.is_some() {
            true => Arc::<Writes>::make_mut(unwritten.get_or_insert_default()).add(writes),
            false => self.written.store(head.size, Ordering::Release),
        }
        let view = Arc::new(View {
            snapshot: StoreSnapshot::now(self.store.clone()),
            unwritten,
            checkpoint,
            agents,
            ..View::clone(&before)
        });
        *lock(&self.shown) = view.clone();
        view
    }

    /// Fails if the store has refused them, so that no more pile up.
    pub fn check(&self) -> Result<(), Error> {
        if self.recent().unwritten.is_none() {
            return Ok(());
        }
        let again = || Error::Unfit("the projections cannot be written".into());
        Err(lock(&self.writing).take().unwrap_or_else(again))
    }

    /// Returns once the store itself has the projections of all that is committed.
    pub fn settle(&self) -> Result<(), Error> {
        self.view();
        self.check()
    }
}
