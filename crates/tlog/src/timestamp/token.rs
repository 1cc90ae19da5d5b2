//! Who signed a time-stamp token: its CMS signature (RFC 5652 section 5.6), and the chain from the
//! authority's certificate to a root. RSA and ECDSA with SHA-2 are read.

use std::time::Duration;

use cms::{
    cert::x509::{Certificate, attr::Attribute, ext::pkix::ExtendedKeyUsage},
    content_info::ContentInfo,
};
use counterfoil_crypto::CERTIFICATE_ALGORITHMS;
use der::{
    Any, Decode, Encode, Tag, Tagged,
    asn1::{AnyRef, ObjectIdentifier, OctetString},
};
use rustls_pki_types::{AlgorithmIdentifier, TrustAnchor, alg_id};
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha384, Sha512};
use webpki::{EndEntityCert, KeyUsage};

use super::{
    asn1::{SHA_256, SignedData, SignerInfo, SigningCertificate, oid},
    chain::{Chain, in_words},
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

type Hasher = fn(&[u8]) -> Vec<u8>;

fn digest<D: Digest>(bytes: &[u8]) -> Vec<u8> {
    D::digest(bytes).to_vec()
}

/// A hash, and the signatures that use it. The certificate's key decides among those.
fn suite(hash: ObjectIdentifier) -> Result<(Hasher, [AlgorithmIdentifier; 3]), TimestampError> {
    use alg_id::*;
    Ok(match hash {
        SHA_256 => (
            digest::<Sha256>,
            [RSA_PKCS1_SHA256, RSA_PSS_SHA256, ECDSA_SHA256],
        ),
        SHA_384 => (
            digest::<Sha384>,
            [RSA_PKCS1_SHA384, RSA_PSS_SHA384, ECDSA_SHA384],
        ),
        SHA_512 => (
            digest::<Sha512>,
            [RSA_PKCS1_SHA512, RSA_PSS_SHA512, ECDSA_SHA512],
        ),
        _ => {
            return Err(malformed(format!(
                "its hash, {hash}, is not SHA-256, SHA-384 or SHA-512"
            )));
        }
    })
}

/// A token that has been taken apart, but not verified.
pub struct Token<'a> {
    content: OctetString,
    signer: SignerInfo<'a>,
    attributes: Vec<Attribute>,
    certificates: Vec<Vec<u8>>,
}

impl<'a> Token<'a> {
    pub fn new(token: &'a ContentInfo) -> Result<Self, TimestampError> {
        let signed: SignedData = token.content.decode_as()?;
        let types = (
            token.content_type,
            signed.content.econtent_type,
            signed.signers.tag(),
        );
        let signer = SignerInfo::from_der(signed.signers.value());
        let ((SIGNED_DATA, TST_INFO, Tag::Set), Some(content), Ok(signer)) =
            (types, signed.content.econtent, signer)
        else {
            return Err(malformed("its token is not a TSTInfo with one signature"));
        };
        let attributes = signer.signed.iter().flatten().map(|it| it.decode_as());
        // Any other kind, such as an attribute certificate, has a tag of its own and is in no chain.
        let certificates = signed.certificates.iter().flatten();
        let certificates = certificates.filter(|it| it.tag() == Tag::Sequence);
        Ok(Self {
            content: content.decode_as()?,
            attributes: attributes.collect::<Result<_, _>>()?,
            signer,
            certificates: certificates.map(Encode::to_der).collect::<Result<_, _>>()?,
        })
    }

    /// The DER of the `TSTInfo`.
    pub fn content(&self) -> &[u8] {
        self.content.as_bytes()
    }

    /// The name of the authority that signed the content, if `roots` vouched for it at `time`.
    pub fn verify(&self, roots: &[TrustAnchor], time: Duration) -> Result<String, TimestampError> {
        let own = self.signing_certificate()?;
        let certificate = Certificate::from_der(&self.certificates[own])?;
        let certificate = certificate.tbs_certificate();
        let authority = certificate.subject().to_string();
        let untrusted = |why: &dyn ToString| TimestampError::Untrusted {
            authority: authority.clone(),
            why: why.to_string(),
        };

        let chain = Chain::new(&self.certificates);
        let end_entity = chain
            .end_entity(own)
            .map_err(|why| untrusted(&in_words(why)))?;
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
        let chained = chain.verify(&end_entity, roots, time, usage);
        chained.map_err(|why| untrusted(&in_words(why)))?;
        Ok(authority)
    }

    /// Finds the certificate by the signed attribute that names it. The signer's id is not signed.
    fn signing_certificate(&self) -> Result<usize, TimestampError> {
        // SHA-1 only picks among certificates, each of which must still chain to a root.
        let (attribute, default): (_, Hasher) = match self.attribute(SIGNING_CERTIFICATE_V2) {
            Ok(attribute) => (attribute, digest::<Sha256>),
            Err(_) => (self.attribute(SIGNING_CERTIFICATE)?, digest::<Sha1>),
        };
        let named: SigningCertificate = attribute.decode_as()?;
        let missing = || malformed("it does not carry the certificate that signed it");
        let id = named.certificates.first().ok_or_else(missing)?;
        let hash = match id.algorithm {
            Some(algorithm) => suite(algorithm.oid)?.0,
            None => default,
        };
        let is_named = |der: &Vec<u8>| hash(der) == id.hash.as_bytes();
        self.certificates
            .iter()
            .position(is_named)
            .ok_or_else(missing)
    }

    fn is_signed_by(&self, certificate: &EndEntityCert) -> Result<bool, TimestampError> {
        let (hash, signatures) = suite(self.signer.hash.oid)?;
        let content_type: ObjectIdentifier = self.attribute(CONTENT_TYPE)?.decode_as()?;
        let content_hash: OctetString = self.attribute(MESSAGE_DIGEST)?.decode_as()?;
        let messages = self.signed_bytes()?;
        let signature = self.signer.signature.as_bytes();
        let verifies = |algorithm| {
            let is_over = |it: &Vec<u8>| {
                certificate
                    .verify_signature(algorithm, it, signature)
                    .is_ok()
            };
            messages.iter().any(is_over)
        };
        let algorithms = CERTIFICATE_ALGORITHMS.iter().copied();
        let mut algorithms = algorithms.filter(|it| signatures.contains(&it.signature_alg_id()));
        Ok(content_type == TST_INFO
            && content_hash.as_bytes() == hash(self.content())
            && algorithms.any(verifies))
    }

    /// The signed attributes in DER's order, as RFC 5652 has them signed, and in the order in which
    /// they came, as some authorities sign them and OpenSSL checks them.
    fn signed_bytes(&self) -> der::Result<[Vec<u8>; 2]> {
        let attributes = self.signer.signed.iter().flatten().map(Encode::to_der);
        let sent: Vec<_> = attributes.collect::<Result<_, _>>()?;
        let mut sorted = sent.clone();
        sorted.sort();
        let set = |items: Vec<Vec<u8>>| AnyRef::new(Tag::Set, &items.concat())?.to_der();
        Ok([set(sorted)?, set(sent)?])
    }

    fn attribute(&self, oid: ObjectIdentifier) -> Result<&Any, TimestampError> {
        let named = self
            .attributes
            .iter()
            .filter(|attribute| attribute.oid == oid);
        match Vec::from_iter(named.flat_map(|attribute| attribute.values.iter()))[..] {
            [value] => Ok(value),
            _ => Err(malformed(format!(
                "it does not have exactly one signed attribute {oid}"
            ))),
        }
    }
}
