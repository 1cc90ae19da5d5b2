//! What a party may say in a session of any protocol, in any state.

use std::sync::Arc;

use counterfoil_session::{Event, messages};
use counterfoil_statement::{Digest, EntryIndex};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::message::{
    dispute::{Answer, Complain, Refer, Remark, Remedy, Resolve, Settle},
    exhibit::Tender,
    grant::{Give, Revoke},
};

messages! {
    #[derive(Serialize)]
    #[serde(tag = "type", rename_all = "snake_case")]
    pub enum Aside by "type" {
        "objection" => Objection(Objection),
        "complaint" => Complaint(Complain),
        "complaint_answer" => ComplaintAnswer(Answer),
        "complaint_withdrawal" => ComplaintWithdrawal(Remark),
        "exhibit" => Exhibit(Tender),
        "referral" => Referral(Refer),
        "referral_acceptance" => ReferralAcceptance(Refer),
        "resolution" => Resolution(Resolve),
        "settlement" => Settlement(Settle),
        "grant" => Grant(Give),
        "grant_revocation" => GrantRevocation(Revoke),
    }
}

impl Aside {
    pub fn to_value(&self) -> serde_json::Value {
        serde_json::json!(self)
    }

    /// The reasons and the remedy of a resolution or a settlement.
    pub fn ending(&self) -> Option<(&str, Option<&Remedy>)> {
        match self {
            Self::Resolution(Resolve { text, remedy, .. })
            | Self::Settlement(Settle { text, remedy }) => Some((text, remedy.as_deref())),
            _ => None,
        }
    }

    pub fn remedy(&self) -> Option<&Remedy> {
        self.ending()?.1
    }
}

/// A party's answer to what the other has deposited. It is kept beside the deal and changes nothing in it.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Objection {
    pub text: String,
    /// The hash of the message objected to, if it is not the whole session. A successor log does not change it.
    #[serde(
        default,
        skip_serializing_if = "Option::is_none",
        with = "serde_with::As::<serde_with::DefaultOnError>"
    )]
    #[schemars(with = "Option<Digest>")]
    pub message_hash: Option<Digest>,
    /// Or its entry.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub entry: Option<EntryIndex>,
}

/// A message in a session.
#[derive(Debug, Clone)]
pub enum SessionMessage {
    /// A step of the session's own protocol.
    Deal(Arc<dyn Event>),
    Aside(Aside),
}
