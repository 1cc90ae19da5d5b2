//! Sorts messages, as people have kept them, into sessions and into the order to deposit them.
//! The rules here are A2CN's, whose messages do not name their parties. `tokens` has the others.
//!
//! This is pure, and checks only the depositor's own signatures: the ledger does the rest.
//! A message is never altered.
//! Since the log cannot be corrected, a message that might belong to two sessions goes in neither.

mod item;
mod nearby;
mod opening;
mod order;
mod place;
mod placement;
mod refusals;
#[cfg(test)]
mod tests;
mod tokens;
mod voices;

use std::path::Path;

use counterfoil_rules::world_of;
use counterfoil_session::Given;
use counterfoil_statement::{Did, DidDocument};
use serde_json::Value;

pub use self::placement::{
    Context, Message, Placed, Placement, Reason, Source, Unplaced, Unsayable,
};
use self::{item::Item, refusals::Errors, tokens::Token, voices::Voices};
pub use crate::kind::Sender;
use crate::{Verbatim, kind::Kind};

/// Messages in any order, of any number of sessions.
#[derive(Debug, Default)]
pub struct Transcript {
    items: Vec<Item>,
    strays: Vec<Unplaced>,
    errors: Errors,
    tokens: Vec<Token>,
    document: Option<Value>,
    initiator: Option<Did>,
}

/// What one value holds.
#[derive(Default)]
struct Found {
    messages: usize,
    /// An error that names no message, and has not been matched with one.
    has_error: bool,
}

impl Transcript {
    /// The protocol whose messages may need the sessions that the ledger has.
    pub const PROTOCOL: counterfoil_statement::Protocol = counterfoil_statement::Protocol::A2cn;

    /// Takes every message, approval receipt and record in `value`, however it is wrapped, and says
    /// how many it found. `file` and `line` say where the value is from.
    pub fn add(&mut self, file: &Path, line: usize, value: Value) -> usize {
        self.add_verbatim(file, line, value.into())
    }

    /// Gives the depositor's DID document, by which its own acts are known. A did:key needs none.
    pub fn set_document(&mut self, document: Value) {
        self.document = Some(document);
    }

    /// Names the agent of the AP2 purchases that the depositor sold. By default it is the key that closed each.
    pub fn set_initiator(&mut self, agent: Did) {
        self.initiator = Some(agent);
    }

    /// As [`Self::add`], for JSON whose numbers may have more digits than a `Value` holds.
    pub fn add_verbatim(&mut self, file: &Path, line: usize, value: Verbatim) -> usize {
        let source = Source {
            file: file.into(),
            line,
            pointer: String::new(),
        };
        self.gather(source, value).messages
    }

    pub fn place(&self, context: Context<'_>) -> Placement {
        let keys = &world_of(self.document.as_ref());
        let voices = Voices {
            depositor: context.depositor,
            keys,
            errors: &self.errors,
        };
        let mut placement = place::place(&self.items, context, &voices);
        placement.unplaced.extend(self.strays.iter().cloned());
        let own = self
            .document
            .iter()
            .filter_map(|it| DidDocument::read(context.depositor, it).ok());
        let given = Given {
            documents: &Vec::from_iter(own.map(|it| (context.depositor.clone(), it))),
            initiator: self.initiator.as_ref(),
            responder: context.responder,
        };
        tokens::place(&self.tokens, context.depositor, given, &mut placement);
        placement
    }

    fn gather(&mut self, source: Source, value: Verbatim) -> Found {
        let Some(kind) = Kind::of(&value) else {
            if let Some(protocol) = tokens::protocol_of(&value) {
                self.tokens.push(Token {
                    protocol,
                    source,
                    json: value,
                });
                return Found {
                    messages: 1,
                    has_error: false,
                };
            }
            return self.unwrap(&source, value);
        };
        // An envelope may have a `message_type` of its own.
        let mut found = Found::default();
        if kind == Kind::Other && value["message_type"] != "timeout_notification" {
            found = self.unwrap(&source, value.clone());
        }
        if found.messages == 0 {
            self.items
                .push(Item::new(source, kind, value, self.items.len()));
            found.messages = 1;
        }
        found
    }

    fn unwrap(&mut self, source: &Source, value: Verbatim) -> Found {
        let mut found = Found {
            messages: 0,
            has_error: self.errors.note(source, &value),
        };
        // An audit log lists summaries, which look like messages and are not.
        if value["log_type"] == "a2cn_audit_log" {
            return found;
        }
        let has_lost_its_type = value.get("message_id").is_some()
            && Kind::of(&value).is_none()
            && ["sender_did", "initiator", "responder"]
                .iter()
                .any(|party| value.get(party).is_some());
        let (is_list, before) = (value.is_array(), self.items.len());
        let mut members = value.into_parts();
        // What upstream's files expect of a reader is nothing that a party said.
        members.retain(|(name, _)| !name.starts_with("expected"));
        for (name, member) in members {
            let mut inner = source.clone();
            inner.pointer += &format!("/{}", name.replace('~', "~0").replace('/', "~1"));
            let within = self.gather(inner, member);
            found.messages += within.messages;
            found.has_error |= within.has_error && !is_list;
        }
        // A log's record of one exchange holds the request and the error that answered it.
        if let [request] = &self.items[before..]
            && found.has_error
        {
            self.errors.blame(request);
        }
        found.has_error &= found.messages == 0;
        if found.messages == 0 && has_lost_its_type {
            let (source, reason) = (source.clone(), Reason::NotAMessage);
            self.strays.push(Unplaced { source, reason });
            found.messages = 1;
        }
        found
    }
}
