//! What sorting a transcript is given, and what comes of it.

use std::{fmt, path::Path, sync::Arc};

use counterfoil_statement::{Did, Digest, Protocol, SessionRef, Voice};
use itertools::Itertools;

use crate::{
    Deposit, Verbatim,
    kind::{Kind, Sender},
};

/// Where a message was found. Messages that lie closer are the likelier to belong together.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Source {
    pub file: Arc<Path>,
    /// The line on which the enclosing JSON value starts.
    pub line: usize,
    /// A JSON pointer into that value.
    pub pointer: String,
}

/// What the messages themselves cannot say.
#[derive(Debug, Clone, Copy)]
pub struct Context<'a> {
    /// Who is to deposit them.
    pub depositor: &'a Did,
    /// To whom the depositor sent any init or invitation that has no answer, since neither names it.
    /// Also the merchant of the AP2 purchases that it made.
    pub responder: Option<&'a Did>,
    /// A2CN sessions that the ledger already has, for messages that come without their init and ack.
    pub known: &'a [SessionRef],
}

#[derive(Debug, Clone, PartialEq)]
pub struct Placement {
    /// A2CN's by id, and then the others.
    pub sessions: Vec<Placed>,
    pub unplaced: Vec<Unplaced>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Placed {
    pub protocol: Protocol,
    pub session: SessionRef,
    /// In the order to deposit them, each once.
    pub messages: Vec<Message>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Message {
    pub source: Source,
    pub json: Verbatim,
    pub sender: Sender,
    /// It carries the depositor's valid signature as its author.
    pub is_signed: bool,
    pub voice: Voice,
}

/// Why the depositor cannot say the message that it names.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Unsayable {
    #[error("no message that is to be deposited has this message_id or hash")]
    NotFound,
    #[error("different messages have this message_id; give the hash of yours: {0}")]
    Ambiguous(String),
    #[error("that message names the other party as its sender")]
    NotYours,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Unplaced {
    pub source: Source,
    pub reason: Reason,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Reason {
    #[error("it has no message_type, so it is not an A2CN message")]
    NotAMessage,
    #[error("it has no usable {0}")]
    Missing(&'static str),
    #[error("no session_init and session_ack were found for a session {0:?} of its sender")]
    NoSession(String),
    #[error("the session_init or invitation that it answers was not found")]
    NoOpener,
    #[error("its session_ack could not be placed")]
    AckUnplaced,
    #[error("no answer was found that names the party to whom it was sent")]
    NoResponder,
    #[error(
        "it could belong to more than one session; keep each session in a file or folder of its own"
    )]
    Ambiguous,
    #[error("its session is between {initiator} and {responder}, and only they may deposit in it")]
    NotAParty { initiator: Did, responder: Did },
    #[error("its receiver refused it, so it is no part of the deal")]
    Refused,
    #[error(
        "the files show this acceptance as refused, but nothing that you signed bears that out"
    )]
    SaidToBeRefused,
    /// In its protocol's words.
    #[error("{0}")]
    Unsorted(String),
}

impl Message {
    pub fn id(&self) -> Option<&str> {
        self.json["message_id"].as_str()
    }

    /// Of its RFC 8785 form.
    pub fn hash(&self) -> Digest {
        Digest::of_json(&*self.json)
    }

    /// Whether it is a `session_init`, `session_ack` or `session_reject`, none of which is ever signed.
    pub fn is_opening(&self) -> bool {
        matches!(
            Kind::of(&self.json),
            Some(Kind::Init | Kind::Ack | Kind::Reject)
        )
    }
}

impl Placed {
    pub fn deposits(&self) -> impl Iterator<Item = Deposit> {
        self.messages.iter().map(|it| {
            Deposit::new(self.protocol, Some(&self.session), it.json.clone()).voiced(it.voice)
        })
    }

    /// Whether an act may meet another in its place: one of these, or one deposited earlier.
    pub fn may_have_rivals(&self) -> bool {
        let mut places = self
            .messages
            .iter()
            .filter_map(|it| it.json.get("sequence_number"));
        self.protocol == Protocol::A2cn
            && (!places.all_unique() || !self.messages.iter().any(Message::is_opening))
    }
}

impl Placement {
    /// For [`crate::Client::deposit_all`], session by session.
    pub fn deposits(&self) -> Vec<Deposit> {
        self.sessions.iter().flat_map(Placed::deposits).collect()
    }

    pub fn messages(&mut self) -> impl Iterator<Item = &mut Message> {
        self.sessions
            .iter_mut()
            .flat_map(|placed| &mut placed.messages)
    }

    /// Makes one message the depositor's own word. `name` is its `message_id` or its hash.
    pub fn say(&mut self, name: &str) -> Result<(), Unsayable> {
        let hash = name.parse().ok();
        let is_named =
            |it: &&mut Message| it.id() == Some(name) || hash.is_some_and(|hash| it.hash() == hash);
        let named = Vec::from_iter(self.messages().filter(is_named));
        // The other party chooses its own ids, and could give a resolution that of the depositor's complaint.
        if !named.iter().map(|it| it.hash()).all_equal() {
            let mut hashes = named
                .iter()
                .map(|it| format!("{} for {}", it.hash(), it.source));
            return Err(Unsayable::Ambiguous(hashes.join(", ")));
        }
        match named.first().ok_or(Unsayable::NotFound)?.sender {
            Sender::Other => return Err(Unsayable::NotYours),
            _ => named.into_iter().for_each(|it| it.voice = Voice::Own),
        }
        Ok(())
    }

    /// Does so for each opening message that names the depositor as its sender.
    pub fn say_openings(&mut self) {
        let own = self
            .messages()
            .filter(|it| it.is_opening() && it.sender == Sender::You);
        own.for_each(|it| it.voice = Voice::Own);
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file.display(), self.line)?;
        match &*self.pointer {
            "" => Ok(()),
            pointer => write!(f, " at {pointer}"),
        }
    }
}
