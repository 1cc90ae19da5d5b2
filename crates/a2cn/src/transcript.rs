//! The messages that stand in a session, read back from its entries.

use counterfoil_session::{EntryView, Place, Rules, Session, Side, time};
use counterfoil_statement::{EntryIndex, Verdict};
use serde_json::Value;

use crate::{
    negotiation::{ANSWER, Negotiation, act_place},
    refusal::{SIGNATURE_UNCHECKED, has},
    signing::{ActKind, WIRE_VERSIONS},
    state::State,
    verify,
};

pub(crate) struct Transcript<'a> {
    deal: &'a Negotiation,
    session: &'a Session,
    entries: &'a [EntryView],
    /// The deposited record, while it is all that shows how the deal ended.
    held: Option<Value>,
    /// In order, each with its `protocol_version`.
    pub acts: Vec<Value>,
}

/// How a session ended.
pub(crate) struct Ending {
    pub reason: &'static str,
    pub message_id: Value,
    pub timestamp: String,
}

impl<'a> Transcript<'a> {
    pub fn new(deal: &'a Negotiation, session: &'a Session, entries: &'a [EntryView]) -> Self {
        let held = deal.record(session).filter(|_| deal.acceptance.is_none());
        let mut transcript = Self {
            deal,
            session,
            entries,
            held,
            acts: Vec::new(),
        };
        let sequences = 1..=deal.moves.len() as u64;
        transcript.acts = sequences
            .filter_map(|sequence| transcript.act(sequence))
            .collect();
        for member in ["final_offer", "final_acceptance"] {
            if let Some(act) = transcript.held_act(member) {
                let sequence = |act: &Value| act["sequence_number"].as_u64();
                transcript
                    .acts
                    .retain(|before| sequence(before) < sequence(&act));
                transcript.acts.push(act);
            }
        }
        transcript
    }

    fn entry(&self, index: EntryIndex) -> Option<&'a EntryView> {
        self.entries.get(
            self.entries
                .binary_search_by_key(&index, |entry| entry.index)
                .ok()?,
        )
    }

    /// Each deposit of the message in `place`, its author's first.
    pub fn copies(&self, place: Place) -> impl Iterator<Item = &'a EntryView> {
        let said = self.session.testimony.at(place).into_iter();
        let copies =
            said.flat_map(|said| [said.author, said.author.other()].map(|side| said.copy(side)));
        copies.flatten().filter_map(|(_, index)| self.entry(index))
    }

    fn act(&self, sequence: u64) -> Option<Value> {
        let kind = self.deal.move_at(sequence)?.kind;
        let checked = |entry: &&EntryView| !has(&entry.findings, SIGNATURE_UNCHECKED);
        let copies = self
            .copies(act_place(sequence))
            .filter(checked)
            .map(|entry| &entry.message);
        let mut act = copies
            .min_by_key(|act| act[kind.signature_member()].is_null())?
            .clone();
        let stated = act["protocol_version"].as_str();
        let signed = act[kind.signature_member()]
            .as_str()
            .and_then(|jws| kind.signed(&act, stated, jws));
        let of_session = self
            .deal
            .ack
            .as_ref()
            .map_or(WIRE_VERSIONS[0], |ack| &ack.version);
        act["protocol_version"] = signed
            .as_ref()
            .map_or(stated.unwrap_or(of_session), |it| &it.version)
            .into();
        Some(act)
    }

    fn held_act(&self, member: &str) -> Option<Value> {
        let record = self.held.as_ref()?;
        let mut act = verify::rebuild(record, member)?.message;
        let side = Side::of(
            &self.session.parties,
            &act["sender_did"].as_str()?.parse().ok()?,
        )?;
        act["sender_verification_method"] =
            record["parties"][side.to_string()]["verification_method"].clone();
        Some(act)
    }

    /// How many acts there were, deposited or not.
    pub fn length(&self) -> u64 {
        let last = self
            .acts
            .last()
            .and_then(|act| act["sequence_number"].as_u64());
        last.unwrap_or_default().max(self.acts.len() as u64)
    }

    /// Both parties, in the five members that A2CN's records give each.
    pub fn parties(&self) -> Value {
        let mut parties = self.deal.parties(&self.session.parties);
        for side in Side::BOTH
            .into_iter()
            .filter(|side| self.deal.opening(*side).is_none())
            .map(|side| side.to_string())
        {
            let stated = self
                .held
                .as_ref()
                .map_or(&Value::Null, |record| &record["parties"][&side]);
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
            .take_while(|entry| entry.state.as_deref() == Some(state.as_str()))
            .last();
        let (reason, message) = match State::of(state) {
            State::Completed => (
                "acceptance",
                self.acts
                    .iter()
                    .rfind(|act| ActKind::of(act) == Some(ActKind::Acceptance)),
            ),
            State::RejectedFinal => ("rejection_max_rounds", self.acts.last()),
            State::Withdrawn => ("withdrawal", self.acts.last()),
            State::Impasse => ("impasse", self.acts.last()),
            State::Error => (
                "session_reject",
                self.copies(ANSWER).next().map(|entry| &entry.message),
            ),
            State::TimedOut => (
                "session_timeout",
                began
                    .filter(|entry| entry.verdict == Verdict::Accepted)
                    .map(|entry| &entry.message),
            ),
            _ => return None,
        };
        let message = message.unwrap_or(&Value::Null);
        let stated = message["timestamp"]
            .as_str()
            .filter(|text| time::parse_ms(text).is_some());
        let observed_ms = message["deadline_ms"]
            .as_i64()
            .filter(|_| self.session.has_lapsed())
            .or(began.map(|entry| entry.time_ms));
        Some(Ending {
            reason,
            message_id: message["message_id"]
                .as_str()
                .filter(|id| !id.is_empty())
                .into(),
            timestamp: stated.map_or_else(
                || time::format_ms(observed_ms.unwrap_or(self.session.updated_ms)),
                str::to_owned,
            ),
        })
    }
}
