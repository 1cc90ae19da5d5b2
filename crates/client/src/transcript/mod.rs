//! Sorts A2CN messages, as people have kept them, into sessions and into the order to deposit them.
//!
//! This is pure, and checks no signature or rule: the ledger does. A message is never altered.
//! Since the log cannot be corrected, a message that might belong to two sessions goes in neither.

mod item;
mod nearby;
mod opening;
mod order;
mod place;
mod placement;
#[cfg(test)]
mod tests;

use std::path::Path;

use serde_json::Value;

use item::{Item, Kind};
pub use placement::{Context, Placed, Placement, Reason, Source, Unplaced};

/// Messages in any order, of any number of sessions.
#[derive(Debug, Default)]
pub struct Transcript {
    items: Vec<Item>,
    strays: Vec<Unplaced>,
}

impl Transcript {
    /// The protocol of the sessions that a transcript's messages go to.
    pub const PROTOCOL: counterfoil_statement::Protocol = counterfoil_statement::Protocol::A2cn;

    /// Takes every message, approval receipt and record in `value`, however it is wrapped, and says
    /// how many it found. `file` and `line` say where the value is from.
    pub fn add(&mut self, file: &Path, line: usize, value: Value) -> usize {
        let source = Source {
            file: file.into(),
            line,
            pointer: String::new(),
        };
        self.gather(source, value)
    }

    pub fn place(&self, context: Context<'_>) -> Placement {
        let mut placement = place::place(&self.items, context);
        placement.unplaced.extend(self.strays.iter().cloned());
        placement
    }

    fn gather(&mut self, source: Source, value: Value) -> usize {
        if let Some(kind) = Kind::of(&value) {
            self.items.push(Item::new(source, kind, value));
            return 1;
        }
        let has_lost_its_type = value.get("message_id").is_some()
            && ["sender_did", "initiator", "responder"]
                .iter()
                .any(|party| value.get(party).is_some());
        let mut members: Vec<(String, Value)> = match value {
            // An audit log lists summaries, which look like messages and are not.
            Value::Object(_) if value["log_type"] == "a2cn_audit_log" => return 0,
            Value::Object(members) => members.into_iter().collect(),
            Value::Array(items) => (0..).map(|at: u64| at.to_string()).zip(items).collect(),
            _ => return 0,
        };
        let mut found = 0;
        // What upstream's files expect of a reader is nothing that a party said.
        members.retain(|(name, _)| !name.starts_with("expected"));
        for (name, member) in members {
            let mut inner = source.clone();
            inner.pointer += &format!("/{}", name.replace('~', "~0").replace('/', "~1"));
            found += self.gather(inner, member);
        }
        if found == 0 && has_lost_its_type {
            let reason = Reason::NotAMessage;
            self.strays.push(Unplaced { source, reason });
            return 1;
        }
        found
    }
}
