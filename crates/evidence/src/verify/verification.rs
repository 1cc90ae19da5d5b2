//! What a verifier says of a file that passed.

use std::{
    io::{self, Write},
    sync::Arc,
};

use counterfoil_statement::SessionKey;
use serde::Serialize;

use crate::{Ending, NO_FRESH_CUT_OFF, manifest::Hashing, text::clock};

/// A file that passed every check. Its text comes in part from the file, and is not escaped.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Verification {
    /// `bundle`, `compliance export`, `receipt`, `signed answer` or `record`.
    pub kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<SessionKey>,
    /// False for a bundle or an export that was made while its ledger could not write, and so may be incomplete.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fresh_cut_off: Option<bool>,
    /// What the file shows, as labels and values.
    pub facts: Vec<(&'static str, String)>,
    pub checked: Vec<String>,
    /// What no check could establish.
    pub on_trust: Vec<String>,
    /// Only a bundle or an export has one.
    #[serde(skip)]
    pub report: Option<Report>,
    /// The files that a file manager has added to a zip, which are no part of the evidence.
    #[serde(skip)]
    pub passed_over: Vec<String>,
}

pub(super) type Render = dyn Fn(&mut dyn Write) -> io::Result<()> + Send + Sync;

/// The report that a file's entries yield, by this release's renderer.
#[derive(Clone)]
pub struct Report {
    pub(super) render: Arc<Render>,
    pub(super) hash: String,
    /// False if the file's own wording is an older renderer's, and so is unchecked.
    pub enclosed: bool,
}

impl std::fmt::Debug for Report {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the report {}", self.hash)
    }
}

impl Report {
    /// Renders the page anew, since it may be larger than memory.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        (self.render)(out)
    }

    /// Whether `file` is this very page.
    pub fn is(&self, mut file: impl io::Read) -> bool {
        let mut hashing = Hashing::new(io::sink());
        io::copy(&mut file, &mut hashing).is_ok() && hashing.finish().0 == self.hash
    }
}

impl Verification {
    pub(super) fn of(kind: &'static str) -> Self {
        Self {
            kind,
            ..Self::default()
        }
    }

    pub(super) fn fact(&mut self, label: &'static str, value: impl ToString) {
        self.facts.push((label, value.to_string()));
    }

    pub(super) fn cut_off(&mut self, ending: &Ending) {
        let (time, last) = (clock(ending.time_ms), ending.last);
        self.fresh_cut_off = Some(ending.is_logged());
        if ending.is_logged() {
            self.fact("Cut-off", format!("{time}, entry {last}"));
        } else {
            self.fact(
                "Cut-off",
                format!(
                    "NONE LOGGED. Made at {time}, from a checkpoint that ends with entry {last}"
                ),
            );
            self.trust(format!("No fresh cut-off. {NO_FRESH_CUT_OFF}"));
        }
    }

    pub(super) fn check(&mut self, sentence: impl Into<String>) {
        self.checked.push(sentence.into());
    }

    pub(super) fn trust(&mut self, sentence: impl Into<String>) {
        self.on_trust.push(sentence.into());
    }
}
