//! Who said what: the messages that stand in a session, and who deposited each.

use counterfoil_statement::{Attribution, Digest, EntryIndex};
use serde::{Deserialize, Serialize};

use crate::side::Side;

/// A slot that one message alone can fill: a step of the protocol's own numbering, and which
/// occurrence of it. A third act might be `Place(ACT, 3)`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place(pub u8, pub u64);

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

    /// The digest and the entry of this side's own deposit.
    pub fn copy(&self, side: Side) -> Option<(Digest, EntryIndex)> {
        self.copies[side as usize]
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Testimony {
    said: Vec<Said>,
    contested: bool,
}

impl Testimony {
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Said> {
        self.said.iter()
    }

    pub fn at(&self, place: Place) -> Option<&Said> {
        self.iter().rev().find(|said| said.place == Some(place))
    }

    /// False if the place is empty, or holds only an assertion.
    pub fn is_signed(&self, place: Place) -> bool {
        self.at(place).is_some_and(Said::is_signed)
    }

    pub fn contested(&self) -> bool {
        self.contested
    }

    /// A signature alone does not prove it, since it may have been made for another counterparty.
    pub fn equivocated(&self, side: Side) -> bool {
        self.iter()
            .any(|said| said.author == side && said.rivalled && said.deposited_by(side))
    }

    /// Whether this side deposits what it receives, as well as what it sends.
    pub fn relays(&self, side: Side) -> bool {
        self.iter()
            .any(|said| said.place.is_some() && said.author != side && said.deposited_by(side))
    }

    /// Drops an assertion that a signed act has overtaken.
    pub fn set_aside(&mut self, place: Place) {
        self.said
            .retain(|said| said.place != Some(place) || said.is_signed());
    }

    /// The message that stands where `claim` would.
    pub fn occupant(&self, claim: &Claim) -> Option<&Said> {
        match claim.place {
            Some(place) => self.at(place),
            None => self.iter().find(|said| {
                said.place.is_none()
                    && said.author == claim.author
                    && said.identity == claim.identity
            }),
        }
    }

    pub fn add(
        &mut self,
        claim: Claim,
        attribution: Attribution,
        depositor: Side,
        copy: (Digest, EntryIndex),
    ) {
        let mut copies = [None; 2];
        copies[depositor as usize] = Some(copy);
        self.said.push(Said {
            author: claim.author,
            place: claim.place,
            identity: claim.identity,
            entry: copy.1,
            attribution,
            copies,
            rivalled: false,
        });
    }

    pub(crate) fn remove(&mut self, entry: EntryIndex) {
        self.said.retain(|said| said.entry != entry);
    }

    pub(crate) fn corroborate(
        &mut self,
        entry: EntryIndex,
        attribution: Attribution,
        depositor: Side,
        copy: (Digest, EntryIndex),
    ) {
        for said in self.said.iter_mut().filter(|said| said.entry == entry) {
            said.copies[depositor as usize] = Some(copy);
            if attribution == Attribution::Signed {
                said.attribution = attribution;
            }
        }
    }

    /// `author` and `depositor` are those of the rival.
    pub(crate) fn contest(&mut self, entry: EntryIndex, author: Side, depositor: Side) {
        self.contested = true;
        for said in self.said.iter_mut().filter(|said| said.entry == entry) {
            said.rivalled |= author == depositor && author == said.author;
        }
    }
}
