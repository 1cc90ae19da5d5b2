//! The ledger's own evidence record, as a producer that is no party.

use counterfoil_session::{EntryView, Rules, Side, StreamState, time};
use counterfoil_statement::{Digest, Signer};
use serde_json::{Value, json};

use crate::{
    evidence::{
        format::{
            RECORD_TYPE, RESTATED, UNSIGNED, VERIFIED, chain_hash, evidence_id, level, record_hash,
            text,
        },
        shape,
        verify::is_filled_in,
    },
    negotiation::Negotiation,
    signing::ActKind,
    terms,
    transcript::Transcript,
};

/// The SessionEvidenceRecord 0.5 of an A2CN session that has ended, from all its `entries`.
///
/// What the format cannot say (that the outcome is provisional, or a party unheard) is sealed with
/// it, under `extensions`.
pub fn evidence_record(
    state: &dyn StreamState,
    entries: &[EntryView],
    producer: &Signer,
) -> Option<Value> {
    let (deal, session) = Negotiation::of(state)?;
    let transcript = Transcript::new(deal, session, entries);
    let ending = transcript.ending()?;
    let acts: Vec<_> = transcript.acts.iter().filter_map(entry).collect();
    let summary = deal.summary(session);
    let unheard = Side::those(|side| !session.is_heard(side));
    let deal_record = deal.record(session);
    let mut record = json!({
        "record_type": RECORD_TYPE,
        "record_version": "0.5",
        "session_id": session.parties.id,
        "generated_at": ending.timestamp,
        "producer": {"did": producer.did(), "agent_id": "counterfoil", "verification_method": producer.kid()},
        "parties": transcript.parties(),
        "terminal": {
            "outcome": session.state(),
            "reason": ending.reason,
            "message_id": ending.message_id,
            "timestamp": ending.timestamp,
        },
        "transaction_record_hash": deal_record.as_ref().map(|record| &record["record_hash"]),
        "extensions": {"counterfoil.session": {
            "provisional": deal.is_unproved(session) || session.lapsed,
            "contested": session.testimony.contested(),
            "unheard": Vec::from_iter(unheard.filter_map(|side| session.party(side))),
            "findings": summary.findings.iter().map(|finding| &finding.code).collect::<Vec<_>>(),
            "acts_left_out": transcript.length() - acts.len() as u64,
        }},
        "acts": acts,
        "record_hash": "",
        "producer_signature": "",
    });
    record["evidence_id"] = evidence_id(&record).into();
    record["act_chain_hash"] = json!(chain_hash(&record));
    record["evidence_level"] = level(&record).into();
    let hash = record_hash(&record).to_string();
    record["producer_signature"] = producer.jws(None, hash.as_bytes()).into();
    record["record_hash"] = hash.into();
    Some(record)
}

/// `None` for an act that A2CN's reference tolerates in a session, but refuses in a record.
fn entry(act: &Value) -> Option<Value> {
    let kind = ActKind::of(act)?;
    let signature = &act[kind.signature_member()];
    let signed = !signature.is_null();
    let mut entry = json!({
        "source_protocol": "a2cn",
        "act": act,
        "act_hash": Digest::of_json(act),
        "sender_verification_method": signed.then(|| &act["sender_verification_method"]),
        "signature_type": signed.then(|| kind.signature_member()),
        "signature": signature,
        "attribution": if signed { VERIFIED } else { UNSIGNED },
    });
    for name in RESTATED {
        entry[name] = if act[name] == "" {
            Value::Null
        } else {
            act[name].clone()
        };
    }
    let timed = entry["timestamp"].is_null() || time::parse_ms(text(&entry["timestamp"])).is_some();
    let sound_items = terms::line_item_fault(&act["terms"], true).is_none();
    (shape::is_entry(&entry) && timed && sound_items && (!signed || is_filled_in(act, kind)))
        .then_some(entry)
}
