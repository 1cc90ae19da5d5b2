//! The TransactionRecord 0.4 that a transcript yields (A2CN section 9.3).
//!
//! Where an init or an ack disagrees with the two signed acts, the acts prevail, so that the
//! record verifies whatever a party later says of the opening.

use counterfoil_session::{Side, Step};
use counterfoil_statement::{Digest, SessionRef};
use serde_json::{Value, json};

use crate::{
    hashes::id_of,
    moves::offers,
    negotiation::{HeldRecord, KeptAct, Move, Negotiation},
    state::State,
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
        let (init, ack) = (self.init.as_ref()?, self.ack.as_ref()?);
        let (offer, acceptance) = (self.offer.as_ref()?, self.acceptance.as_ref()?);
        let made = self.move_at(offer.sequence)?;
        let accepted = self.move_at(acceptance.sequence)?;
        let (terms, offer_id) = (offer.terms.to_value(), json!(acceptance.accepted_offer_id));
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
            "currency": terms["currency"],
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
        if let Some(basis) = terms.get("basis") {
            record["basis"] = basis.clone();
        }
        record["agreed_terms"] = terms;
        record["record_hash"] = json!(Digest::of_json(&record));
        Some(record)
    }

    /// Called before an unsigned member changes, since later messages may cite the record as it was.
    pub(crate) fn remember_record(&mut self, step: &Step<'_>) {
        if step.state == State::Completed {
            let hash = self.derive_record(step.parties).as_ref().and_then(hash_of);
            self.former_records.extend(hash);
        }
    }

    /// Whether `hash` is, or has been, that of this deal's record: derived here, or deposited.
    pub(crate) fn knows_record(&self, parties: &SessionRef, hash: &str) -> bool {
        let held = self.custody.iter().flat_map(HeldRecord::copies);
        let derived = self.derive_record(parties).into_iter();
        let current = derived.chain(held.map(|(_, record)| record));
        let mut hashes = current
            .filter_map(|record| hash_of(&record))
            .chain(self.former_records.iter().copied());
        hashes.any(|known| known.to_string() == hash)
    }
}

fn hash_of(record: &Value) -> Option<Digest> {
    record["record_hash"].as_str()?.parse().ok()
}
