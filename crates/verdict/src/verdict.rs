//! The result of verifying evidence: what it shows, what was checked, and what is still on trust.

use counterfoil_evidence::{Failure, NO_FRESH_CUT_OFF, Verification};
use serde::Serialize;

const UNCHECKED: &str = "The report and any tables inside the file are an older release's, and their wording is UNCHECKED.";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Verified,
    Refused,
    Undecided,
}

impl Outcome {
    /// `None` if the fault is in what was given beside the file, so that nothing was judged.
    pub fn of(failure: &Failure) -> Option<Self> {
        match failure {
            Failure::Refused(_) => Some(Self::Refused),
            Failure::Undecided(_) => Some(Self::Undecided),
            Failure::NoKey(_) | Failure::NotApplicable { .. } => None,
        }
    }
}

/// Its text comes in part from the file, so it is shown through [`crate::plain`].
#[derive(Debug, Clone)]
pub struct Verdict {
    pub outcome: Outcome,
    /// Verified, but the file may be incomplete.
    pub qualified: bool,
    pub headline: String,
    pub warnings: Vec<String>,
    pub facts: Vec<(&'static str, String)>,
    pub checked: Vec<String>,
    pub on_trust: Vec<String>,
    /// A remark that changes nothing of the verdict.
    pub note: Option<String>,
}

pub fn no_cut_off_warning() -> String {
    format!("NO FRESH CUT-OFF. {NO_FRESH_CUT_OFF}")
}

impl Verdict {
    pub const CHECKED: &str = "Checked";
    pub const ON_TRUST: &str = "Still taken on trust";

    pub fn verified(said: &Verification) -> Self {
        let qualified = said.fresh_cut_off == Some(false);
        let unchecked = said.report.as_ref().is_some_and(|it| !it.enclosed);
        let warnings = [
            qualified.then(no_cut_off_warning),
            unchecked.then(|| UNCHECKED.into()),
        ];
        let count = said.passed_over.len();
        Self {
            outcome: Outcome::Verified,
            qualified,
            headline: match qualified {
                true => format!("Verified as far as it goes: a {}", said.kind),
                false => format!("Verified: a {}", said.kind),
            },
            warnings: warnings.into_iter().flatten().collect(),
            facts: said.facts.clone(),
            checked: said.checked.clone(),
            on_trust: said.on_trust.clone(),
            note: said.passed_over.first().map(|first| format!(
                "Files that macOS or Windows added are no evidence, and were passed over: {count}, such as {first:?}."
            )),
        }
    }

    /// Says why the evidence is refused, or else undecided.
    pub fn failed(outcome: Outcome, reason: &str) -> Self {
        Self {
            outcome,
            qualified: false,
            headline: match outcome {
                Outcome::Refused => format!("Refused: {reason}"),
                _ => format!("Undecided: {reason}"),
            },
            warnings: Vec::new(),
            facts: Vec::new(),
            checked: Vec::new(),
            on_trust: Vec::new(),
            note: None,
        }
    }
}
