//! By AWS-LC.

use aws_lc_rs::{
    encoding::{AsBigEndian, AsDer},
    key_wrap::{AES_256, AesKek, KeyWrap},
    rand::SystemRandom,
    signature::{
        ECDSA_P256_SHA256_ASN1, ECDSA_P256_SHA256_FIXED, ECDSA_P256_SHA256_FIXED_SIGNING,
        EcdsaKeyPair, Ed25519KeyPair, KeyPair, ParsedPublicKey,
    },
};
pub use webpki::ALL_VERIFICATION_ALGS as CERTIFICATE_ALGORITHMS;

pub struct P256Key(ParsedPublicKey);

impl P256Key {
    /// A point as in SEC 1, compressed or not.
    pub fn from_sec1(point: &[u8]) -> Option<Self> {
        let key = ParsedPublicKey::new(&ECDSA_P256_SHA256_FIXED, point);
        key.ok().map(Self)
    }

    /// x and then y, of 32 bytes each.
    pub fn coordinates(&self) -> Vec<u8> {
        // Its SubjectPublicKeyInfo ends with the whole point.
        let der = self.0.as_der().expect("a point can be encoded");
        der.as_ref()[der.as_ref().len() - 64..].to_vec()
    }

    /// An ES256 signature of 64 bytes.
    pub fn verifies(&self, message: &[u8], signature: &[u8]) -> bool {
        self.0.verify_sig(message, signature).is_ok()
    }

    /// An ES256 signature in ASN.1 DER.
    pub fn verifies_der(&self, message: &[u8], signature: &[u8]) -> bool {
        ParsedPublicKey::new(&ECDSA_P256_SHA256_ASN1, &self.0)
            .is_ok_and(|key| key.verify_sig(message, signature).is_ok())
    }
}

pub struct P256Secret(EcdsaKeyPair);

impl P256Secret {
    pub fn generate() -> Self {
        let pair = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING);
        Self(pair.expect("the system has randomness"))
    }

    /// `None` unless `point`, uncompressed, is that of `scalar`.
    pub fn from_parts(scalar: &[u8; 32], point: &[u8]) -> Option<Self> {
        let algorithm = &ECDSA_P256_SHA256_FIXED_SIGNING;
        let pair = EcdsaKeyPair::from_private_key_and_public_key(algorithm, scalar, point);
        pair.ok().map(Self)
    }

    /// PKCS#8 or SEC 1. A browser reads no key file, and lacks this.
    pub fn from_der(der: &[u8]) -> Option<Self> {
        let pair = EcdsaKeyPair::from_private_key_der(&ECDSA_P256_SHA256_FIXED_SIGNING, der);
        pair.ok().map(Self)
    }

    /// Uncompressed, as in SEC 1.
    pub fn point(&self) -> Vec<u8> {
        self.0.public_key().as_ref().to_vec()
    }

    pub fn scalar(&self) -> Vec<u8> {
        let scalar = self.0.private_key().as_be_bytes();
        let scalar = scalar.expect("a P-256 scalar is 32 bytes");
        scalar.as_ref().to_vec()
    }

    /// An ES256 signature of 64 bytes.
    pub fn sign(&self, message: &[u8]) -> Vec<u8> {
        let signature = self.0.sign(&SystemRandom::new(), message);
        let signature = signature.expect("the system has randomness");
        signature.as_ref().to_vec()
    }
}

/// From PKCS#8. A browser reads no key file, and lacks this.
pub fn ed25519_seed(der: &[u8]) -> Option<[u8; 32]> {
    let pair = Ed25519KeyPair::from_pkcs8_maybe_unchecked(der).ok()?;
    let seed = pair.seed().ok()?.as_be_bytes().ok()?;
    seed.as_ref().try_into().ok()
}

fn kek(key: &[u8; 32]) -> AesKek {
    AesKek::new(&AES_256, key).expect("the key is 32 bytes")
}

/// RFC 3394, with AES-256. `None` unless `plain` is two or more blocks of 8 bytes.
pub fn wrap(key: &[u8; 32], plain: &[u8]) -> Option<Vec<u8>> {
    let mut wrapped = vec![0; plain.len() + 8];
    kek(key).wrap(plain, &mut wrapped).ok()?;
    Some(wrapped)
}

/// `None` unless this key wrapped it.
pub fn unwrap(key: &[u8; 32], wrapped: &[u8]) -> Option<Vec<u8>> {
    let mut plain = vec![0; wrapped.len()];
    Some(kek(key).unwrap(wrapped, &mut plain).ok()?.to_vec())
}
