//! A statement with its message parsed, once, into the types of its protocol.

use counterfoil_custody::{Aside, SessionMessage};
use counterfoil_governance::AgentChange;
use counterfoil_registry::RegistryMessage;
use counterfoil_session::{AnyNote, Messages};
use counterfoil_statement::{
    Did, Entry, Error, Finding, Protocol, SessionKey, Statement, StreamId, json,
};
use serde_json::{Value, json};

use crate::{
    command::Command,
    observation::Observation,
    protocols::{PROTOCOLS, definition},
};

/// The member by which any order stands although the ledger does not know its subject.
pub const INSIST: &str = "insist";

fn is_order(protocol: Protocol, kind: Option<&str>) -> bool {
    protocol == Protocol::Ledger && Command::knows(&json!({"type": kind}))
        || protocol == Protocol::Registry && kind == Some("attest")
}

#[derive(Debug, Clone)]
pub enum Message {
    Session(SessionMessage),
    Command(Command),
    Observation(Observation),
    Note(Box<AnyNote>),
    Registry(RegistryMessage),
}

impl Message {
    fn parse(protocol: Protocol, json: &Value) -> Result<Self, Finding> {
        match definition(protocol) {
            Some(_) if Aside::knows(json) => {
                Aside::parse(json).map(|it| Self::Session(SessionMessage::Aside(it)))
            }
            Some(own) => (own.parse)(json).map(|it| Self::Session(SessionMessage::Deal(it))),
            None if protocol == Protocol::Registry => {
                RegistryMessage::parse(json).map(Self::Registry)
            }
            None if protocol != Protocol::Ledger => Err(Finding::new(
                "WRONG_MESSAGE_TYPE",
                format!("This release does not know the protocol {protocol}."),
            )),
            None if Observation::knows(json) => Observation::parse(json).map(Self::Observation),
            None => match PROTOCOLS.iter().find_map(|it| (it.parse_note)(json)) {
                Some(note) => note.map(|it| Self::Note(it.into())),
                None => Command::parse(json).map(Self::Command),
            },
        }
    }

