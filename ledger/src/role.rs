//! A ledger alone, or a node of a cluster. Alone, it is always the writer and always current.

use std::{any::Any, pin::Pin, sync::Arc};

use tokio::sync::watch;

use crate::{
    answer::Answers,
    queue::{Queue, Work},
};

pub type Pending<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// The writer of a cluster, as far as a node knows.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Leader {
    /// It rises with each change of writer.
    pub term: u64,
    pub is_me: bool,
    /// Where it listens, if it is another node.
    pub url: Option<String>,
}

/// What a ledger needs of the cluster that it is a node of, beside [`crate::Durable`].
pub trait Cluster: Any + Send + Sync {
    fn leader(&self) -> &watch::Sender<Leader>;

    /// True once this node shows all that any node had answered for when this was called.
    /// Unless `is_strict`, a broker that has just been cut off could mislead it.
    fn catch_up(&self, is_strict: bool) -> Pending<'_, bool>;

    /// Gives the other nodes a side file, if this is the writer. It may be lost.
    fn share(&self, name: &str, bytes: &[u8]);

    /// Has the writer do `work`. It goes into `own` if this node becomes the writer meanwhile.
    fn forward<'a>(&'a self, work: Vec<Work>, now_ms: i64, own: &'a Queue) -> Pending<'a, Answers>;
}

#[derive(Clone, Default)]
pub struct Role(pub(crate) Option<Arc<dyn Cluster>>);

impl Role {
    pub fn is_alone(&self) -> bool {
        self.0.is_none()
    }

    /// The cluster's side of this node, if it is a `T`.
    pub fn node<T: Cluster>(&self) -> Option<Arc<T>> {
        Arc::<dyn Any + Send + Sync>::downcast(self.0.clone()?).ok()
    }

    /// False unless the next view has all that any node has answered for.
    pub async fn catch_up(&self) -> bool {
        match &self.0 {
            Some(cluster) => cluster.catch_up(false).await,
            None => true,
        }
    }

    /// The same beyond doubt, at the cost of a write. Only then is a node that lacks a signed tree
    /// known to have another history.
    pub async fn catch_up_strictly(&self) -> bool {
        match &self.0 {
            Some(cluster) => cluster.catch_up(true).await,
            None => true,
        }
    }

    pub fn share(&self, name: &str, bytes: &[u8]) {
        self.0.iter().for_each(|it| it.share(name, bytes));
    }

    /// Starts `duty` each time that this becomes the writer, and drops it when that ends.
    pub fn while_writer<F: Future<Output = ()>, D: FnMut() -> F>(
        &self,
        mut duty: D,
    ) -> impl Future<Output = ()> + use<F, D> {
        let cluster = self.0.clone();
        async move {
            let Some(cluster) = cluster else {
                return duty().await;
            };
            let mut leaders = cluster.leader().subscribe();
            loop {
                let is_writer = leaders.borrow_and_update().is_me;
                tokio::select! {
                    () = async { duty().await }, if is_writer => drop(leaders.changed().await),
                    _ = leaders.changed() => {}
                }
            }
        }
    }
}
