//! The ledger's verifiable random function, which gives each subject one id that nobody else can
//! compute: ECVRF-EDWARDS25519-SHA512-TAI of <https://www.rfc-editor.org/rfc/rfc9381>.
//!
//! ```text
//! proof  = VRF_prove(the ledger's secret, the subject's input)     80 bytes
//! seed   = VRF_proof_to_hash(proof)                                64 bytes
//! id     = HMAC-SHA-256(seed, the subject's label)
//! ```
//!
//! A proof discloses the ids of its own input, and of no other. A key of small order is refused,
//! which section 7.1.1 asks for where the key's maker is not trusted.

use vrf_rfc9381::{
    Ciphersuite, Proof, Prover, Verifier,
    ec::edwards25519::{
        EdVrfProof,
        tai::{EdVrfEdwards25519TaiPublicKey, EdVrfEdwards25519TaiSecretKey},
    },
};

use crate::{Digest, StreamId, Subject, codec, stream::Keyed};

/// The public key of the VRF.
#[derive(Clone, Copy, PartialEq, Eq, schemars::JsonSchema)]
#[schemars(with = "String")]
pub struct StreamKey(pub [u8; 32]);

codec::in_hex!(StreamKey, "expected 64 hexadecimal digits");

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct StreamProof(pub [u8; 80]);

codec::in_hex!(StreamProof, "expected 160 hexadecimal digits");

/// The VRF's output for one input. Only the secret or a checked proof makes one.
#[derive(Clone)]
pub struct StreamSeed(Keyed);

impl StreamSeed {
    /// `subject` must have the input that this is the output for.
    pub fn stream(&self, subject: Subject<'_>) -> StreamId {
        StreamId(self.0.hash(subject.label().as_bytes()))
    }
}

impl StreamKey {
    /// `None` unless `proof` is this key's, for `input`.
    pub fn check(&self, input: &str, proof: &StreamProof) -> Option<StreamSeed> {
        let key = EdVrfEdwards25519TaiPublicKey::from_slice(&self.0).ok()?;
        let proof = EdVrfProof::decode_pi(&proof.0).ok()?;
        let output = key.verify(input.as_bytes(), proof).ok()?;
        Some(StreamSeed(Keyed::new(&output)))
    }

    /// The id of the policy's stream in a log that begins with this key. Entry 0 shows it to all.
    pub fn policy(&self) -> StreamId {
        StreamId(Digest::of_bytes(&self.0).0)
    }
}

pub(crate) struct StreamProver {
    secret: EdVrfEdwards25519TaiSecretKey,
    pub key: StreamKey,
}

impl StreamProver {
    pub fn new(seed: [u8; 32]) -> Self {
        let secret = EdVrfEdwards25519TaiSecretKey::from_slice(&seed);
        // The library does not give out its public key. Section 5.5 makes it as RFC 8032 does.
        let key = ed25519_dalek::SigningKey::from_bytes(&seed).verifying_key();
        Self {
            secret: secret.expect("any 32 bytes are a key"),
            key: StreamKey(key.to_bytes()),
        }
    }

    pub fn prove(&self, input: &str) -> (StreamSeed, StreamProof) {
        let proven = self.secret.prove(input.as_bytes()).and_then(|proof| {
            let output = proof.proof_to_hash(Ciphersuite::ECVRF_EDWARDS25519_SHA512_TAI)?;
            Ok((output, proof.encode_to_pi()))
        });
        let (output, proof) = proven.expect("one of 256 hashes is a point");
        let proof = proof.try_into().expect("a proof is 80 bytes");
        (StreamSeed(Keyed::new(&output)), StreamProof(proof))
    }
}
