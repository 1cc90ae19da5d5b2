//! Entries whose statements may be far larger than memory, above all once they are parsed.
//!
//! Leaves and rulings are held, and so are the statements of an ordinary session. Past that, a
//! statement is read again each time that it is needed: by the ledger from its log, and by a verifier
//! from an unnamed temporary file.

use std::{
    borrow::Cow,
    collections::HashMap,
    io::{self, Read, Seek, SeekFrom, Write},
    ops::Range,
    sync::{Arc, Mutex, OnceLock},
};

use counterfoil_rules::Parsed;
use counterfoil_session::{Disclosed, Statements};
use counterfoil_statement::{Entry, EntryIndex, Statement, StreamId, limits};
use tempfile::SpooledTempFile;

use crate::{Log, Logged, Refusal};

/// The memory for parsed statements. Unit tests have little, so that they take both ways.
pub(crate) const ROOM: usize = if cfg!(test) {
    32 << 10
} else {
    limits::BATCH_BYTES
};

/// A verifier needs no temporary file for statements of this much text. A browser has no such files.
const SPOOL_BYTES: usize = if cfg!(test) {
    4 << 10
} else if cfg!(target_arch = "wasm32") {
    usize::MAX
} else {
    4 << 20
};

/// The rulings of some 200,000 entries. A session has a few thousand at most, and the rest of a
/// bundle is changes of keys and of the policy.
const RULING_BYTES: usize = 64 << 20;

/// One member of lines. A session in which both parties use all their room takes under 1.5 GiB.
pub(crate) const LINE_BYTES: u64 = 2 << 30;

enum Store {
    Log(Arc<dyn Log>),
    /// With the place of each statement in the file.
    File(Mutex<SpooledTempFile>, HashMap<EntryIndex, Range<u64>>),
}

struct Slot {
    logged: Logged,
    /// Its statement is shown, and is in the store and not here.
    is_stored: bool,
}

pub(crate) struct Entries {
    slots: Vec<Slot>,
    places: HashMap<EntryIndex, usize>,
    store: Store,
    room: usize,
    /// What all the statements would take of the room.
    weight: usize,
    ruling_bytes: usize,
    line_bytes: u64,
    fault: OnceLock<String>,
}

impl Entries {
    /// For entries of `log`, of whose statements it holds as many as fit in `room`.
    pub fn of_log(log: &Arc<dyn Log>, room: usize) -> Self {
        Self::new(Store::Log(log.clone()), room)
    }

    /// For entries that can be read only once.
    pub fn spooled() -> Self {
        let file = tempfile::spooled_tempfile(SPOOL_BYTES);
        Self::new(Store::File(file.into(), HashMap::new()), ROOM)
    }

    fn new(store: Store, room: usize) -> Self {
        Self {
            slots: Vec::new(),
            places: HashMap::new(),
            store,
            room,
            weight: 0,
            ruling_bytes: 0,
            line_bytes: 0,
            fault: OnceLock::new(),
        }
    }

    pub fn push(&mut self, mut logged: Logged) -> Result<(), Refusal> {
        self.weight = self.weight.saturating_add(logged.weight());
        self.ruling_bytes += logged.ruling_bytes().len();
        self.line_bytes += logged.line_bytes() as u64;
        if self.ruling_bytes > RULING_BYTES || self.line_bytes > LINE_BYTES {
            let (lines, rulings) = (LINE_BYTES >> 20, RULING_BYTES >> 20);
            return Err(Refusal::Limit(format!(
                "{lines} MiB of entries, with {rulings} MiB of rulings"
            )));
        }
        let stored = logged.parsed.take_if(|_| self.weight > self.room);
        if let (Some(parsed), Store::File(file, places)) = (&stored, &mut self.store) {
            let (file, text) = (
                file.get_mut().expect("no holder panics"),
                parsed.statement.jws().as_str(),
            );
            let start = file.seek(SeekFrom::End(0))?;
            file.write_all(text.as_bytes())?;
            places.insert(logged.index, start..start + text.len() as u64);
        }
        self.places.insert(logged.index, self.slots.len());
        self.slots.push(Slot {
            logged,
            is_stored: stored.is_some(),
        });
        Ok(())
    }

