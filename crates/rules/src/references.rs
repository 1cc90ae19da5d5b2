//! Messages that name another by what a succession changes: its entry's index, or its statement's hash.
//!
//! | Message | Names it by | Or, lastingly, by |
//! |---|---|---|
//! | `grant_revocation` | `grant` | `grant_hash` |
//! | `objection` | `entry` | `message_hash` |
//! | `release_hold` | `hold`, or not at all | `hold_hash` and `placed_by` |
//! | `acknowledge` | `alert` | `alert_hash` |
//! | A handshake's `answer` and `confirm` | A statement's hash | Its message's hash |

use std::collections::HashMap;

use counterfoil_custody::{Aside, SessionMessage};
use counterfoil_governance::Alert;
use counterfoil_statement::{Digest, Entry, EntryIndex, Protocol, Statement};
use serde_json::{Value, json};

use crate::{
    command::Command,
    parsed::{INSIST, Message, Parsed},
    unknown::Presumed,
};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(
    "it names entry {0}, which is lost too and is in no receipt or bundle at hand, and that number may now be another entry's"
)]
pub struct Dangling(pub EntryIndex);

/// Those that are at hand of the entries that a log took in and its successor did not keep.
pub struct LostEntries {
    /// An index below this names in the successor what it always did.
    kept: u64,
    /// Each with the hash of its message as that is deposited again.
    entries: HashMap<EntryIndex, (Entry, Digest)>,
    /// The same hash, by the hash of the statement.
    messages: HashMap<Digest, Digest>,
}

impl LostEntries {
    pub fn new(kept: u64) -> Self {
        Self {
            kept,
            entries: HashMap::new(),
            messages: HashMap::new(),
        }
    }

    /// Takes in the next one, in the log's order. If its message would mean something else in the
    /// successor, gives the one that means the same.
    pub fn restate(
        &mut self,
        entry: &Entry,
        statement: &Statement,
    ) -> Result<Option<Value>, Dangling> {
        let restated = self.lasting(entry, statement)?;
        let hash = restated
            .as_ref()
            .map_or(statement.message_digest(), Digest::of_json);
        self.entries.insert(entry.index, (entry.clone(), hash));
        self.messages.insert(statement.digest(), hash);
        Ok(restated)
    }

    /// `None` if the successor has that entry.
    fn named(&self, index: Option<EntryIndex>) -> Result<Option<&(Entry, Digest)>, Dangling> {
        let lost = index.filter(|it| it.0 >= self.kept);
        lost.map(|it| self.entries.get(&it).ok_or(Dangling(it)))
            .transpose()
    }

    fn lasting(&self, entry: &Entry, statement: &Statement) -> Result<Option<Value>, Dangling> {
        let mut message = statement.message().as_object().cloned().unwrap_or_default();
        let mut by_hash = |index, (old, new): (&str, &str)| {
            let named = self.named(index)?;
            if let Some((_, hash)) = named {
                message.remove(old);
                message.insert(new.into(), json!(hash));
            }
            Ok(named.map(|(entry, _)| entry))
        };
        let parsed = Parsed::new(statement.clone()).message;
        let presumes = parsed
            .as_ref()
            .is_ok_and(|it| Presumed::by(it, statement.signer()).is_some());
        match parsed {
            Ok(Message::Session(SessionMessage::Aside(Aside::GrantRevocation(it)))) => {
                by_hash(it.grant, ("grant", "grant_hash"))?;
            }
            Ok(Message::Session(SessionMessage::Aside(Aside::Objection(it)))) => {
                by_hash(it.entry, ("entry", "message_hash"))?;
            }
            // The ruling says which hold it ended, also where the message names none.
            Ok(Message::Command(Command::ReleaseHold(it)))
                if it.hold.is_some() || it.hold_hash.is_none() =>
            {
                match by_hash(entry.ruling.refers, ("hold", "hold_hash"))? {
                    Some(hold) => message.insert("placed_by".into(), json!(hold.ruling.signer)),
                    None => message.insert("hold".into(), json!(entry.ruling.refers)),
                };
            }
            Ok(Message::Command(Command::Acknowledge(it))) if it.alert_hash.is_none() => {
                if let Some((raised, hash)) = self.named(Some(it.alert.entry()))? {
                    let finding = usize::from(it.alert.finding())
                        .checked_sub(1)
                        .and_then(|at| raised.ruling.findings.get(at));
                    let code = &finding.ok_or(Dangling(raised.index))?.code;
                    message.insert(
                        "alert_hash".into(),
                        json!(Alert::hash_of(raised, Some(*hash), code)),
                    );
                }
            }
            _ if statement.protocol() == Protocol::Handshake => {
                for (_, named) in message
                    .iter_mut()
                    .filter(|(name, _)| ["hello", "answer"].contains(&name.as_str()))
                {
                    if let Some(hash) = named
                        .as_str()
                        .and_then(|it| self.messages.get(&it.parse().ok()?))
                    {
                        *named = json!(hash);
                    }
                }
            }
            _ => {}
        }
        // The ledger knew what the order names, and may have lost that too.
        if presumes {
            message.insert(INSIST.into(), true.into());
        }
        Ok(Some(message.into()).filter(|it| it != statement.message()))
    }
}
