//! The commit path: order, decide, write, and only then sign. It reads top to bottom.
//!
//! The writer takes whatever is waiting as one batch, and never waits on a timer: under load,
//! the next batch gathers while this one syncs.

use std::{
    mem,
    sync::{Arc, mpsc},
    time::Instant,
};

use counterfoil_protocols::{
    Decision, Examined, Unrecorded, World, authenticate, decide, follow_ups,
    ledger::{Order, RaiseRules},
    retention, rules_for,
};
use counterfoil_statement::{Protocol, Ruling, Signer, Statement, codec};
use counterfoil_tlog::LogSigner;
use rocksdb::WriteBatch;
use tokio::sync::{OwnedSemaphorePermit, oneshot, watch};

use crate::{
    Batch, Clock, Declined, Durable, Error, Halt, Recorded, Store, StoredEntry, View,
    answer::Placed,
    folder::Folder,
    metrics::Metrics,
    outside::Outside,
    projection::{Nonce, Projector},
    store::{CHECKPOINT, Frozen, HEAD, Table},
    view::Agents,
};

/// Past this many entries a batch is closed, so that its first statement does not wait long.
const BATCH_ENTRIES: usize = 2_000;

/// Says what the ledger is to state, given the world and the time at its turn.
pub(crate) type Observation = Box<dyn FnOnce(&dyn World, i64) -> Option<Order> + Send>;

pub(crate) enum Work {
    Statement(Box<Examined>),
    Observation(Observation),
    /// The log's key has signed a tree that this folder does not have.
    Halt(String),
}

/// Work that stays together and in order.
pub(crate) struct Job {
    pub work: Vec<Work>,
    pub reply: oneshot::Sender<Vec<Result<Recorded, Declined>>>,
    /// Its share of the queue.
    pub room: OwnedSemaphorePermit,
}

pub(crate) struct Writer {
    pub store: Arc<Store>,
    pub durable: Box<dyn Durable>,
    /// A node has none: Kafka is its record.
    pub outside: Option<Outside>,
    pub projector: Projector,
    pub folder: Arc<Folder>,
    pub log_signer: LogSigner,
    pub signer: Signer,
    pub clock: Clock,
    pub metrics: Metrics,
    pub published: watch::Sender<Arc<View>>,
    /// Of the last entry.
    pub time_ms: i64,
    /// The version of the rules to rise to.
    pub rules: u32,
    /// The batch so far.
    pub entries: Vec<StoredEntry>,
    /// Whether it holds nothing but erasures and their orders.
    pub only_erasing: bool,
    /// Whether it holds any.
    pub erasing: bool,
}

impl Writer {
    /// Returns when the queue is closed and empty. On a halt each waiting job is dropped, which
    /// its sender hears as "stopped": memory may be ahead of the disk, so nothing more is decided.
    pub fn run(mut self, queue: &mpsc::Receiver<Job>) -> Result<(), Halt> {
        while let Ok(first) = queue.recv() {
            self.turn(first, queue)?;
        }
        self.finish()
    }

    /// Makes one batch of `first` and of what waits behind it, and answers for it.
    pub fn turn(&mut self, first: Job, queue: &mpsc::Receiver<Job>) -> Result<(), Halt> {
        let mut waiting = Vec::new();
        for job in std::iter::once(first).chain(queue.try_iter()) {
            // The clock may step back; the log's time does not.
            self.time_ms = self.time_ms.max((self.clock)());
            let placed: Result<Vec<_>, _> =
                job.work.into_iter().map(|work| self.place(work)).collect();
            waiting.push((job.reply, placed?, job.room));
            if self.entries.len() >= BATCH_ENTRIES {
                break;
            }
        }
        // Even a repeat or a refusal waits: it may rest on an entry of this batch.
        let view = self.commit()?;
        for (reply, placed, _room) in waiting {
            let recorded = |placed| Recorded {
                placed,
                view: view.clone(),
            };
            // A sender that has gone gets its receipt when it sends the statement again.
            let _ = reply.send(
                placed
                    .into_iter()
                    .map(|placed| placed.map(recorded))
                    .collect(),
            );
        }
        Ok(())
    }

    pub fn finish(self) -> Result<(), Halt> {
        let mut writes = WriteBatch::default();
        self.keep_checkpoint(&mut writes);
        Ok(self.store.write_synced(writes)?)
    }

    /// Before anything is served: erases what the log had erased after the copy that this folder
    /// comes from, whatever its state or holds are here. A crash leaves it owed to the next start.
    pub fn repeat_erasures(&mut self) -> Result<(), Halt> {
        let Some(outside) = self.outside.as_ref().filter(|it| it.is_running()) else {
            return Ok(());
        };
        for erasure in outside.owed()? {
            self.time_ms = self.time_ms.max((self.clock)());
            let Some(again) = erasure?.again(&self.projector) else {
                continue;
            };
            let repeat = Work::Observation(Box::new(|_, _| Some(Order::Erasure(again.into()))));
            self.place(repeat)?
                .map_err(|cause| Error::Unfit(format!("an erasure cannot be repeated: {cause}")))?;
            if self.entries.len() >= BATCH_ENTRIES {
                self.commit()?;
            }
        }
        self.projector.check()?;
        let view = self.commit()?;
        let settle = |outside: &mut Outside| outside.settle(view.head());
        Ok(self.outside.as_mut().map_or(Ok(()), settle)?)
    }

    fn place(&mut self, work: Work) -> Result<Result<Placed, Declined>, Halt> {
        if !matches!(work, Work::Halt(_)) {
            self.raise_rules()?;
        }
        let placed = match work {
            Work::Statement(examined) => self.record(*examined),
            Work::Halt(why) => Err(Error::OtherHistory(why).into()),
            Work::Observation(observe) => match observe(&self.projector, self.time_ms) {
                Some(order) => self.state(&order),
                None => Ok(Err(Declined::Moot(None))),
            },
        };
        self.projector.check()?;
        placed
    }

