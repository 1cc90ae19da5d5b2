//! A private key with the DID URL that it signs as. On disk it is a JWK with a `kid`.

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use counterfoil_crypto::P256Secret;
use ed25519_dalek::{Signer as _, SigningKey};
use serde_json::Value;

use crate::{
    Algorithm, Did, DidDocument, Error, Jws, KeyId, PublicKey, jws::Header, key::coordinate,
};

#[derive(Clone)]
pub struct Signer {
    kid: KeyId,
    public: PublicKey,
    secret: Arc<Secret>,
}

enum Secret {
    Ed25519(SigningKey),
    P256(P256Secret),
}

impl Signer {
    /// A fresh key that signs as its own did:key.
    pub fn generate(algorithm: Algorithm) -> Self {
        match algorithm {
            Algorithm::EdDsa => Self::from_seed(rand::random()),
            Algorithm::Es256 => Self::from_p256(P256Secret::generate()),
        }
    }

    pub fn from_seed(seed: [u8; 32]) -> Self {
        Self::new(Secret::Ed25519(SigningKey::from_bytes(&seed)))
    }

    pub(crate) fn from_p256(pair: P256Secret) -> Self {
        Self::new(Secret::P256(pair))
    }

    fn new(secret: Secret) -> Self {
        let public = match &secret {
            Secret::Ed25519(key) => {
                PublicKey::from_bytes(Algorithm::EdDsa, key.verifying_key().as_bytes())
            }
            Secret::P256(pair) => PublicKey::from_bytes(Algorithm::Es256, &pair.point()),
        };
        let public = public.expect("a private key has a sound public key");
        Self {
            kid: public.key_id(),
            public,
            secret: Arc::new(secret),
        }
    }

    /// Reads a private JWK. Unless its `kid` is a DID URL, it signs as its own did:key.
    pub fn from_jwk(jwk: &Value) -> Result<Self, Error> {
        let public = PublicKey::from_jwk(jwk)?;
        if jwk.get("d").is_none() {
            return Err(Error::Key("this is a public JWK: it has no \"d\"".into()));
        }
        let mismatch = |what: &str| Error::Key(format!("its {what} belongs to another key"));
        let scalar = coordinate(jwk, "d")?;
        let signer = match public.algorithm() {
            Algorithm::EdDsa => Self::from_seed(scalar),
            Algorithm::Es256 => {
                let point = [&[4][..], &coordinate(jwk, "x")?, &coordinate(jwk, "y")?].concat();
                let pair = P256Secret::from_parts(&scalar, &point);
                Self::from_p256(pair.ok_or_else(|| mismatch("\"d\""))?)
            }
        };
        if signer.public != public {
            return Err(mismatch("\"d\""));
        }
        match jwk["kid"].as_str().filter(|kid| kid.starts_with("did:")) {
            Some(kid) => signer.signing_as(kid.parse()?),
            None => Ok(signer),
        }
    }

    /// As [`Self::named`], for a name that a user gives: a DID that spells a key must spell this one.
    pub fn signing_as(self, kid: KeyId) -> Result<Self, Error> {
        match PublicKey::from_did(kid.did()).transpose()? {
            Some(spelled) if spelled != self.public => {
                Err(Error::Key(format!("{} spells another key", kid.did())))
            }
            _ => Ok(self.named(kid)),
        }
    }

    /// The same key, signing as a method of some DID document.
    pub fn named(self, kid: KeyId) -> Self {
        Self { kid, ..self }
    }

    pub fn kid(&self) -> &KeyId {
        &self.kid
    }

    pub fn did(&self) -> &Did {
        self.kid.did()
    }

    pub fn public_key(&self) -> PublicKey {
        self.public
    }

    pub fn public_jwk(&self) -> Value {
        self.public.to_jwk()
    }

    pub(crate) fn scalar(&self) -> Vec<u8> {
        match &*self.secret {
            Secret::Ed25519(key) => key.to_bytes().to_vec(),
            Secret::P256(pair) => pair.scalar(),
        }
    }

    pub fn private_jwk(&self) -> Value {
        let mut jwk = self.public_jwk();
        jwk["d"] = BASE64_URL_SAFE_NO_PAD.encode(self.scalar()).into();
        jwk["kid"] = self.kid.as_str().into();
        jwk
    }

    /// A DID document that lists this key alone, to publish or to have pinned.
    pub fn document(&self) -> Value {
        DidDocument::write(self.did(), &[(self.kid.clone(), self.public)])
    }

    /// A raw 64-byte signature.
    pub fn sign(&self, message: &[u8]) -> Vec<u8> {
        match &*self.secret {
            Secret::Ed25519(key) => key.sign(message).to_bytes().to_vec(),
            Secret::P256(pair) => pair.sign(message),
        }
    }

    /// A compact JWS over `payload`.
    pub fn jws(&self, typ: Option<&str>, payload: &[u8]) -> String {
        self.signed(typ, payload.to_vec()).into_text()
    }

    pub(crate) fn signed(&self, typ: Option<&str>, payload: Vec<u8>) -> Jws {
        let (alg, kid) = (self.public.algorithm(), &self.kid);
        Jws::signed(Header { alg, kid, typ }, payload, |input| self.sign(input))
    }
}
