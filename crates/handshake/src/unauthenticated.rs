//! What the ledger keeps of an attempt at a handshake that it could not authenticate.

use counterfoil_governance::Claimed;
use counterfoil_session::Messages;
use counterfoil_statement::{Protocol, Statement};
use serde_json::{Value, json};

use crate::message::Message;

/// `None` unless the statement is of a handshake. `cause` is the code that it was turned away with.
pub fn claimed(statement: &Statement, cause: &str) -> Option<Claimed> {
    (statement.protocol() == Protocol::Handshake).then_some(())?;
    let known = Message::parse(statement.message()).map_or(Value::Null, |message| {
        let mut known = match &message {
            Message::Hello(hello) => json!(hello),
            Message::Answer(answer) => json!(answer),
            Message::Confirm(confirm) => json!({"hello": confirm.hello, "answer": confirm.answer}),
        };
        known["type"] = message.kind().into();
        known
    });
    Claimed::new(statement, cause, known)
}
