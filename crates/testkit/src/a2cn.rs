//! Two agents who negotiate in A2CN.
//!
//! ```text
//! let mut deal = a2cn::play(&buyer, &seller, "renewal-7", now_ms);
//! let transcript = [
//!     deal.init(),
//!     deal.ack(),
//!     deal.initiator().offers(terms(9_500_000)),
//!     deal.responder().offers(terms(10_500_000)),
//!     deal.initiator().accepts(),
//! ];
//! ```
//!
//! It keeps rounds, sequence and time, and enforces no rule. Clone it to let the story fork.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use counterfoil_a2cn::{ActKind, bytes_without};
use counterfoil_session::{Side, time};
use counterfoil_statement::{Digest, SessionRef, Signer};
use serde_json::{Value, json};

/// How long the agents take over each message, unless told to [`Play::wait`].
const STEP_MS: i64 = 1_000;

#[derive(Clone)]
pub struct Play {
    /// The `session_params` of the init and the ack. Change them before either is made.
    pub params: Value,
    /// The initiator's and the responder's.
    pub mandates: [Value; 2],
    pub organisations: [String; 2],
    /// The wire version.
    pub version: &'static str,
    signers: [Signer; 2],
    id: String,
    start_ms: i64,
    now_ms: i64,
    round: u64,
    sequence: u64,
    /// The id and the hash of the latest offer.
    offer: (String, String),
}

/// A SaaS renewal in USD, of at most ten rounds, that begins at `start_ms`.
pub fn play(initiator: &Signer, responder: &Signer, session_id: &str, start_ms: i64) -> Play {
    Play {
        params: json!({
            "deal_type": "saas_renewal", "currency": "USD", "subject": "Annual renewal",
            "max_rounds": 10, "session_timeout_seconds": 3600, "round_timeout_seconds": 900,
        }),
        mandates: [0, 1].map(|_| json!({"mandate_type": "declared"})),
        organisations: ["Buyer Ltd".into(), "Seller Inc".into()],
        version: "0.3",
        signers: [initiator.clone(), responder.clone()],
        id: session_id.into(),
        start_ms,
        now_ms: start_ms,
        round: 0,
        sequence: 0,
        offer: Default::default(),
    }
}

/// Terms that fit the default session: 100 seats for `total_value` US cents.
pub fn terms(total_value: i64) -> Value {
    json!({"total_value": total_value, "currency": "USD", "seat_count": 100})
}

/// Signs an act anew, after its members have been changed. Anything else is left as it is.
pub fn sign(act: &mut Value, signer: &Signer, version: &str) {
    let Some(kind) = ActKind::of(act) else {
        return;
    };
    if let Ok(hash) = kind.hash(act, version).as_ref().map(Digest::to_string) {
        act[kind.signature_member()] = signer.jws(None, hash.as_bytes()).into();
        if kind.is_proposal() {
            act["protocol_act_hash"] = hash.into();
        }
    }
}

/// Signs an approval receipt anew. `approver` must hold an Ed25519 key.
pub fn sign_receipt(receipt: &mut Value, approver: &Signer) {
    let value = detached(receipt, "signature", approver);
    receipt["signature"] = json!({"alg": "Ed25519", "value": value});
}

/// An Ed25519 signature over all of `message` but `member`, as receipts and invitations carry it.
pub fn detached(message: &Value, member: &str, signer: &Signer) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(signer.sign(&bytes_without(message, &[member])))
}

impl Play {
    pub fn parties(&self) -> SessionRef {
        SessionRef {
            id: self.id.clone(),
            initiator: self.signers[0].did().clone(),
            responder: Some(self.signers[1].did().clone()),
        }
    }

    /// Where the init goes while it has no ack, and where a `session_reject` goes.
    pub fn pending(&self) -> SessionRef {
        let id = self.message_id("init");
        SessionRef {
            id,
            ..self.parties()
        }
    }

    pub fn signer(&self, side: Side) -> &Signer {
        &self.signers[side as usize]
    }

    /// The time of the latest message.
    pub fn now_ms(&self) -> i64 {
        self.now_ms
    }

    pub fn wait(&mut self, seconds: i64) -> &mut Self {
        self.now_ms += seconds * 1000;
        self
    }

    pub fn init(&self) -> Value {
        json!({
            "message_type": "session_init",
            "message_id": self.message_id("init"),
            "protocol_version": self.version,
            "session_params": self.params,
            "initiator": self.party(Side::Initiator),
            "initiator_mandate": self.mandates[0],
        })
    }

    pub fn ack(&self) -> Value {
        let mut accepted = self.params.clone();
        if let Some(params) = accepted.as_object_mut() {
            params.retain(|name, _| !name.starts_with("subject"));
        }
        json!({
            "message_type": "session_ack",
            "message_id": self.message_id("ack"),
            "session_id": self.id,
            "in_reply_to": self.message_id("init"),
            "protocol_version": self.version,
            "session_params_accepted": accepted,
            "responder": self.party(Side::Responder),
            "responder_mandate": self.mandates[1],
            "session_created_at": time::format_ms(self.start_ms),
            "current_turn": "initiator",
        })
    }

