//! The commit path: sync, only then sign, only then answer. It reads top to bottom.

use std::{sync::Arc, time::Instant};

use counterfoil_folder::{Folder, outside::OrderNote};
use counterfoil_session::LedgerConfig;
use counterfoil_statement::codec;
use tokio::sync::watch;

use crate::{
    Batch, Checkpoint, Commit, Durable, Halt, Store, StoredEntry,
    keys::Keys,
    metrics::Metrics,
    outside::Outside,
    projections::Projections,
    projector::Sealed,
    store::{CHECKPOINT, HEAD, Table, Writes},
};

/// A batch that the sequencer has closed.
pub(crate) struct Decided {
    pub entries: Vec<StoredEntry>,
    pub sealed: Sealed,
    /// As its last entry leaves it.
    pub config: Arc<LedgerConfig>,
    pub has_erasures: bool,
    pub orders: Vec<OrderNote>,
}

pub(crate) struct Committer {
    pub store: Arc<Store>,
    pub durable: Box<dyn Durable>,
    /// A node has none: the replicated log is its record.
    pub outside: Option<Outside>,
    pub folder: Arc<Folder>,
    pub metrics: Metrics,
    pub projections: Arc<Projections>,
    pub published: watch::Sender<Arc<Checkpoint>>,
}

impl Committer {
    pub fn commit(&mut self, batch: Decided) -> Result<Arc<Checkpoint>, Halt> {
        let (before, started) = (self.projections.checkpoint(), Instant::now());
        if batch.entries.is_empty() {
            return Ok(before);
        }
        self.projections.check()?;
        let (extends, changes, mut rest) = (before.head(), batch.sealed.changes, batch.sealed.log);
        let growth = before.growth.frontier().extend(&batch.sealed.leaves);
        let head = growth.head();
        rest.set_nodes(&growth);
        rest.set(Table::Meta, HEAD, Some(codec::encode(&head)));
        // A checkpoint is signed after its batch, so it rides with the next one, for fsck to check.
        rest.set(Table::Meta, CHECKPOINT, Some(before.note().into()));

        // A crash before this write loses a batch that nobody has been told of. A crash inside it
        // leaves all of the batch or none.
        self.sync(Batch::new(extends, head, batch.entries, rest))?;

        // A crash from here on leaves entries without receipts. The restart signs this same head,
        // and each sender that tries again is answered as a repeat.
        if let Some(outside) = &mut self.outside {
            if batch.has_erasures {
                outside.keep_erasures(self.store.latest().with(&changes.rows), extends.size)?;
            }
            outside.keep_orders(&batch.orders)?;
            outside.note(head)?;
        }
        self.metrics.committed(extends, head, started.elapsed());
        let log_signer = match batch.config.log_key == before.config.log_key {
            true => before.log_signer.clone(),
            false => Keys(self.folder.path()).take_up_log_signer(&batch.config)?,
        };
        let checkpoint = Arc::new(Checkpoint {
            note: log_signer.sign(head),
            log_signer,
            config: batch.config,
            growth,
        });

        // A crash from here on leaves the projections behind the log, and the restart replays the rest.
        // Statements are checked against the last view, so a receipt for a change of keys waits for one.
        let is_urgent = batch.has_erasures || changes.bear_on_agents();
        self.projections.add(checkpoint.clone(), changes, is_urgent);
        self.published.send_replace(checkpoint.clone());
        Ok(checkpoint)
    }

    fn sync(&mut self, batch: Batch) -> Result<(), Halt> {
        match self.durable.commit(&self.store, batch) {
            Commit::Committed => Ok(()),
            Commit::Superseded => Err(Halt::Superseded),
            Commit::Unknown(cause) => Err(Halt::Uncertain(cause)),
        }
    }

    /// Passes a batch without entries through the seam. Nothing is signed.
    pub fn sync_nothing(&mut self) -> Result<(), Halt> {
        let head = self.projections.checkpoint().head();
        self.sync(Batch::new(head, head, Vec::new(), Writes::default()))
    }

    /// Stores the last checkpoint, which no later batch will carry, and leaves the next start
    /// nothing to replay.
    pub fn finish(&self) -> Result<(), Halt> {
        let note = self.projections.checkpoint().note().into();
        self.store
            .write_meta(vec![(CHECKPOINT.into(), Some(note))])?;
        self.projections.settle()?;
        Ok(self.store.flush()?)
    }

    /// False for a folder that may only be succeeded.
    pub fn may_sign(&self) -> bool {
        self.outside.as_ref().is_none_or(Outside::is_running)
    }
}

/// Runs whichever way the writer ends, a panic included.
impl Drop for Committer {
    fn drop(&mut self) {
        self.metrics.writing.set(0);
    }
}
