//! Erasure in the projections.
//!
//! A rebuild meets an erased entry as a bare leaf, and derives nothing from it. So the writer, which
//! met it whole, must take back all that it derived. What it takes back is in [`Projector::forget`].

use std::sync::Arc;

use counterfoil_custody::Tombstone;
use counterfoil_governance::{Alert, AlertId};
use counterfoil_rules::{Parsed, State, mentioned_by};
use counterfoil_session::World;
use counterfoil_statement::{Entry, EntryIndex, StreamId, Subject, codec};
use counterfoil_tlog::leaf_hash;

use super::Projector;
use crate::{
    ErasedEntry, Error, Remains, StoredEntry, Stream,
    erasure::{PurgeMark, TakenBack, erasure_in},
    indexes::{alerts, nonces::Nonce, retention::Link},
    store::{Table, entry_key},
};

impl Projector {
    /// Notes whom a whole entry mentions, for a later erasure. If it is one, closes its streams.
    pub(super) fn note_for_erasure(&mut self, entry: &Entry, parsed: &Parsed) -> Result<(), Error> {
        let (index, subjects) = (entry_key(entry.index.0), mentioned_by(self, entry, parsed));
        if !subjects.is_empty() {
            self.link(&index, &subjects, true);
        }
        let Some(erasure) = erasure_in(entry, parsed) else {
            return Ok(());
        };
        let key = Link::Erasures.key(None, &index);
        (self.batch.changes.rows).set(Table::Index, key, Some(Vec::new()));
        let tombstone = Arc::new(erasure.tombstone(entry));
        for id in &erasure.streams {
            // A restored backup may never have had the stream. It is closed all the same.
            let stream = self.changing(*id)?.stream.get_or_insert(Stream {
                length: 0,
                first: entry.index,
                last: entry.index,
                last_hash: entry.hash,
                state: State::Empty,
            });
            stream.state = State::Erased(tombstone.clone());
        }
        // The day's tally may count claims that a rebuild no longer sees, so both start it afresh.
        if !erasure.entries.is_empty()
            && let Some(claims) = &mut self.changing(self.stream(Subject::Claims))?.stream
        {
            claims.state = State::Empty;
        }
        Ok(())
    }

    fn link(&mut self, index: &[u8], subjects: &[StreamId], keep: bool) {
        let mentions = subjects
            .iter()
            .map(|id| (Link::Mentions.key(Some(*id), index), Vec::new()));
        let back = (Link::Mentioned.key(None, index), codec::encode(&subjects));
        let rows = mentions.chain([back]);
        for (key, value) in rows {
            (self.batch.changes.rows).set(Table::Index, key, keep.then_some(value));
        }
    }

    /// Takes in the next entry, whose statement is erased, and returns its stream's entry before it.
    pub fn apply_erased(&mut self, erased: &ErasedEntry) -> Result<Option<EntryIndex>, Error> {
        let (before, _) = self.extend(&erased.leaf, leaf_hash(&erased.leaf.encode()))?;
        let raised = erased
            .kept
            .as_ref()
            .map(|it| Alert::raised_by(self, it, None));
        for (id, alert) in raised.unwrap_or_default() {
            self.set_alert(id, Some(alert))?;
        }
        self.current.0 += 1;
        Ok(before)
    }

