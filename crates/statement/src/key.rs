//! Public keys: as a JWK (RFC 7517, RFC 8037), as a did:key
//! (<https://w3c-ccg.github.io/did-key-spec/>) or a did:jwk
//! (<https://github.com/quartzjer/did-jwk/blob/main/spec.md>), and as the judge of a signature.

use std::{
    str::FromStr,
    sync::{Arc, LazyLock},
};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};

use counterfoil_crypto::P256Key;

use ed25519_dalek::{Signature, VerifyingKey};

use quick_cache::sync::Cache;

use serde::{Deserialize, Serialize};

use serde_json::{Value, json};

use crate::{Algorithm, Did, Error, KeyId, LATEST_RULES, json, limits::excerpt};

pub(crate) const ED25519_CODEC: [u8; 2] = [0xed, 0x01];

pub(crate) const P256_CODEC: [u8; 2] = [0x80, 0x24];

/// Decoding a point or a did:key costs a tenth of a signature check, so recent ones are kept.
const CACHED_KEYS: usize = 50_000;

static POINTS: LazyLock<Cache<PublicKey, Arc<Point>>> = LazyLock::new(|| Cache::new(CACHED_KEYS));

static DID_KEYS: LazyLock<Cache<Did, PublicKey>> = LazyLock::new(|| Cache::new(CACHED_KEYS));

impl FromStr for Algorithm {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::named(name, LATEST_RULES)
    }
}

impl Algorithm {
    /// RFC 9864 gives EdDSA on this curve the name `Ed25519`. Its `ESP256` is for COSE alone.
    pub(crate) fn named(name: &str, rules: u32) -> Result<Self, Error> {
        match name {
            "EdDSA" => Ok(Self::EdDsa),
            "ES256" => Ok(Self::Es256),
            _ if rules < 2 => Err(Error::Algorithm(excerpt(name), "EdDSA or ES256")),
            "Ed25519" => Ok(Self::EdDsa),
            _ => Err(Error::Algorithm(excerpt(name), "EdDSA, Ed25519 or ES256")),
        }
    }
}

