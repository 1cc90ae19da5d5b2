//! An open ledger: the handle through which everything else writes and reads.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, mpsc},
    thread::{self, JoinHandle},
    time::{SystemTime, UNIX_EPOCH},
};

use counterfoil_protocols::{
    Examined, LATEST_RULES, World,
    ledger::{Lapse, Order},
};
use counterfoil_statement::{EntryIndex, Signer};
use tokio::sync::{Semaphore, oneshot, watch};

use crate::{
    Declined, Durable, Error, Halt, OwnDisk, Recorded, Role, View, backup,
    erasure::Purger,
    folder::{self, Folder},
    metrics::Metrics,
    outside::Outside,
    projection::{self, Projector},
    recovery::Recovered,
    store::{CHECKPOINT, Frozen, Table},
    ticker::Ticker,
    view::Agents,
    writer::{Job, Work, Writer},
};

/// The statements that may wait for the writer, in KiB. It holds four of the largest batch, and
/// drains in about a second.
const QUEUE_KIB: usize = 80 * 1024;
/// What a waiting statement costs beside its own bytes.
const OVERHEAD_KIB: usize = 3;
/// Lapses are signed on the writer, so few at a time keep receipts prompt.
const LAPSES_AT_ONCE: usize = 64;

/// Milliseconds since 1970.
pub type Clock = Arc<dyn Fn() -> i64 + Send + Sync>;

pub(crate) fn system_time_ms() -> i64 {
    SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .map_or(0, |since| since.as_millis() as i64)
}

pub struct Options {
    pub durable: Box<dyn Durable>,
    pub clock: Clock,
    /// The place for the outside record. If it is still in its usual place, it is moved.
    pub outside: Option<PathBuf>,
    /// A log under an older version of the rules rises to this one with its next write.
    pub rules: u32,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            durable: Box::new(OwnDisk),
            clock: Arc::new(system_time_ms),
            outside: None,
            rules: LATEST_RULES,
        }
    }
}

/// Dropping it finishes the work that is waiting, and closes the folder.
pub struct Ledger {
    running: Option<(mpsc::Sender<Job>, JoinHandle<()>)>,
    _purger: Purger,
    room: Arc<Semaphore>,
    views: watch::Receiver<Arc<View>>,
    signer: Signer,
    clock: Clock,
    metrics: Metrics,
    _snapshots: Ticker,
    pub(crate) folder: Arc<Folder>,
    pub(crate) role: Role,
}

impl Ledger {
    pub fn open(path: &Path) -> Result<Self, Error> {
        Self::open_with(path, Options::default())
    }

    /// Fails unless the outside record shows that the folder is current.
    pub fn open_with(path: &Path, options: Options) -> Result<Self, Error> {
        let log = Recovered::open(path)?;
        let outside = Outside::resume(&log, options.outside.as_deref())?;
        Self::start(log, Some(outside), options, Writer::run)
    }

    pub(crate) fn start(
        log: Recovered,
        outside: Option<Outside>,
        options: Options,
        run: impl FnOnce(Writer, &mpsc::Receiver<Job>) -> Result<(), Halt> + Send + 'static,
    ) -> Result<Self, Error> {
        let Recovered {
            folder,
            store,
            frontier,
            charter,
        } = log;
        let Options {
            durable,
            clock,
            rules,
            ..
        } = options;
        let (path, rows, head) = (&folder.path().to_owned(), store.latest(), frontier.head());
        let (log_signer, signer) = (
            folder.take_up_log_signer(&charter)?,
            folder.ledger_signer(&charter)?,
        );
        let (last, _) = rows.entry(EntryIndex(head.size - 1))?.decode()?;
        let checkpoint = if outside.as_ref().is_none_or(Outside::is_running) {
            log_signer.sign(head)
        } else {
            // A folder that is only to be succeeded signs no tree under its old origin.
            let kept = rows.bytes(Table::Meta, CHECKPOINT)?.unwrap_or_default();
            String::from_utf8_lossy(&kept).into_owned()
        };
        let snapshots = folder::at(path, backup::offer_snapshots(path, store.clone()))?;
        let (published, views) = watch::channel(Arc::new(View {
            frozen: Frozen::now(store.clone()),
            charter: charter.clone(),
            checkpoint,
            log_signer: log_signer.clone(),
            growth: frontier.extend(&[]),
            agents: Agents::default(),
        }));

        let purger = Purger::start(store.clone(), folder.clone(), views.clone())?;
        let metrics = Metrics::new(head);
        let mut writer = Writer {
            projector: Projector::new(store.clone(), frontier, Some(charter)),
            store,
            durable,
            outside,
            folder: folder.clone(),
            log_signer,
            signer: signer.clone(),
            clock: clock.clone(),
            metrics: metrics.clone(),
            published,
            time_ms: last.ruling.time_ms,
            entries: Vec::new(),
            rules,
            only_erasing: true,
            erasing: false,
        };
        writer.repeat_erasures().map_err(|halt| match halt {
            Halt::State(error) => error,
            halt => Error::Unfit(halt.to_string()),
        })?;
        let (jobs, queue) = mpsc::channel();
        let thread = thread::Builder::new().name("writer".into()).spawn(move || {
            if let Err(halt) = run(writer, &queue) {
                tracing::error!(%halt, "the ledger has stopped writing; reads go on until it is restarted");
            }
        });
        Ok(Self {
            running: Some((jobs, folder::at(path, thread)?)),
            _purger: purger,
            room: Arc::new(Semaphore::new(QUEUE_KIB)),
            views,
            signer,
            clock,
            metrics,
            _snapshots: snapshots,
            folder,
            role: Role::default(),
        })
    }

