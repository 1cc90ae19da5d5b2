//! Who said what: the messages that stand in a session, and who deposited each.

use std::collections::BTreeSet;

use counterfoil_statement::{Attribution, Digest, Entry, EntryIndex, List, Memo, Place, Voice};
use serde::{Deserialize, Serialize};

use crate::side::Side;

/// What a message says of itself.
#[derive(Debug, Clone, Copy)]
pub struct Claim {
    pub author: Side,
    /// `None` for a message that competes with no other.
    pub place: Option<Place>,
    /// What makes two copies one message: the hash that its author signed, else its own digest.
    pub identity: Digest,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Said {
    pub author: Side,
    pub place: Option<Place>,
    pub identity: Digest,
    pub entry: EntryIndex,
    pub attribution: Attribution,
    /// Each side's own deposit of it.
    copies: [Option<(Digest, EntryIndex)>; 2],
    /// The voice of each of those.
    voices: [Option<Voice>; 2],
    /// Its author's deposit had to wait, so its author may have taken it for refused.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    taken_up: bool,
    /// Its author has itself deposited another message for this place.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) rivalled: bool,
}

impl Said {
    pub fn is_signed(&self) -> bool {
        self.attribution == Attribution::Signed
    }

    pub fn deposited_by(&self, side: Side) -> bool {
        self.copy(side).is_some()
    }

    /// Whether this side has deposited it, and not only filed it.
    pub fn owned_by(&self, side: Side) -> bool {
        self.deposited_by(side) && self.voice(side) != Some(Voice::Filed)
    }

    pub fn voice(&self, side: Side) -> Option<Voice> {
        self.voices[side as usize]
    }

    /// On whose word it stands: its author's if it is signed, and else its depositor's.
    pub fn witness(&self) -> Side {
        let is_relayed = !self.is_signed() && self.deposited_by(self.author.other());
        if is_relayed {
            self.author.other()
        } else {
            self.author
        }
    }

    /// Whether a rival that its author deposits as its own is an equivocation.
    pub(crate) fn commits_author(&self) -> bool {
        self.owned_by(self.author) && !self.taken_up
    }

    /// Whether `side` says more of it in `voice` than it has said.
    pub fn gains(&self, side: Side, voice: Option<Voice>, names_sender: bool) -> bool {
        match self.voice(side) {
            _ if !self.deposited_by(side) => true,
            Some(Voice::Filed) => voice != Some(Voice::Filed),
            None => voice == Some(Voice::Own) && !names_sender,
            Some(_) => false,
        }
    }

    fn hold(&mut self, depositor: Side, message: Digest, entry: &Entry) {
        self.copies[depositor as usize] = Some((message, entry.index));
        self.voices[depositor as usize] = entry.ruling.voice;
        if depositor == self.author {
            self.taken_up = entry.ruling.taken_up.is_some();
        }
        if entry.ruling.attribution == Attribution::Signed {
            self.attribution = Attribution::Signed;
        }
    }

    /// The digest and the entry of this side's own deposit.
    pub fn copy(&self, side: Side) -> Option<(Digest, EntryIndex)> {
        self.copies[side as usize]
    }
}

/// What a side says that it sent, and that the other refused.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct TurnedDown {
    pub by: Side,
    /// As in [`Claim`].
    pub identity: Digest,
    pub message: Digest,
    pub entry: EntryIndex,
}

/// What a message can be found by.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    Place(u8, u64),
    /// The start of it, as a [`Place`] has it.
    Identity(u64),
    Entry(EntryIndex),
}

