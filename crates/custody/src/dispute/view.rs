//! A dispute as the API shows it: by DID, and with the entry that holds each text.

use counterfoil_session::{Ground, Side};
use counterfoil_statement::{Did, Digest, EntryIndex};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    message::{dispute::Remedy, exhibit::Exhibit},
    state::{
        dispute::{Arbiter, Authority, ComplaintStatus, Referral},
        file::SessionFile,
        requests::Notice,
    },
};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct DisputeView {
    /// A complaint is pending, so the session is on hold.
    pub open: bool,
    /// Oldest first.
    pub complaints: Vec<ComplaintView>,
    pub arbiter: Option<Arbiter>,
    /// Arbiters that one party has named and the other has not accepted.
    pub referrals: Vec<ReferralView>,
    /// Resolutions and settlements that only one party has signed.
    pub proposals: Vec<ProposalView>,
    /// The last one that counted.
    pub resolution: Option<ResolutionView>,
    pub exhibits: Vec<Exhibit>,
    /// Every entry in which a party, the arbiter, the operator or the ledger had its say, oldest first.
    #[serde(default)]
    pub history: Vec<EntryIndex>,
    /// The operator's notice that it will close the dispute. Either party's objection cancels it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub closing: Option<Notice>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ComplaintView {
    pub entry: EntryIndex,
    /// Of its message, for an answer to name it by.
    pub hash: Digest,
    pub time_ms: i64,
    pub by: Did,
    pub against: Did,
    pub ground: Ground,
    pub status: ComplaintStatus,
    pub answer: Option<EntryIndex>,
    /// Null while silence would not count against the accused.
    pub answer_by_ms: Option<i64>,
    /// When it lapses. Set while it is pending and the accused has signed nothing in the session.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lapses_ms: Option<i64>,
    /// Its message names no sender, and `by` may only have passed on the other party's complaint.
    pub doubtful: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ReferralView {
    pub entry: EntryIndex,
    pub by: Did,
    pub arbiter: Did,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ProposalView {
    pub entry: EntryIndex,
    pub by: Did,
    /// Null for a settlement.
    pub prevailing: Option<Did>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ResolutionView {
    pub entry: EntryIndex,
    pub by: Authority,
    /// Null if neither party does.
    pub prevailing: Option<Did>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remedy: Option<Remedy>,
}

/// Its signer's own text in a message of a dispute, whichever protocol's it is.
pub fn words(message: &serde_json::Value) -> Option<&str> {
    let members = ["text", "description", "notes", "resolution_notes"];
    members
        .into_iter()
        .find_map(|member| message[member].as_str())
}

impl DisputeView {
    pub fn of(session: &SessionFile) -> Option<Self> {
        let dispute = session.dispute.as_ref()?;
        let dids = [
            &session.parties.initiator,
            session.parties.responder.as_ref()?,
        ];
        let did = |side: Side| dids[side as usize].clone();
        let complaints = dispute.complaints().map(|(by, it)| ComplaintView {
            entry: it.entry,
            hash: it.hash,
            time_ms: it.time_ms,
            by: did(by),
            against: did(by.other()),
            ground: it.ground,
            status: it.status,
            answer: it.answer,
            answer_by_ms: it.answer_by.map(|it| it.due_ms),
            lapses_ms: (it.status.is_pending() && !session.signed[by.other() as usize])
                .then_some(it.proof_by.due_ms),
            doubtful: it.doubtful,
        });
        let mut complaints: Vec<_> = complaints.collect();
        complaints.sort_by_key(|it| it.entry);
        let referral = |by: Side| {
            let Referral { arbiter, entry, .. } = dispute.referrals[by as usize].clone()?;
            Some(ReferralView {
                entry,
                by: did(by),
                arbiter,
            })
        };
        let proposal = |by: Side| {
            dispute.proposals[by as usize].map(|it| ProposalView {
                entry: it.entry,
                by: did(by),
                prevailing: it.prevailing.map(did),
            })
        };
        Some(Self {
            open: dispute.is_open(),
            complaints,
            arbiter: dispute.arbiter.clone(),
            referrals: Side::BOTH.into_iter().filter_map(referral).collect(),
            proposals: Side::BOTH.into_iter().filter_map(proposal).collect(),
            resolution: dispute.resolution.clone().map(|(it, by)| ResolutionView {
                entry: it.entry,
                by,
                prevailing: it.prevailing.map(did),
                remedy: dispute.remedy.as_deref().map(|it| Remedy {
                    amount: it.money(),
                    ..it.clone()
                }),
            }),
            exhibits: dispute.exhibits.to_vec(),
            history: session.pleadings.to_vec(),
            closing: dispute.closing.map(|(at, it)| Notice::new(at, it.due_ms)),
        })
    }
}
