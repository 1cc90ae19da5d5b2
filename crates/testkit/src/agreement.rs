//! Two parties who sign the acts of an agreement.

use counterfoil_agreement::Act;
use counterfoil_statement::{SessionRef, Signer};
use serde_json::{Value, json};

/// One party in one session.
#[derive(Clone)]
pub struct Party {
    pub signer: Signer,
    pub session: SessionRef,
    /// The `iat` of its next act.
    pub time: i64,
}

/// The initiator and the responder. `time` is in seconds.
pub fn parties(initiator: &Signer, responder: &Signer, id: &str, time: i64) -> [Party; 2] {
    let session = SessionRef {
        id: id.into(),
        initiator: initiator.did().clone(),
        responder: Some(responder.did().clone()),
    };
    [initiator, responder].map(|signer| Party {
        signer: signer.clone(),
        session: session.clone(),
        time,
    })
}

impl Party {
    fn signs(&self, kind: &str, mut members: Value) -> Act {
        members["type"] = kind.into();
        Act::sign(&self.signer, &self.session, self.time, members).expect("the act is well formed")
    }

    pub fn proposes(&self, members: Value) -> Act {
        self.signs("propose", members)
    }

    /// `kind` is any act but a proposal, such as `accept` or `deliver`.
    pub fn does(&self, kind: &str, proposal: &Act) -> Act {
        self.signs(kind, json!({"proposal": proposal.hash}))
    }
}

/// The members of a proposal to buy chairs for so many francs.
pub fn order(francs: &str) -> Value {
    json!({
        "title": "40 office chairs",
        "document": {"item": "chair", "quantity": 40},
        "amount": {"value": francs, "currency": "CHF"},
    })
}
