//! Compact JWS (RFC 7515): `base64url(header).base64url(payload).base64url(signature)`.
//!
//! Each segment must be canonical, so a JWS can be stored decoded and come back byte for byte.
//! A key is never taken from the header: `jwk`, `jku` and `x5c` are not read.

use std::sync::{LazyLock, OnceLock};

use base64::{
    Engine,
    engine::{self, general_purpose::NO_PAD},
};
use serde::Serialize;
use serde_json::Value;
use sha2::{Digest as _, Sha256};

use crate::{Algorithm, Digest, Error, KeyId, LATEST_RULES, PublicKey, json, limits::excerpt};

cfg_select! {
    any(target_arch = "x86_64", target_arch = "aarch64") => {
        static BASE64URL: LazyLock<engine::Simd> = LazyLock::new(|| engine::Simd::url_safe(NO_PAD));
    }
    _ => {
        static BASE64URL: LazyLock<engine::GeneralPurpose> =
            LazyLock::new(|| engine::GeneralPurpose::new(&base64::alphabet::URL_SAFE, NO_PAD));
    }
}

/// The header of what our own keys sign.
#[serde_with::skip_serializing_none]
#[derive(Serialize)]
pub(crate) struct Header<'a> {
    pub alg: Algorithm,
    pub kid: &'a KeyId,
    pub typ: Option<&'a str>,
}

#[derive(Debug, Clone)]
pub struct Jws {
    text: String,
    segments: [Vec<u8>; 3],
    algorithm: Algorithm,
    kid: Option<String>,
    typ: Option<String>,
    is_nested: bool,
    /// The version of the rules under which it is read.
    rules: u32,
    digests: OnceLock<Digests>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Digests {
    pub signed: Digest,
    pub whole: Digest,
}

impl Jws {
    pub fn parse(text: &str) -> Result<Self, Error> {
        Self::parse_under(text, LATEST_RULES)
    }

    pub fn parse_under(text: &str, rules: u32) -> Result<Self, Error> {
        let mut parts = text.split('.');
        let (Some(header), Some(payload), Some(signature), None) =
            (parts.next(), parts.next(), parts.next(), parts.next())
        else {
            return Err(Error::Jws(
                "it must be three base64url segments joined by dots".into(),
            ));
        };
        let decode = |name: &str, segment: &str| {
            let bytes = BASE64URL.decode(segment);
            bytes.map_err(|cause| {
                Error::Jws(format!(
                    "its {name} is not canonical unpadded base64url ({cause})"
                ))
            })
        };
        let segments = [
            decode("header", header)?,
            decode("payload", payload)?,
            decode("signature", signature)?,
        ];
        Self::read(text.to_owned(), segments, rules)
    }

    /// From its decoded header, payload and signature.
    pub(crate) fn of_segments(segments: [&[u8]; 3]) -> Result<Self, Error> {
        Self::read(Self::join(segments), segments.map(Vec::from), LATEST_RULES)
    }

    /// It is put together, and nothing is read.
    pub(crate) fn signed(
        header: Header<'_>,
        payload: Vec<u8>,
        sign: impl FnOnce(&[u8]) -> Vec<u8>,
    ) -> Self {
        let encoded = serde_json::to_vec(&header).expect("a header is JSON");
        let mut text = Self::join([&encoded, &payload]);
        let signature = sign(text.as_bytes());
        text.push('.');
        BASE64URL.encode_string(&signature, &mut text);
        Self {
            text,
            segments: [encoded, payload, signature],
            algorithm: header.alg,
            kid: Some(header.kid.as_str().into()),
            typ: header.typ.map(Into::into),
            is_nested: false,
            rules: LATEST_RULES,
            digests: OnceLock::new(),
        }
    }

    fn read(text: String, segments: [Vec<u8>; 3], rules: u32) -> Result<Self, Error> {
        let mut members = object("header", &segments[0])?;
        if members.get("crit").is_some() {
            return Err(Error::Jws(
                "its header has \"crit\", and no extension is supported".into(),
            ));
        }
        let mut take = |name: &str| match members.get_mut(name).map(Value::take) {
            Some(Value::String(text)) => Some(text),
            // So that the error about it shows what it is.
            Some(other) if rules >= 2 && !other.is_null() => Some(other.to_string()),
            _ => None,
        };
        Ok(Self {
            algorithm: Algorithm::named(&take("alg").unwrap_or_default(), rules)?,
            kid: take("kid"),
            typ: take("typ"),
            is_nested: take("cty").is_some_and(|it| is_media_type(&it, "jwt")),
            rules,
            text,
            segments,
            digests: OnceLock::new(),
        })
    }

