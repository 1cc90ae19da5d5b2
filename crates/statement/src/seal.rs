//! The ledger's signature on an answer that it derives from the log, such as a score.
//!
//! ```text
//! log key ─ genesis receipt ─ the ledger's did:key ─ signature ─ the answer
//!         └ checkpoint ─ consistency ─ the tree that the answer covers
//! ```
//!
//! The signature is a JWS with a detached payload (RFC 7515, appendix F): the RFC 8785 form of the
//! whole answer without `seal.signature`. It does not show that the answer follows from the log.

use counterfoil_tlog::{Hash, Head, LogKey, verify_consistency};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Did, Jws, PublicKey, Receipt, ReceiptError, Signer, json as strict};

const TYP: &str = "counterfoil-answer+jws";

/// The member `seal` of a signed answer.
#[derive(Debug, Clone, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Seal {
    /// The answer follows from the tree of this size, and from no later entry.
    pub size: u64,
    #[schema(value_type = String)]
    pub root: Hash,
    /// A checkpoint of that tree, or of a later one.
    pub checkpoint: String,
    /// The proof that the checkpoint extends the tree. Empty if they are the same.
    #[schema(value_type = Vec<String>)]
    pub consistency: Vec<Hash>,
    /// The receipt of entry 0, whose ruling names the ledger's key as its signer.
    pub genesis: Receipt,
    /// A detached JWS over the RFC 8785 form of the answer without this member.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub signature: String,
}

/// An answer as it is sent.
#[derive(Debug, Clone, Serialize, utoipa::ToSchema)]
pub struct Sealed<T> {
    #[serde(flatten)]
    pub answer: T,
    pub seal: Seal,
}

#[derive(Debug, thiserror::Error)]
pub enum SealError {
    #[error("its seal cannot be read: {0}")]
    Shape(String),
    #[error("its checkpoint fails: {0}")]
    Tree(#[from] counterfoil_tlog::Error),
    #[error("the proof of the ledger's key fails: {0}")]
    Genesis(#[from] ReceiptError),
    #[error("its seal names a key other than the did:key that signed entry 0")]
    OtherSigner,
    #[error("it has been changed since the ledger signed it: {0}")]
    Signature(#[from] crate::Error),
}

impl Seal {
    /// `answer` with this seal, signed.
    pub fn affix<T: Serialize>(self, answer: T, ledger: &Signer) -> Sealed<T> {
        let mut sealed = Sealed { answer, seal: self };
        sealed.seal.signature.clear();
        let jws = ledger.jws(Some(TYP), &strict::canonical(&sealed));
        let parts: Vec<&str> = jws.split('.').collect();
        sealed.seal.signature = format!("{}..{}", parts[0], parts[2]);
        sealed
    }

    /// Nothing is checked.
    pub fn on(answer: &Value) -> Result<Self, SealError> {
        strict::view(&answer["seal"]).map_err(SealError::Shape)
    }

    /// Checks `answer` under the log's key. Gives the tree that it covers, and who signed it.
    /// One key must have signed both checkpoints, so that a retired one can name no signer.
    pub fn verify(answer: &Value, key: &LogKey) -> Result<(Head, Did), SealError> {
        let seal = Self::on(answer)?;
        let (size, root) = (seal.size, seal.root);
        let tree = Head { size, root };
        verify_consistency(tree, key.open(&seal.checkpoint)?, &seal.consistency)?;

        let (genesis, proof) = seal.genesis.unpack()?;
        proof.verify(genesis.hash, key)?;
        let ledger = genesis.ruling.signer;
        let public = PublicKey::from_did(&ledger).filter(|_| proof.index == 0);
        let public = public.ok_or(SealError::OtherSigner)??;

        let mut signed = answer.clone();
        signed["seal"]
            .as_object_mut()
            .map(|it| it.remove("signature"));
        let payload = Jws::join([&strict::canonical(&signed)[..]]);
        let jws = Jws::parse(&seal.signature.replacen("..", &format!(".{payload}."), 1))?;
        let header = strict::parse(jws.segments()[0]).unwrap_or_default();
        if header["typ"] != json!(TYP) || !seal.signature.contains("..") {
            let cause = format!("its signature must be a detached JWS of typ {TYP}");
            return Err(SealError::Shape(cause));
        }
        jws.verify(&public)?;
        Ok((tree, ledger))
    }
}
