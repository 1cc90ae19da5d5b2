//! By RustCrypto's crates. `native.rs` documents each item.

mod certificates;

use aes_kw::{KeyInit, KwAes256};
use p256::{
    ecdsa::{
        Signature, SigningKey, VerifyingKey,
        signature::{Signer, Verifier},
    },
    elliptic_curve::Generate,
};

pub use self::certificates::CERTIFICATE_ALGORITHMS;

pub struct P256Key(VerifyingKey);

impl P256Key {
    pub fn from_sec1(point: &[u8]) -> Option<Self> {
        let key = VerifyingKey::from_sec1_bytes(certificates::standard_point(point)?);
        key.ok().map(Self)
    }

    pub fn coordinates(&self) -> Vec<u8> {
        self.0.to_sec1_point(false).as_bytes()[1..].to_vec()
    }

    pub fn verifies(&self, message: &[u8], signature: &[u8]) -> bool {
        Signature::from_slice(signature).is_ok_and(|it| self.0.verify(message, &it).is_ok())
    }

    pub fn verifies_der(&self, message: &[u8], signature: &[u8]) -> bool {
        Signature::from_der(signature).is_ok_and(|it| self.0.verify(message, &it).is_ok())
    }
}

pub struct P256Secret(SigningKey);

impl P256Secret {
    pub fn generate() -> Self {
        Self(SigningKey::generate())
    }

    pub fn from_parts(scalar: &[u8; 32], point: &[u8]) -> Option<Self> {
        let secret = SigningKey::from_slice(scalar).ok().map(Self);
        secret.filter(|it| it.point() == point)
    }

    pub fn point(&self) -> Vec<u8> {
        let point = self.0.verifying_key().to_sec1_point(false);
        point.as_bytes().to_vec()
    }

    pub fn scalar(&self) -> Vec<u8> {
        self.0.to_bytes().to_vec()
    }

    pub fn sign(&self, message: &[u8]) -> Vec<u8> {
        let signature: Signature = self.0.sign(message);
        signature.to_vec()
    }
}

pub fn wrap(key: &[u8; 32], plain: &[u8]) -> Option<Vec<u8>> {
    let (kek, mut wrapped) = (KwAes256::new(key.into()), vec![0; plain.len() + 8]);
    Some(kek.wrap_key(plain, &mut wrapped).ok()?.to_vec())
}

pub fn unwrap(key: &[u8; 32], wrapped: &[u8]) -> Option<Vec<u8>> {
    let (kek, mut plain) = (KwAes256::new(key.into()), vec![0; wrapped.len()]);
    Some(kek.unwrap_key(wrapped, &mut plain).ok()?.to_vec())
}