    /// The responder's `session_reject`, in place of an ack.
    pub fn reject(&self, error_code: &str) -> Value {
        json!({
            "message_type": "session_reject",
            "message_id": self.message_id("reject"),
            "in_reply_to": self.message_id("init"),
            "error_code": error_code,
            "error_message": "The responder declines the session.",
        })
    }

    pub fn initiator(&mut self) -> Turn<'_> {
        self.by(Side::Initiator)
    }

    pub fn responder(&mut self) -> Turn<'_> {
        self.by(Side::Responder)
    }

    pub fn by(&mut self, side: Side) -> Turn<'_> {
        Turn { play: self, side }
    }

    /// The whole transcript of a deal in which the sides offer these totals in turn, and the last is accepted.
    pub fn agree(&mut self, totals: &[i64]) -> Vec<Value> {
        let mut transcript = vec![self.init(), self.ack()];
        let mut side = Side::Initiator;
        for &total in totals {
            transcript.push(self.by(side).offers(terms(total)));
            side = side.other();
        }
        transcript.push(self.by(side).accepts());
        transcript
    }

    /// `approver`'s leave, good for an hour, for `side` to make or to accept the latest offer.
    pub fn approval(&self, side: Side, approver: &Signer) -> Value {
        let mut receipt = json!({
            "artifact_type": "ApprovalReceipt",
            "id": self.message_id(format_args!("approval-{}", self.sequence)),
            "issued_at": time::format_ms(self.now_ms),
            "expires_at": time::format_ms(self.now_ms + 3_600_000),
            "approver_did": approver.did(),
            "scope": {"decision": "approve", "offer_hash": self.offer.1},
            "references": [
                {"type": "negotiation_session", "id": format!("a2cn:session:{}", self.id)},
                {"type": "mandate", "id": Digest::of_json(&self.mandates[side as usize])},
                {"type": "paused_party", "id": self.signer(side).did()},
            ],
        });
        sign_receipt(&mut receipt, approver);
        receipt
    }

    fn message_id(&self, name: impl std::fmt::Display) -> String {
        format!("{}-{name}", self.id)
    }

    fn party(&self, side: Side) -> Value {
        let signer = self.signer(side);
        json!({
            "organization_name": self.organisations[side as usize],
            "did": signer.did(),
            "verification_method": signer.kid(),
            "agent_id": format!("{side}-agent"),
        })
    }
}

/// One side, about to act.
pub struct Turn<'a> {
    play: &'a mut Play,
    side: Side,
}

impl Turn<'_> {
    /// An offer in round 1, and a counteroffer after it. It is open for one round timeout.
    pub fn offers(mut self, terms: Value) -> Value {
        self.play.round += 1;
        let kind = match self.play.round {
            1 => ActKind::Offer,
            _ => ActKind::Counteroffer,
        };
        let open_ms = self.play.params["round_timeout_seconds"]
            .as_i64()
            .unwrap_or(900)
            * 1000;
        let expires_at = time::format_ms(self.play.now_ms + STEP_MS + open_ms);
        let mut members = json!({"expires_at": expires_at});
        members["terms"] = terms;
        let offer = self.act(kind, members);
        let text = |name: &str| offer[name].as_str().unwrap_or_default().to_owned();
        self.play.offer = (text("message_id"), text("protocol_act_hash"));
        offer
    }

    pub fn accepts(mut self) -> Value {
        let (id, hash) = &self.play.offer;
        let members = json!({"accepted_offer_id": id, "accepted_protocol_act_hash": hash});
        self.act(ActKind::Acceptance, members)
    }

    pub fn rejects(mut self, reason_code: &str) -> Value {
        let members = json!({"rejected_offer_id": self.play.offer.0, "reason_code": reason_code});
        self.act(ActKind::Rejection, members)
    }

    pub fn withdraws(mut self, reason_code: &str) -> Value {
        self.act(ActKind::Withdrawal, json!({"reason_code": reason_code}))
    }

    fn act(&mut self, kind: ActKind, mut act: Value) -> Value {
        let play = &mut *self.play;
        play.sequence += 1;
        play.now_ms += STEP_MS;
        let signer = play.signer(self.side);
        act["message_type"] = kind.to_string().into();
        act["message_id"] = play.message_id(play.sequence).into();
        act["session_id"] = play.id.as_str().into();
        act["round_number"] = play.round.max(1).into();
        act["sequence_number"] = play.sequence.into();
        act["sender_did"] = signer.did().as_str().into();
        act["sender_agent_id"] = format!("{}-agent", self.side).into();
        act["sender_verification_method"] = signer.kid().as_str().into();
        act["timestamp"] = time::format_ms(play.now_ms).into();
        if !play.offer.0.is_empty() {
            act["in_reply_to"] = play.offer.0.as_str().into();
        }
        sign(&mut act, signer, play.version);
        act
    }
}
