//! The messages that stand in a session, read back from its entries one at a time.

use std::borrow::Cow;

use counterfoil_session::{Disclosed, Place, Rules, Session, Side, time};
use counterfoil_statement::EntryIndex;
use serde_json::Value;

use crate::{
    negotiation::{ANSWER, Negotiation, act_place},
    refusal::{SIGNATURE_UNCHECKED, has},
    signing::ActKind,
    state::State,
    verify,
};

/// How to read an entry's message.
pub(crate) type Read = for<'a> fn(&Disclosed<'a>) -> Cow<'a, Value>;

/// With each long number as its digits, where the rules that accepted it allow one beside the terms.
/// A sealed record hashes whole acts, and would round it.
pub(crate) fn exactly<'a>(shown: &Disclosed<'a>) -> Cow<'a, Value> {
    let ruling = &shown.entry.ruling;
    if !ruling.accepted() || ruling.rules < 2 {
        return shown.message();
    }
    let exact = shown.statement().map(|it| it.exact_message().into_owned());
    Cow::Owned(exact.unwrap_or_default())
}

pub(crate) struct Transcript<'a> {
    deal: &'a Negotiation,
    session: &'a Session,
    entries: &'a [Disclosed<'a>],
    read: Read,
    /// The deposited record, while it is all that shows how the deal ended.
    held: Option<Value>,
    /// In order.
    pub places: Vec<ActPlace>,
}

/// Where an act is to be found.
#[derive(Clone, Copy)]
pub(crate) struct ActPlace {
    pub sequence: Option<u64>,
    /// The member of the deposited record, if it is there and not in an entry of its own.
    member: Option<&'static str>,
}

/// How a session ended.
pub(crate) struct Ending {
    pub reason: &'static str,
    pub message_id: Value,
    pub timestamp: String,
}

impl<'a> Transcript<'a> {
    pub fn new(
        deal: &'a Negotiation,
        session: &'a Session,
        entries: &'a [Disclosed<'a>],
        read: Read,
    ) -> Self {
        let held = match deal.acceptance {
            None => deal.record(session),
            Some(_) => None,
        };
        let mut transcript = Self {
            deal,
            session,
            entries,
            read,
            held,
            places: Vec::new(),
        };
        let deposited = (1..=deal.moves.len() as u64)
            .filter(|it| transcript.checked_copies(*it).next().is_some());
        let mut places = Vec::from_iter(deposited.map(|it| ActPlace {
            sequence: Some(it),
            member: None,
        }));
        for member in ["final_offer", "final_acceptance"] {
            if let Some(act) = transcript.held_act(member) {
                let (sequence, member) = (act["sequence_number"].as_u64(), Some(member));
                places.retain(|it| it.sequence < sequence);
                places.push(ActPlace { sequence, member });
            }
        }
        transcript.places = places;
        transcript
    }

    fn entry(&self, index: EntryIndex) -> Option<&'a Disclosed<'a>> {
        let found = self
            .entries
            .binary_search_by_key(&index, |it| it.entry.index);
        self.entries.get(found.ok()?)
    }

    /// Each deposit of the message in `place`, its author's first.
    pub fn copies(&self, place: Place) -> impl Iterator<Item = &'a Disclosed<'a>> {
        let said = self.session.testimony.at(place).into_iter();
        let copies =
            said.flat_map(|said| [said.author, said.author.other()].map(|side| said.copy(side)));
        copies.flatten().filter_map(|(_, index)| self.entry(index))
    }

    fn checked_copies(&self, sequence: u64) -> impl Iterator<Item = &'a Disclosed<'a>> {
        let copies = self.copies(act_place(sequence));
        copies.filter(|it| !has(&it.entry.ruling.findings, SIGNATURE_UNCHECKED))
    }

    /// In order.
    pub fn acts(&self) -> impl DoubleEndedIterator<Item = Value> {
        self.places.iter().filter_map(|place| self.act(place))
    }

    /// With its `protocol_version`.
    pub fn act(&self, place: &ActPlace) -> Option<Value> {
        if let Some(member) = place.member {
            return self.held_act(member);
        }
        let kind = self.deal.move_at(place.sequence?)?.kind;
        let copies = self.checked_copies(place.sequence?).map(self.read);
        let mut act = copies
            .min_by_key(|act| act[kind.signature_member()].is_null())?
            .into_owned();
        let stated = act["protocol_version"].as_str();
        let signed = act[kind.signature_member()]
            .as_str()
            .and_then(|jws| kind.signed(&act, stated, jws));
        let version = signed.as_ref().map(|it| &*it.version).or(stated);
        act["protocol_version"] = version.unwrap_or(self.deal.wire_version()).into();
        Some(act)
    }

    fn held_act(&self, member: &str) -> Option<Value> {
        let record = self.held.as_ref()?;
        let mut act = verify::rebuild(record, member)?.message;
        let sender = act["sender_did"].as_str()?.parse().ok()?;
        let side = Side::of(&self.session.parties, &sender)?;
        act["sender_verification_method"] =
            record["parties"][side.to_string()]["verification_method"].clone();
        Some(act)
    }

    /// How many acts there were, deposited or not.
    pub fn length(&self) -> u64 {
        let last = self.places.last().and_then(|it| it.sequence);
        last.unwrap_or_default().max(self.places.len() as u64)
    }

    /// Both parties, in the five members that A2CN's records give each.
    pub fn parties(&self) -> Value {
        let mut parties = self.deal.parties(&self.session.parties);
        let held = self.held.as_ref().unwrap_or(&Value::Null);
        let unopened = |side: &Side| self.deal.opening(*side).is_none();
        for side in Side::BOTH.into_iter().filter(unopened) {
            let side = side.to_string();
            let stated = &held["parties"][&side];
            for (name, value) in parties[&side].as_object_mut().into_iter().flatten() {
                if stated[name].is_string() {
                    *value = stated[name].clone();
                }
            }
        }
        parties
    }

    /// `None` while the session is open.
    pub fn ending(&self) -> Option<Ending> {
        let state = self.session.state();
        let began = self
            .entries
            .iter()
            .rev()
            .take_while(|it| it.entry.ruling.state.as_deref() == Some(state.as_str()))
            .last();
        let accepts = |act: &Value| ActKind::of(act) == Some(ActKind::Acceptance);
        let reject = self.copies(ANSWER).next();
        let notice = began.filter(|it| it.entry.ruling.accepted());
        let read = |shown: &Disclosed<'_>| (self.read)(shown).into_owned();
        let (reason, message) = match State::of(state) {
            State::Completed => ("acceptance", self.acts().rfind(accepts)),
            State::RejectedFinal => ("rejection_max_rounds", self.acts().next_back()),
            State::Withdrawn => ("withdrawal", self.acts().next_back()),
            State::Impasse => ("impasse", self.acts().next_back()),
            State::Error => ("session_reject", reject.map(read)),
            State::TimedOut => ("session_timeout", notice.map(read)),
            _ => return None,
        };
        let message = message.unwrap_or_default();
        let stated = message["timestamp"]
            .as_str()
            .filter(|text| time::parse_ms(text).is_some());
        let observed_ms = message["deadline_ms"]
            .as_i64()
            .filter(|_| self.session.lapsed)
            .or(began.map(|it| it.entry.ruling.time_ms));
        let observed = || time::format_ms(observed_ms.unwrap_or(self.session.updated_ms));
        let message_id = message["message_id"].as_str().filter(|id| !id.is_empty());
        Some(Ending {
            reason,
            message_id: message_id.into(),
            timestamp: stated.map_or_else(observed, str::to_owned),
        })
    }
}