    /// For an order that has the member `insist`: the rest of it, and that member.
    fn insisting(protocol: Protocol, json: &Value) -> Option<(Result<Self, Finding>, bool)> {
        let insists = json[INSIST]
            .as_bool()
            .filter(|_| is_order(protocol, json["type"].as_str()))?;
        let mut rest = json.clone();
        rest.as_object_mut()?.remove(INSIST);
        Some((Self::parse(protocol, &rest), insists))
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Session(SessionMessage::Deal(it)) => it.kind(),
            Self::Session(SessionMessage::Aside(it)) => it.kind(),
            Self::Command(it) => it.kind(),
            Self::Observation(it) => it.kind(),
            Self::Note(it) => it.kind,
            Self::Registry(it) => it.kind(),
        }
    }

    /// It is known to be a session's, since its statement names one.
    pub(crate) fn in_session(&self) -> &SessionMessage {
        match self {
            Self::Session(message) => message,
            _ => unreachable!("the protocols of other messages have no sessions"),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Parsed {
    pub statement: Statement,
    /// A message that cannot be read is still recorded, refused with this finding.
    pub message: Result<Message, Finding>,

    /// The session and the agent that a message outside any session names, readable or not.
    pub(crate) names: (Option<SessionKey>, Option<Did>),
    /// An order's member `insist`, with the finding of version 1 of the rules, which has no such member.
    insist: Option<Box<(bool, Finding)>>,
}

impl Parsed {
    pub fn new(statement: Statement) -> Self {
        let (protocol, json) = (statement.protocol(), statement.message());
        let text = |member: &str| json[member].as_str();
        let did = text("did")
            .or(text("agent"))
            .and_then(|did| did.parse().ok());
        let (message, insist) = match Message::parse(protocol, json) {
            Err(unknown) if let Some((order, insists)) = Message::insisting(protocol, json) => {
                (order, Some((insists, unknown).into()))
            }
            message => (message, None),
        };
        Self {
            message,
            insist,
            names: (text("session").and_then(|key| key.parse().ok()), did),
            statement,
        }
    }

    pub(crate) fn insists(&self) -> bool {
        self.insist.as_deref().is_some_and(|(insists, _)| *insists)
    }

    /// The message as this version of the rules reads it.
    pub(crate) fn message_under(&self, rules: u32) -> Result<&Message, Finding> {
        if let Some((_, unknown)) = self.insist.as_deref().filter(|_| rules < 2) {
            return Err(unknown.clone());
        }
        let message = self.message.as_ref().map_err(Finding::clone)?;
        let fault = match message {
            Message::Session(SessionMessage::Deal(event)) => event.malformed_under(rules),
            _ if rules < 2 => added_in_version_2(message).map(|code| {
                Finding::new(code, "Version 1 of the rules has no message of this form.")
            }),
            _ => None,
        };
        fault.map_or(Ok(message), Err)
    }

    /// The message's type, as a ruling under this version of the rules records it.
    pub fn kind(&self, rules: u32) -> &'static str {
        self.message_under(rules).map_or("unknown", Message::kind)
    }

    /// Whether the message has a number that RFC 8785 would round. It fails if that number would
    /// count as signed, or if the message is no step of a deal.
    pub fn check_numbers(&self) -> Result<bool, Error> {
        let mut members = self.statement.unsafe_members();
        let has_any = !members.is_empty();
        if let Ok(Message::Session(SessionMessage::Deal(event))) = &self.message {
            members.retain(|(name, _)| !event.may_round(name));
        }
        members
            .pop()
            .map_or(Ok(has_any), |(_, cause)| Err(Error::Json("message", cause)))
    }

    /// An estimate of the memory that its typed message takes beside its bytes.
    pub fn typed_memory(&self) -> usize {
        match &self.message {
            Ok(Message::Session(SessionMessage::Deal(event))) if event.is_compact() => 0,
            Ok(Message::Session(SessionMessage::Aside(_))) | Err(_) => 0,
            _ => json::typed_memory(self.statement.jws().payload()),
        }
    }

    pub fn command(&self) -> Option<&Command> {
        match &self.message {
            Ok(Message::Command(command)) => Some(command),
            _ => None,
        }
    }

    /// The agent whose enrolment, keys or status it changes if it is accepted, and how.
    pub fn agent_change(&self) -> Option<(&Did, AgentChange<'_>)> {
        match self.observation() {
            Some(Observation::Fetched(it)) => Some((&it.did, AgentChange::Fetched(it))),
            _ => self.command()?.agent_change(self.statement.signer()),
        }
    }

    /// The stream whose state `entry`, which records it, takes over.
    pub fn carries_over(&self, entry: &Entry) -> Option<StreamId> {
        match self.observation() {
            Some(Observation::CarryOver(it)) if entry.ruling.accepted() => Some(it.from),
            _ => None,
        }
    }

    /// The agent that a message outside any session names, readable or not.
    pub fn named_agent(&self) -> Option<&Did> {
        self.names.1.as_ref()
    }

    pub fn observation(&self) -> Option<&Observation> {
        match &self.message {
            Ok(Message::Observation(observation)) => Some(observation),
            _ => None,
        }
    }
}

/// If version 1 of the rules could not read the message, the code that it refused it with.
fn added_in_version_2(message: &Message) -> Option<&'static str> {
    let has_new_member = match message {
        Message::Observation(
            Observation::RaiseRules(_)
            | Observation::Standing(_)
            | Observation::CarryOver(_)
            | Observation::Downtime(_)
            | Observation::Tick(_)
            | Observation::DisputeOpened(_)
            | Observation::DisputeLapse(_)
            | Observation::Extension(_)
            | Observation::ErasureNotice(_),
        )
        | Message::Command(
            Command::CloseDispute(_)
            | Command::ConfirmClock(_)
            | Command::Authorise(_)
            | Command::EndAuthorisation(_)
            | Command::Notify(_)
            | Command::ShareExperience(_),
        ) => {
            return Some("WRONG_MESSAGE_TYPE");
        }
        Message::Session(SessionMessage::Aside(aside)) => match aside {
            Aside::ComplaintAnswer(it) => it.complaint_hash.is_some(),
            Aside::Resolution(it) => it.complaint_hash.is_some() || it.remedy.is_some(),
            Aside::Settlement(it) => it.remedy.is_some(),
            Aside::GrantRevocation(it) => it.grant_hash.is_some() || it.grant.is_none(),
            _ => false,
        },
        Message::Command(Command::ReleaseHold(it)) => {
            it.hold_hash.is_some() || it.placed_by.is_some()
        }
        Message::Command(Command::Enrol(it)) => it.name.is_some(),
        Message::Command(Command::SetPolicy(it)) => {
            it.rates.is_some() || it.newcomer_exposure.is_some()
        }
        Message::Observation(Observation::Outcome(it)) => it.magnitude.is_some(),
        Message::Command(Command::Acknowledge(it)) => it.alert_hash.is_some(),
        _ => false,
    };
    has_new_member.then_some("INVALID_REQUEST")
}

/// The JSON Schema of every message, as its folder, its type and the schema.
pub fn schemas() -> Vec<(&'static str, &'static str, Value)> {
    let own = PROTOCOLS.iter().flat_map(|it| {
        [
            (it.profile.protocol.as_str(), (it.schemas)()),
            ("ledger", (it.note_schemas)()),
        ]
    });
    let shared = [
        ("session", Aside::schemas()),
        ("ledger", Command::schemas()),
        ("ledger", Observation::schemas()),
        ("registry", RegistryMessage::schemas()),
    ];
    let named = |(folder, schemas): (_, Vec<_>)| {
        schemas
            .into_iter()
            .map(move |(kind, mut schema): (_, Value)| {
 if is_order(Protocol::named(folder), Some(kind)) {
   schema["properties"][INSIST] = json!({"type": "boolean", "description": "Give the order although the ledger does not know what it names."});
 }
 (folder, kind, schema)
})
    };
    own.chain(shared).flat_map(named).collect()
}