    /// The text of decoded segments.
    pub fn join<const N: usize>(segments: [&[u8]; N]) -> String {
        let mut text =
            String::with_capacity(segments.iter().map(|bytes| bytes.len() * 4 / 3 + 48).sum());
        for (place, segment) in segments.iter().enumerate() {
            if place > 0 {
                text.push('.');
            }
            BASE64URL.encode_string(segment, &mut text);
        }
        text
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub(crate) fn into_text(self) -> String {
        self.text
    }

    /// What the signature covers. Anyone can flip an ES256 signature, but not this.
    pub fn signing_input(&self) -> &[u8] {
        let signature = (self.segments[2].len() * 4).div_ceil(3);
        &self.text.as_bytes()[..self.text.len() - signature - 1]
    }

    /// The whole goes on from what is signed, so one pass gives both.
    pub(crate) fn digests(&self) -> Digests {
        *self.digests.get_or_init(|| {
            let signed = Sha256::new_with_prefix(self.signing_input());
            let whole = signed
                .clone()
                .chain_update(&self.text[self.signing_input().len()..]);
            let [signed, whole] = [signed, whole].map(|it| Digest(it.finalize().into()));
            Digests { signed, whole }
        })
    }

    /// The decoded header, payload and signature.
    pub fn segments(&self) -> [&[u8]; 3] {
        self.segments.each_ref().map(Vec::as_slice)
    }

    pub fn payload(&self) -> &[u8] {
        &self.segments[1]
    }

    /// The `typ` of its header, as it is written.
    pub fn typ(&self) -> Option<&str> {
        self.typ.as_deref()
    }

    pub fn verify(&self, key: &PublicKey) -> Result<(), Error> {
        if self.algorithm != key.algorithm() {
            return Err(Error::WrongAlgorithm {
                stated: self.algorithm,
                key: key.algorithm(),
            });
        }
        key.verify(self.signing_input(), &self.segments[2])
    }

    pub(crate) fn is_nested(&self) -> bool {
        self.is_nested
    }

    /// The signer and the claims of a JWT whose `typ` must be `wanted`. A `kid` that is absent or
    /// only a fragment is taken relative to the DID in `iss`, as DID libraries write it.
    pub fn claims(&self, wanted: &'static str) -> Result<(KeyId, Value), Error> {
        let stated = self.stated_key(wanted)?;
        let claims = object("payload", self.payload())?;
        let kid = stated.map_or_else(|| self.key_of(claims["iss"].as_str()), Ok)?;
        Ok((kid, claims))
    }

    /// `None` if the key's id depends on `iss`.
    pub(crate) fn stated_key(&self, wanted: &'static str) -> Result<Option<KeyId>, Error> {
        let found = self.typ.as_deref().unwrap_or_default();
        if found != wanted && !(self.rules >= 2 && is_media_type(found, wanted)) {
            let found = excerpt(found);
            return Err(Error::Type { found, wanted });
        }
        let is_whole = self.kid.as_ref().is_some_and(|kid| !kid.starts_with('#'));
        (self.rules < 2 || is_whole)
            .then(|| self.key_of(None))
            .transpose()
    }

    pub(crate) fn key_of(&self, issuer: Option<&str>) -> Result<KeyId, Error> {
        let no_kid = || Error::Shape("header", "it has no \"kid\"".into());
        let kid = self.kid.as_deref();
        match issuer.filter(|it| it.starts_with("did:")) {
            Some(issuer) => format!("{issuer}{}", kid.unwrap_or_default()).parse(),
            None => kid.ok_or_else(no_kid)?.parse(),
        }
    }
}

/// RFC 7515 section 4.1.9: case does not count, and `application/` may be left out.
fn is_media_type(found: &str, subtype: &str) -> bool {
    let (kind, rest) = found.split_once('/').unwrap_or(("application", found));
    kind.eq_ignore_ascii_case("application") && rest.eq_ignore_ascii_case(subtype)
}

fn object(part: &'static str, bytes: &[u8]) -> Result<Value, Error> {
    let value = json::parse_rounding(bytes).map_err(|cause| Error::Json(part, cause))?;
    if value.is_object() {
        Ok(value)
    } else {
        Err(Error::Shape(part, "it must be a JSON object".into()))
    }
}
