//! What each family of rules concludes, before it is completed into a ruling.

use counterfoil_statement::{
    Attribution, Did, Digest, Effect, EntryIndex, Finding, Place, StreamId, Verdict, limits,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::phase::SessionState;

/// Why an authentic statement adds no entry.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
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
    /// The sentence names no entry, since the erased agent may be a stranger to the signer.
    #[error("the {0} was erased, and nothing more is recorded of it")]
    Erased(Erased),
}

/// Why a statement does not get into the stream that it was meant for.
#[derive(Debug, derive_more::From)]
pub enum Exclusion {
    /// It is recorded, as refused, in its signer's own stream.
    Refused(Finding),
    Unrecorded(Unrecorded),
}

pub type Judged = Result<Judgement, Exclusion>;

pub fn refuse<T, E: From<Finding>>(code: &'static str, detail: impl Into<String>) -> Result<T, E> {
    Err(Finding::new(code, detail).into())
}

/// Refuses a message that is well formed and still cannot be used.
pub fn invalid<T, E: From<Finding>>(detail: impl Into<String>) -> Result<T, E> {
    refuse("INVALID_REQUEST", detail)
}

/// Fails if `message` is among the `earlier` ones, each of which comes with its entry.
pub fn check_repeat(
    message: Digest,
    earlier: impl IntoIterator<Item = (Digest, EntryIndex)>,
) -> Result<(), Unrecorded> {
    let same = earlier.into_iter().find(|(said, _)| *said == message);
    same.map_or(Ok(()), |(_, entry)| Err(Unrecorded::Repeat(entry)))
}

/// For a statement that only its signer's own word could give any effect.
pub fn not_own_word() -> Finding {
    let detail = "A message of this type counts only as its signer's own word, and its voice says that it is not.";
    Finding::new("NOT_OWN_WORD", detail)
}

#[derive(Debug, Clone)]
pub struct Judgement {
    pub stream: StreamId,
    pub verdict: Verdict,
    pub effect: Effect,
    pub findings: Vec<Finding>,
    pub state: Option<SessionState>,
    pub author: Option<Did>,
    /// The party for which an officer speaks.
    pub speaks_for: Option<Did>,
    pub attribution: Attribution,
    pub refers: Option<EntryIndex>,
    /// What a refused message is to wait for.
    pub awaits: Option<Place>,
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
            speaks_for: None,
            attribution: Attribution::Signed,
            refers: None,
            awaits: None,
        }
    }

    /// The cause comes first among the findings.
    pub fn refuse(mut self, mut cause: Finding) -> Self {
        self.awaits = cause.awaits.take();
        self.findings.insert(0, cause);
        Self {
            verdict: Verdict::Refused,
            effect: Effect::None,
            refers: None,
            ..self
        }
    }

    pub fn noting(mut self, findings: impl IntoIterator<Item = Finding>) -> Self {
        self.findings.extend(findings);
        self
    }

    /// Refuses for the error, or else records the finding, if there is one.
    pub fn unless(self, checked: Result<Option<Finding>, Finding>) -> Self {
        match checked {
            Ok(finding) => self.noting(finding),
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