    /// Comes before any new entry, except in a folder that may only be succeeded.
    fn raise_rules(&mut self) -> Result<(), Halt> {
        let version = self.rules;
        if self.projector.charter().rules < version
            && self.outside.as_ref().is_none_or(Outside::is_running)
        {
            self.state(&Order::RaiseRules(RaiseRules { version }))?
                .map_err(|cause| Error::Unfit(format!("the rules cannot be raised: {cause}")))?;
        }
        Ok(())
    }

    fn record(&mut self, mut examined: Examined) -> Result<Result<Placed, Declined>, Halt> {
        // An erasure finds what it takes in the store, so all that came before must be there.
        let erases = retention::erases(&self.projector, &examined);
        if erases && !self.only_erasing {
            self.commit()?;
        }
        let world = &self.projector;
        if !examined.is_current(world) {
            examined = match authenticate(world, examined.into_reading().statement) {
                Ok(examined) => examined,
                Err(error) => return Ok(Err(Declined::Unauthentic(error))),
            };
        }
        match world.used(Nonce::of(&world.charter().salt, &examined.statement))? {
            Some((index, true)) => return Ok(Ok(Placed::Repeat(index))),
            Some((_, false)) => return Ok(Err(Declined::JtiReused)),
            None => {}
        }
        let rules = rules_for(world, &examined);
        let Decision { stream, ruling } =
            match decide(world, &examined, rules, self.time_ms, Ruling::fresh_salt()) {
                Ok(decision) => decision,
                Err(Unrecorded::Repeat(index)) => return Ok(Ok(Placed::Repeat(index))),
                Err(other) => return Ok(Err(Declined::Rules(other))),
            };
        if !ruling.accepted() && ruling.signer == *self.signer.did() {
            return Ok(Err(Declined::Moot(ruling.findings.into_iter().next())));
        }
        let entry = self.projector.chain(stream, ruling)?;
        self.only_erasing &= erases && entry.ruling.accepted();
        self.erasing |= erases;
        self.projector
            .forget(&entry, &examined, &mut self.entries)?;
        let before = self.projector.apply(&entry, &examined)?;
        self.entries
            .push(StoredEntry::new(&entry, before, &examined.statement));
        for order in follow_ups(&self.projector, &examined, &entry) {
            if let Err(declined) = self.state(&order)? {
                tracing::error!(%declined, index = entry.index.0, "a follow-up was not recorded");
            }
        }
        Ok(Ok(Placed::New(entry.into())))
    }

    /// The ledger's own statements take the same way as anyone's.
    fn state(&mut self, order: &Order) -> Result<Result<Placed, Declined>, Halt> {
        let origin = &self.projector.charter().origin;
        let jws = Statement::sign(
            &self.signer,
            origin,
            self.time_ms / 1000,
            Protocol::Ledger,
            None,
            &order.to_value(),
        );
        let examined = Statement::parse(&jws).map_err(Into::into);
        match examined.and_then(|statement| authenticate(&self.projector, statement)) {
            Ok(examined) => self.record(examined),
            Err(error) => Ok(Err(Declined::Unauthentic(error))),
        }
    }

    pub fn commit(&mut self) -> Result<Arc<View>, Halt> {
        if self.entries.is_empty() {
            return Ok(self.published.borrow().clone());
        }
        let (extends, started) = (self.projector.head(), Instant::now());
        let erased = self.projector.erased_bodies();
        let agents = match self.projector.changes_only_deals() {
            true => self.published.borrow().agents.clone(),
            false => Agents::default(),
        };
        let (mut derived, growth) = self.projector.seal()?;
        derived.put_cf(
            self.store.table(Table::Meta),
            HEAD,
            codec::encode(&growth.head()),
        );
        self.projector.mark_built(&mut derived);
        self.keep_checkpoint(&mut derived);
        let entries = mem::take(&mut self.entries);
        self.only_erasing = true;

        // A crash before this write loses a batch that nobody has been told of. A crash inside it
        // leaves all of the batch or none.
        let batch = Batch {
            extends,
            head: growth.head(),
            entries,
            erased,
            derived,
        };
        self.durable.commit(&self.store, batch).or_halt()?;

        // A crash from here on leaves entries without receipts. The restart signs this same head,
        // and each sender that tries again is answered as a repeat.
        if let Some(outside) = &mut self.outside {
            if mem::take(&mut self.erasing) {
                outside.keep_erasures(self.store.latest(), extends.size)?;
            }
            outside.note(growth.head())?;
        }
        self.metrics
            .committed(extends, growth.head(), started.elapsed());
        if self.projector.charter().log_key != self.published.borrow().charter.log_key {
            self.log_signer = self.folder.take_up_log_signer(self.projector.charter())?;
        }
        let view = Arc::new(View {
            frozen: Frozen::now(self.store.clone()),
            charter: self.projector.shared_charter(),
            checkpoint: self.log_signer.sign(growth.head()),
            log_signer: self.log_signer.clone(),
            growth,
            agents,
        });
        self.published.send_replace(view.clone());
        Ok(view)
    }

    /// A checkpoint is signed after its batch, so it rides with the next write, for fsck to check.
    fn keep_checkpoint(&self, writes: &mut WriteBatch) {
        writes.put_cf(
            self.store.table(Table::Meta),
            CHECKPOINT,
            self.published.borrow().checkpoint(),
        );
    }
}

/// Runs whichever way the writer ends, a panic included.
impl Drop for Writer {
    fn drop(&mut self) {
        self.metrics.writing.set(0);
    }
}
