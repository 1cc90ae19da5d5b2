//! The statement: a compact JWS by which one signer deposits one message with one ledger.
//!
//! ```text
//! header   {"alg", "kid", "typ": "counterfoil-statement+jwt"}
//! payload  {"aud", "iat", "jti", "protocol", "session": {"id", "initiator", "responder"}, "message"}
//! ```
//!
//! A payload may add a `"voice"`, and a deal's `"handshake"`, the key of the handshake that it rests on.
//! An officer's adds `"authorisation"`: the statements by which a party lets her speak for it.
//!
//! The message is not judged here: that is the protocol's job.

use std::{borrow::Cow, collections::BTreeMap, sync::OnceLock};

use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

use crate::{
    Audience, Conditions, Did, Digest, Error, Jws, KeyId, Protocol, PublicKey, SessionKey,
    SessionRef, Signer, Voice, jcs, json, limits, number::quote_unsafe,
};

pub(crate) const TYP: &str = "counterfoil-statement+jwt";

const PARSED_BEFORE: &str = "these bytes were parsed before";

/// The payload of a statement, but for its `message`.
#[derive(Debug, Clone, Deserialize)]
struct Claims {
    aud: Audience,
    iat: f64,
    jti: String,
    protocol: Protocol,
    session: Option<SessionRef>,
    handshake: Option<SessionKey>,
    /// Of any type, since the first rules recorded statements without reading it.
    voice: Option<Value>,
    /// Of any type, for the same reason.
    authorisation: Option<Value>,
}

/// What a statement says, apart from who signs it and when.
#[serde_with::skip_serializing_none]
#[derive(Serialize)]
pub struct Draft<'a, M: ?Sized> {
    pub protocol: Protocol,
    pub session: Option<&'a SessionRef>,
    /// A `RawValue` keeps the digits that a `Value` would round.
    pub message: &'a M,
    /// The handshake that a deal rests on.
    pub handshake: Option<SessionKey>,
    pub voice: Option<Voice>,
}

impl<'a, M: Serialize + ?Sized> Draft<'a, M> {
    /// It has no voice, and cites no handshake.
    pub fn plain(protocol: Protocol, session: Option<&'a SessionRef>, message: &'a M) -> Self {
        Self {
            protocol,
            session,
            message,
            handshake: None,
            voice: None,
        }
    }

    /// The statement, with a fresh `jti`.
    pub fn sign(&self, signer: &Signer, origin: &str, iat: i64) -> String {
        self.sign_under(&[], signer, origin, iat)
    }

    /// As [`Self::sign`], for an officer who speaks under a party's `authorisation`.
    pub fn sign_under(
        &self,
        authorisation: &[String],
        signer: &Signer,
        origin: &str,
        iat: i64,
    ) -> String {
        self.signed(authorisation, signer, origin, iat, &fresh_jti())
            .into_text()
    }

    fn signed(
        &self,
        authorisation: &[String],
        signer: &Signer,
        origin: &str,
        iat: i64,
        jti: &str,
    ) -> Jws {
        #[derive(Serialize)]
        struct Payload<'a, D> {
            aud: &'a str,
            iat: i64,
            jti: &'a str,
            #[serde(flatten)]
            draft: D,
            #[serde(skip_serializing_if = "<[_]>::is_empty")]
            authorisation: &'a [String],
        }
        let payload = serde_json::to_vec(&Payload {
            aud: origin,
            iat,
            jti,
            draft: self,
            authorisation,
        });
        signer.signed(Some(TYP), payload.expect("a message is JSON"))
    }
}

fn fresh_jti() -> String {
    hex::encode(rand::random::<[u8; 12]>())
}

/// A well-formed statement, whose signature may not have been checked yet.
#[derive(Debug, Clone)]
pub struct Statement {
    jws: Jws,
    kid: KeyId,
    claims: Claims,
    conditions: Conditions,
    /// Empty after [`Self::shrink`].
    message: OnceLock<Value>,
    message_digest: OnceLock<Digest>,
}

impl Statement {
    /// Signs a [`Draft::plain`].
    pub fn sign(
        signer: &Signer,
        origin: &str,
        iat: i64,
        protocol: Protocol,
        session: Option<&SessionRef>,
        message: &Value,
    ) -> String {
        Draft::plain(protocol, session, message).sign(signer, origin, iat)
    }

