//! Entries as the API shows them.

use base64::{Engine, prelude::BASE64_STANDARD};
use counterfoil_statement::{
    Attribution, Did, Effect, Entry, EntryIndex, Finding, Statement, Verdict, Voice,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{authorisation::Spokesperson, describe::Line};

#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct EntryView {
    pub index: EntryIndex,
    pub position: u64,
    /// Arrival, in milliseconds since 1970.
    pub time_ms: i64,
    #[serde(rename = "type")]
    pub kind: String,
    /// Who deposited it.
    pub signer: Did,
    /// Whose message it is.
    pub author: Did,
    /// Set if the signer is an officer who speaks for a party.
    pub officer: Option<Spokesperson>,
    pub voice: Option<Voice>,
    pub attribution: Attribution,
    pub verdict: Verdict,
    /// It was refused only for want of an earlier message.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub waiting: bool,
    /// The entry in which this same statement was waiting.
    pub taken_up: Option<EntryIndex>,
    pub effect: Effect,
    pub refers: Option<EntryIndex>,
    pub findings: Vec<Finding>,
    pub state: Option<String>,
    pub message: Value,
    pub description: Line,
    /// The message is the other party's confidential one. Of it there is only its type, and no statement.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub withheld: bool,
    /// The JWS, byte for byte.
    pub statement: String,
    /// CBOR, in base64.
    pub leaf: String,
    /// CBOR, in base64.
    pub ruling: String,
}

impl EntryView {
    /// With an empty description, which takes a parse of the message.
    pub fn new(entry: &Entry, statement: &Statement) -> Self {
        let ruling = entry.ruling.clone();
        Self {
            index: entry.index,
            position: entry.leaf.position,
            time_ms: ruling.time_ms,
            author: ruling.author().clone(),
            officer: Spokesperson::of(statement, &ruling),
            kind: ruling.kind,
            signer: ruling.signer,
            attribution: ruling.attribution,
            verdict: ruling.verdict,
            voice: ruling.voice,
            waiting: ruling.waiting,
            taken_up: ruling.taken_up,
            effect: ruling.effect,
            refers: ruling.refers,
            findings: ruling.findings,
            state: ruling.state,
            message: statement.message().clone(),
            description: Line::default(),
            withheld: false,
            statement: statement.jws().as_str().to_owned(),
            leaf: BASE64_STANDARD.encode(entry.leaf_bytes()),
            ruling: BASE64_STANDARD.encode(entry.ruling_bytes()),
        }
    }

    /// For a reader who may have only its leaf and its ruling.
    pub fn withhold(self) -> Self {
        Self {
            message: serde_json::json!({"type": self.kind}),
            description: Line::withheld(),
            statement: String::new(),
            withheld: true,
            ..self
        }
    }
}

/// Oldest first.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct EntryPage {
    pub entries: Vec<EntryView>,
    /// The `from` of the next page, or null on the last.
    pub next: Option<u64>,
}
