//! The table of handshakes.

use counterfoil_protocols::time::format_ms;
use counterfoil_statement::{Protocol, SessionRef};
use serde_json::{Value, json};

use super::{events::is_new, frame::Frame, sheet::Sheet, table::Table};
use crate::Logged;

/// AG-175's record of an attempt, a row for each step. Outside a session, it was a stranger's.
pub(super) fn row(
    frame: &Frame,
    logged: &Logged,
    session: Option<&SessionRef>,
    entries: &[Logged],
    sheet: &mut Sheet,
) {
    let (ruling, message) = (&logged.entry.ruling, logged.message());
    let is_step = ["hello", "answer", "confirm", "unknown"].contains(&&*ruling.kind);
    if ruling.protocol != Protocol::Handshake || !is_step || !frame.spans(logged) {
        return;
    }
    let statement = logged.statement();
    let parties = session.or(statement.and_then(|it| it.session()));
    let mut before = entries
        .iter()
        .filter(|it| it.entry.index < logged.entry.index);
    let hello = match &*ruling.kind {
        "hello" => message,
        _ => (before.rfind(|it| is_new(it) && it.entry.ruling.kind == "hello"))
            .map_or(&Value::Null, Logged::message),
    };
    fn texts(list: &Value) -> Vec<&str> {
        list.as_array()
            .into_iter()
            .flatten()
            .chain([list])
            .filter_map(Value::as_str)
            .collect()
    }
    let (capabilities, mut dropped) = (
        texts(&message["capabilities"]),
        texts(&hello["capabilities"]),
    );
    dropped.retain(|name| {
        ruling.kind == "answer" && statement.is_some() && !capabilities.contains(name)
    });
    let row = json!({
        "time_utc": format_ms(ruling.time_ms),
        "entry": logged.entry.index,
        "step": ruling.kind,
        "verdict": ruling.verdict,
        "wire": hello["wire"].as_str(),
        "classification": hello["classification"].as_str(),
        "versions": ([texts(&message["versions"]), texts(&message["version"])].concat()),
        "capabilities": capabilities,
        "dropped": dropped,
        "findings": Vec::from_iter(ruling.findings.iter().map(|it| &it.code)),
        "alert": ruling.findings.iter().filter_map(|it| it.alert).max(),
        "initiator": parties.map(|it| &it.initiator),
        "responder": parties.map(|it| &it.responder),
        "signer": ruling.signer,
        "nonce": statement.map(|it| it.jti()),
        "signed_utc": statement.map(|it| format_ms(it.iat().saturating_mul(1000))),
        "policy_entry": ruling.policy,
        "session_id": parties.map(|it| &it.id),
        "session": session.map(|_| logged.entry.leaf.stream),
    });
    sheet.row(Table::Handshakes, row);
    sheet.handshake_steps += 1;
}
