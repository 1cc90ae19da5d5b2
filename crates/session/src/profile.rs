//! What shared code knows of a protocol without a session's state: its name and its states, how to
//! read an export that holds only rulings, and how to check a record that comes with no ledger.

use std::borrow::Cow;

use counterfoil_statement::{
    Did, Effect, Entry, EntryIndex, Protocol, Ruling, SessionKey, SessionRef, Statement, Streamed,
    Voice,
};
use serde_json::Value;

use crate::{
    documents::Moment,
    offline::{RecordCheck, Sorter},
    phase::{Phase, StateInfo},
    session::Session,
    side::Side,
    stream_state::StreamState,
};

/// A protocol starts from [`Profile::new`], and sets only what it has.
pub struct Profile {
    pub protocol: Protocol,
    pub states: &'static [StateInfo],
    /// Such as `A2CN`.
    pub name: &'static str,
    /// One of its sessions, such as `A2CN negotiation`.
    pub title: &'static str,
    /// The initiator's and the responder's.
    pub roles: [&'static str; 2],
    /// False if its sessions only prepare deals, and so count in no agent's outcomes.
    pub makes_deals: bool,
    /// Its messages are deposited as they are sent, so no signature in one counts under a retired key.
    pub is_live: bool,
    /// Whether a message may stand on another's word than its author's.
    pub takes_assertions: bool,
    /// False if a session may have an initiator alone.
    pub needs_responder: bool,
    /// Each signature inside its messages names both parties, so whoever made one has been heard.
    pub names_parties: bool,
    /// A further warning about a party that has deposited nothing.
    pub if_unheard: Option<&'static str>,
    /// Types of message that only a party deposits, and without which no session goes far. A receipt
    /// for one shows whose session it is, even without its statement.
    pub moves: &'static [&'static str],
    /// Members that can hold no terms. An export without terms shows a message that has only these.
    pub term_free: &'static [&'static str],
    /// The types of message that an auditor asks about, each with the members that say more of it.
    pub audited: &'static [(&'static str, Audited, &'static str)],
    /// Whether a finding with this code says that an agent went outside its mandate.
    pub is_breach: fn(&str) -> bool,
    pub confidential: Option<Confidential>,
    pub linked: Option<Linked>,
    /// Each act above its party's threshold, and what came of it if no approval did. Reads only rulings.
    pub thresholds: fn(&SessionRef, &[Disclosed<'_>]) -> Vec<Threshold>,
    /// What an entry asked for or chose, given those before it, if it is a step of a handshake.
    pub handshake_step: fn(Disclosed<'_>, &[Disclosed<'_>]) -> Option<HandshakeStep>,
    /// The protocol's own document of a session, and the folder of an export that holds those.
    pub document: Option<(&'static str, MakeDocument)>,
    pub check_record: RecordCheck,
    pub sorter: Option<Sorter>,
}

/// Messages that one side deposits, and that the other reads only if it has deposited the same, or
/// while a dispute is open. Its evidence has their leaves and rulings.
pub struct Confidential {
    pub owner: Side,
    /// Their types, as rulings record them.
    pub kinds: &'static [&'static str],
    /// The types whose verdict can rest on one of them. Any other can owe them only further findings.
    pub dependants: &'static [&'static str],
    /// For a reader, such as `the payment mandate`.
    pub noun: &'static str,
}

/// What the rules find in the sessions of [`World::linked`](crate::World::linked), which no bundle holds.
pub struct Linked {
    /// The codes of those findings. None of them refuses a message.
    pub codes: &'static [&'static str],
    /// What a verifier therefore takes on trust. The entries' numbers follow it.
    pub on_trust: &'static str,
}

impl Profile {
    pub const fn new(
        protocol: Protocol,
        states: &'static [StateInfo],
        name: &'static str,
        title: &'static str,
    ) -> Self {
        Self {
            protocol,
            states,
            is_live: false,
            takes_assertions: false,
            needs_responder: true,
            name,
            title,
            roles: ["Initiator", "Responder"],
            makes_deals: true,
            names_parties: false,
            if_unheard: None,
            moves: &[],
            term_free: &[],
            audited: &[],
            is_breach: |_| false,
            confidential: None,
            linked: None,
            thresholds: |_, _| Vec::new(),
            handshake_step: |_, _| None,
            document: None,
            check_record: |_, _| None,
            sorter: None,
        }
    }

