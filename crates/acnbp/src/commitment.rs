//! Step 10: the ledger's own statement of how a binding ended.

use counterfoil_session::{Line, Note, messages};
use counterfoil_statement::{Digest, EntryIndex, SessionKey};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    message::{AbortReason, Role},
    negotiation::Negotiation,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Committed,
    Aborted,
}

/// A signed decision on a binding that both parties signed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Conclusion {
    pub outcome: Outcome,
    /// Who decided. An abort is that party's word, not a finding of fault.
    pub by: Role,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<AbortReason>,
    /// The first deposit of the decision.
    pub entry: EntryIndex,
}

/// The ledger states that an ACNBP binding was committed or aborted.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CommitmentUpdate {
    pub session: SessionKey,
    /// The hash of the binding when it ended.
    pub binding: Digest,
    pub decision: Conclusion,
}

impl Negotiation {
    /// `None` while the binding or the decision is only asserted.
    pub fn conclusion(&self) -> Option<Conclusion> {
        let decision = self.signed_decision()?;
        Some(Conclusion {
            outcome: decision
                .abort
                .map_or(Outcome::Committed, |_| Outcome::Aborted),
            by: decision.by,
            reason: decision.abort,
            entry: decision.head.entry,
        })
    }
}

messages! {
    #[derive(Serialize)]
    #[serde(tag = "type", rename_all = "snake_case")]
    pub enum LedgerNote by "type" {
        "commitment_update" => CommitmentUpdate(CommitmentUpdate),
    }
}

impl Note for LedgerNote {
    fn session(&self) -> SessionKey {
        let Self::CommitmentUpdate(update) = self;
        update.session
    }

    fn describe(&self) -> Line {
        Line::new("Closing note", "noted how the binding ended")
    }
}
