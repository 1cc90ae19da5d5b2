//! What sorting a transcript is given, and what comes of it.

use std::{fmt, path::Path, sync::Arc};

use counterfoil_statement::{Did, Protocol, SessionRef};
use serde_json::Value;

use crate::Deposit;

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
    pub responder: Option<&'a Did>,
    /// A2CN sessions that the ledger already has, for messages that come without their init and ack.
    pub known: &'a [SessionRef],
}

#[derive(Debug, Clone, PartialEq)]
pub struct Placement {
    /// By id.
    pub sessions: Vec<Placed>,
    pub unplaced: Vec<Unplaced>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Placed {
    pub session: SessionRef,
    /// In the order to deposit them, each once.
    pub messages: Vec<(Source, Value)>,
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
}

impl Placement {
    /// For [`crate::Client::deposit_all`], session by session.
    pub fn deposits(&self) -> Vec<Deposit> {
        let mut deposits = Vec::new();
        for Placed { session, messages } in &self.sessions {
            let messages = messages.iter().map(|(_, message)| message.clone());
            deposits.extend(messages.map(|one| Deposit::in_session(Protocol::A2cn, session, one)));
        }
        deposits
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