    /// Whether an entry of the session of `parties` holds a [`Confidential`] message.
    pub fn is_confidential(&self, parties: &SessionRef, ruling: &Ruling) -> bool {
        self.confidential.as_ref().is_some_and(|it| {
            ruling.protocol == self.protocol
                && it.kinds.contains(&&*ruling.kind)
                && it.owner.party(parties) == Some(&ruling.signer)
        })
    }

    /// `None` unless a session of this protocol can be in a state of this name.
    pub fn state(&self, name: &str) -> Option<&'static StateInfo> {
        self.states.iter().find(|state| state.name.as_str() == name)
    }

    /// Agreed, and past its deadline. That releases nobody, so "timed out" would mislead.
    pub fn is_overdue(&self, session: &Session) -> bool {
        let reached = self.state(session.reached.as_str());
        session.lapsed && reached.is_some_and(|it| it.phase == Phase::Agreed)
    }
}

/// Where the statements of a session's entries are. Together they may be larger than memory.
pub trait Statements {
    /// `None` if it cannot be read. The owner remembers that, and discards what was made without it.
    fn of(&self, entry: &Entry) -> Option<Cow<'_, Statement>>;
}

impl Statements for Statement {
    fn of(&self, _: &Entry) -> Option<Cow<'_, Statement>> {
        Some(Cow::Borrowed(self))
    }
}

/// An entry as evidence shows it.
#[derive(Clone, Copy)]
pub struct Disclosed<'a> {
    pub entry: &'a Entry,
    /// `None` if its statement is withheld.
    pub source: Option<&'a dyn Statements>,
}

impl<'a> Disclosed<'a> {
    pub fn statement(&self) -> Option<Cow<'a, Statement>> {
        self.source?.of(self.entry)
    }

    /// Null if it is withheld. It may be read and parsed at each call, so keep only a few at a time.
    pub fn message(&self) -> Cow<'a, Value> {
        match self.statement() {
            Some(Cow::Borrowed(held)) => Cow::Borrowed(held.message()),
            Some(Cow::Owned(read)) => Cow::Owned(read.into_message()),
            None => Cow::Owned(Value::Null),
        }
    }

    /// Whether it brought a message that then stood, and not a second copy of one.
    pub fn is_new(&self) -> bool {
        self.entry.ruling.has_effect() && self.entry.ruling.effect != Effect::Corroborates
    }

    /// Whether it first brought a message that names no sender as its depositor's word.
    pub fn is_said(&self) -> bool {
        match self.entry.ruling.voice {
            Some(voice) => voice == Voice::Own && self.entry.ruling.has_effect(),
            None => self.is_new(),
        }
    }
}

/// One session of an export.
pub struct Exported<'a> {
    pub key: SessionKey,
    pub parties: &'a SessionRef,
    pub entries: &'a [Disclosed<'a>],
    /// `None` in an export without terms.
    pub session: Option<&'a dyn StreamState>,
    /// The last entry that the export covers, and when it was made.
    pub export: Moment,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Audited {
    /// A person's signed approval.
    Approval,
    Complaint,
    DisputeStep,
    /// Such as an abort. It is a complaint if the outcome that follows it alleges a fault.
    MayComplain,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ThresholdEvent {
    Crossed,
    WentOnUnapproved,
    NeverApproved,
}

pub struct Threshold {
    pub event: ThresholdEvent,
    pub entry: EntryIndex,
    pub agent: Did,
    pub detail: String,
}

/// Empty where the statement is withheld or cannot be read.
pub struct HandshakeStep {
    pub wire: Option<String>,
    pub classification: Option<String>,
    pub versions: Vec<String>,
    pub capabilities: Vec<String>,
    /// Those that were asked for, and that this step leaves out.
    pub dropped: Vec<String>,
}

type MakeDocument = for<'a> fn(&Exported<'a>) -> Streamed<'a>;
