//! The audit log of a session, in the shape of A2CN section 10.
//!
//! A2CN has each party declare whether an AI acted, and how freely. The ledger cannot know, and
//! leaves those members null.

use counterfoil_session::{EntryView, Rules, Session, Side, StreamState, time};
use counterfoil_statement::{Effect, Verdict};
use serde_json::{Value, json};

use crate::{
    hashes::id_of,
    negotiation::{INIT, Negotiation},
    transcript::Transcript,
};

/// The audit log of an A2CN session in any state, from all its `entries`. It depends on no clock.
pub fn audit_log(state: &dyn StreamState, entries: &[EntryView]) -> Option<Value> {
    let (deal, session) = Negotiation::of(state)?;
    let transcript = Transcript::new(deal, session, entries);
    let (record, id) = (deal.record(session), &session.parties.id);
    let summary = record
        .as_ref()
        .map_or(&Value::Null, |record| &record["negotiation_summary"]);

    let mut parties = transcript.parties();
    for side in Side::BOTH {
        if let Some(party) = parties[side.to_string()].as_object_mut() {
            party.remove("verification_method");
        }
    }
    let ack_at = deal
        .ack
        .as_ref()
        .map(|ack| &*ack.session_created_at)
        .or(summary["session_created_at"].as_str());
    // An init states no time. It was sent before both its arrival here and its ack.
    let arrival_ms = transcript.copies(INIT).map(|entry| entry.time_ms).min();
    let init_ms = arrival_ms
        .into_iter()
        .chain(ack_at.and_then(time::parse_ms))
        .min();
    let ended_at = transcript.ending().map(|ending| ending.timestamp);
    let duration_ms = ended_at
        .as_deref()
        .and_then(time::parse_ms)
        .zip(init_ms)
        .map(|(end, start)| (end - start).max(0));
    let first_offer = transcript
        .acts
        .iter()
        .find(|act| act["message_type"] == "offer");
    let approvals = entries
        .iter()
        .filter(|entry| entry.kind == "ApprovalReceipt" && entry.effect == Effect::Applies);
    let approvals: Vec<_> = approvals.map(approval).collect();

    Some(json!({
        "log_type": "a2cn_audit_log",
        "log_version": "0.1",
        "log_id": id_of(&format!("audit-log:{id}:{}", entries.last().map_or(0, |entry| entry.index.0))),
        "session_id": id,
        "record_id": record.as_ref().map(|_| id_of(id)),
        "generated_at": time::format_ms(session.updated_ms),
        "session_outcome": session.state(),
        "parties": parties,
        "session_timeline": {
            "session_init_at": init_ms.map(time::format_ms),
            "session_ack_at": ack_at,
            "first_offer_at": first_offer.map_or(&summary["first_offer_at"], |offer| &offer["timestamp"]),
            "terminal_state_at": ended_at,
            "total_duration_seconds": duration_ms.map(|ms| ms / 1000),
        },
        "negotiation_log": transcript.acts.iter().map(|act| line(deal, session, act)).collect::<Vec<_>>(),
        "protocol_violations": entries.iter().filter_map(violation).collect::<Vec<_>>(),
        "audit_metadata": {
            "ai_system_involved": null,
            "human_oversight_present": (!approvals.is_empty()).then_some(true),
            "autonomous_decision": null,
            "human_approval_receipts": approvals,
        },
    }))
}

/// `attribution` is ours: without it, a decline that was only asserted would read as a fact.
fn line(deal: &Negotiation, session: &Session, act: &Value) -> Value {
    let place = act["sequence_number"]
        .as_u64()
        .unwrap_or_default()
        .saturating_sub(1) as usize;
    let standing = deal.standing(&session.testimony).nth(place);
    let asserted = standing
        .is_some_and(|(known, signed)| !signed && act["message_type"] == known.kind.to_string());
    json!({
        "sequence_number": act["sequence_number"],
        "message_type": act["message_type"],
        "message_id": act["message_id"],
        "sender_did": act["sender_did"],
        "timestamp": act["timestamp"],
        "round_number": act["round_number"],
        "total_value_offered": act["terms"]["total_value"],
        "protocol_act_hash": act["protocol_act_hash"],
        "attribution": if asserted { "asserted" } else { "signed" },
    })
}

/// `deposited_by` is ours: a refusal may be the depositor's fault, and not the sender's.
fn violation(entry: &EntryView) -> Option<Value> {
    let cause = entry
        .findings
        .first()
        .filter(|_| entry.verdict == Verdict::Refused)?;
    Some(json!({
        "timestamp": time::format_ms(entry.time_ms),
        "violation_type": cause.code,
        "message_id": entry.message["message_id"].as_str(),
        "description": cause.detail,
        "deposited_by": entry.signer,
    }))
}

fn approval(entry: &EntryView) -> Value {
    let (receipt, scope) = (&entry.message, &entry.message["scope"]);
    json!({
        "approval_receipt_id": receipt["id"],
        "offer_hash": scope["offer_hash"],
        "threshold_crossed": scope["threshold_crossed"],
        "approved_at": receipt["issued_at"].as_str().map_or_else(|| time::format_ms(entry.time_ms), str::to_owned),
    })
}