/// A key in its compressed form, so that one key has one value however it was written.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum PublicKey {
    Ed25519(#[serde(with = "serde_bytes")] [u8; 32]),
    P256(#[serde(with = "serde_bytes")] [u8; 33]),
}

enum Point {
    Ed25519(VerifyingKey),
    P256(P256Key),
}

pub(crate) fn unusable(cause: &str) -> Error {
    Error::Key(cause.to_owned())
}

fn p256_point(sec1: &[u8]) -> Result<P256Key, Error> {
    P256Key::from_sec1(sec1).ok_or_else(|| unusable("it is not a point of P-256"))
}

/// One 32-byte member of a JWK.
pub(crate) fn coordinate(jwk: &Value, name: &str) -> Result<[u8; 32], Error> {
    let decode = |text| BASE64_URL_SAFE_NO_PAD.decode(text).ok()?.try_into().ok();
    let cause = || format!("its {name:?} must be 32 bytes in unpadded base64url");
    let bytes = jwk[name].as_str().and_then(decode);
    bytes.ok_or_else(|| Error::Key(cause()))
}

impl PublicKey {
    pub fn from_jwk(jwk: &Value) -> Result<Self, Error> {
        match (jwk["kty"].as_str(), jwk["crv"].as_str()) {
            (Some("OKP"), Some("Ed25519")) => Self::Ed25519(coordinate(jwk, "x")?).checked(),
            (Some("EC"), Some("P-256")) => Self::p256(coordinate(jwk, "x")?, coordinate(jwk, "y")?),
            _ => Err(unusable("a JWK must be OKP Ed25519 or EC P-256")),
        }
    }

    pub(crate) fn to_jwk(self) -> Value {
        let text = |bytes: &[u8]| BASE64_URL_SAFE_NO_PAD.encode(bytes);
        match &self {
            Self::Ed25519(key) => json!({"kty": "OKP", "crv": "Ed25519", "x": text(key)}),
            Self::P256(key) => {
                let point = p256_point(key).expect("a key is checked when it is read");
                let coordinates = point.coordinates();
                let (x, y) = coordinates.split_at(32);
                json!({"kty": "EC", "crv": "P-256", "x": text(x), "y": text(y)})
            }
        }
    }

    fn p256(x: [u8; 32], y: [u8; 32]) -> Result<Self, Error> {
        p256_point(&[&[4][..], &x, &y].concat())?;
        let mut compressed = [2 | (y[31] & 1); 33];
        compressed[1..].copy_from_slice(&x);
        Ok(Self::P256(compressed))
    }

    /// The 32 bytes of an Ed25519 key, or a point of P-256 as in SEC 1, compressed or not.
    pub(crate) fn from_bytes(algorithm: Algorithm, bytes: &[u8]) -> Option<Self> {
        let key = match (algorithm, bytes) {
            (Algorithm::EdDsa, _) => Self::Ed25519(bytes.try_into().ok()?).checked(),
            (Algorithm::Es256, [4, point @ ..]) => {
                let (x, y) = point.split_first_chunk()?;
                Self::p256(*x, y.try_into().ok()?)
            }
            (Algorithm::Es256, _) => Self::P256(bytes.try_into().ok()?).checked(),
        };
        key.ok()
    }

    /// Reads the id of a did:key.
    pub(crate) fn from_multibase(text: &str) -> Result<Self, Error> {
        let mut buffer = [0; 35];
        let length = text
            .strip_prefix('z')
            .and_then(|digits| bs58::decode(digits).onto(&mut buffer).ok());
        let key = match buffer[..length.unwrap_or(0)].split_first_chunk() {
            Some((&ED25519_CODEC, key)) => key.try_into().ok().map(Self::Ed25519),
            Some((&P256_CODEC, key)) => key.try_into().ok().map(Self::P256),
            _ => None,
        };
        key.ok_or_else(|| unusable("it must be Ed25519 (z6Mk…) or compressed P-256 (zDn…)"))?
            .checked()
    }

    /// Reads the id of a did:jwk.
    fn from_encoded_jwk(text: &str) -> Result<Self, Error> {
        let bytes = BASE64_URL_SAFE_NO_PAD.decode(text).ok();
        let jwk = bytes.and_then(|bytes| json::parse(&bytes).ok());
        let jwk = jwk.ok_or_else(|| unusable("a did:jwk must be a JWK in unpadded base64url"))?;
        if jwk.get("d").is_some() {
            return Err(unusable("the did:jwk gives away its private key (\"d\")"));
        }
        if jwk["use"] == "enc" {
            return Err(unusable("the did:jwk is for encryption (\"use\")"));
        }
        Self::from_jwk(&jwk)
    }

    /// The key that a did:key or a did:jwk spells. `None` for any other method.
    pub fn from_did(did: &Did) -> Option<Result<Self, Error>> {
        Self::from_did_under(did, LATEST_RULES)
    }

    /// Version 1 of the rules took a did:jwk for a name, which needed a pinned document.
    pub fn from_did_under(did: &Did, rules: u32) -> Option<Result<Self, Error>> {
        let (read, id): (fn(&str) -> _, _) = match did.as_str().split_at_checked(8)? {
            ("did:key:", id) => (Self::from_multibase, id),
            ("did:jwk:", id) if rules >= 2 => (Self::from_encoded_jwk, id),
            _ => return None,
        };
        Some(DID_KEYS.get_or_insert_with(did, || read(id)))
    }

    /// This key's own did:key, with the fragment that the method prescribes.
    pub fn key_id(&self) -> KeyId {
        let tagged = match self {
            Self::Ed25519(key) => [&ED25519_CODEC[..], key].concat(),
            Self::P256(key) => [&P256_CODEC[..], key].concat(),
        };
        let id = bs58::encode(tagged).into_string();
        format!("did:key:z{id}#z{id}")
            .parse()
            .expect("base58 fits in a DID")
    }

    pub fn algorithm(&self) -> Algorithm {
        match self {
            Self::Ed25519(_) => Algorithm::EdDsa,
            Self::P256(_) => Algorithm::Es256,
        }
    }

    /// Checks a 64-byte signature. Ed25519 is checked strictly, so that what we admit passes any
    /// verifier. ES256 may have a high s, as JOSE libraries and A2CN's own vectors do.
    pub fn verify(&self, message: &[u8], signature: &[u8]) -> Result<(), Error> {
        let good = match &*self.point()? {
            Point::Ed25519(key) => Signature::from_slice(signature)
                .is_ok_and(|parsed| key.verify_strict(message, &parsed).is_ok()),
            Point::P256(key) => key.verifies(message, signature),
        };
        good.then_some(()).ok_or(Error::Signature)
    }

    /// Checks an ES256 signature in ASN.1 DER.
    pub fn verify_der(&self, message: &[u8], signature: &[u8]) -> Result<(), Error> {
        match self.point().as_deref() {
            Ok(Point::P256(key)) if key.verifies_der(message, signature) => Ok(()),
            _ => Err(Error::Signature),
        }
    }

    fn checked(self) -> Result<Self, Error> {
        self.point().map(|_| self)
    }

    fn point(&self) -> Result<Arc<Point>, Error> {
        POINTS.get_or_insert_with(self, || {
            Ok(Arc::new(match self {
                Self::P256(key) => Point::P256(p256_point(key)?),
                Self::Ed25519(key) => match VerifyingKey::from_bytes(key) {
                    Ok(key) if !key.is_weak() => Point::Ed25519(key),
                    _ => return Err(unusable("it is not a sound Ed25519 point")),
                },
            }))
        })
    }
}