    pub fn weight(&self) -> usize {
        self.weight
    }

    /// In the order in which they were pushed.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Entry> + ExactSizeIterator {
        self.slots.iter().map(|slot| &slot.logged.entry)
    }

    fn slot(&self, index: EntryIndex) -> Option<&Slot> {
        Some(&self.slots[*self.places.get(&index)?])
    }

    pub fn get(&self, index: EntryIndex) -> Option<&Entry> {
        Some(&self.slot(index)?.logged.entry)
    }

    pub fn is_shown(&self, entry: &Entry) -> bool {
        self.slot(entry.index)
            .is_some_and(|it| it.is_stored || it.logged.parsed.is_some())
    }

    pub fn disclosed<'a>(&'a self, entry: &'a Entry) -> Disclosed<'a> {
        let source = self.is_shown(entry).then_some(self as _);
        Disclosed { entry, source }
    }

    /// With its statement. One that cannot be read again looks withheld, and fails [`Self::check`].
    pub fn load(&self, entry: &Entry) -> Cow<'_, Logged> {
        match self.slot(entry.index) {
            Some(slot) if !slot.is_stored => Cow::Borrowed(&slot.logged),
            _ => {
                let read = self
                    .read(entry)
                    .map_err(|cause| self.fault.set(cause.to_string()));
                Cow::Owned(Logged {
                    entry: entry.clone(),
                    parsed: read.ok(),
                })
            }
        }
    }

    fn read(&self, entry: &Entry) -> io::Result<Parsed> {
        let lost = || {
            io::Error::other(format!(
                "the statement of entry {} is not as it was",
                entry.index
            ))
        };
        let parsed = match &self.store {
            Store::Log(log) => log.entry(entry.index)?.parsed,
            Store::File(file, places) => {
                let (place, mut text) = (places.get(&entry.index).ok_or_else(lost)?, String::new());
                let mut file = file.lock().expect("no holder panics");
                file.seek(SeekFrom::Start(place.start))?;
                Read::by_ref(&mut *file)
                    .take(place.end - place.start)
                    .read_to_string(&mut text)?;
                Statement::parse(&text).ok().map(Parsed::new)
            }
        };
        parsed
            .filter(|it| it.statement.digest() == entry.ruling.statement)
            .ok_or_else(lost)
    }

    /// Fails if any statement could not be read again. Whatever was made from them is then void.
    pub fn check(&self) -> io::Result<()> {
        self.fault
            .get()
            .map_or(Ok(()), |cause| Err(io::Error::other(cause.clone())))
    }

    /// `result`, unless [`Self::check`] fails, which may be the cause of its error.
    pub fn vouch<T, E: From<Refusal>>(&self, result: Result<T, E>) -> Result<T, E> {
        self.check().map_err(Refusal::from)?;
        result
    }
}

impl Statements for Entries {
    fn of(&self, entry: &Entry) -> Option<Cow<'_, Statement>> {
        match self.load(entry) {
            Cow::Borrowed(held) => held.statement().map(Cow::Borrowed),
            Cow::Owned(read) => Some(Cow::Owned(read.parsed?.statement)),
        }
    }
}

/// Gives `work` all the entries of a stream. It fails if one of their statements could not be read for it.
pub fn read_stream<T>(
    log: &Arc<dyn Log>,
    stream: StreamId,
    work: impl FnOnce(&[Disclosed<'_>]) -> T,
) -> io::Result<T> {
    let mut entries = Entries::of_log(log, ROOM);
    for logged in log.entries(&log.chain(stream)?) {
        entries.push(logged?)?;
    }
    let done = work(&Vec::from_iter(
        entries.iter().map(|it| entries.disclosed(it)),
    ));
    entries.check().map(|()| done)
}
