//! An open ledger: the handle through which everything else writes and reads.

use std::{
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use counterfoil_folder::{Folder, takes_start};
use counterfoil_rules::{Authenticated, LATEST_RULES, Observation, prepare_observation};
use counterfoil_session::World;
use counterfoil_statement::{Did, EntryIndex, Signer};
use prometheus::core::Collector;
use smart_default::SmartDefault;
use tokio::sync::watch;

use crate::{
    Checkpoint, Clock, Declined, Durable, Error, Exhibits, Halt, OwnDisk, Recorded, Role,
    SideFiles, View,
    answer::Answers,
    clock::LogClock,
    committer::Committer,
    erasure::marks,
    keys::Keys,
    metrics::{self, Metrics},
    outside::Outside,
    pipeline::Pipeline,
    projections::Projections,
    projector::Projector,
    purge,
    queue::{Job, Prepared, Queue, Work},
    recovery::Recovered,
    sequencer::{OpenBatch, Sequencer},
    snapshot::offer_snapshots,
    store::{CHECKPOINT, StoreSnapshot, Table},
    view::{Agents, Trees},
    worker::Worker,
    writer::Writer,
};

#[derive(SmartDefault)]
pub struct Options {
    #[default(Box::new(OwnDisk))]
    pub durable: Box<dyn Durable>,
    pub clock: Clock,
    /// The place for the outside record. If it is still in its usual place, it is moved.
    pub outside: Option<PathBuf>,
    /// A log under an older version of the rules rises to this one with its next write.
    #[default(LATEST_RULES)]
    pub rules: u32,
}

/// Dropping it finishes the work that is waiting, and closes the folder.
pub struct Ledger {
    /// This process's own, whether or not it is the writer.
    pub(crate) queue: Queue,
    _projector: Worker,
    _purge: Worker,
    _snapshots: Worker,
    signer: Signer,
    pub(crate) clock: Arc<LogClock>,
    pub(crate) metrics: Metrics,
    folder: Arc<Folder>,
    /// The folder of the outside record.
    record: Option<PathBuf>,
    /// Whether it has stopped writing for a cause that opening it anew can cure.
    resumes_later: Arc<AtomicBool>,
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
        Self::start(log, Some(outside), options, |writer| writer.run())
    }

    /// As [`Self::open_with`], but if the disk takes no write, it opens for reads alone.
    pub fn open_to_serve(path: &Path, place: Option<&Path>) -> Result<Self, Error> {
        let options = || Options {
            outside: place.map(Path::to_owned),
            ..Options::default()
        };
        let cause = match Self::open_with(path, options()) {
            Err(cause) if cause.is_of_disk() => cause,
            other => return other,
        };
        let halt = Halt::ReadOnly(cause.to_string());
        let read_only = Recovered::read_only(path).and_then(|log| {
            let outside = Outside::as_found(&log, place)?;
            Self::start(log, Some(outside), options(), |_| Err(halt))
        });
        read_only.map_err(|why| {
            tracing::error!(%why, "the folder cannot be served for reads alone");
            cause
        })
    }

    pub(crate) fn start(
        log: Recovered,
        outside: Option<Outside>,
        options: Options,
        run: impl FnOnce(Writer<'_>) -> Result<(), Halt> + Send + 'static,
    ) -> Result<Self, Error> {
        let (store, folder, config) = (log.store, log.folder, log.config);
        let (keys, rows, head) = (Keys(folder.path()), store.latest(), log.frontier.head());
        let log_signer = keys.take_up_log_signer(&config)?;
        let signer = keys.ledger_signer(&config.ledger)?;
        folder.raise_format()?;
        let (last, _) = rows.entry(EntryIndex(head.size - 1))?.decode()?;
        let note = if outside.as_ref().is_none_or(|it| it.names(head)) {
            log_signer.sign(head)
        } else {
            // A folder that is only to be succeeded signs no new tree under its old origin.
            let kept = rows.bytes(Table::Meta, CHECKPOINT)?.unwrap_or_default();
            String::from_utf8_lossy(&kept).into_owned()
        };
        let _snapshots = offer_snapshots(folder.path(), store.clone())?;
        let checkpoint = Arc::new(Checkpoint {
            note,
            log_signer,
            config,
            growth: log.frontier.extend(&[]),
        });
        let (published, checkpoints) = watch::channel(checkpoint.clone());
        let view = View {
            snapshot: StoreSnapshot::now(store.clone()),
            unwritten: log.unwritten.map(Arc::new),
            fills_cache: true,
            secret: log.secret.clone(),
            checkpoint,
            agents: Agents::default(),
            trees: Trees::default(),
        };
        let metrics = Metrics::new(head);
        let (projections, _projector) = Projections::start(store.clone(), view, metrics.clone())?;

        let _purge = purge::start(store.clone(), folder.clone(), projections.clone())?;
        let clock = Arc::new(LogClock::new(options.clock, last.ruling.time_ms));
        let record = outside.as_ref().map(|it| it.folder().to_owned());
        let nonces = projections.nonces.clone();
        let mut sequencer = Sequencer {
            projector: Projector::new(store.clone(), log.secret, nonces, head.size)?,
            pipeline: Pipeline::start(Committer {
                store: store.clone(),
                durable: options.durable,
                outside,
                folder: folder.clone(),
                metrics: metrics.clone(),
                projections: projections.clone(),
                published,
            })?,
            store,
            projections: projections.clone(),
            metrics: metrics.clone(),
            signer: signer.clone(),
            clock: clock.clone(),
            time_ms: last.ruling.time_ms,
            rules: options.rules,
            is_upgraded: false,
            batch: OpenBatch::default(),
        };
        sequencer.repeat_erasures().map_err(|halt| match halt {
            Halt::State(error) => error,
            halt => Error::Unfit(halt.to_string()),
        })?;
        let resumes_later = Arc::<AtomicBool>::default();
        let refused = resumes_later.clone();
        let writer = Worker::spawn("sequencer", move |queue| {
            if let Err(halt) = run(Writer::new(sequencer, &queue)) {
                let resumes =
                    halt.is_of_disk() || matches!(halt, Halt::State(Error::BehindErasure));
                tracing::error!(%halt, resumes, "the ledger has stopped writing, and reads go on");
                refused.store(resumes, Ordering::Relaxed);
            }
        })?;
        Ok(Self {
            queue: Queue::new(writer, projections, checkpoints),
            _projector,
            _purge,
            _snapshots,
            signer,
            clock,
            metrics,
            folder,
            record,
            resumes_later,
            role: Role::default(),
        })
    }

    /// The ledger as of its newest checkpoint. It may first have to write the projections.
    pub fn view(&self) -> Arc<View> {
        self.queue.view()
    }

    /// The same, for a thread that serves other requests meanwhile.
    pub async fn await_view(&self) -> Arc<View> {
        let (projections, size) = (
            self.queue.projections.clone(),
            self.checkpoint().head().size,
        );
        if let Some(view) = projections.reaching(size) {
            return view;
        }
        let made = tokio::task::spawn_blocking(move || projections.view_of(size)).await;
        made.unwrap_or_else(|_| self.view())
    }

    /// It never waits. Agents, their keys and the policy are as of the last receipt, and all else
    /// may be a second older.
    pub fn recent_view(&self) -> Arc<View> {
        self.queue.recent_view()
    }

    /// The newest.
    pub fn checkpoint(&self) -> Arc<Checkpoint> {
        self.queue.projections.checkpoint()
    }

    /// Wakes at each new checkpoint, and closes when writing stops.
    pub fn watch(&self) -> watch::Receiver<Arc<Checkpoint>> {
        self.queue.checkpoints.clone()
    }

    pub fn is_writing(&self) -> bool {
        self.queue.checkpoints.has_changed().is_ok()
    }

    /// Whether the writing has stopped, and opening the folder anew would now let it go on. If it
    /// has stopped, this waits for the disk.
    pub fn can_resume(&self) -> bool {
        self.resumes_later.load(Ordering::Relaxed)
            && takes_start(&self.folder.db(), self.record.as_deref())
    }

    /// The wall clock, which may be wrong. It is for comparing with a signer's.
    pub fn now_ms(&self) -> i64 {
        self.clock.wall_ms()
    }

    /// What an entry would be dated now. Nothing irreversible goes by any other time.
    pub fn log_time_ms(&self) -> i64 {
        self.clock.read().time_ms
    }

    /// The time for an answer that adds no entry: the wall clock's, unless that is behind the log
    /// or far ahead of it.
    pub fn answer_time_ms(&self) -> i64 {
        match self.clock.read() {
            reading if reading.is_far_ahead() => reading.time_ms,
            reading => reading.time_ms.max(reading.wall_ms),
        }
    }

    /// Whether the wall clock is confirmed, which this also tells the server's log and the metrics.
    pub fn report_clock(&self) -> bool {
        let is_confirmed = self.clock.report();
        self.metrics.clock_confirmed.set(is_confirmed.into());
        is_confirmed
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

    /// Adds one of the service's figures to the ledger's.
    pub fn register<M: Collector + Clone + 'static>(&self, metric: prometheus::Result<M>) -> M {
        metrics::register(self.metrics(), metric)
    }

    pub fn role(&self) -> &Role {
        &self.role
    }

    pub fn exhibits(&self) -> Exhibits {
        Exhibits::of(self.path())
    }

    pub fn side_files(&self) -> SideFiles {
        SideFiles::new(self.path(), self.role.clone())
    }

    /// Whether every erasure so far has left the files. Any older [`View`] holds that up.
    pub fn is_purged(&self) -> Result<bool, Error> {
        let view = self.recent_view();
        Ok(marks(view.rows(), view.head().size, 1)?.is_empty())
    }

    /// Records the statements in order, and answers for each.
    pub async fn submit(&self, statements: Vec<Authenticated>) -> Answers {
        let prepared = statements.into_iter().map(|it| self.prepare(it));
        self.submit_prepared(prepared.collect()).await
    }

    pub fn prepare(&self, statement: Authenticated) -> Arc<Prepared> {
        self.queue.prepare(statement)
    }

    pub async fn submit_prepared(&self, statements: Vec<Arc<Prepared>>) -> Answers {
        self.send(statements.into_iter().map(Work::Statement).collect())
            .await
    }

    /// Whether an entry has used this signer's `jti`.
    pub fn has_used(&self, signer: &Did, jti: &str) -> Result<bool, Error> {
        self.queue.has_used(signer, jti)
    }

    /// Records what `observe` says, under the ledger's key. It runs on the writer, with the world
    /// and the time as its entry will find them, so it must be quick.
    pub async fn observe(
        &self,
        observe: impl FnOnce(&dyn World, i64) -> Option<Observation> + Send + 'static,
    ) -> Result<Recorded, Declined> {
        let mut answers = self.send(vec![Work::Observation(Box::new(observe))]).await;
        answers.pop().expect("one answer for each piece of work")
    }

    /// As [`Self::observe`], for what does not depend on its turn.
    pub async fn state(&self, observation: Observation) -> Result<Recorded, Declined> {
        // A read that fails here fails again on the writer, which reports it.
        let _ = self
            .recent_view()
            .consult(|world| prepare_observation(world, &observation));
        self.observe(|_, _| Some(observation)).await
    }

    async fn send(&self, work: Vec<Work>) -> Answers {
        match &self.role.0 {
            Some(cluster) if !cluster.leader().borrow().is_me => {
                cluster.forward(work, self.now_ms(), &self.queue).await
            }
            _ => self.queue.push(work).await,
        }
    }

    /// Stops the writer, on proof that the log's key has signed a tree that this folder does not
    /// have. The order is given at once, and the future ends when the writer has stopped.
    pub fn halt(&self, why: String) -> impl Future<Output = ()> + use<> {
        // It takes no share of the queue, so a full one cannot turn it away.
        self.queue.writer.send(Job::Halt(why));
        let mut checkpoints = self.watch();
        async move { while checkpoints.changed().await.is_ok() {} }
    }
}
