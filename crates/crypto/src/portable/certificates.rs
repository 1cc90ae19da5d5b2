//! The signatures that a certificate or a time-stamp may carry: those that webpki has with AWS-LC,
//! in its order, since an error may list them.

use ml_dsa::{MlDsa44, MlDsa65, MlDsa87, MlDsaParams};
use p256::ecdsa::signature::{Verifier, hazmat::PrehashVerifier};
use rsa::{pkcs1::DecodeRsaPublicKey, pkcs8::AssociatedOid, traits::PublicKeyParts};
use rustls_pki_types::{
    AlgorithmIdentifier, InvalidSignature, SignatureVerificationAlgorithm, alg_id::*,
};
use sha2::{Digest, Sha256, Sha384, Sha512, digest::FixedOutputReset};

/// sha256WithRSAEncryption and the two after it, without the NULL that RFC 4055 section 5 lets
/// an issuer leave out.
const BARE_PKCS1_SHA256: AlgorithmIdentifier =
    AlgorithmIdentifier::from_slice(b"\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x01\x0b");
const BARE_PKCS1_SHA384: AlgorithmIdentifier =
    AlgorithmIdentifier::from_slice(b"\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x01\x0c");
const BARE_PKCS1_SHA512: AlgorithmIdentifier =
    AlgorithmIdentifier::from_slice(b"\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x01\x0d");

pub static CERTIFICATE_ALGORITHMS: &[&dyn SignatureVerificationAlgorithm] = &[
    &Algorithm(ECDSA_P256, ECDSA_SHA256, p256::<Sha256>),
    &Algorithm(ECDSA_P256, ECDSA_SHA384, p256::<Sha384>),
    &Algorithm(ECDSA_P256, ECDSA_SHA512, p256::<Sha512>),
    &Algorithm(ECDSA_P384, ECDSA_SHA256, p384::<Sha256>),
    &Algorithm(ECDSA_P384, ECDSA_SHA384, p384::<Sha384>),
    &Algorithm(ECDSA_P384, ECDSA_SHA512, p384::<Sha512>),
    &Algorithm(ECDSA_P521, ECDSA_SHA256, p521::<Sha256>),
    &Algorithm(ECDSA_P521, ECDSA_SHA384, p521::<Sha384>),
    &Algorithm(ECDSA_P521, ECDSA_SHA512, p521::<Sha512>),
    &Algorithm(ED25519, ED25519, ed25519),
    &Algorithm(RSA_ENCRYPTION, RSA_PKCS1_SHA256, pkcs1::<Sha256, 2048>),
    &Algorithm(RSA_ENCRYPTION, RSA_PKCS1_SHA384, pkcs1::<Sha384, 2048>),
    &Algorithm(RSA_ENCRYPTION, RSA_PKCS1_SHA512, pkcs1::<Sha512, 2048>),
    &Algorithm(RSA_ENCRYPTION, BARE_PKCS1_SHA256, pkcs1::<Sha256, 2048>),
    &Algorithm(RSA_ENCRYPTION, BARE_PKCS1_SHA384, pkcs1::<Sha384, 2048>),
    &Algorithm(RSA_ENCRYPTION, BARE_PKCS1_SHA512, pkcs1::<Sha512, 2048>),
    &Algorithm(RSA_ENCRYPTION, RSA_PKCS1_SHA384, pkcs1::<Sha384, 3072>),
    &Algorithm(RSA_ENCRYPTION, RSA_PSS_SHA256, pss::<Sha256>),
    &Algorithm(RSA_ENCRYPTION, RSA_PSS_SHA384, pss::<Sha384>),
    &Algorithm(RSA_ENCRYPTION, RSA_PSS_SHA512, pss::<Sha512>),
    &Algorithm(ML_DSA_44, ML_DSA_44, ml_dsa::<MlDsa44>),
    &Algorithm(ML_DSA_65, ML_DSA_65, ml_dsa::<MlDsa65>),
    &Algorithm(ML_DSA_87, ML_DSA_87, ml_dsa::<MlDsa87>),
];

/// Takes a key, a message and a signature.
type Check = fn(&[u8], &[u8], &[u8]) -> Option<()>;

/// The kind of key, the kind of signature, and the check.
#[derive(Debug)]
struct Algorithm(AlgorithmIdentifier, AlgorithmIdentifier, Check);

impl SignatureVerificationAlgorithm for Algorithm {
    fn verify_signature(
        &self,
        key: &[u8],
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), InvalidSignature> {
        self.2(key, message, signature).ok_or(InvalidSignature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        self.0
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        self.1
    }
}

/// RustCrypto also reads a "compact" point, with the tag 5, which SEC 1 and AWS-LC do not know.
pub fn standard_point(point: &[u8]) -> Option<&[u8]> {
    matches!(point, [2..=4, ..]).then_some(point)
}

macro_rules! ecdsa {
    ($($curve:ident),+) => {$(
        fn $curve<D: Digest>(key: &[u8], message: &[u8], signature: &[u8]) -> Option<()> {
            let key = $curve::ecdsa::VerifyingKey::from_sec1_bytes(standard_point(key)?).ok()?;
            let signature = $curve::ecdsa::Signature::from_der(signature).ok()?;
            key.verify_prehash(&D::digest(message), &signature).ok()
        }
    )+};
}
ecdsa!(p256, p384, p521);

fn ed25519(key: &[u8], message: &[u8], signature: &[u8]) -> Option<()> {
    let key = ed25519_dalek::VerifyingKey::try_from(key).ok()?;
    key.verify(message, &signature.try_into().ok()?).ok()
}

fn rsa_key(der: &[u8], least_bits: u32) -> Option<rsa::PublicKey> {
    let key = rsa::PublicKey::from_pkcs1_der(der).ok()?;
    let bits = key.n().bit_width_vartime();
    (least_bits..=8192).contains(&bits).then_some(key)
}

fn pkcs1<D: Digest + AssociatedOid, const LEAST_BITS: u32>(
    key: &[u8],
    message: &[u8],
    signature: &[u8],
) -> Option<()> {
    let key = rsa_key(key, LEAST_BITS)?;
    key.pkcs1v15_verify::<D>(message, signature).ok()
}

fn pss<D: Digest + FixedOutputReset>(key: &[u8], message: &[u8], signature: &[u8]) -> Option<()> {
    rsa_key(key, 2048)?.pss_verify::<D>(message, signature).ok()
}

fn ml_dsa<P: MlDsaParams>(key: &[u8], message: &[u8], signature: &[u8]) -> Option<()> {
    let key = ml_dsa::VerifyingKey::<P>::decode(key.try_into().ok()?);
    key.verify(message, &signature.try_into().ok()?).ok()
}