    /// For the writer, before it applies `entry`: if that is an erasure, overwrites the bodies that
    /// it covers, in the store or in `batch`, and marks them for the purge. The store must have the
    /// projections of all earlier batches.
    pub fn forget(
        &mut self,
        entry: &Entry,
        parsed: &Parsed,
        batch: &mut [StoredEntry],
    ) -> Result<(), Error> {
        let Some(erasure) = erasure_in(entry, parsed) else {
            return Ok(());
        };
        let mut mark = PurgeMark {
            streams: erasure.streams.clone(),
            ..PurgeMark::default()
        };
        let (secret, salt) = (self.secret.clone(), self.config().salt);
        for id in &erasure.streams {
            let slot = self.changing(*id)?;
            let Some(stream) = &slot.stream else { continue };
            // A session's rows hold only keyed hashes and times, and are spread over the whole
            // table. They are left to RocksDB's ordinary compaction.
            if !matches!(stream.state, State::Session(_)) {
                (mark.index).extend(slot.written.telling_keys(secret.index_key(salt), *id));
            }
            let mut next = Some(stream.last);
            while let Some(index) = next {
                next = self.forget_one(index, true, batch, &mut mark)?;
            }
        }
        for index in &erasure.entries {
            self.forget_one(*index, false, batch, &mut mark)?;
        }
        self.take_back(&mark.taken_back)?;
        let (key, mark) = (PurgeMark::key(entry.index), codec::encode(&mark));
        self.batch.log.set(Table::Meta, key, Some(mark));
        Ok(())
    }

    /// What was never derived, as in a replay that met the entry erased, is passed over.
    pub fn take_back(&mut self, all: &[TakenBack]) -> Result<(), Error> {
        for it in all {
            match *it {
                TakenBack::Nonce(key) => self.set_nonce(key, None),
                TakenBack::Alert(entry, finding) => {
                    self.set_alert(AlertId::new(entry, finding), None)?;
                }
                TakenBack::Acknowledgement(entry, finding, by) => {
                    let id = AlertId::new(entry, finding);
                    if let Some(mut alert) = self.find_alert(id)? {
                        alert.forget(by);
                        self.set_alert(id, Some(alert))?;
                    }
                }
                TakenBack::Mentions(entry, ref subjects) => {
                    self.link(&entry_key(entry.0), subjects, false);
                }
            }
        }
        Ok(())
    }

    /// Returns the entry before it in its stream.
    fn forget_one(
        &mut self,
        index: EntryIndex,
        with_stream: bool,
        batch: &mut [StoredEntry],
        mark: &mut PurgeMark,
    ) -> Result<Option<EntryIndex>, Error> {
        mark.bodies.push(index);
        let unwritten = batch.iter_mut().rfind(|stored| stored.index == index);
        let mut stored = match &unwritten {
            Some(stored) => (*stored).clone(),
            None => self.store.latest().entry(index)?,
        };
        let (before, remains) = (stored.before()?, stored.remains()?);
        let is_kept =
            |entry: &&Entry| with_stream || Tombstone::of(self, entry.leaf.stream).is_none();
        let Some(entry) = remains.entry().filter(is_kept).cloned() else {
            return Ok(before);
        };
        let keeps_ruling = !with_stream && !entry.ruling.accepted();
        if !keeps_ruling {
            let raised = (1..=u16::MAX)
                .zip(&entry.ruling.findings)
                .filter(|(_, it)| it.alert.is_some());
            (mark.taken_back).extend(raised.map(|(number, _)| TakenBack::Alert(index, number)));
        }
        if let Remains::Whole(whole) = remains {
            let (statement, key) = (whole.1, entry_key(index.0));
            let nonce = Nonce::of(self.index_key(), &statement);
            mark.taken_back.push(TakenBack::Nonce(nonce.key));
            if entry.ruling.state.is_none() {
                let row = Link::Mentioned.key(None, &key);
                let subjects: Option<Vec<StreamId>> =
                    self.store.latest().get(Table::Index, &row)?;
                (mark.taken_back).extend(subjects.map(|it| TakenBack::Mentions(index, it)));
                let reopened = alerts::acknowledged_by(self, &entry, &Parsed::new(statement));
                let undone = |(id, _): (AlertId, _)| {
                    TakenBack::Acknowledgement(id.entry(), id.finding(), index)
                };
                mark.taken_back.extend(reopened.map(undone));
            }
        }
        stored.erase(self.current, keeps_ruling.then_some(&entry));
        match unwritten {
            Some(unwritten) => *unwritten = stored,
            None => (self.batch.log).set(Table::Bodies, entry_key(index.0), Some(stored.body)),
        }
        Ok(before)
    }
}
