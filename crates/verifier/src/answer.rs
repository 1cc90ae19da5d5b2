//! What the page shows. Its text is escaped as the command's is.

use counterfoil_verdict::{Outcome, Verdict, plain};
use serde::Serialize;

#[derive(Default, Serialize)]
pub struct Answer {
    /// `None` if nothing was judged.
    outcome: Option<Outcome>,
    qualified: bool,
    headline: String,
    warnings: Vec<String>,
    facts: Vec<(&'static str, String)>,
    /// Each list of sentences, after its heading.
    checked: (&'static str, Vec<String>),
    on_trust: (&'static str, Vec<String>),
    note: Option<String>,
}

impl Answer {
    pub fn of(verdict: &Verdict) -> Self {
        let all = |sentences: &[String]| sentences.iter().map(|it| plain(it)).collect();
        let facts = verdict.facts.iter();
        Self {
            outcome: Some(verdict.outcome),
            qualified: verdict.qualified,
            headline: plain(&verdict.headline),
            warnings: all(&verdict.warnings),
            facts: facts.map(|(label, it)| (*label, plain(it))).collect(),
            checked: (Verdict::CHECKED, all(&verdict.checked)),
            on_trust: (Verdict::ON_TRUST, all(&verdict.on_trust)),
            note: verdict.note.as_deref().map(plain),
        }
    }

    /// The causes below the error are a parser's, and mean nothing to the page's reader.
    pub fn unusable(error: &anyhow::Error) -> Self {
        Self {
            headline: plain(&format!("Not checked: {error}")),
            ..Self::default()
        }
    }
}
