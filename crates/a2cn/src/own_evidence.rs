//! The ledger's own evidence record, as a producer that is no party.

use counterfoil_session::{Disclosed, Rules, Side, StreamState, time};
use counterfoil_statement::{Digest, Signer, Streamed};
use serde_json::{Value, json};

use crate::{
    evidence::{
        format::{RECORD_TYPE, RESTATED, UNSIGNED, VERIFIED, chain_hash, evidence_id, level, text},
        shape,
        verify::is_filled_in,
    },
    negotiation::Negotiation,
    signing::ActKind,
    terms,
    transcript::{Transcript, exactly},
};

/// The SessionEvidenceRecord 0.5 of an A2CN session that has ended, from all its `entries`.
///
/// What the format cannot say (that the outcome is provisional, or a party unheard) is sealed with
/// it, under `extensions`.
pub fn evidence_record<'a>(
    state: &'a dyn StreamState,
    entries: &'a [Disclosed<'a>],
    producer: &Signer,
) -> Option<Streamed<'a>> {
    seal(state, entries, producer).map(|(record, _)| record)
}

/// The record, and its outline: all of it but the acts themselves, of which it has the signatures.
pub(crate) fn seal<'a>(
    state: &'a dyn StreamState,
    entries: &'a [Disclosed<'a>],
    producer: &Signer,
) -> Option<(Streamed<'a>, Value)> {
    let (deal, session) = Negotiation::of(state)?;
    let transcript = Transcript::new(deal, session, entries, exactly);
    let ending = transcript.ending()?;
    let outline = |act: Value| {
        let mut entry = entry(&act)?;
        entry["act"].take();
        Some(entry)
    };
    let acts = Vec::from_iter(transcript.acts().filter_map(outline));
    let summary = deal.summary(session);
    let unheard = Side::those(|side| !session.has_deposited(side));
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
    let acts = Streamed::list(transcript.places.clone(), move |place| {
        entry(&transcript.act(place)?)
    });
    let whole = Streamed::from(record.clone()).with("acts", acts);
    let hash = whole.digest().to_string();
    record["producer_signature"] = producer.jws(None, hash.as_bytes()).into();
    let whole = whole.with("producer_signature", record["producer_signature"].clone());
    Some((whole.with("record_hash", Value::from(hash)), record))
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
