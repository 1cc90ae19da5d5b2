//! A node as its ledger uses it: above all, work that a follower has the writer do.

use std::sync::Arc;

use counterfoil_ledger::{
    Declined, Ledger,
    replica::{Answers, Cluster, Leader, Pending, Queue, Work},
};
use counterfoil_rules::prepare;
use counterfoil_statement::codec;
use rayon::prelude::*;
use tokio::{sync::watch, time::timeout};

use crate::{
    Node,
    peers::{Item, Outcome},
    settings::PATIENCE,
    wire::Record,
};

pub const PEER_PATH: &str = "/cluster/work";
/// A longer request is read away from the threads that serve connections.
const INLINE_BYTES: usize = 64 << 10;

impl Cluster for Node {
    fn leader(&self) -> &watch::Sender<Leader> {
        &self.lead
    }

    fn catch_up(&self, is_strict: bool) -> Pending<'_, bool> {
        Box::pin(async move { self.confirm(is_strict).await.is_ok() })
    }

    fn share(&self, name: &str, bytes: &[u8]) {
        let lead = self.lead();
        if lead.is_me {
            self.publisher
                .post(&Record::Note(lead.term, name.into(), bytes.to_vec().into()));
        }
    }

    /// To send work twice is safe: the second time, each statement is a repeat.
    fn forward<'a>(&'a self, work: Vec<Work>, now_ms: i64, own: &'a Queue) -> Pending<'a, Answers> {
        let (view, count) = (own.recent_view(), work.len());
        let items = work.into_iter().map(|it| Item::of(it, &view, now_ms));
        let items: Option<Vec<_>> = items.collect();
        Box::pin(async move {
            let answers = match items.filter(|_| count > 0 && own.checkpoints.has_changed().is_ok())
            {
                Some(items) => {
                    self.retry_across_writers(|lead| self.attempt(own, lead, &items))
                        .await
                }
                None => None,
            };
            answers.unwrap_or_else(|| (0..count).map(|_| Err(Declined::Stopped)).collect())
        })
    }
}

impl Node {
    async fn attempt(&self, own: &Queue, lead: Leader, items: &[Item]) -> Option<Answers> {
        if lead.is_me {
            return Some(own.push(Item::work(items, own)?).await);
        }
        let request = self.peers.http.post(lead.url? + PEER_PATH);
        let request = request
            .timeout(PATIENCE * 2)
            .body(self.peers.seal(lead.term, items));
        let sent = request.send().await.and_then(|it| it.error_for_status());
        let response = sent.inspect_err(|cause| tracing::debug!(?cause, "the writer took nothing"));
        let bytes = response.ok()?.bytes().await.ok()?;
        let (size, outcomes): (u64, Vec<Outcome>) = codec::decode("answer", &bytes).ok()?;
        if outcomes.len() != items.len() || matches!(outcomes[0], Outcome::Stopped) {
            return None;
        }
        let mut checkpoints = own.checkpoints.clone();
        let reached = timeout(PATIENCE, checkpoints.wait_for(|it| it.head().size >= size));
        drop(reached.await.ok()?.ok()?);
        let answers = outcomes.into_iter().zip(items);
        Some(answers.map(|(it, item)| it.answer(item, own)).collect())
    }

    /// The writer's side. `None` unless a node has sealed the request for this writer's term.
    pub async fn take_passed(
        self: &Arc<Self>,
        ledger: &Arc<Ledger>,
        request: impl AsRef<[u8]> + Send + 'static,
    ) -> Option<Vec<u8>> {
        let (node, is_long) = (self.clone(), request.as_ref().len() > INLINE_BYTES);
        let (view, own) = (ledger.recent_view(), ledger.clone());
        let open = move || {
            let (term, work) = node.peers.open(request.as_ref(), own.queue())?;
            let statements = Vec::from_iter(work.iter().filter_map(Work::statement));
            // A read that fails here fails again on the writer, which reports it.
            statements
                .par_iter()
                .with_min_len(8)
                .for_each(|it| drop(view.consult(|world| prepare(world, it))));
            Some((term, work))
        };
        let (term, work) = match is_long {
            true => tokio::task::spawn_blocking(open).await.ok()??,
            false => open()?,
        };
        let lead = self.lead();
        if !lead.is_me || lead.term != term {
            return None;
        }
        let outcomes = Vec::from_iter(ledger.queue().push(work).await.into_iter().map(Outcome::of));
        Some(codec::encode(&(ledger.checkpoint().head().size, outcomes)))
    }
}
