//! Early messages: those refused only because something that they follow has not arrived.
//!
//! The ruling names what each awaits. Once the session has that, the ledger records the same
//! statement again under a fresh ruling, so the order of arrival does not decide the deal.

use counterfoil_statement::{Digest, EntryIndex, Part, Place, Voice, limits};
use serde::{Deserialize, Serialize};

use crate::{documents::Moment, recorded::Recorded, side::Side, time::DAY_MS};

/// The step of a [`Place`] that stands for a waiting message, by the entry of its arrival.
const EARLIER: u8 = u8::MAX;

/// Where a signer's room is full, a message takes that of a lower one. The other party can cause
/// filings and replies, and must not crowd out an answer to its complaint by them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Rank {
    Filed,
    Said,
    Aside,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct EarlyMessage {
    /// The entry whose ruling has it wait.
    pub entry: EntryIndex,
    /// Its first entry. It is judged as of then, and in that order.
    pub arrived: Moment,
    pub by: Side,
    pub voice: Option<Voice>,
    pub message: Digest,
    pub awaits: Place,
    rank: Rank,
    /// How many messages it counts as.
    weight: usize,
}

fn weight(statement_bytes: usize) -> usize {
    statement_bytes.div_ceil(limits::WAITING_BYTES)
}

impl EarlyMessage {
    pub fn until_ms(&self) -> i64 {
        self.arrived.time_ms + limits::WAITING_DAYS * DAY_MS
    }
}

/// In the order of their arrival. Some may have run out of time.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Waiting(Part<Vec<EarlyMessage>>);

impl Waiting {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn at(&self, now_ms: i64) -> impl DoubleEndedIterator<Item = &EarlyMessage> {
        self.0.iter().filter(move |it| now_ms < it.until_ms())
    }

    pub fn get(&self, entry: EntryIndex) -> Option<&EarlyMessage> {
        self.0.iter().find(|it| it.entry == entry)
    }

    /// What a message must await so as not to overtake its signer's own earlier words.
    pub fn earlier(&self, by: Side, arrived: Moment) -> Option<Place> {
        self.earlier_of(by, arrived, |_| true)
    }

    /// As [`Self::earlier`], of those that await what `is_meant`.
    pub fn earlier_of(
        &self,
        by: Side,
        arrived: Moment,
        is_meant: fn(Place) -> bool,
    ) -> Option<Place> {
        let mut own = (self.at(arrived.time_ms)).filter(|it| it.by == by && it.rank > Rank::Filed);
        let last = own.rfind(|it| it.arrived.entry < arrived.entry && is_meant(it.awaits))?;
        Some(Place(EARLIER, last.arrived.entry.0))
    }

    /// `None` unless `awaited` is from [`Self::earlier`].
    pub fn has_gone(&self, Place(step, entry): Place) -> Option<bool> {
        (step == EARLIER).then(|| self.0.iter().all(|it| it.arrived.entry.0 != entry))
    }

    /// For a statement of so many `bytes`.
    pub fn has_room(&self, by: Side, rank: Rank, bytes: usize, now_ms: i64) -> bool {
        let own = self.at(now_ms).filter(|it| it.by == by && it.rank >= rank);
        own.map(|it| it.weight).sum::<usize>() + weight(bytes) <= limits::WAITING_MESSAGES
    }

    pub fn retain(&mut self, keep: impl Fn(&EarlyMessage) -> bool) {
        if !self.0.iter().all(&keep) {
            self.0.retain(keep);
        }
    }

    /// Takes in a party's entry.
    pub fn note(&mut self, recorded: Recorded<'_>, by: Side, rank: Rank) {
        let (ruling, arrived) = (&recorded.entry.ruling, recorded.arrived);
        self.retain(|it| Some(it.entry) != ruling.taken_up && ruling.time_ms < it.until_ms());
        let Some(awaits) = ruling.awaits else { return };
        let weight = weight(recorded.statement.jws().as_str().len());
        let is_own = |(_, it): &(usize, &EarlyMessage)| it.by == by;
        while let own = self.0.iter().enumerate().filter(is_own)
            && own.clone().map(|(_, it)| it.weight).sum::<usize>() + weight
                > limits::WAITING_MESSAGES
            && let Some((last, _)) = own.rev().min_by_key(|(_, it)| it.rank)
        {
            self.0.remove(last);
        }
        let (message, entry) = recorded.said();
        let early = EarlyMessage {
            entry,
            arrived,
            by,
            voice: ruling.voice,
            message,
            awaits,
            rank,
            weight,
        };
        let at = (self.0).partition_point(|it| it.arrived.entry < arrived.entry);
        self.0.insert(at, early);
    }
}
