//! An ACNBP binding as disputes and outcomes see it.

use counterfoil_session::{DealRole, Ground, Meaning, Side, SignedDeal};

use crate::{
    message::{AbortReason, Role},
    negotiation::Negotiation,
};

impl Negotiation {
    pub(crate) fn as_signed_deal(&self) -> Option<SignedDeal> {
        let chain = self.binding()?;
        Some(SignedDeal {
            identity: chain.confirmation.head.digest,
            provider: Some(Side::Responder),
            capability: Some(chain.confirmation.capability.clone()),
            arbiter: self.arbiter().cloned(),
            overtaken: None,
        })
    }

    /// A decision speaks once, when it and its binding are both signed, whichever came last.
    pub(crate) fn decision_meaning(&self) -> Option<(Side, Meaning)> {
        let decision = self.signed_decision().filter(|_| !self.updated)?;
        let by = decision.by;
        let Some(reason) = decision.abort else {
            return Some((by.side(), Meaning::Commit));
        };
        // Whoever offers to pay, or reports that its own work failed, blames nobody else.
        let pays = decision
            .compensation
            .as_ref()
            .is_some_and(|it| it.payer == by);
        let ground = match (reason, by) {
            _ if pays => return None,
            (AbortReason::Cancelled, _)
            | (AbortReason::Failure | AbortReason::Quality, Role::Provider) => return None,
            (AbortReason::Failure, _) => Ground::NonDelivery,
            (AbortReason::Quality, _) => Ground::Quality,
            (AbortReason::Deadline, _) => Ground::Deadline,
            (AbortReason::Security, _) => Ground::Security,
        };
        let role = match by {
            Role::Requester => DealRole::Requester,
            Role::Provider => DealRole::Provider,
        };
        let notice = None;
        Some((
            by.side(),
            Meaning::Complaint {
                role,
                ground,
                notice,
            },
        ))
    }
}
