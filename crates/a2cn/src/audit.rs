//! The audit log of a session, in the shape of A2CN section 10.
//!
//! A2CN has each party declare whether an AI acted, and how freely. The ledger cannot know, and
//! leaves those members null.

use counterfoil_session::{Disclosed, Exported, Rules, Side, StreamState, time};
use counterfoil_statement::{Attribution, Effect, Streamed};
use serde_json::{Value, json};

use crate::{
    hashes::id_of,
    negotiation::{INIT, Negotiation},
    signing::ActKind,
    transcript::{Read, Transcript, exactly},
};

/// The audit log of an A2CN session in any state, from all its `entries`. It depends on no clock.
pub fn audit_log<'a>(
    state: &'a dyn StreamState,
    entries: &'a [Disclosed<'a>],
) -> Option<Streamed<'a>> {
    log_of_messages(state, entries, exactly)
}

pub(crate) fn log_of_messages<'a>(
    state: &'a dyn StreamState,
    entries: &'a [Disclosed<'a>],
    read: Read,
) -> Option<Streamed<'a>> {
    let (deal, session) = Negotiation::of(state)?;
    let transcript = Transcript::new(deal, session, entries, read);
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
    let arrival_ms = transcript
        .copies(INIT)
        .map(|it| it.entry.ruling.time_ms)
        .min();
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
    let first_offer_at = match transcript.acts().find(|act| act["message_type"] == "offer") {
        Some(offer) => offer["timestamp"].clone(),
        None => summary["first_offer_at"].clone(),
    };
    let last = entries.last().map_or(0, |it| it.entry.index.0);
    let members = json!({
        "log_id": id_of(&format!("audit-log:{id}:{last}")),
        "session_id": id,
        "record_id": record.as_ref().map(|_| id_of(id)),
        "generated_at": time::format_ms(session.updated_ms),
        "session_outcome": session.state(),
        "parties": parties,
        "session_timeline": {
            "session_init_at": init_ms.map(time::format_ms),
            "session_ack_at": ack_at,
            "first_offer_at": first_offer_at,
            "terminal_state_at": ended_at,
            "total_duration_seconds": duration_ms.map(|ms| ms / 1000),
        },
    });
    let acts = Streamed::list(transcript.places.clone(), move |place| {
        let (act, at) = (
            transcript.act(place)?,
            place.sequence.unwrap_or_default().saturating_sub(1),
        );
        Some(match deal.standing(&session.testimony).nth(at as usize) {
            Some((known, false)) if ActKind::of(&act) == Some(known.kind) => {
                line(&act, Attribution::Asserted)
            }
            _ => line(&act, Attribution::Signed),
        })
    });
    let approvals = entries.iter().filter(|it| {
        it.entry.ruling.kind == "ApprovalReceipt" && it.entry.ruling.effect == Effect::Applies
    });
    let approve = move |it: &Disclosed<'_>| approval(&read(it), Some(it.entry.ruling.time_ms));
    Some(log(members, entries, approvals.collect(), approve).with("negotiation_log", acts))
}

