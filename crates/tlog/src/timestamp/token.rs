//! Who signed a time-stamp token: its CMS signature (RFC 5652 section 5.6), and the chain from the
//! authority's certificate to a root. RSA and ECDSA with SHA-2 are read.

use std::time::Duration;

use aws_lc_rs::digest;
use cms::{
    cert::{
        CertificateChoices,
        x509::{Certificate, ext::pkix::ExtendedKeyUsage},
    },
    content_info::ContentInfo,
    signed_data::{SignedData, SignerInfo},
};
use der::{
    Any, Encode,
    asn1::{ObjectIdentifier, OctetString},
};
use rustls_pki_types::{CertificateDer, SignatureVerificationAlgorithm, TrustAnchor, UnixTime};
use webpki::{EndEntityCert, KeyUsage, aws_lc_rs as algorithms};

use super::{
    asn1::{SHA_256, SigningCertificate, oid},
    error::{TimestampError, malformed},
};

const SIGNED_DATA: ObjectIdentifier = oid("1.2.840.113549.1.7.2");
const TST_INFO: ObjectIdentifier = oid("1.2.840.113549.1.9.16.1.4");
const CONTENT_TYPE: ObjectIdentifier = oid("1.2.840.113549.1.9.3");
const MESSAGE_DIGEST: ObjectIdentifier = oid("1.2.840.113549.1.9.4");
const SIGNING_CERTIFICATE: ObjectIdentifier = oid("1.2.840.113549.1.9.16.2.12");
const SIGNING_CERTIFICATE_V2: ObjectIdentifier = oid("1.2.840.113549.1.9.16.2.47");
const SHA_384: ObjectIdentifier = oid("2.16.840.1.101.3.4.2.2");
const SHA_512: ObjectIdentifier = oid("2.16.840.1.101.3.4.2.3");
static TIME_STAMPING: ObjectIdentifier = oid("1.3.6.1.5.5.7.3.8");

type Suite = (
    &'static digest::Algorithm,
    Vec<&'static dyn SignatureVerificationAlgorithm>,
);

/// A hash, and the signatures that use it. The certificate's key decides among those.
fn suite(hash: ObjectIdentifier) -> Result<Suite, TimestampError> {
    use algorithms::*;
    Ok(match hash {
        SHA_256 => (
            &digest::SHA256,
            vec![
                RSA_PKCS1_2048_8192_SHA256,
                RSA_PSS_2048_8192_SHA256_LEGACY_KEY,
                ECDSA_P256_SHA256,
                ECDSA_P384_SHA256,
            ],
        ),
        SHA_384 => (
            &digest::SHA384,
            vec![
                RSA_PKCS1_2048_8192_SHA384,
                RSA_PSS_2048_8192_SHA384_LEGACY_KEY,
                ECDSA_P256_SHA384,
                ECDSA_P384_SHA384,
            ],
        ),
        SHA_512 => (
            &digest::SHA512,
            vec![
                RSA_PKCS1_2048_8192_SHA512,
                RSA_PSS_2048_8192_SHA512_LEGACY_KEY,
                ECDSA_P256_SHA512,
                ECDSA_P384_SHA512,
                ECDSA_P521_SHA512,
            ],
        ),
        _ => {
            return Err(malformed(format!(
                "its hash, {hash}, is not SHA-256, SHA-384 or SHA-512"
            )));
        }
    })
}

/// A token that has been taken apart, but not verified.
pub struct Token {
    content: OctetString,
    signer: SignerInfo,
    certificates: Vec<Certificate>,
}

impl Token {
    pub fn new(token: ContentInfo) -> Result<Self, TimestampError> {
        let signed: SignedData = token.content.decode_as()?;
        let types = (token.content_type, signed.encap_content_info.econtent_type);
        let ((SIGNED_DATA, TST_INFO), Some(content), [signer]) = (
            types,
            signed.encap_content_info.econtent,
            signed.signer_infos.0.as_slice(),
        ) else {
            return Err(malformed("its token is not a TSTInfo with one signature"));
        };
        let choices = signed
            .certificates
            .into_iter()
            .flat_map(|set| set.0.into_vec());
        let certificates = choices.filter_map(|choice| match choice {
            CertificateChoices::Certificate(certificate) => Some(certificate),
            CertificateChoices::Other(_) => None,
        });
        Ok(Self {
            content: content.decode_as()?,
            signer: signer.clone(),
            certificates: certificates.collect(),
        })
    }

