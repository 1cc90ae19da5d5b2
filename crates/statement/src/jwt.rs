//! The registered claims of a JWT (RFC 7519 section 4.1) that all our kinds of token treat alike.
//!
//! Any other claim is passed over, and a null counts as absent.

use serde::Deserialize;
use serde_json::Value;

use crate::{Error, Jws, KeyId, json, limits, limits::excerpt};

/// `aud`: one name, or several.
#[derive(Debug, Clone, Deserialize)]
#[serde(untagged, expecting = "expected a string or an array of strings")]
pub enum Audience {
    One(String),
    Many(Vec<String>),
}

impl Audience {
    pub fn names(&self) -> &[String] {
        match self {
            Self::One(name) => std::slice::from_ref(name),
            Self::Many(names) => names,
        }
    }

    /// A successor still answers to the origins of the `former` logs.
    pub fn check(&self, origin: &str, former: &[String]) -> Result<(), Error> {
        let is_ours = |name: &String| name == origin || former.contains(name);
        if self.names().iter().any(is_ours) {
            return Ok(());
        }
        Err(Error::Audience {
            found: excerpt(&self.names().join(", ")),
            wanted: origin.to_owned(),
        })
    }
}

/// Times are in seconds, and may have a fraction.
#[derive(Debug, Clone, Default, Deserialize)]
struct Optional {
    iss: Option<String>,
    exp: Option<f64>,
    nbf: Option<f64>,
}

/// What a JWT's optional claims demand before it is taken.
///
/// A fault in them is kept for [`Self::check`], since version 1 of the rules did not read them, and
/// what it recorded must still parse.
#[derive(Debug, Clone)]
pub struct Conditions(Result<Optional, String>);

impl Conditions {
    pub(crate) fn none() -> Self {
        Self(Ok(Optional::default()))
    }

    pub fn new(jws: &Jws, kid: &KeyId, payload: &Value) -> Self {
        Self(json::view(payload).and_then(|claims: Optional| {
            // Any other name for the issuer is its own affair, but a DID would mislead a reader.
            let named = claims.iss.as_deref().filter(|it| it.starts_with("did:"));
            if named.is_some_and(|it| it.split('#').next() != Some(kid.did().as_str())) {
                return Err("iss names another DID than kid does".into());
            }
            if jws.is_nested() {
                return Err("cty says that it is a nested JWT, and none is read".into());
            }
            Ok(claims)
        }))
    }

    /// `nbf` has the leeway of `iat`, since libraries set both from one clock.
    pub fn check(&self, now_ms: i64) -> Result<(), Error> {
        let malformed = |cause: &String| Error::Shape("payload", cause.clone());
        let claims = self.0.as_ref().map_err(malformed)?;
        let (exactly, now) = (now_ms as f64 / 1000.0, now_ms / 1000);
        match (claims.exp, claims.nbf) {
            (Some(exp), _) if exp <= exactly => Err(Error::Expired {
                exp: exp as i64,
                now,
            }),
            (_, Some(nbf)) if nbf as i64 > now + limits::CLOCK_SKEW_SECONDS => Err(Error::Early {
                nbf: nbf as i64,
                now,
            }),
            _ => Ok(()),
        }
    }
}
