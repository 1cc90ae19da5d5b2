//! What each family of rules concludes, before it is completed into a ruling.

use counterfoil_statement::{
    Attribution, Did, Effect, EntryIndex, Finding, StreamId, Verdict, limits,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::phase::SessionState;

/// Why an authentic statement adds no entry.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error, serde::Serialize, serde::Deserialize)]
pub enum Unrecorded {
    #[error("its signer has already deposited this message, in entry {0}")]
    Repeat(EntryIndex),
    #[error(
        "{0} is not enrolled, so it may only answer in a session that another has opened with it"
    )]
    NotEnrolled(Did),
    #[error(
        "the signer has reached the limit of {} statements in one session",
        limits::STATEMENTS_PER_SESSION
    )]
    SessionFull,
    #[error("the {0} was erased in entry {1}, and nothing more is recorded of it")]
    Erased(Erased, EntryIndex),
}

/// The inner error keeps a statement out of the stream that it was meant for. It is then recorded,
/// as refused, in its signer's own.
pub type Judged = Result<Result<Judgement, Finding>, Unrecorded>;

#[derive(Debug, Clone)]
pub struct Judgement {
    pub stream: StreamId,
    pub verdict: Verdict,
    pub effect: Effect,
    pub findings: Vec<Finding>,
    pub state: Option<SessionState>,
    pub author: Option<Did>,
    pub attribution: Attribution,
    pub refers: Option<EntryIndex>,
}

impl Judgement {
    pub fn accept(stream: StreamId) -> Self {
        Self {
            stream,
            verdict: Verdict::Accepted,
            effect: Effect::Applies,
            findings: Vec::new(),
            state: None,
            author: None,
            attribution: Attribution::Signed,
            refers: None,
        }
    }

    /// The cause comes first among the findings.
    pub fn refuse(mut self, cause: Finding) -> Self {
        self.findings.insert(0, cause);
        Self {
            verdict: Verdict::Refused,
            effect: Effect::None,
            refers: None,
            ..self
        }
    }

    /// Refuses for the error, or else records the finding, if there is one.
    pub fn unless(mut self, checked: Result<Option<Finding>, Finding>) -> Self {
        match checked {
            Ok(finding) => {
                self.findings.extend(finding);
                self
            }
            Err(cause) => self.refuse(cause),
        }
    }

    /// An officer's act is filed under the party that it is for, which has not signed it.
    pub fn on_behalf(mut self, party: Option<Did>, signer: &Did) -> Self {
        self.author = party.filter(|party| party != signer);
        if self.author.is_some() {
            self.attribution = Attribution::Asserted;
        }
        self
    }

    pub fn leaving(self, state: SessionState) -> Self {
        let state = Some(state);
        Self { state, ..self }
    }
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, ToSchema, strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Erased {
    Session,
    Agent,
}