/// The log of an export without terms: what the rulings say, and null for the rest. `entry` and
/// `arrived_at` are ours. The times that the parties signed are in the messages.
pub(crate) fn log_of_rulings<'a>(
    exported: &Exported<'a>,
    standing: &[&'a Disclosed<'a>],
) -> Streamed<'a> {
    let parties = exported.parties;
    let party = |side: Side| json!({"organization_name": null, "did": side.party(parties), "agent_id": null, "mandate_type": null});
    let placed = |mut item: Value, shown: &Disclosed<'_>| {
        item["entry"] = json!(shown.entry.index);
        item["arrived_at"] = time::format_ms(shown.entry.ruling.time_ms).into();
        item
    };
    let acts = standing.iter().filter_map(|shown| {
        let ruling = &shown.entry.ruling;
        ruling.kind.parse::<ActKind>().ok()?;
        let known = json!({"message_type": ruling.kind, "sender_did": ruling.author()});
        Some(placed(line(&known, ruling.attribution), shown))
    });
    let members = json!({
        "log_id": format!("{}:{}", exported.key, exported.export.entry),
        "session_id": parties.id,
        "record_id": null,
        "generated_at": time::format_ms(exported.export.time_ms),
        "session_outcome": exported.entries.last().map(|it| &it.entry.ruling.state),
        "parties": {"initiator": party(Side::Initiator), "responder": party(Side::Responder)},
        "session_timeline": {
            "session_init_at": null,
            "session_ack_at": null,
            "first_offer_at": null,
            "terminal_state_at": null,
            "total_duration_seconds": null,
        },
        "negotiation_log": Vec::from_iter(acts),
    });
    let approvals = standing
        .iter()
        .copied()
        .filter(|it| it.entry.ruling.kind == "ApprovalReceipt");
    let approve = move |it: &Disclosed<'_>| placed(approval(&Value::Null, None), it);
    log(members, exported.entries, approvals.collect(), approve)
}

/// Adds the members that both kinds of log make alike.
fn log<'a>(
    mut log: Value,
    entries: &'a [Disclosed<'a>],
    approvals: Vec<&'a Disclosed<'a>>,
    approve: impl Fn(&Disclosed<'_>) -> Value + 'a,
) -> Streamed<'a> {
    log["log_type"] = "a2cn_audit_log".into();
    log["log_version"] = "0.1".into();
    let metadata = Streamed::from(json!({
        "ai_system_involved": null,
        "human_oversight_present": (!approvals.is_empty()).then_some(true),
        "autonomous_decision": null,
    }));
    let approvals = Streamed::list(approvals, move |it| Some(approve(it)));
    Streamed::from(log)
        .with(
            "audit_metadata",
            metadata.with("human_approval_receipts", approvals),
        )
        .with(
            "protocol_violations",
            Streamed::list(entries, |it| violation(it)),
        )
}

/// `attribution` is ours: without it, a decline that was only asserted would read as a fact.
fn line(act: &Value, attribution: Attribution) -> Value {
    json!({
        "sequence_number": act["sequence_number"],
        "message_type": act["message_type"],
        "message_id": act["message_id"],
        "sender_did": act["sender_did"],
        "timestamp": act["timestamp"],
        "round_number": act["round_number"],
        "total_value_offered": act["terms"]["total_value"],
        "protocol_act_hash": act["protocol_act_hash"],
        "attribution": attribution,
    })
}

/// `deposited_by` is ours: a refusal may be the depositor's fault, and not the sender's.
fn violation(shown: &Disclosed<'_>) -> Option<Value> {
    let ruling = &shown.entry.ruling;
    // To be early is no fault of a message.
    let cause = ruling
        .findings
        .first()
        .filter(|_| !ruling.accepted() && !ruling.waiting)?;
    let message = shown.message();
    Some(json!({
        "timestamp": time::format_ms(ruling.time_ms),
        "violation_type": cause.code,
        "message_id": message["message_id"].as_str(),
        "description": cause.detail,
        "deposited_by": ruling.signer,
    }))
}

pub(crate) fn receipt_id(receipt: &Value) -> Option<&str> {
    let mut ids = ["id", "approval_receipt_id"]
        .into_iter()
        .filter_map(|name| receipt[name].as_str());
    ids.find(|id| !id.is_empty())
}

fn approval(receipt: &Value, arrival_ms: Option<i64>) -> Value {
    let (scope, issued_at) = (&receipt["scope"], receipt["issued_at"].as_str());
    json!({
        "approval_receipt_id": receipt_id(receipt),
        "offer_hash": scope["offer_hash"],
        "threshold_crossed": scope["threshold_crossed"],
        "approved_at": issued_at.map(str::to_owned).or(arrival_ms.map(time::format_ms)),
    })
}
