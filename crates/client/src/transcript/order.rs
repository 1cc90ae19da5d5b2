//! The order in which one session's messages would have arrived, had each been deposited as it was sent.

use std::collections::HashSet;

use counterfoil_session::time::parse_ms;
use counterfoil_statement::json::integer;

use super::item::{Item, Kind};

/// Each type of message has one of these.
const TIMES: [&str; 7] = [
    "timestamp",
    "issued_at",
    "generated_at",
    "delivery_timestamp",
    "acknowledgment_timestamp",
    "dispute_timestamp",
    "resolution_timestamp",
];

/// Drops copies too. The result does not depend on the order given.
pub(super) fn in_order(mut items: Vec<&Item>) -> Vec<&Item> {
    let mut seen = HashSet::new();
    items.retain(|item| seen.insert(item.digest));
    let mut sorted = items.clone();
    sorted.sort_by_cached_key(|item| {
        let anchor = approved_act(item, &items).unwrap_or(item);
        let sequence = integer(&anchor.message["sequence_number"]).unwrap_or(i64::MAX);
        let time_ms = TIMES.iter().find_map(|name| parse_ms(item.text(name)?));
        (anchor.kind, sequence, item.kind, time_ms, item.digest)
    });
    sorted
}

/// A session stays paused until its approval comes, so that goes straight after the act that paused it.
fn approved_act<'a>(approval: &Item, items: &[&'a Item]) -> Option<&'a Item> {
    if approval.kind != Kind::Approval {
        return None;
    }
    let hash = approval.message["scope"]["offer_hash"].as_str()?;
    let paused = approval.reference("paused_party");
    let names_the_offer = |act: &Item| {
        let named = ["protocol_act_hash", "accepted_protocol_act_hash"];
        named.iter().any(|name| act.text(name) == Some(hash))
    };
    let acts = items.iter().copied().filter(|act| names_the_offer(act));
    acts.filter(|act| paused.is_none() || act.text("sender_did") == paused)
        .min_by_key(|act| integer(&act.message["sequence_number"]))
}
