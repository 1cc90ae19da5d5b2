//! The ways in which an audit ends badly, and what can be shown to others for each.

use counterfoil_client::RemoteError;
use counterfoil_tlog::{Hash, Head};

/// A tree that the log's key has signed.
#[derive(Debug, Clone)]
pub struct Signed {
    pub head: Head,
    /// As it came, with any cosignatures.
    pub note: String,
    /// Where it is from, such as "the last checkpoint seen".
    pub source: String,
}

impl Signed {
    pub fn new(head: Head, note: String, source: &str) -> Self {
        let source = source.into();
        Self { head, note, source }
    }
}

#[derive(Debug, derive_more::From)]
pub enum Stop {
    /// Nothing is known to be wrong, and a later try may settle it.
    Undecided(String),
    /// What was served is wrong, but it is not signed, so a proxy may be to blame.
    Unsound(String),
    /// The ledger's own signatures show it.
    Proven(Misconduct),
    /// The monitor's own files or flags.
    #[from]
    Local(anyhow::Error),
}

#[derive(Debug)]
pub struct Misconduct {
    pub reason: String,
    /// Names and contents.
    pub files: Vec<(&'static str, String)>,
}

impl From<RemoteError> for Stop {
    fn from(error: RemoteError) -> Self {
        match error {
            RemoteError::TooLarge(_) => Self::Unsound(error.to_string()),
            _ => Self::Undecided(error.to_string()),
        }
    }
}

impl Stop {
    fn between(reason: String, smaller: &Signed, larger: &Signed) -> Misconduct {
        let files = vec![
            ("smaller.checkpoint", smaller.note.clone()),
            ("larger.checkpoint", larger.note.clone()),
        ];
        Misconduct { reason, files }
    }

    /// `path` proves that the tree of `larger` starts with `prefix`, which is not that of `smaller`.
    pub fn two_histories(smaller: &Signed, larger: &Signed, prefix: Head, path: &[Hash]) -> Self {
        let reason = format!(
            "two histories: {} ({} entries) and {} ({} entries) are both signed, and differ in the first {1}",
            smaller.source, smaller.head.size, larger.source, larger.head.size
        );
        let path: String = path.iter().map(|hash| format!("{hash}\n")).collect();
        let proof = format!("{}\n{}\n{path}", prefix.size, prefix.root);
        let mut misconduct = Self::between(reason, smaller, larger);
        misconduct.files.push(("prefix.proof", proof));
        Self::Proven(misconduct)
    }

    pub fn rolled_back(newest: &Signed, earlier: &Signed) -> Self {
        let reason = format!(
            "the log was rolled back: it now has {} entries, and {} has {}",
            newest.head.size, earlier.source, earlier.head.size
        );
        Self::Proven(Self::between(reason, newest, earlier))
    }
}
