//! Two agents who shake hands.
//!
//! ```text
//! let mut shake = handshake::play(&bank_a, &bank_b, "settlement-7", origin, now_ms);
//! shake.answer["version"] = "2.0".into();
//! let statements = [shake.hello(), shake.answer(), shake.confirm()];
//! ```
//!
//! It yields signed statements, since a confirm names their hashes. It enforces no rule.

use counterfoil_governance::Level;
use counterfoil_handshake::Vouched;
use counterfoil_session::Side;
use counterfoil_statement::{Digest, Protocol, SessionRef, Signer, Statement};
use serde_json::{Value, json};

/// How long the assertions that it makes last.
const DAY_SECONDS: i64 = 86_400;

#[derive(Clone)]
pub struct Play {
    pub hello: Value,
    pub answer: Value,
    /// What the confirm will carry.
    pub assertions: Vec<String>,
    pub now_ms: i64,
    pub parties: SessionRef,
    signers: [Signer; 2],
    origin: String,
    /// Of the latest hello and answer.
    hashes: [Option<Digest>; 2],
}

/// Version 3.0 of `settlement`, for sensitive data, with the ledger named `origin`.
pub fn play(
    initiator: &Signer,
    responder: &Signer,
    session_id: &str,
    origin: &str,
    now_ms: i64,
) -> Play {
    let capabilities = ["audit.full", "redaction.pii"];
    Play {
        hello: json!({
            "type": "hello", "wire": "settlement", "versions": ["3.0", "2.0"],
            "classification": "sensitive", "capabilities": capabilities,
        }),
        answer: json!({"type": "answer", "version": "3.0", "capabilities": capabilities}),
        assertions: Vec::new(),
        now_ms,
        parties: SessionRef {
            id: session_id.into(),
            initiator: initiator.did().clone(),
            responder: Some(responder.did().clone()),
        },
        signers: [initiator.clone(), responder.clone()],
        origin: origin.into(),
        hashes: [None; 2],
    }
}

impl Play {
    pub fn hello(&mut self) -> String {
        self.remember(Side::Initiator, &self.hello.clone())
    }

    pub fn answer(&mut self) -> String {
        self.remember(Side::Responder, &self.answer.clone())
    }

    pub fn confirm(&self) -> String {
        let [hello, answer] = self.hashes;
        let confirm = json!({"type": "confirm", "hello": hello, "answer": answer, "assertions": self.assertions});
        self.statement(Side::Initiator, &confirm)
    }

    /// Hello, answer and confirm.
    pub fn whole(&mut self) -> [String; 3] {
        [self.hello(), self.answer(), self.confirm()]
    }

    /// Adds to the confirm `issuer`'s word about one side, good for a day.
    pub fn vouch(
        &mut self,
        issuer: &Signer,
        about: Side,
        level: Option<Level>,
        capabilities: &[&str],
    ) {
        let iat = self.now_ms / 1000;
        let vouched = Vouched {
            sub: self.signers[about as usize].did().clone(),
            iat,
            exp: iat + DAY_SECONDS,
            level,
            capabilities: capabilities.iter().map(|name| name.to_string()).collect(),
        };
        self.assertions.push(vouched.sign(issuer));
    }

    /// Any message, signed by either side.
    pub fn statement(&self, side: Side, message: &Value) -> String {
        let (signer, iat) = (&self.signers[side as usize], self.now_ms / 1000);
        Statement::sign(
            signer,
            &self.origin,
            iat,
            Protocol::Handshake,
            Some(&self.parties),
            message,
        )
    }

    fn remember(&mut self, side: Side, message: &Value) -> String {
        let statement = self.statement(side, message);
        self.hashes[side as usize] = Some(Digest::of_bytes(statement.as_bytes()));
        statement
    }
}
