//! Why evidence was not verified. Each message is a sentence for an arbiter.

use std::io;

use counterfoil_rules::{LATEST_RULES, Unreplayable};
use counterfoil_session::Unverified;
use counterfoil_statement::{BrokenChain, Did, EntryIndex, KeyId, ReceiptError, SessionKey};

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// The file is not what it claims to be, or its ledger has misbehaved.
    #[error(transparent)]
    Refused(Refusal),
    /// Nothing was found wrong, but something could not be checked.
    #[error(transparent)]
    Undecided(#[from] Doubt),
    #[error("a {0} is verified against its ledger's key, and none was given")]
    NoKey(&'static str),
    #[error("{given} cannot be checked against a {file}")]
    NotApplicable {
        given: &'static str,
        file: &'static str,
    },
}

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    /// No fault of the evidence, so a verifier is left in doubt.
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it is not a bundle, an export, a receipt or a deal's record: {0}")]
    Unrecognised(String),
    #[error("the zip is unsound: {0}")]
    Archive(String),
    #[error("the zip's member {0:?} is not a plain file inside the archive")]
    Path(String),
    #[error("the zip is past the limit of {0}")]
    Limit(String),
    #[error(
        "it is version {found} of {format:?}, and this release reads up to version {known} of {wanted:?}"
    )]
    Format {
        format: String,
        found: u64,
        wanted: &'static str,
        known: u64,
    },
    #[error("{0} is missing")]
    Missing(String),
    #[error("{0:?} has been added: it is no part of the evidence")]
    Extra(String),
    #[error("{0} has been changed: its hash is not the one in the manifest")]
    Changed(String),
    #[error("{member} cannot be read: {cause}")]
    Malformed { member: String, cause: String },
    #[error("manifest.jws is not the ledger's signature of manifest.json: {0}")]
    Unsigned(String),
    #[error("the checkpoint does not meet the given key or policy: {}{}", .0, rotation_hint(.0))]
    Checkpoint(counterfoil_tlog::Error),
    #[error("the checkpoint's key is not one that this log's own entries name")]
    ForeignKey,
    #[error("the entries are not those of the checkpoint's tree: {0}")]
    Inclusion(counterfoil_tlog::Error),
    #[error("the time-stamp fails: {0}")]
    Timestamp(counterfoil_tlog::TimestampError),
    #[error("it does not begin with the log's genesis")]
    NoGenesis,
    #[error("the upgrade in entry {0} misstates the log's genesis")]
    OtherGenesis(EntryIndex),
    #[error("entry {0} does not restate entry {1} truly, or in its place")]
    Misstated(EntryIndex, EntryIndex),
    #[error("it has no sound proof of the streams of {0}")]
    Unproven(String),
    #[error(
        "the stream {0} is not the one that its subject has, so the ledger may keep two for it"
    )]
    SecondStream(SessionKey),
    #[error("it does not end with a cut-off, so later entries may have been left out")]
    NoCutOff,
    #[error(
        "entry {} is at position {} of its stream, where {} is due: an entry is left out or doubled",
        .0.index, .0.position, .0.due
    )]
    Gap(BrokenChain),
    #[error("entry {0} does not link to the entry before it in its stream")]
    Unlinked(EntryIndex),
    #[error("entry {0} is dated before an earlier entry")]
    Backdated(EntryIndex),
    #[error("entry {0} is of a stream that the cut-off does not name")]
    Foreign(EntryIndex),
    #[error("the statement of entry {0} is withheld, though it has to be shown")]
    Withheld(EntryIndex),
    #[error("the rulings rest on the standing of {0}, whose stream is left out")]
    AgentLeftOut(Did),
    #[error("entry {0} does not belong where it is in this export")]
    OutOfScope(EntryIndex),
    #[error("session {0} is not one of these agents', or has no entry in the period")]
    ForeignSession(SessionKey),
    #[error("{0} is not one of those that the export was asked for")]
    Stranger(Did),
    #[error("the session that begins with entry {0} is doubled or out of order")]
    Doubled(EntryIndex),
    #[error("it claims to leave out the terms, but shows the statement of entry {0}")]
    Disclosed(EntryIndex),
    #[error("the statement of entry {0} is not authentic: {1}")]
    Unauthentic(EntryIndex, String),
    #[error("replaying the rules gives another result: {}", .0.join("; "))]
    Disagreement(Vec<String>),
    #[error(
        "entry {index} was judged under version {found} of the rules, though version {in_force} was in force"
    )]
    OtherRules {
        index: EntryIndex,
        found: u32,
        in_force: u32,
    },
    #[error(
        "its report is of version {found}, and the rules in force at its cut-off allow none older than version {oldest}"
    )]
    OldRenderer { found: u32, oldest: u32 },
    #[error("{0} is not the one that the entries yield")]
    NotDerived(String),
    #[error("{0} is not the file that entry {1} commits to")]
    OtherExhibit(String, EntryIndex),
    #[error("the given DID document has another key for {0} than the one that the ledger used")]
    OtherKey(Box<KeyId>),
    #[error("{}{}", .0, if let ReceiptError::Proof(cause) = .0 { rotation_hint(cause) } else { "" })]
    Receipt(#[from] ReceiptError),
    #[error("the receipt's statement is not soundly signed: {0}")]
    ReceiptStatement(String),
    #[error(transparent)]
    Seal(counterfoil_statement::SealError),
    #[error("the record fails with {0}")]
    Record(Unverified),
    #[error("the ledger has signed two histories: {0}")]
    TwoHistories(String),
    #[error("the ledger has forked a stream: entry {} takes position {} out of turn", .0.index, .0.position)]
    Forked(BrokenChain),
    #[error("the ledger has left out entry {0}, which it took in before the cut-off")]
    LeftOut(EntryIndex),
    #[error(
        "the ledger gave a receipt for entry {0} and lost it when its log ended, and the bundle \
         does not show it deposited again"
    )]
    Lost(EntryIndex),
    #[error(
        "the ledger has filed entry {0}, a party's statement in this session, in another stream"
    )]
    Misfiled(EntryIndex),
}

