//! The work that the writer has in hand, and whose turn it is.
//!
//! Shares take turns, and within a share its signers do. A request's statements stay in their order,
//! and a signer's requests in theirs.

use std::{
    collections::{HashMap, VecDeque},
    hash::Hash,
};

use counterfoil_session::access::Share;
use counterfoil_statement::Did;

use crate::queue::Task;

/// A lane for each key that has work, in the order of their turns.
struct Rota<K, V> {
    order: VecDeque<K>,
    lanes: HashMap<K, V>,
}

impl<K, V> Default for Rota<K, V> {
    fn default() -> Self {
        Self {
            order: VecDeque::new(),
            lanes: HashMap::new(),
        }
    }
}

impl<K: Clone + Eq + Hash, V: Default> Rota<K, V> {
    /// A new one comes last.
    fn lane(&mut self, key: K) -> &mut V {
        self.lanes.entry(key).or_insert_with_key(|key| {
            self.order.push_back(key.clone());
            V::default()
        })
    }

    /// Serves the lane whose turn it is. It then comes last, if `serve` says that it has more.
    fn turn<T>(&mut self, serve: impl FnOnce(&mut V) -> (Option<T>, bool)) -> Option<T> {
        let key = self.order.pop_front()?;
        let (served, has_more) = serve(self.lanes.get_mut(&key)?);
        match has_more {
            true => self.order.push_back(key),
            false => drop(self.lanes.remove(&key)),
        }
        served
    }
}

#[derive(Default)]
pub(crate) struct Backlog(Rota<Share, Rota<Did, VecDeque<Task>>>);

impl Backlog {
    pub fn is_empty(&self) -> bool {
        self.0.order.is_empty()
    }

    /// Files it under the signer of its next statement. One that has no more is given back.
    pub fn add(&mut self, task: Task) -> Option<Task> {
        let Some((share, signer)) = task.lane().cloned() else {
            return Some(task);
        };
        let lane = self.0.lane(share).lane(signer);
        lane.insert(lane.partition_point(|it| it.number < task.number), task);
        None
    }

    pub fn next(&mut self) -> Option<Task> {
        self.0.turn(|signers| {
            let task = signers.turn(|tasks| (tasks.pop_front(), !tasks.is_empty()));
            (task, !signers.order.is_empty())
        })
    }
}
