//! The TransactionRecord 0.4 that a transcript yields (A2CN section 9.3).
//!
//! Where an init or an ack disagrees with the two signed acts, the acts prevail, so that the
//! record verifies whatever a party later says of the opening.

use counterfoil_session::{Side, Step};
use counterfoil_statement::{Digest, SessionRef, json};
use serde_json::{Value, json};

use crate::{
    hashes::id_of,
    moves::offers,
    negotiation::{KeptAct, Move, Negotiation},
    state::State,
    terms::Terms,
};

fn header(kept: &KeptAct, act: &Move) -> Value {
    json!({
        "message_id": kept.message_id,
        "protocol_version": kept.version,
        "message_type": act.kind,
        "sender_did": kept.method.did(),
        "round_number": kept.round,
        "sequence_number": kept.sequence,
        "timestamp": kept.timestamp,
        act.kind.signature_member(): kept.signature,
    })
}

impl Negotiation {
    /// Both parties, as records name them. One whose opening is unknown has only its DID.
    pub(crate) fn parties(&self, parties: &SessionRef) -> Value {
        let party = |side: Side| {
            let did = side.party(parties).map_or("", |did| did.as_str());
            let opening = self.opening(side);
            let finals = self
                .acceptance
                .iter()
                .flat_map(|kept| self.offer.iter().chain([kept]));
            let used = finals
                .map(|kept| &kept.method)
                .find(|kid| kid.did().as_str() == did);
            let declared = opening
                .map(|it| &*it.party.verification_method)
                .filter(|kid| !kid.is_empty());
            json!({
                "organization_name": opening.map_or("", |it| &it.party.organization_name),
                "did": did,
                "agent_id": opening.map_or("", |it| &it.party.agent_id),
                "verification_method": used.map(|kid| kid.as_str()).or(declared).unwrap_or(did),
                "mandate_type": opening.map_or("", |it| &it.mandate.mandate_type),
            })
        };
        json!({"initiator": party(Side::Initiator), "responder": party(Side::Responder)})
    }

    pub(crate) fn derive_record(&self, parties: &SessionRef) -> Option<Value> {
        self.record_with(parties, Terms::to_value)
    }

    /// As `RecordCopy::outline`.
    pub(crate) fn derive_outline(&self, parties: &SessionRef) -> Option<Value> {
        self.record_with(parties, Terms::fingerprint)
    }

    fn record_with(&self, parties: &SessionRef, terms: fn(&Terms) -> Value) -> Option<Value> {
        let mut record = self.frame(parties)?;
        record["agreed_terms"] = terms(&self.offer.as_ref()?.terms);
        record["record_hash"] = json!(self.derived_hash(parties)?);
        Some(record)
    }

    /// Each message about delivery cites it, so it is kept, and the terms are not parsed for it.
    pub(crate) fn derived_hash(&self, parties: &SessionRef) -> Option<Digest> {
        *self.derived_hash.get_or_init(|| {
            let (frame, terms) = (self.frame(parties)?, &self.offer.as_ref()?.terms);
            let members = frame.as_object()?.iter();
            let members = members.map(|(name, it)| (name.as_str(), json::canonical_text(it)));
            let whole =
                json::object_of(members.chain([("agreed_terms", terms.canonical().into())]));
            Some(Digest::of_bytes(whole.as_bytes()))
        })
    }

    /// The record without its terms, and with an empty hash.
    fn frame(&self, parties: &SessionRef) -> Option<Value> {
        let (init, ack) = (self.init.as_ref()?, self.ack.as_ref()?);
        let (offer, acceptance) = (self.offer.as_ref()?, self.acceptance.as_ref()?);
        let made = self.move_at(offer.sequence)?;
        let accepted = self.move_at(acceptance.sequence)?;
        let (terms, offer_id) = (&offer.terms, json!(acceptance.accepted_offer_id));
        let mut final_offer = header(offer, made);
        final_offer["message_id"] = offer_id.clone();
        final_offer["expires_at"] = json!(offer.expires_at);
        final_offer["protocol_act_hash"] = json!(made.hash);
        let mut final_acceptance = header(acceptance, accepted);
        final_acceptance["accepted_offer_id"] = offer_id;
        final_acceptance["accepted_protocol_act_hash"] = json!(made.hash);
        let chain: Vec<_> = offers(&self.moves).map(|offer| offer.hash).collect();

        let mut record = json!({
            "record_type": "a2cn_transaction_record",
            "record_version": "0.4",
            "record_id": id_of(&parties.id),
            "session_id": parties.id,
            "generated_at": acceptance.timestamp,
            "parties": self.parties(parties),
            "deal_type": ack.params.deal_type,
            "currency": terms.currency,
            "subject": init.params.subject,
            "subject_reference": init.params.subject_reference,
            "negotiation_summary": {
                "total_rounds": offer.round,
                "total_messages": acceptance.sequence,
                "session_created_at": ack.session_created_at,
                "first_offer_at": self.first_offer_at,
                "accepted_at": acceptance.timestamp,
                "initiating_party_did": parties.initiator,
                "accepting_party_did": acceptance.method.did(),
            },
            "final_offer": final_offer,
            "final_acceptance": final_acceptance,
            "offer_chain_hash": Digest::of_json(&chain),
            "record_hash": "",
        });
        if let Some(basis) = terms.basis {
            record["basis"] = json!(basis);
        }
        Some(record)
    }

    /// Called before an unsigned member changes, since later messages may cite the record as it was.
    pub(crate) fn remember_record(&mut self, step: &Step<'_>) {
        if step.state == State::Completed {
            let hash = self.derived_hash(step.parties);
            self.former_records.extend(hash);
        }
    }

    /// Whether `hash` is, or has been, that of this deal's record: derived here, or deposited.
    pub(crate) fn knows_record(&self, parties: &SessionRef, hash: &str) -> bool {
        let held = self.custody.iter().flat_map(|it| &it.copies);
        let mut hashes = (self.derived_hash(parties).into_iter())
            .chain(held.filter_map(|(_, copy)| copy.hash))
            .chain(self.former_records.iter().copied());
        hash.parse()
            .is_ok_and(|cited: Digest| hashes.any(|known| known == cited))
    }
}
