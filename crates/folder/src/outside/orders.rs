//! The file `orders`: that each order was given, as a sealed line of JSON, so that a successor can
//! say which it has lost. It holds nothing that an order says. It only grows, and is not synced.

use std::{
    fs::File,
    io::{BufRead, BufReader, Write},
    path::Path,
};

use counterfoil_files::if_present;
use counterfoil_rules::{Command, Message, Parsed};
use counterfoil_session::LedgerConfig;
use counterfoil_statement::{Entry, EntryIndex, StreamId};
use serde::{Deserialize, Serialize};

use super::line::{seal, unseal};
use crate::{Error, folder::at};

pub(super) const ORDERS: &str = "orders";

/// An accepted command, of the operator, an officer or an agent.
#[derive(Serialize, Deserialize)]
pub struct OrderNote {
    pub origin: String,
    pub entry: EntryIndex,
    pub time_ms: i64,
    pub kind: String,
    pub by_operator: bool,
    /// The stream of the agent or session that it is about.
    pub about: StreamId,
}

impl OrderNote {
    /// `config` is the one that the entry found.
    pub fn of(config: &LedgerConfig, entry: &Entry, parsed: &Parsed) -> Option<Self> {
        let (Some(Message::Command(command)), ruling) =
            (parsed.message.as_ref().ok(), &entry.ruling)
        else {
            return None;
        };
        let about = match command {
            Command::Hold(it) => it.session,
            Command::ReleaseHold(it) => it.session,
            // A successor repeats these by itself.
            Command::Erase(_) | Command::EraseAgent(_) => return None,
            Command::ConfirmClock(_) => return None,
            _ => entry.leaf.stream,
        };
        (ruling.accepted() && ruling.signer != config.ledger).then(|| Self {
            origin: config.origin.clone(),
            entry: entry.index,
            time_ms: ruling.time_ms,
            kind: ruling.kind.clone(),
            by_operator: ruling.signer == config.operator,
            about,
        })
    }
}

pub fn add(record: &Path, notes: &[OrderNote]) -> Result<(), Error> {
    // Each line begins with its break, so a torn one costs no other.
    let lines = String::from_iter(notes.iter().map(|it| format!("\n{}", seal(it))));
    let path = record.join(ORDERS);
    let file = File::options().append(true).create(true).open(&path);
    at(
        &path,
        file.and_then(|mut it| it.write_all(lines.as_bytes())),
    )
}

/// Those that `is_wanted`, oldest first. A damaged line is passed over.
pub fn read(
    record: &Path,
    is_wanted: impl Fn(&OrderNote) -> bool,
) -> Result<Vec<OrderNote>, Error> {
    let (path, mut notes) = (record.join(ORDERS), Vec::new());
    let file = at(&path, if_present(File::open(&path)))?;
    for line in file
        .into_iter()
        .flat_map(|it| BufReader::new(it).split(b'\n'))
    {
        notes.extend(unseal(&at(&path, line)?).filter(&is_wanted));
    }
    Ok(notes)
}
