//! Records in which the responder has no DID, or the deal was completed outside A2CN
//! (sections 9A.8 and 9A.12). Neither may pass for one that the responder agreed to.

use std::collections::HashSet;

use counterfoil_session::Unverified;
use counterfoil_statement::Digest;
use serde_json::Value;

use crate::{
    evidence::{
        format::{EXTERNAL, acts, dids, is_proposal, is_verified, offers, signed_hash, text},
        shape::is_hash,
    },
    verify::require,
};

pub(crate) fn check(record: &Value) -> Result<(), Unverified> {
    let (initiator, responder) = dids(record);
    let verified = || acts(record).iter().filter(|entry| is_verified(entry));
    let own = |entry: &Value| entry["sender_did"] == *initiator;
    require(
        responder.is_some() || (verified().all(own) && record["evidence_level"] == "unilateral"),
        "OBSERVED_RESPONDER_RULES",
        "With a responder that has no DID, only the initiator can have signed, and the level is unilateral.",
    )?;
    if record.get(EXTERNAL).is_some() {
        let negotiates =
            |entry: &Value| Some(&entry["sender_did"]) == responder && is_proposal(entry);
        require(
            (responder.is_none() || text(&record["record_version"]) >= "0.5")
                && record["evidence_level"] != "bilateral"
                && verified().all(|entry| own(entry) || negotiates(entry)),
            "EXTERNAL_COMMITMENT_RULES",
            "With an external commitment the level is not bilateral, no stranger has signed, and a responder with a DID needs version 0.5 and has signed only offers.",
        )?;
        let signed: Vec<_> = verified()
            .filter(|entry| negotiates(entry))
            .map(|entry| &entry["act"])
            .collect();
        require(
            signed.is_empty() || !accepts_any(record, &signed),
            "ACCEPTED_RESPONDER_SIGNED_ACT",
            "An external commitment cannot stand beside an acceptance of what the responder signed, or of an act that is left out.",
        )?;
        require(
            verified().any(own),
            "EXTERNAL_COMMITMENT_PRODUCER_ACT_MISSING",
            "An external commitment needs an act that the initiator signed.",
        )?;
        require(
            record["producer"]["did"] == *initiator,
            "EXTERNAL_COMMITMENT_NOT_SEALED_BY_INITIATOR",
            "Only the initiator may seal an external commitment.",
        )?;
    }
    require(
        responder.is_some() || record["transaction_record_hash"].is_null(),
        "BILATERAL_WITNESS_MISMATCH",
        "There can be no transaction record with a responder that has no DID.",
    )
}

fn hashes(offer: &Value) -> impl Iterator<Item = String> {
    let stated = offer["protocol_act_hash"].as_str().map(str::to_owned);
    stated
        .into_iter()
        .chain(signed_hash(offer).as_ref().map(Digest::to_string))
}

fn mentions(value: &Value, names: &HashSet<String>) -> bool {
    match value {
        Value::String(text) => names.contains(text),
        Value::Array(items) => items.iter().any(|item| mentions(item, names)),
        Value::Object(members) => members.values().any(|member| mentions(member, names)),
        _ => false,
    }
}

/// Whether an act accepts the terms of one of `signed`, under any name, or names no recorded offer.
fn accepts_any(record: &Value, signed: &[&Value]) -> bool {
    let offers = || offers(record).map(|entry| &entry["act"]);
    let signed_terms: HashSet<_> = signed
        .iter()
        .map(|offer| Digest::of_json(&offer["terms"]))
        .collect();
    let has_signed_terms = |act: &Value| {
        act["terms"].is_object() && signed_terms.contains(&Digest::of_json(&act["terms"]))
    };
    let id = |offer: &Value| {
        offer["message_id"]
            .as_str()
            .filter(|id| !id.is_empty())
            .map(str::to_owned)
    };
    let alike = offers()
        .filter(|offer| has_signed_terms(offer))
        .chain(signed.iter().copied());
    let forbidden: HashSet<_> = alike
        .flat_map(|offer| hashes(offer).chain(id(offer)))
        .collect();
    let known_hashes: HashSet<_> = offers().flat_map(hashes).collect();
    let known_ids: HashSet<_> = offers().filter_map(id).collect();
    acts(record).iter().any(|entry| {
        let act = &entry["act"];
        let hash = act.get("accepted_protocol_act_hash");
        let target = act.get("accepted_offer_id");
        let resolves = hash.is_some_and(|hash| is_hash(hash) && known_hashes.contains(text(hash)))
            && target.is_none_or(|target| known_ids.contains(text(target)));
        let mut references = hash
            .into_iter()
            .chain(target)
            .chain([&act["in_reply_to"], &act["terms"]]);
        (entry["message_type"] == "acceptance" || hash.or(target).is_some())
            && (!resolves
                || has_signed_terms(act)
                || references.any(|reference| mentions(reference, &forbidden)))
    })
}
