//! Whether an approval receipt releases the act that waits for it.

use counterfoil_session::{Session, Side, Step, Testimony, refuse, time};
use counterfoil_statement::{Digest, Effect, Finding};

use crate::{
    message::approval::ApprovalReceipt,
    moves::offers,
    negotiation::{Approved, Negotiation, act_place, opening_place},
    refusal::invalid_receipt,
    rules::judge::{Judge, Outcome},
    state::State,
};

impl ApprovalReceipt {
    /// A receipt is presented for the party that it releases.
    pub(crate) fn paused_party(&self, session: &Session) -> Result<Side, Finding> {
        if !self.cites("negotiation_session", "a2cn:session:", &session.parties.id) {
            return invalid_receipt("The approval receipt does not refer to this session.");
        }
        let paused = |side: &Side| {
            session
                .party(*side)
                .is_some_and(|did| self.cites("paused_party", "", did.as_str()))
        };
        let mut named = Side::BOTH.into_iter().filter(paused);
        let (Some(author), None) = (named.next(), named.next()) else {
            return invalid_receipt(
                "The approval receipt must name one party to this session as its paused_party.",
            );
        };
        Ok(author)
    }
}

impl Negotiation {
    pub(crate) fn paused_side(&self) -> Option<Side> {
        Some(self.move_at(self.paused?)?.by)
    }

    /// Whether the paused party's mandate, as it now stands, asks for the pause.
    pub(crate) fn pause_holds(&self) -> bool {
        let opening = self.paused_side().and_then(|side| self.opening(side));
        opening
            .zip(self.total_value())
            .is_some_and(|(opening, total)| opening.mandate.needs_approval(total))
    }

    pub(crate) fn pause_is_firm(&self, testimony: &Testimony) -> bool {
        self.paused_side()
            .is_some_and(|side| testimony.is_signed(opening_place(side)))
    }

    pub(crate) fn take_approval(
        &mut self,
        step: &Step<'_>,
        receipt: &ApprovalReceipt,
        testimony: &mut Testimony,
    ) {
        let applies = step.entry.ruling.effect == Effect::Applies;
        if let Some(sequence) = self.paused.take_if(|_| applies) {
            self.rewind(sequence as usize, testimony);
            let id = Digest::of_bytes(receipt.id.as_bytes());
            self.approvals.push(Approved { id, sequence });
        }
    }
}

impl Judge<'_> {
    pub(crate) fn of_approval(&mut self, receipt: &ApprovalReceipt) -> Outcome {
        let (deal, testimony, side) = (self.deal, self.testimony(), self.ctx.claim.author);
        if let Some(Err(failure)) = self.ctx.signatures.others.first() {
            return Err(failure.finding.clone());
        }
        let id = Digest::of_bytes(receipt.id.as_bytes());
        if deal.approvals.iter().any(|used| used.id == id) {
            return refuse(
                "APPROVAL_RECEIPT_REPLAYED",
                "A receipt with this id has already been used.",
            );
        }
        let waiting = deal
            .paused
            .filter(|sequence| !testimony.is_signed(act_place(sequence + 1)));
        let oversight = deal
            .paused_side()
            .and_then(|paused| deal.opening(paused)?.mandate.approval.as_ref());
        let waiting = waiting.and_then(|sequence| deal.move_at(sequence));
        let (Some(act), Some(oversight)) = (waiting, oversight) else {
            return refuse(
                "NOT_IN_AWAITING_HUMAN_APPROVAL",
                "No act awaits approval. A receipt is deposited after the act that it approves.",
            );
        };
        if side != act.by {
            return invalid_receipt(
                "The receipt's paused_party is not the party whose act awaits approval.",
            );
        }
        if receipt.scope.decision != "approve" {
            return invalid_receipt("The receipt's decision is not \"approve\".");
        }
        let latest = offers(&deal.moves).next_back();
        if latest.is_none_or(|offer| receipt.scope.offer_hash != offer.hash.to_string()) {
            return refuse(
                "OFFER_HASH_MISMATCH",
                "The receipt is for another offer than the one that awaits approval.",
            );
        }
        let Some(expires_ms) = time::parse_ms(&receipt.expires_at) else {
            return invalid_receipt("The receipt's expires_at is not an RFC 3339 time.");
        };
        let issued_ms = receipt.issued_at.as_deref().and_then(time::parse_ms);
        if act.time_ms.max(issued_ms).unwrap_or(self.ctx.time_ms) > expires_ms {
            return refuse(
                "APPROVAL_RECEIPT_EXPIRED",
                "The receipt had expired before it could release the act.",
            );
        }
        if receipt.approver() == self.ctx.session.party(side) {
            return refuse(
                "APPROVAL_RECEIPT_SELF_APPROVAL",
                "A party cannot approve its own act.",
            );
        }
        let firm = deal.pause_is_firm(testimony);
        let is_cited = |name: &String| receipt.cites("mandate", "a2cn:mandate:", name);
        if !oversight.names.iter().any(is_cited) {
            self.limit(
                firm,
                "APPROVAL_RECEIPT_INVALID",
                format!("The receipt does not refer to the {side}'s mandate."),
            )?;
        }
        let is_approver =
            |listed: &String| receipt.approver().is_some_and(|it| it.as_str() == listed);
        if !oversight.approvers.iter().any(is_approver) {
            self.limit(
                firm,
                "UNAUTHORIZED_APPROVER",
                format!("The {side}'s mandate does not name this approver."),
            )?;
        }
        if self.reached() == State::Withdrawn {
            self.note(
                "ASSERTION_SET_ASIDE",
                "A withdrawal had only been asserted, and the approval overtakes it.",
            );
        }
        Ok(if deal.acceptance.is_some() {
            State::Completed
        } else {
            State::Negotiating
        })
    }
}
