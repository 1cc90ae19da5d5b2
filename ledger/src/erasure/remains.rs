//! What an erasure leaves of an entry. In place of its body the row is CBOR `[erasure, ruling or null]`.

use std::collections::{HashMap, hash_map};

use counterfoil_custody::Erasure;
use counterfoil_rules::{Message, Observation, Parsed};
use counterfoil_statement::{Entry, EntryIndex, Leaf, Statement, codec};
use serde_bytes::Bytes;

use crate::{
    Error, StoredEntry,
    store::{Rows, erased_by, split_leaf},
};

/// An entry, as far as it is still there.
#[derive(Debug, Clone)]
pub enum Remains {
    Whole(Box<(Entry, Statement)>),
    Erased(ErasedEntry),
}

#[derive(Debug, Clone)]
pub struct ErasedEntry {
    pub index: EntryIndex,
    pub leaf: Leaf,
    /// The entry of the erasure.
    pub by: EntryIndex,
    /// The ruling stays if it refused a statement in its signer's own stream, which told of what
    /// was erased. The signer's bundles need it.
    pub kept: Option<Box<Entry>>,
}

impl StoredEntry {
    pub fn remains(&self) -> Result<Remains, Error> {
        let Some((by, ruling)) = erased_by(&self.body)? else {
            return Ok(Remains::Whole(self.decode()?.into()));
        };
        let (index, (leaf, _)) = (self.index, split_leaf(&self.leaf)?);
        let kept = ruling.map(|ruling| Entry::decode(index, leaf.to_vec(), ruling.to_vec()));
        Ok(Remains::Erased(ErasedEntry {
            index,
            kept: kept.transpose()?.map(Box::new),
            leaf: Leaf::decode(leaf)?,
            by,
        }))
    }

    pub(crate) fn erase(&mut self, by: EntryIndex, kept: Option<&Entry>) {
        self.body = codec::encode(&(by, kept.map(|entry| Bytes::new(entry.ruling_bytes()))));
    }
}

impl Remains {
    pub fn whole(self) -> Option<(Entry, Statement)> {
        match self {
            Self::Whole(whole) => Some(*whole),
            _ => None,
        }
    }

    /// `None` if the ruling is erased too.
    pub fn entry(&self) -> Option<&Entry> {
        match self {
            Self::Whole(whole) => Some(&whole.0),
            Self::Erased(erased) => erased.kept.as_deref(),
        }
    }

    /// The erasure that this entry states, if it does.
    pub(crate) fn erasure(self) -> Option<(Entry, Erasure)> {
        let (entry, statement) = self.whole().filter(|(entry, _)| entry.ruling.accepted())?;
        match Parsed::new(statement).message {
            Ok(Message::Observation(Observation::Erasure(erasure))) => Some((entry, *erasure)),
            _ => None,
        }
    }
}

/// A stored entry as the projector takes it.
#[expect(clippy::large_enum_variant, reason = "nearly all are whole")]
pub(crate) enum Decoded {
    Whole(Entry, Parsed),
    Erased(ErasedEntry),
}

impl From<Remains> for Decoded {
    fn from(remains: Remains) -> Self {
        match remains {
            Remains::Whole(whole) => {
                // Many wait for the thread that goes in order, so none keeps its parsed JSON.
                let mut parsed = Parsed::new(whole.1);
                parsed.statement.shrink();
                Self::Whole(whole.0, parsed)
            }
            Remains::Erased(erased) => Self::Erased(erased),
        }
    }
}

/// Tells an erased body from a lost one. It keeps the erasures that it has read, so use one for a
/// few hundred entries.
#[derive(Default)]
pub(crate) struct ErasureCheck(HashMap<EntryIndex, Option<Erasure>>);

impl ErasureCheck {
    pub fn check(&mut self, log: Rows<'_>, remains: &Remains) -> Result<(), Error> {
        let (index, stream, by) = match remains {
            Remains::Whole(_) => return Ok(()),
            Remains::Erased(it) => (it.index, it.leaf.stream, it.by),
        };
        let erasure = match self.0.entry(by) {
            hash_map::Entry::Occupied(known) => known.into_mut(),
            hash_map::Entry::Vacant(new) => {
                new.insert(log.entry(by)?.remains()?.erasure().map(|it| it.1))
            }
        };
        if index < by && erasure.as_ref().is_some_and(|it| it.covers(index, stream)) {
            return Ok(());
        }
        Err(Error::Damaged(format!(
            "the body of entry {index} is gone, and no logged erasure covers it"
        )))
    }
}

pub(crate) fn erasure_in<'a>(entry: &Entry, parsed: &'a Parsed) -> Option<&'a Erasure> {
    match &parsed.message {
        Ok(Message::Observation(Observation::Erasure(erasure))) if entry.ruling.accepted() => {
            Some(erasure)
        }
        _ => None,
    }
}
