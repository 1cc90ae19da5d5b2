//! The latest message of one kind, kept twice over: the last that its author signed, and a later
//! one that is only asserted. So an assertion never displaces a signed act.

use counterfoil_session::{Envelope, Moment, Place, Side, Testimony};
use counterfoil_statement::{Digest, EntryIndex, Part};
use derive_more::Deref;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::message::Message;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Heading {
    pub place: Place,
    pub digest: Digest,
    /// The time that the message states.
    pub time_ms: i64,
    /// Its first deposit.
    pub entry: EntryIndex,
    /// When the session took it in.
    pub taken_ms: i64,
    pub signed: bool,
    /// The size of its statement.
    pub bytes: usize,
}

impl Heading {
    pub fn new(message: &Message, envelope: Envelope<'_>, taken: Moment, signed: bool) -> Self {
        Self {
            place: message.author_and_place().1,
            digest: envelope.digest,
            time_ms: message.time_ms(),
            entry: taken.entry,
            taken_ms: taken.time_ms,
            signed,
            bytes: envelope.bytes,
        }
    }

    pub fn owned_by(&self, side: Side, testimony: &Testimony) -> bool {
        let said = testimony.at(self.place);
        said.is_some_and(|said| said.owned_by(side))
    }

    pub fn order(&self) -> (i64, EntryIndex) {
        (self.time_ms, self.entry)
    }
}

/// What later rules need of a message.
#[derive(Debug, Clone, Serialize, Deserialize, Deref)]
#[serde(bound(deserialize = "T: DeserializeOwned"))]
pub struct Held<T> {
    pub head: Heading,
    #[deref(forward)]
    body: Part<T>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(bound(deserialize = "T: DeserializeOwned"))]
pub struct Slot<T> {
    pub signed: Option<Held<T>>,
    asserted: Option<Held<T>>,
}

impl<T> Default for Slot<T> {
    fn default() -> Self {
        Self {
            signed: None,
            asserted: None,
        }
    }
}

impl<T> Slot<T> {
    /// A message older than the one that is held changes nothing, so rounds may arrive late.
    pub fn put(&mut self, head: Heading, body: T) {
        let is_later = |held: &Held<T>| held.head.order() > head.order();
        let body = Part::from(body);
        let held = Some(Held { head, body });
        if head.signed {
            self.asserted
                .take_if(|it| it.head.place == head.place || !is_later(it));
            if !self.signed.as_ref().is_some_and(is_later) {
                self.signed = held;
            }
        } else if !self.iter().any(is_later) {
            self.asserted = held;
        }
    }

    /// As `put`, where times do not choose: the signed one stands against any assertion.
    pub fn settle(&mut self, head: Heading, body: T) {
        let body = Part::from(body);
        let held = Some(Held { head, body });
        if head.signed {
            (self.signed, self.asserted) = (held, None);
        } else {
            self.asserted = held;
        }
    }

    pub fn drop_assertion(&mut self) {
        self.asserted = None;
    }

    /// The signed one first.
    pub fn iter(&self) -> impl Iterator<Item = &Held<T>> {
        self.signed.iter().chain(&self.asserted)
    }

    pub fn latest(&self) -> Option<&Held<T>> {
        self.iter().last()
    }

    pub fn at(&self, place: Place) -> Option<&Held<T>> {
        self.iter().find(|held| held.head.place == place)
    }
}
