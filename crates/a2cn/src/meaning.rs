//! An A2CN deal as disputes and outcomes see it.

use counterfoil_session::{DealRole, Ground, Meaning, Session, Side, SignedDeal};
use counterfoil_statement::{Did, Digest};

use crate::{
    message::{
        event::Message,
        performance::{DisputeType, Performing, ResolutionOutcome, Role},
    },
    negotiation::{ANSWER, INIT, Negotiation, RECORD},
    state::State,
};

impl Negotiation {
    pub(crate) fn as_signed_deal(&self, session: &Session) -> Option<SignedDeal> {
        (session.reached == State::Completed && !self.is_unproved(session)).then_some(())?;
        let identity = match &self.custody {
            Some(custody) => custody.deal.offer.1?,
            None => self.move_at(self.offer.as_ref()?.sequence)?.hash,
        };
        let terms = self.terms()?;
        let side = |named: &Option<Did>| Side::of(&session.parties, named.as_ref()?);
        let provider = match (side(&terms.seller), side(&terms.buyer)) {
            (seller, buyer) if seller == buyer => None,
            (seller, buyer) => seller.or(buyer.map(Side::other)),
        };
        // No signed act covers the deal's type, so each party must have deposited it.
        let stated_type = |side| {
            let mut said = [INIT, ANSWER, RECORD]
                .into_iter()
                .filter_map(|place| session.testimony.at(place));
            said.any(|said| said.owned_by(side))
        };
        Some(SignedDeal {
            identity,
            provider,
            capability: self
                .deal_type()
                .filter(|_| Side::BOTH.into_iter().all(stated_type)),
            price: terms.price(),
            arbiter: terms.arbiter.clone(),
            ledger: None,
            overtaken: self.offeror().filter(|_| self.is_late(session)),
        })
    }
}

pub(crate) fn meaning(deal: &Negotiation, session: &Session, message: &Message) -> Option<Meaning> {
    let Message::Performance(message) = message else {
        return None;
    };
    let name = |id: &str| Digest::of_bytes(id.as_bytes());
    Some(match message {
        Performing::Delivery(_) => Meaning::Delivery,
        Performing::Acknowledged(it) if it.accepted => Meaning::Acknowledgement,
        Performing::Acknowledged(_) => Meaning::Complaint {
            role: DealRole::Requester,
            ground: Ground::RefusedDelivery,
            notice: None,
        },
        Performing::Dispute(it) => Meaning::Complaint {
            role: match it.raised_by {
                Role::Buyer => DealRole::Requester,
                Role::Seller => DealRole::Provider,
            },
            ground: match it.dispute_type {
                DisputeType::NonDelivery => Ground::NonDelivery,
                DisputeType::WrongQuantity => Ground::WrongQuantity,
                DisputeType::Quality => Ground::Quality,
                DisputeType::PaymentFailure => Ground::PaymentFailure,
                DisputeType::TermsViolation => Ground::TermsViolation,
                DisputeType::Other => Ground::Other,
            },
            notice: Some(name(&it.about.message_id)),
        },
        // An arbiter's deposit has passed none of A2CN's own checks.
        Performing::Resolved(it) if it.about.session_id != session.parties.id => return None,
        Performing::Resolved(it) => Meaning::Resolution {
            notice: name(&it.dispute_notice_message_id),
            namesakes: deal.dispute_notices(name(&it.dispute_notice_message_id)),
            resolver: it.resolver_did.clone(),
            prevailing: match it.resolution_outcome {
                ResolutionOutcome::BuyerPrevails => Some(DealRole::Requester),
                ResolutionOutcome::SellerPrevails => Some(DealRole::Provider),
                ResolutionOutcome::MutualSettlement => None,
            },
        },
    })
}
