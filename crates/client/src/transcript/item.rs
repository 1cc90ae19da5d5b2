//! One A2CN message of a transcript: its kind, and the members that place it.

use counterfoil_statement::{Did, Digest};
use itertools::chain;
use serde_json::Value;

use super::placement::{Reason, Source};

/// In the order of a session's life.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Invitation,
    InvitationAnswer,
    Init,
    Ack,
    Reject,
    Act,
    Approval,
    /// A timeout, or a type that the ledger will have to rule on.
    Other,
    Record,
    Delivery,
    DeliveryAnswer,
    Dispute,
    Resolution,
}

#[derive(Debug)]
pub(super) struct Item {
    pub source: Source,
    /// The source, step by step: folders, file, line and members.
    pub steps: Vec<String>,
    pub kind: Kind,
    pub message: Value,
    /// Equal for copies of one message.
    pub digest: Digest,
}

impl Kind {
    pub fn of(value: &Value) -> Option<Self> {
        if value["artifact_type"] == "ApprovalReceipt" {
            return Some(Self::Approval);
        }
        let record_type = value["record_type"].as_str().unwrap_or_default();
        if record_type.starts_with("a2cn_") {
            return Some(Self::Record);
        }
        Some(match value["message_type"].as_str()? {
            "session_invitation" => Self::Invitation,
            "invitation_acceptance" | "invitation_decline" => Self::InvitationAnswer,
            "session_init" => Self::Init,
            "session_ack" => Self::Ack,
            "session_reject" => Self::Reject,
            "offer" | "counteroffer" | "acceptance" | "rejection" | "withdrawal" => Self::Act,
            "delivery_notice" => Self::Delivery,
            "delivery_acknowledged" => Self::DeliveryAnswer,
            "dispute_notice" => Self::Dispute,
            "dispute_resolved" => Self::Resolution,
            _ => Self::Other,
        })
    }
}

impl Item {
    pub fn new(source: Source, kind: Kind, message: Value) -> Self {
        let folders = source.file.iter().map(|step| step.to_string_lossy().into());
        let members = source.pointer.split('/').skip(1).map(Into::into);
        Self {
            steps: chain!(folders, [source.line.to_string()], members).collect(),
            digest: Digest::of_json(&message),
            source,
            kind,
            message,
        }
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.message[name].as_str()
    }

    pub fn required(&self, name: &'static str) -> Result<&str, Reason> {
        self.text(name).ok_or(Reason::Missing(name))
    }

    /// `path` is member names between dots.
    pub fn did(&self, path: &'static str) -> Result<Did, Reason> {
        let names = path.split('.');
        let member = names.fold(&self.message, |value, name| &value[name]);
        let did = member.as_str().and_then(|text| text.parse().ok());
        did.ok_or(Reason::Missing(path))
    }

    /// The id in an approval receipt's reference of this type.
    pub fn reference(&self, kind: &str) -> Option<&str> {
        let mut references = self.message["references"].as_array()?.iter();
        references.find(|reference| reference["type"] == kind)?["id"].as_str()
    }

    pub fn session_id(&self) -> Result<&str, Reason> {
        if self.kind != Kind::Approval {
            return self.required("session_id");
        }
        let id = self.reference("negotiation_session");
        let id = id.ok_or(Reason::Missing("reference to a negotiation_session"))?;
        Ok(id.strip_prefix("a2cn:session:").unwrap_or(id))
    }
}
