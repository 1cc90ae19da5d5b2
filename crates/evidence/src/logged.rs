//! An entry as evidence carries it: a line `{"index", "leaf", "ruling", "statement"}`.
//!
//! Leaf and ruling are CBOR in base64, as in a receipt. A withheld statement is left out.

use std::borrow::{Borrow, Cow};

use base64::{Engine, prelude::BASE64_STANDARD};
use counterfoil_custody::{Aside, SessionMessage};
use counterfoil_governance::StandingNote;
use counterfoil_rules::{Command, Message, Observation, Parsed, State, evolve, profile};
use counterfoil_session::{
    Audited, Disclosed, Line, Messages, Profile, authorisation::Spokesperson,
};
use counterfoil_statement::{Chains, DidDocument, Entry, EntryIndex, Protocol, Statement};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Refusal;

#[derive(Debug, Clone, derive_more::Deref)]
pub struct Logged {
    #[deref]
    pub entry: Entry,
    /// `None` if the statement is withheld.
    pub parsed: Option<Parsed>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct JsonLine<'a> {
    index: EntryIndex,
    leaf: String,
    ruling: String,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    statement: Option<Cow<'a, str>>,
}

impl Logged {
    pub fn new(entry: Entry, statement: Statement) -> Self {
        let parsed = Some(Parsed::new(statement));
        Self { entry, parsed }
    }

    pub fn statement(&self) -> Option<&Statement> {
        self.parsed.as_ref().map(|parsed| &parsed.statement)
    }

    /// Null if it is withheld.
    pub fn message(&self) -> &Value {
        self.statement().map_or(&Value::Null, Statement::message)
    }

