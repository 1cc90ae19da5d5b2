//! The commit path: sync, only then sign, only then answer. It reads top to bottom.

use std::{sync::Arc, time::Instant};

use counterfoil_session::World;
use counterfoil_statement::{LedgerSecret, codec, json};
use counterfoil_tlog::LogSigner;
use rocksdb::WriteBatch;
use tokio::sync::watch;

use crate::{
    Batch, Commit, Durable, Halt, Store, StoredEntry, View,
    folder::Folder,
    keys::Keys,
    metrics::Metrics,
    outside::{OrderNote, Outside},
    projector::Projector,
    store::{CHECKPOINT, HEAD, StoreSnapshot},
    view::Agents,
};

pub(crate) struct Committer {
    pub store: Arc<Store>,
    pub durable: Box<dyn Durable>,
    /// A node has none: the replicated log is its record.
    pub outside: Option<Outside>,
    pub folder: Arc<Folder>,
    pub log_signer: LogSigner,
    pub metrics: Metrics,
    pub published: watch::Sender<Arc<View>>,
}

impl Committer {
    /// Commits `entries`, which `projector` has taken in since its last batch.
    pub fn commit(
        &mut self,
        projector: &mut Projector,
        entries: Vec<StoredEntry>,
        has_erasures: bool,
        orders: &[OrderNote],
    ) -> Result<Arc<View>, Halt> {
        let (extends, started) = (projector.head(), Instant::now());
        let erased = projector.erased_bodies();
        let agents = match projector.changes_only_deals() {
            true => self.view().agents.clone(),
            false => Agents::default(),
        };
        let (mut derived, growth) = projector.seal()?;
        let head = growth.head();
        self.metrics
            .derived_bytes
            .inc_by(derived.size_in_bytes() as u64);
        self.metrics
            .index_rows
            .inc_by(std::mem::take(&mut projector.row_work) as u64);
        self.metrics.parsed_bytes.inc_by(json::take_parsed());
        projector.mark_built(&mut derived);
        (self.store).put_meta(HEAD, codec::encode(&head), &mut derived);
        // A checkpoint is signed after its batch, so it rides with the next one, for fsck to check.
        (self.store).put_meta(CHECKPOINT, self.view().checkpoint(), &mut derived);

        // A crash before this write loses a batch that nobody has been told of. A crash inside it
        // leaves all of the batch or none.
        self.sync(Batch {
            extends,
            head,
            entries,
            erased,
            derived,
        })?;

        // A crash from here on leaves entries without receipts. The restart signs this same head,
        // and each sender that tries again is answered as a repeat.
        if let Some(outside) = &mut self.outside {
            if has_erasures {
                outside.keep_erasures(self.store.latest(), extends.size)?;
            }
            outside.keep_orders(orders)?;
            outside.note(head)?;
        }
        self.metrics
            .stream_ids
            .inc_by(LedgerSecret::take_evaluations());
        self.metrics.committed(extends, head, started.elapsed());
        if projector.config().log_key != self.view().config.log_key {
            self.log_signer = Keys(self.folder.path()).take_up_log_signer(projector.config())?;
        }
        let view = Arc::new(View {
            snapshot: StoreSnapshot::now(self.store.clone()),
            fills_cache: true,
            config: projector.shared_config().clone(),
            secret: projector.secret.clone(),
            checkpoint: self.log_signer.sign(head),
            log_signer: self.log_signer.clone(),
            growth,
            agents,
            trees: self.view().trees.clone(),
        });
        view.trees.add(head);
        self.published.send_replace(view.clone());
        Ok(view)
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
        let head = self.view().head();
        self.sync(Batch {
            extends: head,
            head,
            entries: Vec::new(),
            erased: Vec::new(),
            derived: WriteBatch::default(),
        })
    }

    /// Stores the last checkpoint, which no later batch will carry.
    pub fn finish(self) -> Result<(), Halt> {
        let row = (CHECKPOINT.into(), Some(self.view().checkpoint().into()));
        Ok(self.store.write_meta(vec![row])?)
    }

    pub fn view(&self) -> Arc<View> {
        self.published.borrow().clone()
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
