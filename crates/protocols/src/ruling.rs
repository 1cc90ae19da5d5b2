//! What each family of rules concludes, before it is completed into a ruling.

use counterfoil_statement::{
    Attribution, Did, Effect, EntryIndex, Finding, Ruling, StreamId, Verdict, limits,
};

use crate::{Reading, session::SessionState};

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
    Erased(crate::retention::Erased, EntryIndex),
}

#[derive(Debug, Clone)]
pub(crate) struct Judgement {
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

    pub fn into_ruling(
        self,
        reading: &Reading,
        (rules, policy, documents): (u32, EntryIndex, Vec<EntryIndex>),
        time_ms: i64,
        salt: [u8; 32],
    ) -> Ruling {
        let statement = &reading.statement;
        Ruling {
            salt,
            kind: reading.kind().into(),
            rules,
            state: self.state.map(|state| state.as_str().into()),
            author: self.author.filter(|author| author != statement.signer()),
            effect: self.effect,
            policy,
            refers: self.refers,
            signer: statement.signer().clone(),
            time_ms,
            verdict: self.verdict,
            findings: self.findings,
            protocol: statement.protocol(),
            documents,
            statement: statement.digest(),
            attribution: self.attribution,
        }
    }
}