impl Said {
    fn keys(&self, position: usize) -> impl Iterator<Item = (Key, usize)> + use<> {
        let place = self.place.map(|Place(step, which)| Key::Place(step, which));
        let keys = [
            Key::Identity(Place::of(0, self.identity).1),
            Key::Entry(self.entry),
        ];
        keys.into_iter()
            .chain(place)
            .map(move |key| (key, position))
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Testimony {
    /// One that no longer stands leaves a gap, so that those after it need not be stored again.
    said: List<Option<Said>>,
    /// The positions in `said`.
    #[serde(skip)]
    index: Memo<BTreeSet<(Key, usize)>>,
    contested: bool,
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    pub(crate) turned_down: List<TurnedDown>,
}

impl Testimony {
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Said> {
        self.said.iter().flatten()
    }

    /// Oldest first, each with its position.
    fn find(&self, key: Key) -> impl DoubleEndedIterator<Item = (usize, &Said)> {
        let index = self.index.get_or_init(|| {
            let all = self.said.iter().enumerate();
            all.filter_map(|(at, said)| Some(said.as_ref()?.keys(at)))
                .flatten()
                .collect()
        });
        let found = index.range((key, 0)..(key, usize::MAX));
        found.filter_map(|&(_, at)| Some((at, self.said[at].as_ref()?)))
    }

    /// The slot of the message that `entry` first deposited.
    fn slot(&mut self, entry: EntryIndex) -> Option<&mut Option<Said>> {
        let (position, _) = self.find(Key::Entry(entry)).next()?;
        self.said.change(position)
    }

    /// Oldest first.
    pub fn with_identity(&self, identity: Digest) -> impl Iterator<Item = &Said> {
        let found = self.find(Key::Identity(Place::of(0, identity).1));
        found
            .map(|(_, said)| said)
            .filter(move |said| said.identity == identity)
    }

    /// Whether `awaited` was made from the identity of a message that stands.
    pub fn has_identity(&self, Place(_, start): Place) -> bool {
        self.find(Key::Identity(start)).next().is_some()
    }

    pub fn at(&self, place: Place) -> Option<&Said> {
        Some(self.find(Key::Place(place.0, place.1)).next_back()?.1)
    }

    /// False if the place is empty, or holds only an assertion.
    pub fn is_signed(&self, place: Place) -> bool {
        self.at(place).is_some_and(Said::is_signed)
    }

    pub(crate) fn turned_down(&self, by: Side) -> impl Iterator<Item = &TurnedDown> {
        self.turned_down.iter().filter(move |it| it.by == by)
    }

    pub fn contested(&self) -> bool {
        self.contested
    }

    /// A signature alone does not prove it, since it may have been made for another counterparty.
    pub fn equivocated(&self, side: Side) -> bool {
        self.contested
            && self
                .iter()
                .any(|said| said.author == side && said.rivalled && said.commits_author())
    }

    /// Whether this side deposits what it receives in the same voice as what it sends.
    pub fn relays(&self, side: Side) -> bool {
        self.iter()
            .any(|said| said.place.is_some() && said.author != side && said.owned_by(side))
    }

    /// Drops an assertion that a signed act has overtaken.
    pub fn set_aside(&mut self, place: Place) {
        let there = self.find(Key::Place(place.0, place.1));
        let asserted = there.filter(|(_, said)| !said.is_signed());
        for entry in Vec::from_iter(asserted.map(|(_, said)| said.entry)) {
            self.remove(entry);
        }
    }

    /// The message that stands where `claim` would.
    pub fn occupant(&self, claim: &Claim) -> Option<&Said> {
        match claim.place {
            Some(place) => self.at(place),
            None => self
                .with_identity(claim.identity)
                .find(|said| said.place.is_none() && said.author == claim.author),
        }
    }

    /// `message` is the digest of what `entry` deposits.
    pub fn add(&mut self, claim: Claim, depositor: Side, message: Digest, entry: &Entry) {
        let mut said = Said {
            author: claim.author,
            place: claim.place,
            identity: claim.identity,
            entry: entry.index,
            attribution: Attribution::Asserted,
            copies: [None; 2],
            voices: [None; 2],
            taken_up: false,
            rivalled: false,
        };
        said.hold(depositor, message, entry);
        if let Some(index) = self.index.get_mut() {
            index.extend(said.keys(self.said.len()));
        }
        self.said.push(Some(said));
    }

    pub(crate) fn remove(&mut self, entry: EntryIndex) {
        self.slot(entry).and_then(Option::take);
    }

    pub(crate) fn corroborate(
        &mut self,
        first: EntryIndex,
        depositor: Side,
        message: Digest,
        entry: &Entry,
    ) {
        if let Some(Some(said)) = self.slot(first) {
            said.hold(depositor, message, entry);
        }
    }

    /// `owner` is the rival's author, if that deposit can prove an equivocation.
    pub(crate) fn contest(&mut self, entry: EntryIndex, owner: Option<Side>) {
        self.contested = true;
        if let Some(Some(said)) = self.slot(entry) {
            said.rivalled |= owner == Some(said.author);
        }
    }
}