    /// The ledger as of its newest checkpoint.
    pub fn view(&self) -> Arc<View> {
        self.views.borrow().clone()
    }

    /// Wakes at each new checkpoint, and closes when writing stops.
    pub fn watch(&self) -> watch::Receiver<Arc<View>> {
        self.views.clone()
    }

    pub fn is_writing(&self) -> bool {
        self.views.has_changed().is_ok()
    }

    pub fn now_ms(&self) -> i64 {
        (self.clock)()
    }

    /// The key of the ledger's own statements.
    pub fn signer(&self) -> &Signer {
        &self.signer
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn metrics(&self) -> &prometheus::Registry {
        &self.metrics.registry
    }

    /// Records the statements in order, and answers for each.
    pub async fn submit(&self, statements: Vec<Examined>) -> Vec<Result<Recorded, Declined>> {
        #[cfg(feature = "cluster")]
        if let Some(node) = self.role.node().filter(|node| !node.is_writer()) {
            return Box::pin(node.submit(self, statements)).await;
        }
        let bytes: usize = statements
            .iter()
            .map(|examined| examined.statement.jws().as_str().len())
            .sum();
        let work = statements
            .into_iter()
            .map(|examined| Work::Statement(examined.into()));
        self.enqueue(work.collect(), bytes).await
    }

    /// Records what `observe` says, under the ledger's key. It runs on the writer, with the world
    /// and the time as its entry will find them, so it must be quick.
    pub async fn observe(
        &self,
        observe: impl FnOnce(&dyn World, i64) -> Option<Order> + Send + 'static,
    ) -> Result<Recorded, Declined> {
        #[cfg(feature = "cluster")]
        if let Some(node) = self.role.node().filter(|node| !node.is_writer()) {
            return Box::pin(node.observe(self, observe)).await;
        }
        let mut answers = self
            .enqueue(vec![Work::Observation(Box::new(observe))], 0)
            .await;
        answers.pop().expect("one answer for each piece of work")
    }

    /// Records the silence of each session that fell due at or after `from_ms`. Returns where the
    /// next sweep can start, which spares it the deleted rows before that.
    pub async fn record_lapses(&self, mut from_ms: i64) -> Result<i64, Error> {
        let now_ms = self.now_ms();
        loop {
            let due = projection::due(self.view().rows(), from_ms, now_ms, LAPSES_AT_ONCE)?;
            let Some(&(reached_ms, _)) = due.last() else {
                return Ok(now_ms);
            };
            let lapse = |(_, session)| {
                Work::Observation(Box::new(move |world, _| {
                    let (deadline_ms, _) = world.session(session)?.lapse_due()?;
                    Some(Order::Lapse(Lapse {
                        session,
                        deadline_ms,
                    }))
                }))
            };
            if !self
                .enqueue(due.into_iter().map(lapse).collect(), 0)
                .await
                .iter()
                .any(Result::is_ok)
            {
                return Ok(from_ms);
            }
            // Or each page of a backlog would first step over the deleted rows of all before it.
            from_ms = reached_ms;
        }
    }

    /// Stops the writer, on proof that the log's key has signed a tree that this folder does not
    /// have. The order is given at once, and the future ends when the writer has stopped.
    pub fn halt(&self, why: String) -> impl Future<Output = ()> + use<> {
        // It takes no room, so a full queue cannot turn it away.
        let room = self.room.clone().try_acquire_many_owned(0);
        if let (Some((jobs, _)), Ok(room)) = (&self.running, room) {
            let (work, reply) = (vec![Work::Halt(why)], oneshot::channel().0);
            let _ = jobs.send(Job { work, reply, room });
        }
        let mut views = self.watch();
        async move { while views.changed().await.is_ok() {} }
    }

    pub(crate) async fn enqueue(
        &self,
        work: Vec<Work>,
        bytes: usize,
    ) -> Vec<Result<Recorded, Declined>> {
        let count = work.len();
        let all = |declined: Declined| (0..count).map(|_| Err(declined.clone())).collect();
        let kib = (bytes / 1024 + count * OVERHEAD_KIB) as u32;
        let Ok(room) = self.room.clone().try_acquire_many_owned(kib) else {
            return all(Declined::Overloaded);
        };
        let (reply, answer) = oneshot::channel();
        if let Some((jobs, _)) = &self.running {
            // If the writer has gone, the job is dropped here, and so is `reply`.
            let _ = jobs.send(Job { work, reply, room });
        }
        answer.await.unwrap_or_else(|_| all(Declined::Stopped))
    }
}

impl Drop for Ledger {
    fn drop(&mut self) {
        if let Some((jobs, thread)) = self.running.take() {
            drop(jobs);
            let _ = thread.join();
        }
    }
}
