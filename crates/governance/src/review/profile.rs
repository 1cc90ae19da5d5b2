//! What one party puts forward at the opening of a session, in words that all protocols share.

use std::collections::BTreeSet;

use counterfoil_session::Version;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SecurityProfile {
    /// As written. A request lists those it would take, and an answer the one it chose.
    /// With none that can be read, it meets no floor. An answer with none takes the request's best.
    pub versions: Vec<String>,
    /// Of the data. An answer is held to the request's as well as its own.
    pub classification: Option<String>,
    /// Safeguards such as `redaction.pii`. `None` if the message has no way to state any.
    pub capabilities: Option<BTreeSet<String>>,
    /// The names in ACNBP's protocolExtension: its members, and those in its `extensions`.
    /// Leave out `version`, `extensions` and `compatibility` themselves.
    pub extensions: Vec<String>,
}

impl SecurityProfile {
    pub fn at(version: &str) -> Self {
        Self {
            versions: vec![version.to_owned()],
            ..Self::default()
        }
    }

    pub fn best(&self) -> Option<Version> {
        self.versions.iter().filter_map(|it| it.parse().ok()).max()
    }

    /// The capabilities that `request` asked for and this answer leaves out.
    pub fn dropped<'a>(&'a self, request: &'a Self) -> impl Iterator<Item = &'a String> {
        let asked = request.capabilities.iter().flatten();
        let kept = self.capabilities.as_ref();
        asked.filter(move |name| kept.is_some_and(|kept| !kept.contains(*name)))
    }
}