    pub(crate) fn disclosed(&self) -> Disclosed<'_> {
        Disclosed {
            entry: &self.entry,
            source: self.statement().map(|it| it as _),
        }
    }

    /// What its message says. If that is withheld, what its type says.
    pub(crate) fn describe(&self) -> Line {
        match &self.parsed {
            Some(parsed) => parsed.describe(&self.ruling),
            None => Parsed::describe_withheld(&self.ruling, !self.shared_kind().is_empty()),
        }
    }

    /// The officer who speaks in it for a party, if its statement is shown.
    pub(crate) fn spokesperson(&self) -> Option<Spokesperson> {
        Spokesperson::of(self.statement()?, &self.ruling)
    }

    /// `None` unless its protocol has sessions.
    pub(crate) fn profile(&self) -> Option<&'static Profile> {
        profile(self.ruling.protocol)
    }

    /// Whether its protocol lets a party keep a message of its type from the other.
    pub(crate) fn may_be_confidential(&self) -> bool {
        let kept = self.profile().and_then(|it| it.confidential.as_ref());
        kept.is_some_and(|it| it.kinds.contains(&&*self.ruling.kind))
    }

    /// Its type, or "" if that is a protocol's own, which may be spelt like one of the ledger's.
    pub(crate) fn shared_kind(&self) -> &str {
        let kind = &self.ruling.kind;
        let is_shared = self.profile().is_none() || Aside::knows(&json!({"type": kind}));
        if is_shared { kind } else { "" }
    }

    /// What its protocol tells an auditor of its type of message, and the members that say more.
    pub(crate) fn audited(&self) -> Option<(Audited, &'static str)> {
        let mut types = self.profile()?.audited.iter();
        let (_, audited, members) = types.find(|it| it.0 == self.ruling.kind)?;
        Some((*audited, members))
    }

    /// Its statement, if that is shown and was accepted.
    pub(crate) fn accepted(&self) -> Option<&Parsed> {
        self.parsed.as_ref().filter(|_| self.ruling.accepted())
    }

    pub(crate) fn command(&self) -> Option<&Command> {
        self.accepted()?.command()
    }

    pub(crate) fn observation(&self) -> Option<&Observation> {
        self.accepted()?.observation()
    }

    pub(crate) fn standing(&self) -> Option<&StandingNote> {
        match self.observation()? {
            Observation::Standing(note) => Some(note),
            _ => None,
        }
    }

    /// Whether it shows a message of its session's own protocol.
    pub(crate) fn is_deal_message(&self) -> bool {
        let message = self.parsed.as_ref().map(|it| &it.message);
        matches!(message, Some(Ok(Message::Session(SessionMessage::Deal(_)))))
    }

    /// The DID document that it logs.
    pub(crate) fn document(&self) -> Option<Value> {
        if let Some(note) = self.standing() {
            let methods = Vec::from_iter(
                note.document()
                    .ok()??
                    .methods()
                    .map(|(id, key)| (id.clone(), key)),
            );
            return Some(DidDocument::write(&note.did, &methods));
        }
        let ruling = &self.ruling;
        let document = self.message().get("document").filter(|it| it.is_object());
        document
            .filter(|_| ruling.accepted() && ruling.protocol == Protocol::Ledger)
            .cloned()
    }

    /// The members of the policy that it sets, if it is of the policy's stream.
    pub(crate) fn policy_members(&self) -> impl Iterator<Item = (String, Value)> {
        let members = match &*self.ruling.kind {
            "genesis" => self.message()["policy"].as_object(),
            "set_policy" => self.message().as_object(),
            _ => None,
        };
        let members = members.into_iter().flatten();
        let set = members.filter(|(name, value)| *name != "type" && !value.is_null());
        set.map(|(name, value)| (name.clone(), value.clone()))
    }

    /// About how much memory its statement takes. Parsed, an object takes hundreds of bytes however small it is.
    pub(crate) fn weight(&self) -> usize {
        let of_byte = |byte: &u8| match byte {
            b'{' => 640,
            b'[' => 128,
            b',' => 64,
            _ => 0,
        };
        let of = |it: &Statement| {
            3 * it.jws().as_str().len() + it.jws().payload().iter().map(of_byte).sum::<usize>()
        };
        self.statement().map_or(0, of)
    }

    /// At least the length of its line.
    pub(crate) fn line_bytes(&self) -> usize {
        let encoded = (self.leaf_bytes().len() + self.ruling_bytes().len()) * 4 / 3;
        encoded + self.statement().map_or(0, |it| it.jws().as_str().len()) + 80
    }

    /// With its newline.
    pub fn to_line(&self) -> String {
        let line = JsonLine {
            index: self.index,
            leaf: BASE64_STANDARD.encode(self.leaf_bytes()),
            ruling: BASE64_STANDARD.encode(self.ruling_bytes()),
            statement: self.statement().map(|text| text.jws().as_str().into()),
        };
        serde_json::to_string(&line).expect("a line is strings and a number") + "\n"
    }

    /// Checks that the leaf commits to the ruling, and the ruling to the statement.
    pub fn from_line(text: &str) -> Result<Self, Box<dyn std::error::Error + Send + Sync>> {
        let line: JsonLine = serde_json::from_str(text)?;
        let leaf = BASE64_STANDARD.decode(line.leaf)?;
        let entry = Entry::decode(line.index, leaf, BASE64_STANDARD.decode(line.ruling)?)?;
        let statement = line.statement.map(|text| Statement::parse(&text));
        let parsed = statement.transpose()?.map(Parsed::new);
        match &parsed {
            Some(parsed) if parsed.statement.digest() != entry.ruling.statement => {
                Err("its statement is not the one that its ruling names".into())
            }
            _ => Ok(Self { entry, parsed }),
        }
    }
}

/// Checks that each stream runs unbroken from position 0, and that time never goes back.
pub(crate) fn check_chains<'a>(entries: impl Iterator<Item = &'a Entry>) -> Result<(), Refusal> {
    let (mut chains, mut time_ms) = (Chains::default(), i64::MIN);
    for entry in entries {
        chains.follow(entry.index, &entry.leaf, entry.hash)?;
        if entry.ruling.time_ms < time_ms {
            return Err(Refusal::Backdated(entry.index));
        }
        time_ms = entry.ruling.time_ms;
    }
    Ok(())
}

/// The state that one stream's entries leave, by their recorded rulings. Withheld ones are passed over.
pub(crate) fn state_of(
    entries: impl Iterator<Item = impl Borrow<Logged>>,
) -> Result<State, Refusal> {
    let mut state = State::Empty;
    for logged in entries {
        let Logged { entry, parsed } = logged.borrow();
        if let Some(parsed) = parsed {
            evolve(&mut state, parsed, entry)?;
        }
    }
    Ok(state)
}
