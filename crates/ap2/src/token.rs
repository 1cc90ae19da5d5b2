//! What AP2's tokens share: a JWT whose key its `kid` does not settle, and hashes by SD-JWT's names.

use affinidi_sd_jwt::hasher::{SdHasher, Sha256Hasher, Sha384Hasher, Sha512Hasher};
use counterfoil_session::{Money, SignedBy, refuse};
use counterfoil_statement::{Digest, Finding, Jws, KeyId, PublicKey, json};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// How far apart two signers' clocks may be, as in AP2's SDK.
pub(crate) const SKEW_MS: i64 = 300_000;

pub(crate) const HASHERS: [&dyn SdHasher; 3] = [&Sha256Hasher, &Sha384Hasher, &Sha512Hasher];

/// The text's hash under each of [`HASHERS`], since whoever names it later chooses one.
pub(crate) fn hashes(text: &str) -> [String; 3] {
    HASHERS.map(|it| it.hash_b64(text.as_bytes()))
}

pub(crate) fn malformed(what: &str, cause: impl std::fmt::Display) -> Finding {
    Finding::new(
        "INVALID_REQUEST",
        format!("The {what} cannot be read: {cause}."),
    )
}

#[derive(Debug, Clone)]
pub(crate) struct Jwt(pub Jws);

impl Jwt {
    /// With its claims.
    pub fn read(what: &str, text: &str) -> Result<(Self, Value), Finding> {
        let jws = Jws::parse(text).map_err(|cause| malformed(what, cause))?;
        let claims = json::parse_exact(jws.payload())
            .ok()
            .filter(Value::is_object);
        let cause = "its payload must be a JSON object, with no member twice";
        Ok((Self(jws), claims.ok_or_else(|| malformed(what, cause))?))
    }

    /// Of its signing input, since anyone can flip an ES256 signature.
    pub fn identity(&self) -> Digest {
        Digest::of_bytes(self.0.signing_input())
    }

    /// `failure` is the sentence for a signature that holds under none of `keys`.
    pub fn verify(
        &self,
        keys: Vec<(KeyId, PublicKey)>,
        failure: &str,
    ) -> Result<SignedBy, Finding> {
        match keys.into_iter().find(|(_, key)| self.0.verify(key).is_ok()) {
            Some((kid, key)) => Ok(SignedBy { kid, key }),
            None => refuse("INVALID_SIGNATURE", failure),
        }
    }
}

/// A time in seconds, if `claims` have one of this name.
pub(crate) fn time_ms(what: &str, claims: &Value, name: &str) -> Result<Option<i64>, Finding> {
    /// The year 9999, so that no sum of times overflows.
    const LATEST: f64 = 2.5e11;
    let read = |it: &Value| Some((it.as_f64()?.clamp(-LATEST, LATEST) * 1000.0) as i64);
    let stated = Some(&claims[name]).filter(|it| !it.is_null());
    let unread = || malformed(what, format!("its {name} must be a number of seconds"));
    stated.map(|it| read(it).ok_or_else(unread)).transpose()
}

pub(crate) fn text(value: &Value) -> Option<String> {
    value
        .as_str()
        .filter(|it| !it.is_empty())
        .map(str::to_owned)
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Amount {
    /// In the currency's minor units, and never negative.
    pub minor: i64,
    pub currency: String,
}

impl Amount {
    pub fn read(minor: &Value, currency: &Value) -> Option<Self> {
        Some(Self {
            minor: json::integer(minor).filter(|it| *it >= 0)?,
            currency: currency.as_str()?.to_ascii_uppercase(),
        })
    }

    pub fn money(&self) -> Option<Money> {
        Money::from_minor(self.minor, &self.currency)
    }
}

impl std::fmt::Display for Amount {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.money() {
            Some(money) => money.fmt(f),
            None => write!(f, "{} minor units of {}", self.minor, self.currency),
        }
    }
}
