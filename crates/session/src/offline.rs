//! What a protocol does with a person's files, with no ledger: it checks a record, and says which
//! session each message belongs to.

use counterfoil_statement::{Did, DidDocument, Finding, KeyId, PublicKey, SessionRef};
use serde_json::Value;

use crate::{messages::Messages, side::Side};

/// Checks a record with no ledger. It gives `None` if the record is not of this protocol.
pub type RecordCheck = fn(&Value, Given<'_>) -> Option<Result<CheckedRecord, Unverified>>;

/// Gives the key that a DID URL names, if it can be had. It is never asked for a did:key.
pub type KeySource<'a> = dyn FnMut(&KeyId) -> Option<PublicKey> + 'a;

/// What the holder of a file knows beside it.
#[derive(Clone, Copy, Default)]
pub struct Given<'a> {
    pub documents: &'a [(Did, DidDocument)],
    /// The parties, for messages that do not name them.
    pub initiator: Option<&'a Did>,
    pub responder: Option<&'a Did>,
}

impl Given<'_> {
    /// The key that a document lists under this id.
    pub fn listed(&self, kid: &KeyId) -> Option<PublicKey> {
        self.documents.iter().find_map(|(_, it)| it.key(kid))
    }

    /// The key that `did` spells, or those of its documents.
    pub fn keys(&self, did: &Did) -> Result<Vec<(KeyId, PublicKey)>, Unverified> {
        if let Some(key) = PublicKey::from_did(did) {
            let unusable = |cause| Finding::new("KEY_NOT_FOUND", format!("{did}: {cause}."));
            let key = key.map_err(unusable)?;
            return Ok(vec![(did.first_key(), key)]);
        }
        let own = self.documents.iter().filter(|(owner, _)| owner == did);
        let methods = own.flat_map(|(_, it)| it.methods());
        let keys = Vec::from_iter(methods.map(|(id, key)| (id.clone(), key)));
        if keys.is_empty() {
            let detail = format!("The keys of {did} are needed: give its DID document.");
            return Err(Unverified::Undecided(Finding::new("KEY_NOT_FOUND", detail)));
        }
        Ok(keys)
    }
}

pub struct CheckedRecord {
    /// What it shows, as labels and values.
    pub facts: Vec<(&'static str, String)>,
    pub checked: &'static [&'static str],
    /// What no check could establish.
    pub on_trust: &'static [&'static str],
}

/// Why a record is not verified.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Unverified {
    /// The record is wrong.
    #[error("{}: {}", .0.code, .0.detail)]
    Refused(Finding),
    /// Nothing in it is wrong, but something that is needed to check it was not given.
    #[error("{}: {}", .0.code, .0.detail)]
    Undecided(Finding),
}

impl From<Finding> for Unverified {
    fn from(finding: Finding) -> Self {
        Self::Refused(finding)
    }
}

impl From<Unverified> for Finding {
    fn from(cause: Unverified) -> Self {
        let (Unverified::Refused(finding) | Unverified::Undecided(finding)) = cause;
        finding
    }
}

/// How a protocol whose messages are signed tokens finds their sessions.
pub struct Sorter {
    /// Whether a value is one of its messages, well formed or not.
    pub knows: fn(&Value) -> bool,
    /// For this depositor, whose keys are among those given.
    pub sort: fn(&[&Value], &Did, Given<'_>) -> Sorted,
}

/// Messages are named by their positions among those that were sorted.
#[derive(Default)]
pub struct Sorted {
    /// Each with its messages, in the order to deposit them.
    pub sessions: Vec<(SessionRef, Vec<SortedMessage>)>,
    /// Each with the cause.
    pub unplaced: Vec<(usize, String)>,
}

impl Sorted {
    /// Those that can be read, with their positions. The others become unplaced.
    pub fn read<M: Messages>(&mut self, messages: &[&Value]) -> Vec<(usize, M)> {
        let mut read = Vec::new();
        for (position, message) in messages.iter().enumerate() {
            match M::parse(message) {
                Ok(message) => read.push((position, message)),
                Err(cause) => self.unplaced.push((position, cause.detail)),
            }
        }
        read
    }
}

pub struct SortedMessage {
    pub position: usize,
    /// `None` if it is neither party's.
    pub author: Option<Side>,
    /// It carries the depositor's valid signature as its author.
    pub is_signed: bool,
}
