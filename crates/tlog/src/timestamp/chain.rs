//! The chain from an authority's certificate to a root.
//!
//! webpki refuses a certificate whose certificatePolicies is critical, as some authorities' are.
//! We ask for no policy, so by RFC 5280 section 6.1 any will do, and the mark changes nothing.
//! webpki is therefore shown such a certificate without the mark, while its signature is checked
//! over the bytes that were signed. A critical constraint on policies is still refused.

use std::time::Duration;

use cms::cert::x509::Certificate;
use der::{
    Decode, Encode,
    asn1::{AnyRef, ObjectIdentifier},
};
use rustls_pki_types::{
    AlgorithmIdentifier, CertificateDer, InvalidSignature, SignatureVerificationAlgorithm,
    TrustAnchor, UnixTime,
};
use webpki::{EndEntityCert, KeyUsage};

use super::asn1::oid;

const CERTIFICATE_POLICIES: ObjectIdentifier = oid("2.5.29.32");
/// The DER of that extension's id, and of `critical` TRUE.
const MARKED: &[u8] = b"\x06\x03\x55\x1d\x20\x01\x01\xff";

/// A token's certificates, in its order.
#[derive(Debug)]
pub struct Chain<'a> {
    signed: &'a [Vec<u8>],
    shown: Vec<CertificateDer<'a>>,
}

impl<'a> Chain<'a> {
    pub fn new(signed: &'a [Vec<u8>]) -> Self {
        let show = |der: &'a Vec<u8>| unmarked(der).map_or(der[..].into(), CertificateDer::from);
        let shown = signed.iter().map(show).collect();
        Self { signed, shown }
    }

    pub fn end_entity(&self, at: usize) -> Result<EndEntityCert<'_>, webpki::Error> {
        EndEntityCert::try_from(&self.shown[at])
    }

    pub fn verify(
        &self,
        end_entity: &EndEntityCert<'_>,
        roots: &[TrustAnchor],
        time: Duration,
        usage: KeyUsage,
    ) -> Result<(), webpki::Error> {
        let all = counterfoil_crypto::CERTIFICATE_ALGORITHMS.iter();
        let all = Vec::from_iter(all.map(|&algorithm| AsSigned(algorithm, self)));
        let algorithms = Vec::from_iter(all.iter().map(|it| it as _));
        let time = UnixTime::since_unix_epoch(time);
        end_entity
            .verify_for_usage(&algorithms, roots, &self.shown, time, usage, None, None)
            .map(drop)
    }
}

/// webpki's own messages are the names of its errors, some with lists of bytes.
pub fn in_words(error: webpki::Error) -> String {
    use webpki::Error::*;
    match error {
        // A root of the same name with another key fails at its signature.
        UnknownIssuer
        | InvalidSignatureForPublicKey
        | UnsupportedSignatureAlgorithmForPublicKeyContext(_) => {
            "none of them signed its chain of certificates with a key that is accepted".into()
        }
        CertExpired { .. } | CertNotValidYet { .. } => {
            "a certificate was not valid at the stamped time".into()
        }
        UnsupportedSignatureAlgorithmContext(_) => {
            "a certificate is signed by an algorithm that is not accepted".into()
        }
        RequiredEkuNotFoundContext(_) => "a certificate is not meant for time-stamps".into(),
        other => format!("a certificate breaks a rule of X.509 ({other})"),
    }
}

/// `None` unless its certificatePolicies is critical.
fn unmarked(der: &[u8]) -> Option<Vec<u8>> {
    let certificate = Certificate::from_der(der).ok()?;
    let mut extensions = certificate.tbs_certificate().extensions()?.iter();
    let policies = extensions.find(|it| it.extn_id == CERTIFICATE_POLICIES && it.critical)?;
    let find = |within: &[u8], part: &[u8]| within.windows(part.len()).position(|it| it == part);
    let extension = policies.to_der().ok()?;
    let mark = find(der, &extension)? + find(&extension, MARKED)? + MARKED.len() - 1;
    let mut unmarked = der.to_vec();
    unmarked[mark] = 0;
    Some(unmarked)
}

/// The TBSCertificate, which is what an issuer signs.
fn signed_part(certificate: &[u8]) -> Option<Vec<u8>> {
    let parts = Vec::<AnyRef>::from_der(certificate).ok()?;
    parts.first()?.to_der().ok()
}

/// Checks a signature over a certificate as its issuer signed it, when given it as it was shown.
#[derive(Debug)]
struct AsSigned<'a>(&'static dyn SignatureVerificationAlgorithm, &'a Chain<'a>);

impl SignatureVerificationAlgorithm for AsSigned<'_> {
    fn verify_signature(
        &self,
        key: &[u8],
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), InvalidSignature> {
        let Self(algorithm, Chain { signed, shown }) = self;
        let is_asked = |shown: &CertificateDer| signed_part(shown).is_some_and(|it| it == message);
        let at = shown.iter().position(is_asked);
        let signed = at.and_then(|at| signed_part(&signed[at]));
        algorithm.verify_signature(key, &signed.ok_or(InvalidSignature)?, signature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        self.0.public_key_alg_id()
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        self.0.signature_alg_id()
    }
}
