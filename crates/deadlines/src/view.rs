//! Deadlines, and where notices of them go, as the API shows them.

use std::{fmt, str::FromStr};

use counterfoil_statement::{Did, EntryIndex, SessionKey, StreamId};
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use utoipa::{IntoParams, ToSchema};

use crate::{kind::DeadlineKind, owed::Owed};

/// What is to be done by when. It holds no text that a party chose.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Duty {
    pub kind: DeadlineKind,
    /// Such as "Answer the complaint".
    pub title: String,
    /// What depends on it, in a sentence or two.
    pub detail: String,
    pub due_ms: i64,
    pub overdue: bool,
}

impl Duty {
    pub fn new(&Owed { kind, due_ms, .. }: &Owed<'_>, now_ms: i64) -> Self {
        let overdue = due_ms <= now_ms;
        Self {
            kind,
            title: kind.title().into(),
            detail: kind.detail(overdue).into(),
            due_ms,
            overdue,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Deadline {
    #[serde(flatten)]
    pub duty: Duty,
    /// The agent that must meet it.
    pub party: Did,
    /// Null for an incident.
    pub session: Option<SessionKey>,
    /// The session's id, or the incident's.
    pub name: String,
    /// The entry that began it. Null for a date in the deal's own terms.
    pub entry: Option<EntryIndex>,
    /// The fragment of the console's page for it.
    pub page: String,
}

impl Deadline {
    pub fn new(stream: StreamId, owed: &Owed<'_>, now_ms: i64) -> Self {
        Self {
            duty: Duty::new(owed, now_ms),
            party: owed.party.clone(),
            session: (owed.kind != DeadlineKind::IncidentReport).then_some(stream),
            name: owed.name.into(),
            entry: owed.entry,
            page: owed.kind.page(stream),
        }
    }
}

/// A place in the list: a due time, and a stream in which something is due then.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, SerializeDisplay, DeserializeFromStr,
)]
pub struct DeadlineCursor {
    pub due_ms: i64,
    pub stream: StreamId,
}

impl DeadlineCursor {
    pub fn first_at(due_ms: i64) -> Self {
        let stream = StreamId([0; 32]);
        Self { due_ms, stream }
    }
}

impl fmt::Display for DeadlineCursor {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}.{}", self.due_ms, self.stream)
    }
}

impl FromStr for DeadlineCursor {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let read = |(due_ms, stream): (&str, &str)| {
            let (due_ms, stream) = (due_ms.parse().ok()?, stream.parse().ok()?);
            Some(Self { due_ms, stream })
        };
        (text.split_once('.').and_then(read)).ok_or("a cursor is the `next` of an earlier page")
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct DeadlineQuery {
    /// The `next` of the page before.
    #[param(value_type = Option<String>)]
    pub cursor: Option<DeadlineCursor>,
    /// 50 by default. Those that fall due together in one session count as one.
    #[param(minimum = 1, maximum = 1000)]
    pub limit: Option<usize>,
}

/// Soonest first.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct DeadlinePage {
    pub deadlines: Vec<Deadline>,
    /// Null on the last page.
    #[schema(value_type = Option<String>)]
    pub next: Option<DeadlineCursor>,
}

/// Where the caller's notices go, and whether they arrive.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ContactStatus {
    /// False if the operator has set up no mail server.
    pub sends_mail: bool,
    pub email: Option<AddressStatus>,
    pub webhook: Option<AddressStatus>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AddressStatus {
    pub address: String,
    /// Notices that it has not taken yet.
    pub waiting: u64,
    /// Why notices do not reach it, in a sentence or two.
    pub problem: Option<String>,
}
