//! What a statement says of itself, read without its message, whose parse costs many times more.

use serde::Deserialize;

use crate::{Audience, Jws, KeyId, Protocol, SessionRef, limits, statement::TYP};

/// It serves to say whose turn a statement takes. It may still be malformed, so nothing is
/// recorded on its word.
pub struct Glance {
    pub jws: Jws,
    pub kid: KeyId,
    pub claims: GlancedClaims,
}

#[derive(Deserialize)]
pub struct GlancedClaims {
    pub aud: Audience,
    pub iat: f64,
    pub jti: String,
    pub protocol: Protocol,
    pub session: Option<SessionRef>,
    iss: Option<String>,
}

impl Glance {
    pub fn at(line: &[u8]) -> Option<Self> {
        let text = str::from_utf8(line).ok();
        let jws = Jws::parse(text.filter(|it| it.len() <= limits::STATEMENT_BYTES)?).ok()?;
        let claims: GlancedClaims = serde_json::from_slice(jws.payload()).ok()?;
        let stated = jws.stated_key(TYP).ok()?;
        let kid = stated.or_else(|| jws.key_of(claims.iss.as_deref()).ok())?;
        Some(Self { jws, kid, claims })
    }
}