#[derive(Debug, thiserror::Error)]
pub enum Doubt {
    #[error(
        "entry {index} was judged under version {found} of the rules, and this release knows none after version {LATEST_RULES}"
    )]
    Rules { index: EntryIndex, found: u32 },
    #[error("its report is of version {found}, and this release renders version {known}")]
    Report { found: u32, known: u32 },
    #[error(
        "no given DID document lists the key {0}; if that key has been retired, give the document of that time too"
    )]
    KeyNotListed(Box<KeyId>),
    #[error(transparent)]
    Record(Unverified),
    #[error("a given DID document cannot be used: {0}")]
    Document(String),
    #[error("the given receipt for entry {0} proves nothing: {1}")]
    Receipt(EntryIndex, String),
    #[error("the tiles cannot be used: {0}")]
    Tiles(String),
    #[error(
        "the receipt is sound, but receipts never wait for witnesses, and {0}; a bundle carries cosignatures"
    )]
    Unwitnessed(counterfoil_tlog::Error),
    #[error("time-stamp roots were given, but the file carries no time-stamp")]
    NoTimestamp,
    #[error("the zip holds both {0:?} and {1:?}: zip each bundle or export by itself")]
    Several(String, String),
    #[error("the zip holds no evidence but the zip {0:?}: take that out, and verify it")]
    Nested(String),
    #[error("the zip's member {0:?} is {1}: unpack the zip, and zip it again in the ordinary way")]
    Unreadable(String, &'static str),
    #[error(
        "it could not be read, or the temporary folder (TMPDIR) cannot take its statements: {0}"
    )]
    Io(io::Error),
}

/// Sound evidence from before or after a change of the log's key fails in just this way.
fn rotation_hint(cause: &counterfoil_tlog::Error) -> &'static str {
    match cause {
        counterfoil_tlog::Error::Unsigned { .. } => {
            "; if the log has changed its key, give the key of that time, which its operator has"
        }
        _ => "",
    }
}

impl Refusal {
    pub(crate) fn malformed(member: impl Into<String>, cause: impl ToString) -> Self {
        let (member, cause) = (member.into(), cause.to_string());
        Self::Malformed { member, cause }
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Io(cause) => Doubt::Io(cause).into(),
            refusal => Self::Refused(refusal),
        }
    }
}

impl From<Refusal> for io::Error {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Io(cause) => cause,
            refusal => Self::other(refusal),
        }
    }
}

impl From<BrokenChain> for Refusal {
    fn from(broken: BrokenChain) -> Self {
        match broken.position == broken.due {
            true => Self::Unlinked(broken.index),
            false => Self::Gap(broken),
        }
    }
}

impl From<Unreplayable> for Refusal {
    fn from(error: Unreplayable) -> Self {
        Self::Disagreement(vec![error.to_string()])
    }
}
