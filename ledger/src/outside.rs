//! Whether the outside record shows that a folder is current, and the record as the writer keeps it.

use std::{
    fs,
    path::Path,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use counterfoil_custody::Erasure;
use counterfoil_folder::{
    Folder, at,
    outside::{
        Erasures, HeadMark, OrderNote, Record, identity, orders,
        place::{self, ORIGINS, find},
    },
    read_if_present, write_file,
};
use counterfoil_statement::{Did, EntryIndex};
use counterfoil_tlog::{Hash, Head};

use crate::{
    Error, indexes::retention::erasures, recovery::Recovered, store::Rows, worker::Worker,
};

/// About how far a power cut can leave the record behind.
const SYNC_PAUSE: Duration = Duration::from_millis(100);
/// How many erasures are read from the log, and synced, at a time.
const ERASURES_PAGE: usize = 1_000;

/// The record, if it shows that the log's key has signed no tree that the folder lacks.
pub(crate) fn check_current(
    log: &Recovered,
    given: Option<&Path>,
) -> Result<(Record, HeadMark), Error> {
    if log.store.latest().is_node()? {
        return Err(Error::Node);
    }
    let unproven = |why: &str| Err(Error::Unproven(why.into()));
    let Some(record) = find(&log.folder, given, &log.config.ledger)? else {
        let usual = place::usual(&log.folder)?;
        return unproven(&format!(
            "its outside record is not in {} (if it is elsewhere, give --outside DIR)",
            given.unwrap_or(&usual).display()
        ));
    };
    let Some(mark) = record.mark() else {
        return unproven(&format!(
            "the outside record in {} is damaged",
            record.folder().display()
        ));
    };
    let head = log.frontier.head();
    log.check_has(mark.head)?;
    let is_original = mark.folder == identity::of_folder(&log.folder)?;
    match mark {
        _ if !record.is_original()?.unwrap_or(is_original) => unproven(&format!(
            "its outside record in {} may be a copy, as after a move, or the restore of a volume that holds both",
            record.folder().display()
        )),
        _ if is_original => Ok((record, mark)),
        HeadMark { stopped: false, .. } => {
            unproven("it is a copy, and the original did not stop cleanly")
        }
        _ if mark.head != head => unproven("it is a copy, and its outside record is older than it"),
        _ => Ok((record, mark)),
    }
}

/// The last tree that this very folder is noted to have signed. A record that is in use gives none.
pub(crate) fn signed_by(folder: &Folder, ledger: &Did) -> Option<Head> {
    let mark = find(folder, None, ledger).ok()??.mark()?;
    (mark.folder == identity::of_folder(folder).ok()?).then_some(mark.head)
}

/// The record as the writer keeps it. Dropping it says "stopped", so nothing may be signed after that.
pub(crate) struct Outside {
    record: Record,
    folder: Hash,
    erasures: Erasures,
    /// Where the erasures start that the folder may not have carried out.
    owed: Option<u64>,
    /// From the first head on. Until then the record is left as it was found.
    syncing: Option<Syncing>,
}

struct Syncing {
    state: Arc<SyncState>,
    _worker: Worker,
}

#[derive(Default)]
struct SyncState {
    unsynced: AtomicBool,
    failure: OnceLock<std::io::Error>,
}

impl Outside {
    fn new(record: Record, folder: &Folder) -> Result<Self, Error> {
        let known = record.mark().map_or(0, |mark| mark.erased);
        Ok(Self {
            erasures: Erasures::open(record.folder(), known)?,
            owed: Some(known),
            record,
            folder: identity::of_folder(folder)?,
            syncing: None,
        })
    }

    /// Writes the first head of a new ledger, whose writer has not started.
    pub fn initialise(record: Record, folder: &Folder, head: Head) -> Result<(), Error> {
        let mut outside = Self::new(record, folder)?;
        let mark = outside.running(head);
        Ok(outside.record.write_synced(HeadMark {
            stopped: true,
            ..mark
        })?)
    }

    /// Fails unless the folder is current. The record then says on disk that it is running.
    pub fn resume(log: &Recovered, given: Option<&Path>) -> Result<Self, Error> {
        let (config, head) = (&log.config, log.frontier.head());
        let (record, found) = check_current(log, given)?;
        let mut outside = Self::new(record, &log.folder)?;
        // A crash may have come between an erasure's commit and its line.
        let mut from = found.head.size;
        if outside.erasures.length() < found.erased {
            tracing::warn!(
                "the outside record has lost erasures, and gets them from the log again"
            );
            outside.erasures.clear()?;
            (outside.owed, from) = (None, 0);
        }
        outside.keep_erasures(log.store.latest(), from)?;
        if let Some(place) = given {
            let (mark, ledger) = (outside.running(head), &config.ledger);
            place::relocate(&log.folder, &mut outside.record, place, ledger, mark)?;
            outside.erasures = Erasures::open(outside.record.folder(), outside.erasures.length())?;
        }
        outside.note(head)?;
        Ok(outside)
    }

    /// For reading alone, on a disk that takes no write. Fails unless the folder is current, owes
    /// no erasure, and ends at the head that was noted last: a later one may not be synced.
    pub fn as_found(log: &Recovered, given: Option<&Path>) -> Result<Self, Error> {
        let outside = Self::new(check_current(log, given)?.0, &log.folder)?;
        let is_settled = outside.owed == Some(outside.erasures.length());
        let unsettled = || Error::Unfit("the last run has left work to finish".into());
        (is_settled && outside.names(log.frontier.head()))
            .then_some(outside)
            .ok_or_else(unsettled)
    }

    /// For a successor or an adopted copy, which owes every erasure. The head is first written after its commit, so a
    /// failure before that vouches for nothing.
    pub fn inherit(record: Record, log: &Recovered, even_if_damaged: bool) -> Result<Self, Error> {
        let mut outside = Self::new(record, &log.folder)?;
        let known = outside.owed.replace(0).unwrap_or_default();
        // Without a head, nothing says how many erasures there should be.
        let is_whole = outside.record.mark().is_some() && outside.erasures.is_whole(known)?;
        if !even_if_damaged && !is_whole {
            return Err(Error::Unfit(format!(
                "the erasures in {} are damaged, so sessions that were erased after this copy could \
                 come back. To go on with those that can be read, say so (--outside-is-lost)",
                outside.record.folder().display()
            )));
        }
        outside.keep_erasures(log.store.latest(), 0)?;
        Ok(outside)
    }

    /// Notes that `origin` is about to get a key. False if it has had one, in any copy of the folder.
    pub fn take_origin(&self, origin: &str) -> Result<bool, Error> {
        let path = self.record.folder().join(ORIGINS);
        let taken = read_if_present(&path)?.unwrap_or_default();
        if taken.lines().any(|it| it == origin) {
            return Ok(false);
        }
        write_file(&path, format!("{taken}{origin}\n"))?;
        Ok(true)
    }

    /// Must succeed before a tree is signed that has erasures from the entry `from` on.
    pub fn keep_erasures(&mut self, log: Rows<'_>, mut from: u64) -> Result<(), Error> {
        loop {
            let page = erasures(log, EntryIndex(from), ERASURES_PAGE)?;
            let Some((last, _)) = page.last() else {
                return Ok(());
            };
            self.erasures.add(page.iter().map(|(_, it)| it))?;
            from = last.index.0 + 1;
        }
    }

    pub fn keep_orders(&self, notes: &[OrderNote]) -> Result<(), Error> {
        match notes {
            [] => Ok(()),
            notes => Ok(orders::add(self.record.folder(), notes)?),
        }
    }

    /// The orders that were given after `log`, less those that its earlier successions have lost.
    pub fn orders_after(&self, log: &Recovered) -> Result<Vec<OrderNote>, Error> {
        let (config, size) = (&log.config, log.frontier.head().size);
        let is_later = |it: &OrderNote| match it.origin == config.origin {
            true => it.entry.0 >= size,
            false => !config.former_origins.contains(&it.origin),
        };
        Ok(orders::read(self.record.folder(), is_later)?)
    }

    pub fn folder(&self) -> &Path {
        self.record.folder()
    }

    /// The erasures that the folder may not have carried out.
    pub fn owed(&self) -> Result<impl Iterator<Item = Result<Erasure, Error>> + use<>, Error> {
        let lines = self
            .erasures
            .read(self.owed.unwrap_or(u64::MAX).min(self.erasures.length()))?;
        Ok(lines.filter_map(|line| line.map_err(Error::from).transpose()))
    }

    /// All that was owed is in the tree `head`.
    pub fn settle(&mut self, head: Head) -> Result<(), Error> {
        match self.owed.take() {
            Some(from) if from < self.erasures.length() => self.note(head),
            _ => Ok(()),
        }
    }

    /// Deletes the record once `leave` has made the folder a node, so that it vouches for no older
    /// copy. Whatever fails, it never again says "stopped".
    pub fn retire(mut self, leave: impl FnOnce() -> Result<(), Error>) -> Result<(), Error> {
        self.syncing = None;
        leave()?;
        let folder = self.record.folder();
        Ok(at(folder, fs::remove_dir_all(folder))?)
    }

    fn running(&self, head: Head) -> HeadMark {
        HeadMark {
            head,
            folder: self.folder,
            erased: self.owed.unwrap_or(self.erasures.length()),
            stopped: false,
        }
    }

    /// Whether `head` is the last that was noted, so that it may be signed.
    pub fn names(&self, head: Head) -> bool {
        self.record.mark().is_some_and(|mark| mark.head == head)
    }

    /// Whether the record says that this folder is writing.
    pub fn is_running(&self) -> bool {
        self.syncing.is_some()
    }

    /// Must succeed before `head` is signed. Only the first call waits for the disk.
    pub fn note(&mut self, head: Head) -> Result<(), Error> {
        let mark = self.running(head);
        let Some(Syncing { state, .. }) = &self.syncing else {
            self.record.write_synced(mark)?;
            self.syncing = Some(Syncing::start(&self.record)?);
            return Ok(());
        };
        if let Some(failure) = state.failure.get() {
            let cause = std::io::Error::other(failure.to_string());
            return Ok(at(self.record.folder(), Err(cause))?);
        }
        self.record.write(mark)?;
        state.unsynced.store(true, Ordering::Release);
        Ok(())
    }
}

impl Syncing {
    fn start(record: &Record) -> Result<Self, Error> {
        let (file, state) = (record.handle()?, Arc::<SyncState>::default());
        let shared = state.clone();
        let _worker = Worker::every("outside", SYNC_PAUSE, move || {
            if shared.unsynced.swap(false, Ordering::Acquire)
                && let Err(failure) = file.sync_data()
            {
                let _ = shared.failure.set(failure);
            }
        })?;
        Ok(Self { state, _worker })
    }
}

impl Drop for Outside {
    fn drop(&mut self) {
        if self.syncing.take().is_some()
            && let Some(mark) = self.record.mark()
            && let Err(cause) = self.record.write_synced(HeadMark {
                stopped: true,
                ..mark
            })
        {
            tracing::error!(%cause, "the stop is not in the outside record, so only this very folder can go on");
        }
    }
}
