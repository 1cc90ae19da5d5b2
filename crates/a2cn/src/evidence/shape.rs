//! The members that an evidence record and its entries may have. Every object is closed.

use counterfoil_statement::{Digest, json};
use serde_json::Value;

use crate::evidence::format::{EXTERNAL, RESTATED, UNSIGNED, text};

pub(crate) fn has_exactly(object: &Value, required: &[&str], optional: &[&str]) -> bool {
    let known = |name: &String| required.contains(&&**name) || optional.contains(&&**name);
    object.as_object().is_some_and(|members| {
        members.keys().all(known) && required.iter().all(|name| members.contains_key(*name))
    })
}

pub(crate) fn is_filled(value: &Value) -> bool {
    !text(value).is_empty()
}

pub(crate) fn is_hash(value: &Value) -> bool {
    text(value).parse::<Digest>().is_ok()
}

pub(crate) fn is_counter(value: &Value) -> bool {
    json::integer(value) >= Some(1)
}

fn is_did(value: &Value) -> bool {
    text(value).starts_with("did:")
}

fn null_or(value: &Value, holds: fn(&Value) -> bool) -> bool {
    value.is_null() || holds(value)
}

/// A party or a producer: all text, with a DID, a key and the `others`.
fn is_named(party: &Value, others: &[&str]) -> bool {
    let members = [&["did", "verification_method"], others].concat();
    has_exactly(party, &members, &[])
        && members.iter().all(|name| party[name].is_string())
        && is_did(&party["did"])
        && is_filled(&party["verification_method"])
}

fn is_party(party: &Value) -> bool {
    is_named(party, &["organization_name", "agent_id", "mandate_type"])
}

/// A counterparty with no A2CN identity.
fn is_observed(party: &Value) -> bool {
    let required = [
        "identity_source",
        "did_declared",
        "a2cn_endpoint_declared",
        "mandate_declared",
    ];
    let is_credential = |it: &Value| {
        has_exactly(it, &["type", "digest"], &[])
            && is_filled(&it["type"])
            && is_hash(&it["digest"])
    };
    has_exactly(
        party,
        &required,
        &["organization_name", "observed_credential"],
    ) && is_filled(&party["identity_source"])
        && required[1..].iter().all(|marker| party[marker] == false)
        && party.get("organization_name").is_none_or(Value::is_string)
        && party.get("observed_credential").is_none_or(is_credential)
}

fn is_reference(reference: &Value) -> bool {
    has_exactly(
        reference,
        &["external_commitment_id"],
        &["locator", "reference_note"],
    ) && is_filled(&reference["external_commitment_id"])
        && reference.get("locator").is_none_or(is_filled)
        && reference.get("reference_note").is_none_or(Value::is_string)
}

fn is_terminal(terminal: &Value) -> bool {
    has_exactly(
        terminal,
        &["outcome", "reason", "message_id", "timestamp"],
        &["money_basis"],
    ) && terminal["outcome"].is_string()
        && null_or(&terminal["reason"], Value::is_string)
        && null_or(&terminal["message_id"], Value::is_string)
        && is_filled(&terminal["timestamp"])
}

/// Each name is two or more lower-case labels joined by dots.
fn are_extensions(extensions: &Value) -> bool {
    let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_label = |label: &str| {
        label.starts_with(plain) && label.chars().all(|c| plain(c) || "_-".contains(c))
    };
    extensions.as_object().is_some_and(|all| {
        all.keys()
            .all(|name| name.contains('.') && name.split('.').all(is_label))
    })
}

/// The first member of `record` that is missing or malformed.
pub(crate) fn fault(record: &Value) -> Option<&'static str> {
    type Test = fn(&Value) -> bool;
    let members: [(&str, Test); 14] = [
        ("record_type", is_filled),
        ("record_version", is_filled),
        ("evidence_id", is_filled),
        ("session_id", is_filled),
        ("generated_at", is_filled),
        ("producer", |it| is_named(it, &["agent_id"])),
        ("parties", |it| {
            has_exactly(it, &["initiator", "responder"], &[])
                && is_party(&it["initiator"])
                && (is_party(&it["responder"]) || is_observed(&it["responder"]))
        }),
        ("terminal", is_terminal),
        ("transaction_record_hash", |it| null_or(it, is_hash)),
        ("acts", Value::is_array),
        ("act_chain_hash", is_hash),
        ("evidence_level", |it| {
            ["bilateral", "mixed", "unilateral"].contains(&text(it))
        }),
        ("record_hash", is_hash),
        ("producer_signature", is_filled),
    ];
    let unsound = |(name, holds): &&(&str, Test)| !record.get(name).is_some_and(holds);
    let optional: [(&str, Test); 2] = [("extensions", are_extensions), (EXTERNAL, is_reference)];
    let malformed = |(name, holds): &&(&str, Test)| !record.get(name).is_none_or(holds);
    let first = (members.iter().find(unsound)).or_else(|| optional.iter().find(malformed));
    let closed = has_exactly(record, &members.map(|it| it.0), &optional.map(|it| it.0));
    first
        .map(|it| it.0)
        .or((!closed).then_some("set of members"))
}

pub(crate) fn is_entry(entry: &Value) -> bool {
    let own = [
        "source_protocol",
        "act",
        "act_hash",
        "sender_verification_method",
        "signature_type",
        "signature",
        "attribution",
    ];
    has_exactly(entry, &[&RESTATED[..], &own].concat(), &["money_basis"])
        && null_or(&entry["sequence_number"], is_counter)
        && null_or(&entry["round_number"], is_counter)
        && null_or(&entry["message_id"], is_filled)
        && null_or(&entry["timestamp"], is_filled)
        && is_filled(&entry["message_type"])
        && (is_did(&entry["sender_did"])
            || (entry["sender_did"].is_null() && entry["attribution"] == UNSIGNED))
        && null_or(&entry["source_protocol"], Value::is_string)
        && entry["act"].is_object()
}
