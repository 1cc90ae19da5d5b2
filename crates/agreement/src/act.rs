//! An act: a compact JWS that names its session, read once.

use counterfoil_session::{Messages, Side, invalid, parse_body, refuse, schema_of, unknown_type};
use counterfoil_statement::{
    Did, Digest, Finding, Jws, KeyId, Protocol, PublicKey, SessionRef, Signer, json,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::payload::Payload;

pub const PROTOCOL: Protocol = Protocol::named("agreement");

const TYP: &str = "counterfoil-act+jwt";

/// One act of an agreement, which either party may deposit.
#[derive(Deserialize, JsonSchema)]
struct Wire {
    /// A compact JWS of `typ` `counterfoil-act+jwt`. The other schemas in this folder are its payloads.
    jws: String,
}

/// What every payload has.
#[derive(Deserialize)]
struct Heading {
    session: SessionRef,
    iat: f64,
}

/// Its signature is not checked yet.
#[derive(Debug, Clone)]
pub struct Act {
    jws: Jws,
    pub kid: KeyId,
    /// Of its signing input, since anyone can flip an ES256 signature.
    pub hash: Digest,
    pub session: SessionRef,
    pub author: Side,
    /// By its signer's word.
    pub time_ms: i64,
    pub payload: Payload,
}

impl Act {
    pub fn read(text: &str) -> Result<Self, Finding> {
        let malformed = |cause| {
            Finding::new(
                "INVALID_REQUEST",
                format!("The act cannot be read: {cause}."),
            )
        };
        let jws = Jws::parse(text).map_err(malformed)?;
        let (kid, claims) = jws.claims(TYP).map_err(malformed)?;
        let Heading { session, iat } = parse_body(&claims, "type", "act")?;
        let payload = Payload::parse(&claims)?;
        payload.check()?;
        if session
            .responder
            .as_ref()
            .is_none_or(|it| *it == session.initiator)
        {
            return invalid("An act's session names two parties.");
        }
        let Some(author) = Side::of(&session, kid.did()) else {
            return refuse(
                "NOT_SESSION_PARTY",
                "The act is signed by neither of the parties that it names.",
            );
        };
        if let Payload::Propose(it) = &payload {
            if it
                .buyer
                .as_ref()
                .is_some_and(|did| Side::of(&session, did).is_none())
            {
                return invalid("Its buyer must be one of the two parties.");
            }
            if it
                .arbiter
                .as_ref()
                .is_some_and(|did| Side::of(&session, did).is_some())
            {
                return invalid("A party cannot be the arbiter.");
            }
        }
        Ok(Self {
            hash: Digest::of_bytes(jws.signing_input()),
            time_ms: (iat * 1000.0) as i64,
            jws,
            kid,
            session,
            author,
            payload,
        })
    }

    /// `payload` is an object with the act's `type` and members. Those that are null are left out.
    pub fn sign(
        signer: &Signer,
        session: &SessionRef,
        iat: i64,
        mut payload: Value,
    ) -> Result<Self, Finding> {
        let Some(members) = payload.as_object_mut() else {
            return invalid("An act's payload is a JSON object.");
        };
        members.retain(|_, value| !value.is_null());
        members.extend([
            ("session".into(), json!(session)),
            ("iat".into(), iat.into()),
        ]);
        Self::read(&signer.jws(Some(TYP), payload.to_string().as_bytes()))
    }

    pub fn as_str(&self) -> &str {
        self.jws.as_str()
    }

    /// As it is deposited.
    pub fn to_message(&self) -> Value {
        json!({"type": "act", "jws": self.as_str()})
    }

    pub fn verify(&self, key: &PublicKey) -> Result<(), Finding> {
        let broken = |cause| {
            Finding::new(
                "INVALID_SIGNATURE",
                format!("The act's signature does not hold: {cause}."),
            )
        };
        self.jws.verify(key).map_err(broken)
    }

    /// Who pays, if this is a proposal.
    pub fn buyer(&self) -> Option<&Did> {
        match &self.payload {
            Payload::Propose(it) => Some(it.buyer.as_ref().unwrap_or(&self.session.initiator)),
            _ => None,
        }
    }

    /// Its whole payload, with every digit as it was signed.
    pub fn claims(&self) -> Value {
        json::parse_exact(self.jws.payload()).unwrap_or_default()
    }

    /// Its payload without what every act has.
    pub fn terms(&self) -> Value {
        let mut terms = self.claims();
        if let Some(members) = terms.as_object_mut() {
            members.retain(|name, _| !["session", "iat", "type"].contains(&&**name));
        }
        terms
    }
}

impl Messages for Act {
    fn knows(message: &Value) -> bool {
        message["type"] == "act"
    }

    fn parse(message: &Value) -> Result<Self, Finding> {
        if !Self::knows(message) {
            return Err(unknown_type("type", &["act"]));
        }
        Self::read(&parse_body::<Wire>(message, "type", "act")?.jws)
    }

    fn kind(&self) -> &'static str {
        "act"
    }

    fn schemas() -> Vec<(&'static str, Value)> {
        let mut schemas = Payload::schemas();
        schemas.push(("act", schema_of::<Wire>("type", "act")));
        schemas
    }
}
