//! The replay guard: which entry used each signer's `jti`, and for what.

use std::{
    collections::{HashMap, VecDeque},
    sync::{Mutex, MutexGuard},
};

use counterfoil_statement::{Did, EntryIndex, IndexKey, Statement};
use serde::{Deserialize, Serialize};

use super::keys::prefix;
use crate::{
    Error,
    store::{Rows, Table},
};

/// This many stay in memory although the store has them, so that a look-up that was made while its
/// statement waited is still good at that statement's turn.
const KEPT: usize = 16_384;

type Key = [u8; 16];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Nonce {
    pub key: Key,
    /// Of the signing input, not of the JWS: anyone can flip an ES256 signature. Only the signer
    /// could search for a collision, and would win nothing but a receipt that its client refuses.
    pub input: [u8; 8],
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Used(pub EntryIndex, #[serde(with = "serde_bytes")] pub [u8; 8]);

pub(crate) fn key(blinding: IndexKey<'_>, signer: &Did, jti: &str) -> Key {
    prefix(blinding.blind(&("jti", signer, jti)).0)
}

impl Nonce {
    pub fn of(blinding: IndexKey<'_>, statement: &Statement) -> Self {
        Self {
            key: key(blinding, statement.signer(), statement.jti()),
            input: prefix(statement.signed_digest().0),
        }
    }
}

/// What a look-up found.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Found {
    Used(Used),
    /// It was free after this many changes of any nonce.
    Free(u64),
}

/// The newest changes, among them all that the store does not have yet.
#[derive(Default)]
pub(crate) struct RecentNonces(Mutex<Recent>);

#[derive(Default)]
struct Recent {
    /// With the entry that made the change.
    by_key: HashMap<Key, (EntryIndex, Option<Used>)>,
    order: VecDeque<(EntryIndex, Key)>,
    /// How many changes came before those.
    dropped: u64,
}

impl RecentNonces {
    fn lock(&self) -> MutexGuard<'_, Recent> {
        self.0.lock().expect("nothing panics while it holds them")
    }

    /// `None` frees the nonce.
    pub fn change(&self, by: EntryIndex, key: Key, used: Option<Used>) {
        let mut recent = self.lock();
        recent.by_key.insert(key, (by, used));
        recent.order.push_back((by, key));
    }

    /// An `earlier` look-up spares the read of the store, unless it is too old.
    pub fn find(&self, store: Rows<'_>, key: &Key, earlier: Option<Found>) -> Result<Found, Error> {
        let recent = self.lock();
        let free = Found::Free(recent.dropped + recent.order.len() as u64);
        let used = match (recent.by_key.get(key), earlier) {
            (Some((_, used)), _) => *used,
            (None, Some(Found::Free(seen))) if seen >= recent.dropped => None,
            (None, _) => {
                drop(recent);
                store.get(Table::Nonces, key)?
            }
        };
        Ok(used.map_or(free, Found::Used))
    }

    /// The store now has the changes of the first `size` entries.
    pub fn written(&self, size: u64) {
        let recent = &mut *self.lock();
        while recent.order.len() > KEPT
            && let Some((by, key)) = recent.order.pop_front_if(|(by, _)| by.0 < size)
        {
            recent.dropped += 1;
            if recent.by_key.get(&key).is_some_and(|it| it.0 == by) {
                recent.by_key.remove(&key);
            }
        }
    }

    /// The store has all the changes that count.
    pub fn clear(&self) {
        let recent = &mut *self.lock();
        recent.dropped += recent.order.drain(..).len() as u64;
        recent.by_key.clear();
    }
}

#[cfg(test)]
mod tests {
    use counterfoil_statement::codec;

    use super::*;
    use crate::{Store, store::Writes};

    #[test]
    fn a_look_up_that_is_older_than_what_memory_holds_is_made_again() {
        let folder = tempfile::tempdir().unwrap();
        let (store, nonces) = (
            Store::open(folder.path(), true).unwrap(),
            RecentNonces::default(),
        );
        let (key, used) = ([255; 16], Used(EntryIndex(0), [0; 8]));
        let find = |earlier| nonces.find(store.latest(), &key, earlier).unwrap();
        let early = find(None);
        assert_eq!(early, Found::Free(0));

        nonces.change(used.0, key, Some(used));
        for n in 1..=KEPT as u64 {
            nonces.change(EntryIndex(n), u128::from(n).to_be_bytes(), Some(used));
        }
        nonces.written(0);
        assert_eq!(find(Some(early)), Found::Used(used));

        let mut writes = Writes::default();
        writes.set(Table::Nonces, key, Some(codec::encode(&used)));
        store.write_unlogged(&writes).unwrap();
        nonces.written(u64::MAX);
        assert!(!nonces.lock().by_key.contains_key(&key));
        assert_eq!(find(Some(early)), Found::Used(used));
    }
}