    /// Signs a message of the protocol `ledger`, and gives what [`Self::parse`] would make of that.
    pub fn own(signer: &Signer, origin: &str, iat: i64, mut message: Value) -> Result<Self, Error> {
        json::conform(&mut message, 1).map_err(|cause| Error::Json("payload", cause))?;
        let (protocol, jti) = (Protocol::Ledger, fresh_jti());
        let jws = Draft::plain(protocol, None, &message).signed(&[], signer, origin, iat, &jti);
        check_size(jws.as_str())?;
        let claims = Claims {
            aud: Audience::One(origin.into()),
            iat: iat as f64,
            jti,
            protocol,
            session: None,
            handshake: None,
            voice: None,
            authorisation: None,
        };
        Self::new(
            jws,
            signer.kid().clone(),
            claims,
            Conditions::none(),
            message,
        )
    }

    pub fn parse(text: &str) -> Result<Self, Error> {
        check_size(text)?;
        Self::read(Jws::parse(text)?)
    }

    /// From its decoded header, payload and signature, as a log keeps them.
    pub fn of_segments(segments: [&[u8]; 3]) -> Result<Self, Error> {
        Self::read(Jws::of_segments(segments)?)
    }

    fn read(jws: Jws) -> Result<Self, Error> {
        let (kid, mut payload) = jws.claims(TYP)?;
        let message = payload["message"].take();
        let claims: Claims = json::view(&payload).map_err(malformed)?;
        let conditions = Conditions::new(&jws, &kid, &payload);
        Self::new(jws, kid, claims, conditions, message)
    }

    fn new(
        jws: Jws,
        kid: KeyId,
        claims: Claims,
        conditions: Conditions,
        message: Value,
    ) -> Result<Self, Error> {
        claims.check().map_err(malformed)?;
        if !message.is_object() {
            return Err(malformed("message must be a JSON object".into()));
        }
        Ok(Self {
            conditions,
            jws,
            kid,
            claims,
            message: message.into(),
            message_digest: OnceLock::new(),
        })
    }

    pub fn audience(&self) -> &Audience {
        &self.claims.aud
    }

    pub fn check_freshness(&self, now_ms: i64) -> Result<(), Error> {
        let (iat, now) = (self.iat(), now_ms / 1000);
        if iat.abs_diff(now) > limits::CLOCK_SKEW_SECONDS as u64 {
            return Err(Error::Stale { iat, now });
        }
        self.conditions.check(now_ms)
    }

    pub fn verify(self, key: &PublicKey) -> Result<Verified<Self>, Error> {
        self.jws.verify(key).map(|()| Verified(self))
    }

    pub fn jws(&self) -> &Jws {
        &self.jws
    }

    pub fn kid(&self) -> &KeyId {
        &self.kid
    }

    pub fn signer(&self) -> &Did {
        self.kid.did()
    }

    /// In seconds.
    pub fn iat(&self) -> i64 {
        self.claims.iat as i64
    }

    /// Equal for one signer's one message, in whichever statement.
    pub fn signed_message_digest(&self) -> Digest {
        Digest::of_json(&(self.signer(), self.message_digest()))
    }

    pub fn jti(&self) -> &str {
        &self.claims.jti
    }

    pub fn protocol(&self) -> Protocol {
        self.claims.protocol
    }

    pub fn session(&self) -> Option<&SessionRef> {
        self.claims.session.as_ref()
    }

    /// The handshake that it cites.
    pub fn handshake(&self) -> Option<SessionKey> {
        self.claims.handshake
    }

    /// The error is for a voice that is none of the three.
    pub fn voice(&self) -> Result<Option<Voice>, Error> {
        let cause = || "voice must be \"own\", \"filed\" or \"refused\"".into();
        let known = |stated: &Value| Voice::ALL.into_iter().find(|it| stated == it.as_str());
        let read = |stated| known(stated).ok_or_else(|| Error::Shape("payload", cause()));
        self.claims.voice.as_ref().map(read).transpose()
    }

