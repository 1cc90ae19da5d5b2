//! Where a negotiation stands, as the API shows it.

use counterfoil_session::{Session, Side, Summary};
use counterfoil_statement::Finding;
use serde_json::json;

use crate::{
    findings::{arrived_late, terms_unsigned, those},
    kept::Offered,
    negotiation::Negotiation,
    slot::Held,
    state::State,
    terms::ms,
};

impl Negotiation {
    /// When the next message is due.
    pub(crate) fn due_ms(&self, state: State) -> Option<i64> {
        match state {
            State::Bound | State::Executing if !self.executed => {
                let chain = self.chain()?;
                let ends = [
                    ms(chain.acceptance.context.execution_deadline),
                    chain.confirmation.until_ms,
                ];
                ends.into_iter().flatten().min()
            }
            State::Requested | State::Negotiating | State::Established => {
                match self.unanswered_offer() {
                    Some(offer) => offer.valid_until_ms,
                    None => self.request.latest()?.deadline_ms,
                }
            }
            _ => None,
        }
    }

    /// The latest offer, unless a request has followed it.
    pub(crate) fn unanswered_offer(&self) -> Option<&Held<Offered>> {
        let (request, offer) = (self.request.latest()?, self.offer.latest()?);
        (offer.head.order() > request.head.order()).then_some(offer)
    }

    fn open_findings(&self, session: &Session) -> Vec<Finding> {
        let (agreement, chain) = (self.agreement(), self.chain());
        let unanswered = self
            .late
            .and_then(|place| session.testimony.at(place))
            .is_some_and(|said| {
                !said.owned_by(Side::Responder)
                    && agreement.is_some_and(|(_, it)| said.place == Some(it.head.place))
                    && !chain.is_some_and(|chain| chain.confirmation.head.signed)
            });
        let stranded = self.acceptance.latest().is_some()
            && agreement.is_none()
            && self.rejection.signed.is_none();
        let one_sided = self
            .revisions
            .last()
            .is_some_and(|it| !it.basis.offer_terms);
        let mut findings = Vec::from_iter(unanswered.then(arrived_late));
        findings.extend(those([
            (stranded, "ACCEPTANCE_STRANDED", "The acceptance is not of the offer that now stands, so nothing is agreed."),
            (chain.is_some_and(|chain| !chain.is_signed()), "BINDING_NOT_SIGNED", "There is no binding until the provider has itself deposited its offer and its confirmation, and the requester its acceptance."),
        ]));
        findings.extend(one_sided.then(terms_unsigned));
        findings
    }

    pub(crate) fn summarise(&self, session: &Session) -> Summary {
        let chain = self.chain();
        let decision = chain.and_then(|chain| self.decision_on(chain));
        let details = match &session.parties.responder {
            None => json!({
                "candidates": self.discovery.latest().map(|names| names.len()),
                "shortlist": self.screening.latest().map(|names| &**names),
            }),
            Some(provider) => json!({
                "requester": session.parties.initiator,
                "provider": provider,
                "capability": chain.map(|it| &it.confirmation.capability).or(self.request.latest().map(|it| &it.capability)),
                "offer": self.offer.latest().map(|it| json!({"hash": it.head.digest, "status": it.status, "signed": it.head.signed})),
                "rejectedBy": self.rejection.iter().next().map(|by| **by),
                "binding": self.binding_hash(),
                "amendments": self.binding().map_or(0, |chain| self.amendments_to(chain).count()),
                "arbiter": self.arbiter(),
                "decision": decision.map(|it| json!({"by": it.by, "signed": it.head.signed, "reason": it.abort, "compensation": it.compensation})),
            }),
        };
        Summary {
            findings: self.open_findings(session),
            details,
        }
    }
}
