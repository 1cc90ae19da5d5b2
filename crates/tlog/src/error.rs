/// Why a proof, a key or a text was refused.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("malformed {what}: {why}")]
    Malformed { what: &'static str, why: String },
    #[error("entry {index} is not in a tree of {size} entries")]
    IndexOutOfRange { index: u64, size: u64 },
    #[error("a tree of {old} entries cannot grow into one of {new}")]
    Shrunk { old: u64, new: u64 },
    #[error("there is no proof from the empty tree to a larger one")]
    FromEmptyTree,
    #[error("the proof has {found} hashes where {expected} are needed")]
    ProofLength { expected: usize, found: usize },
    #[error("the proof leads to the root {found}, not to {expected}")]
    RootMismatch { expected: String, found: String },
    #[error("the store gave {found} of the {count} hashes from {start} at tile level {level}")]
    MissingNodes {
        level: u8,
        start: u64,
        count: usize,
        found: usize,
    },
    #[error("the checkpoint is of the log {found:?}, not of {expected:?}")]
    WrongOrigin { expected: String, found: String },
    #[error("the checkpoint is of {origin:?}, whose successor kept only its first {kept} entries")]
    Abandoned { origin: String, kept: u64 },
    #[error("the checkpoint has no signature by the key {key}")]
    Unsigned { key: String },
    #[error("the checkpoint's signature by the key {key} does not verify")]
    BadSignature { key: String },
    #[error("a multi-proof needs strictly increasing indices, but {index} follows {previous}")]
    UnorderedIndices { previous: u64, index: u64 },
    #[error("line {line} of the policy: {why}")]
    Policy { line: usize, why: String },
    #[error("the checkpoint is of the log {origin:?}, which the policy does not list")]
    UnlistedLog { origin: String },
    #[error("the checkpoint is cosigned by {cosigners:?}, short of the quorum {quorum:?}")]
    NoQuorum {
        quorum: String,
        cosigners: Vec<String>,
    },
    #[error("the COSE receipt is not a signature by {key} on a tree that has this entry")]
    BadReceipt { key: String },
    #[error("the witness answered {status}: {meaning}")]
    WitnessRefused { status: u16, meaning: &'static str },
}

impl Error {
    pub(crate) fn malformed(what: &'static str, why: impl ToString) -> Self {
        Self::Malformed {
            what,
            why: why.to_string(),
        }
    }

    /// Quotes the start of the offending text, escaped so that it is safe in a terminal.
    pub(crate) fn expected(what: &'static str, wanted: &str, found: &str) -> Self {
        /// Enough to recognise a line, and little enough for a log message.
        const QUOTED_CHARS: usize = 80;
        let found: String = found.chars().take(QUOTED_CHARS).collect();
        Self::malformed(what, format!("expected {wanted}, found {found:?}"))
    }
}