    /// The statements that its signer gives for speaking for a party. Anything else is passed over.
    pub fn authorisation(&self) -> impl Iterator<Item = &str> {
        let given = self.claims.authorisation.as_ref().and_then(Value::as_array);
        given.into_iter().flatten().filter_map(Value::as_str)
    }

    pub fn message(&self) -> &Value {
        self.message.get_or_init(|| message_of(self.jws.payload()))
    }

    pub fn into_message(self) -> Value {
        let parsed = self.message.into_inner();
        parsed.unwrap_or_else(|| message_of(self.jws.payload()))
    }

    /// The message with each unsafe number as a string of its digits, to show or to hash.
    pub fn exact_message(&self) -> Cow<'_, Value> {
        match quote_unsafe(self.jws.payload()) {
            Cow::Borrowed(_) => Cow::Borrowed(self.message()),
            Cow::Owned(payload) => Cow::Owned(message_of(&payload)),
        }
    }

    /// Each member of the message that holds an unsafe number, with the error for that number.
    pub fn unsafe_members(&self) -> Vec<(String, json::Error)> {
        #[derive(Deserialize)]
        struct Payload<'a> {
            #[serde(borrow)]
            message: BTreeMap<String, &'a RawValue>,
        }
        if json::unsafe_number(self.jws.payload()).is_none() {
            return Vec::new();
        }
        let payload: Payload<'_> = serde_json::from_slice(self.jws.payload()).expect(PARSED_BEFORE);
        let fault = |raw: &RawValue| json::check_numbers(raw.get().as_bytes()).err();
        let members = payload.message.into_iter();
        members
            .filter_map(|(name, raw)| Some((name, fault(raw)?)))
            .collect()
    }

    /// The RFC 8785 digest of the message: equal for the same message, however it was spelled.
    pub fn message_digest(&self) -> Digest {
        *self
            .message_digest
            .get_or_init(|| Digest::of_bytes(&jcs::bytes(self.message())))
    }

    /// The SHA-256 of what its signature covers.
    pub fn signed_digest(&self) -> Digest {
        self.jws.digests().signed
    }

    /// Works out its digests, so that the writer's one thread need not, and frees the parsed
    /// message, which can be a hundred times the size of its bytes.
    pub fn shrink(&mut self) {
        self.message_digest();
        self.jws.digests();
        self.message.take();
    }

    /// The SHA-256 of the JWS, which its ruling names.
    pub fn digest(&self) -> Digest {
        self.jws.digests().whole
    }

    /// Whether both are one signer's deposit of one message in one place.
    pub fn says_the_same(&self, other: &Self) -> bool {
        self.signer() == other.signer()
            && self.protocol() == other.protocol()
            && self.session() == other.session()
            && self.message_digest() == other.message_digest()
    }
}

fn malformed(cause: String) -> Error {
    Error::Shape("payload", cause)
}

fn check_size(text: &str) -> Result<(), Error> {
    (text.len() <= limits::STATEMENT_BYTES)
        .then_some(())
        .ok_or(Error::TooLarge)
}

fn message_of(payload: &[u8]) -> Value {
    json::parse_rounding(payload).expect(PARSED_BEFORE)["message"].take()
}

impl Claims {
    fn check(&self) -> Result<(), String> {
        let name = |member: &str, text: &str| match text.len() {
            1..=limits::NAME_BYTES => Ok(()),
            _ => Err(format!(
                "{member} must be 1 to {} bytes long",
                limits::NAME_BYTES
            )),
        };
        name("jti", &self.jti)?;
        let protocol = self.protocol;
        match (&self.session, protocol.has_sessions()) {
            (None, false) => Ok(()),
            (None, true) => Err(format!(
                "a statement of protocol {protocol} needs a session"
            )),
            (Some(_), false) => Err(format!("a statement of protocol {protocol} has no session")),
            (Some(session), true) if session.responder.as_ref() == Some(&session.initiator) => {
                Err("session.initiator and session.responder must differ".into())
            }
            (Some(session), true) => name("session.id", &session.id),
        }
    }
}

/// A thing whose signature has been checked. Only verification can make one.
#[derive(Debug, Clone, derive_more::Deref)]
pub struct Verified<T>(pub(crate) T);

impl<T> Verified<T> {
    pub fn into_inner(self) -> T {
        self.0
    }
}
