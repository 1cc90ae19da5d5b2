//! The members of an evidence record, and the hashes and the level that follow from them.

use counterfoil_statement::Digest;
use serde_json::Value;

use crate::{
    hashes::{hash_without, id_of},
    signing::ActKind,
};

pub(crate) const RECORD_TYPE: &str = "a2cn_session_evidence_record";

/// Oldest first, and they sort as text. The ledger seals the last.
pub(crate) const VERSIONS: [&str; 5] = ["0.1", "0.2", "0.3", "0.4", "0.5"];

pub(crate) const VERIFIED: &str = "verified_signature";

pub(crate) const UNSIGNED: &str = "unsigned_observation";

/// The members of an act that its entry states again.
pub(crate) const RESTATED: [&str; 6] = [
    "sequence_number",
    "round_number",
    "message_type",
    "message_id",
    "sender_did",
    "timestamp",
];

pub(crate) const EXTERNAL: &str = "external_commitment_reference";

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(crate) fn acts(record: &Value) -> &[Value] {
    record["acts"].as_array().map_or(&[], Vec::as_slice)
}

pub(crate) fn is_verified(entry: &Value) -> bool {
    entry["attribution"] == VERIFIED
}

pub(crate) fn is_proposal(entry: &Value) -> bool {
    matches!(text(&entry["message_type"]), "offer" | "counteroffer")
}

/// The entries of the offers and counteroffers.
pub(crate) fn offers(record: &Value) -> impl Iterator<Item = &Value> {
    acts(record).iter().filter(|entry| is_proposal(entry))
}

/// The responder's is `None` if it was only observed, and has no DID.
pub(crate) fn dids(record: &Value) -> (&Value, Option<&Value>) {
    let [initiator, responder] = ["initiator", "responder"].map(|side| &record["parties"][side]);
    (&initiator["did"], responder.get("did"))
}

pub(crate) fn evidence_id(record: &Value) -> String {
    let (session, producer) = (
        text(&record["session_id"]),
        text(&record["producer"]["did"]),
    );
    id_of(&format!("session-evidence:{session}:{producer}"))
}

pub(crate) fn chain_hash(record: &Value) -> Digest {
    let hashes = acts(record).iter().map(|entry| &entry["act_hash"]);
    Digest::of_json(&Vec::from_iter(hashes))
}

pub(crate) fn record_hash(record: &Value) -> Digest {
    hash_without(record, &["record_hash", "producer_signature"])
}

pub(crate) fn level(record: &Value) -> &'static str {
    let (initiator, Some(responder)) = dids(record) else {
        return "unilateral";
    };
    let sent = |did: &Value, counts: fn(&Value) -> bool| {
        acts(record)
            .iter()
            .any(|entry| entry["sender_did"] == *did && counts(entry))
    };
    let signed = [initiator, responder].map(|did| sent(did, is_verified));
    let in_band = record["terminal"]["outcome"] == "COMPLETED"
        && record.get(EXTERNAL).is_none()
        && acts(record).iter().all(is_verified);
    let both_appear =
        initiator != responder && sent(initiator, |_| true) && sent(responder, |_| true);
    match signed {
        [true, true] if in_band => "bilateral",
        [true, _] | [_, true] if both_appear && !in_band => "mixed",
        _ => "unilateral",
    }
}

/// A recorded act that states no version was signed under wire 0.2.
pub(crate) fn signed_hash(act: &Value) -> Option<Digest> {
    let version = act
        .get("protocol_version")
        .map_or(Some("0.2"), Value::as_str)?;
    ActKind::of(act)?.hash(act, version).ok()
}