    /// The DER of the `TSTInfo`.
    pub fn content(&self) -> &[u8] {
        self.content.as_bytes()
    }

    /// The name of the authority that signed the content, if `roots` vouched for it at `time`.
    pub fn verify(&self, roots: &[TrustAnchor], time: Duration) -> Result<String, TimestampError> {
        let encoded = self
            .certificates
            .iter()
            .map(|certificate| certificate.to_der().map(CertificateDer::from));
        let encoded = encoded.collect::<Result<Vec<_>, _>>()?;
        let own = self.signing_certificate(&encoded)?;
        let certificate = self.certificates[own].tbs_certificate();
        let authority = certificate.subject().to_string();
        let untrusted = |why: &dyn ToString| TimestampError::Untrusted {
            authority: authority.clone(),
            why: why.to_string(),
        };

        let end_entity = EndEntityCert::try_from(&encoded[own]).map_err(|why| untrusted(&why))?;
        if !self.is_signed_by(&end_entity)? {
            return Err(TimestampError::BadSignature { authority });
        }
        // RFC 3161 section 2.3. A CA above it need not name any usage, so webpki cannot require one.
        if certificate.get_extension()? != Some((true, ExtendedKeyUsage(vec![TIME_STAMPING]))) {
            return Err(untrusted(
                &"its extended key usage is not timeStamping alone, marked critical",
            ));
        }
        let usage = KeyUsage::required_if_present(TIME_STAMPING.as_bytes());
        let time = UnixTime::since_unix_epoch(time);
        end_entity
            .verify_for_usage(
                webpki::ALL_VERIFICATION_ALGS,
                roots,
                &encoded,
                time,
                usage,
                None,
                None,
            )
            .map_err(|why| untrusted(&why))?;
        Ok(authority)
    }

    /// Finds the certificate by the signed attribute that names it. The signer's id is not signed.
    fn signing_certificate(
        &self,
        certificates: &[CertificateDer],
    ) -> Result<usize, TimestampError> {
        // SHA-1 only picks among certificates, each of which must still chain to a root.
        let (attribute, default) = match self.attribute(SIGNING_CERTIFICATE_V2) {
            Ok(attribute) => (attribute, &digest::SHA256),
            Err(_) => (
                self.attribute(SIGNING_CERTIFICATE)?,
                &digest::SHA1_FOR_LEGACY_USE_ONLY,
            ),
        };
        let named: SigningCertificate = attribute.decode_as()?;
        let missing = || malformed("it does not carry the certificate that signed it");
        let id = named.certificates.first().ok_or_else(missing)?;
        let hash = match id.algorithm {
            Some(algorithm) => suite(algorithm.oid)?.0,
            None => default,
        };
        let is_named =
            |der: &CertificateDer| digest::digest(hash, der).as_ref() == id.hash.as_bytes();
        certificates.iter().position(is_named).ok_or_else(missing)
    }

    fn is_signed_by(&self, certificate: &EndEntityCert) -> Result<bool, TimestampError> {
        let (hash, signatures) = suite(self.signer.digest_alg.oid)?;
        let content_type: ObjectIdentifier = self.attribute(CONTENT_TYPE)?.decode_as()?;
        let content_hash: OctetString = self.attribute(MESSAGE_DIGEST)?.decode_as()?;
        let message = self.signer.signed_attrs.to_der()?;
        let signature = self.signer.signature.as_bytes();
        let verifies = |algorithm| {
            certificate
                .verify_signature(algorithm, &message, signature)
                .is_ok()
        };
        Ok(content_type == TST_INFO
            && content_hash.as_bytes() == digest::digest(hash, self.content()).as_ref()
            && signatures.into_iter().any(verifies))
    }

    fn attribute(&self, oid: ObjectIdentifier) -> Result<&Any, TimestampError> {
        let attributes = self.signer.signed_attrs.iter().flat_map(|set| set.iter());
        let named = attributes.filter(|attribute| attribute.oid == oid);
        match Vec::from_iter(named.flat_map(|attribute| attribute.values.iter()))[..] {
            [value] => Ok(value),
            _ => Err(malformed(format!(
                "it does not have exactly one signed attribute {oid}"
            ))),
        }
    }
}
