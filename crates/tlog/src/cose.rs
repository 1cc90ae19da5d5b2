//! Inclusion proofs as COSE receipts: <https://www.rfc-editor.org/rfc/rfc9942>.
//!
//! ```text
//! 18([ protected    {1: -8 (EdDSA), 4: key id, 15: {1: origin, 2: base64(leaf hash)}, 395: 1},
//!      unprotected  {396: {-1: [<<[tree size, leaf index, [hash...]]>>]}},
//!      null,        the root is the detached payload
//!      signature ])
//! ```
//!
//! The format signs only the root, so a receipt does not vouch for its tree size or index, and
//! carries no cosignatures. The log's key signs notes too, but what COSE signs starts with the byte
//! 0x84 and so is never a note's text. The key id and the claims are written but not checked.

use coset::{
    CborSerializable, CoseSign1, CoseSign1Builder, Header, HeaderBuilder, Label,
    RegisteredLabelWithPrivate::Assigned, TaggedCborSerializable, cbor::Value, iana,
};

use crate::{Error, Hash, LogKey, LogSigner, Proof, verify::inclusion_root};

const CWT_CLAIMS: i64 = 15;
const ISSUER: i64 = 1;
const SUBJECT: i64 = 2;
const DATA_STRUCTURE: i64 = 395;
const RFC9162_SHA256: i64 = 1;
const PROOFS: i64 = 396;
const INCLUSION_PROOFS: i64 = -1;

/// A receipt with the longest possible path takes under 3 KiB.
const MAX_RECEIPT_BYTES: usize = 16 * 1024;

fn malformed(why: impl ToString) -> Error {
    Error::malformed("COSE receipt", why)
}

impl LogSigner {
    /// Restates `proof` as a COSE receipt. The proof must verify under this key, so that no root is
    /// ever signed here that is not in a checkpoint.
    pub fn cose_receipt(&self, leaf: Hash, proof: &Proof) -> Result<Vec<u8>, Error> {
        let key = self.verifier();
        let head = proof.verify(leaf, &key)?;
        let path = proof.path.iter().map(|hash| hash.0[..].into()).collect();
        let inclusion = Value::Array(vec![
            head.size.into(),
            proof.index.into(),
            Value::Array(path),
        ]);
        let inclusions = Value::Array(vec![Value::Bytes(inclusion.to_vec().map_err(malformed)?)]);
        let proofs = vec![(INCLUSION_PROOFS.into(), inclusions)];
        let claims = vec![
            (ISSUER.into(), key.origin().into()),
            (SUBJECT.into(), leaf.to_string().into()),
        ];
        let protected = HeaderBuilder::new()
            .algorithm(iana::Algorithm::EdDSA)
            .key_id(key.id.to_vec())
            .value(CWT_CLAIMS, Value::Map(claims))
            .value(DATA_STRUCTURE, RFC9162_SHA256.into());
        let receipt = CoseSign1Builder::new()
            .protected(protected.build())
            .unprotected(
                HeaderBuilder::new()
                    .value(PROOFS, Value::Map(proofs))
                    .build(),
            )
            .create_detached_signature(&head.root.0, &[], |message| {
                self.signature(message).to_vec()
            });
        receipt.build().to_tagged_vec().map_err(malformed)
    }
}

impl LogKey {
    /// Checks that this key signed a tree that has `leaf`, and returns that tree's root.
    pub fn verify_cose_receipt(&self, leaf: Hash, receipt: &[u8]) -> Result<Hash, Error> {
        if receipt.len() > MAX_RECEIPT_BYTES {
            return Err(malformed(format!("it is over {MAX_RECEIPT_BYTES} bytes")));
        }
        let receipt = CoseSign1::from_tagged_slice(receipt).map_err(malformed)?;
        let protected = &receipt.protected.header;
        if protected.alg != Some(Assigned(iana::Algorithm::EdDSA)) {
            return Err(malformed("its algorithm is not EdDSA"));
        }
        if parameter(protected, DATA_STRUCTURE) != Some(&RFC9162_SHA256.into()) {
            return Err(malformed("its tree is not RFC9162_SHA256"));
        }
        if !protected.crit.is_empty() {
            return Err(malformed("it has critical header parameters"));
        }
        if receipt.payload.is_some() {
            return Err(malformed("its payload is not detached"));
        }
        let (size, index, path) = inclusion(&receipt.unprotected)
            .ok_or_else(|| malformed("it does not hold exactly one inclusion proof"))?;
        let root = inclusion_root(leaf, index, size, &path)?;
        receipt
            .verify_detached_signature(&root.0, &[], |signature, message| {
                self.verify(message, signature)
            })
            .map_err(|_| Error::BadReceipt { key: self.label() })?;
        Ok(root)
    }
}

fn parameter(header: &Header, label: i64) -> Option<&Value> {
    let (_, value) = header.rest.iter().find(|it| it.0 == Label::Int(label))?;
    Some(value)
}

/// The tree size, the leaf index and the path.
fn inclusion(unprotected: &Header) -> Option<(u64, u64, Vec<Hash>)> {
    let mut proofs = parameter(unprotected, PROOFS)?.as_map()?.iter();
    let (_, inclusions) = proofs.find(|(kind, _)| *kind == INCLUSION_PROOFS.into())?;
    let [Value::Bytes(inclusion)] = &inclusions.as_array()?[..] else {
        return None;
    };
    let inclusion = Value::from_slice(inclusion).ok()?;
    let [
        Value::Integer(size),
        Value::Integer(index),
        Value::Array(path),
    ] = &inclusion.as_array()?[..]
    else {
        return None;
    };
    let hash = |value: &Value| value.as_bytes()?[..].try_into().ok().map(Hash);
    let path = path.iter().map(hash).collect::<Option<_>>()?;
    Some(((*size).try_into().ok()?, (*index).try_into().ok()?, path))
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;
    use crate::test_tree::{NaiveTree, log};

    fn receipt(index: u64, size: u64) -> (Vec<u8>, Hash, Hash) {
        let tree = NaiveTree::new(size);
        let leaf = tree.leaves[index as usize];
        let receipt = log(1).cose_receipt(leaf, &tree.proof(index)).unwrap();
        (receipt, leaf, tree.head(size).root)
    }

    #[test]
    fn a_receipt_verifies_only_for_its_own_leaf_and_key() {
        for (index, size) in [(0, 1), (5, 13), (12, 13)] {
            let (receipt, leaf, root) = receipt(index, size);
            assert_eq!(
                log(1).verifier().verify_cose_receipt(leaf, &receipt),
                Ok(root)
            );
            assert!(
                log(1)
                    .verifier()
                    .verify_cose_receipt(Hash([0; 32]), &receipt)
                    .is_err()
            );
            assert!(
                log(2)
                    .verifier()
                    .verify_cose_receipt(leaf, &receipt)
                    .is_err()
            );
        }
    }

    #[test]
    fn a_log_signs_no_receipt_for_a_checkpoint_that_is_not_its_own() {
        let tree = NaiveTree::new(3);
        assert!(log(2).cose_receipt(tree.leaves[1], &tree.proof(1)).is_err());
        assert!(log(1).cose_receipt(tree.leaves[2], &tree.proof(1)).is_err());
    }

    #[test]
    fn a_changed_cut_or_padded_receipt_is_refused() {
        let ((receipt, leaf, root), key) = (receipt(12, 13), log(1).verifier());
        let refused = |bytes: &[u8]| key.verify_cose_receipt(leaf, bytes).is_err();
        for at in 0..receipt.len() {
            let mut changed = receipt.clone();
            changed[at] ^= 0x40;
            assert!(refused(&changed) && refused(&receipt[..at]), "byte {at}");
        }
        assert!(refused(&[&receipt[..], &[0]].concat()));
        let mut attached = CoseSign1::from_tagged_slice(&receipt).unwrap();
        attached.payload = Some(root.0.to_vec());
        assert!(refused(&attached.to_tagged_vec().unwrap()));
    }

    /// Verifies the receipt that it is given, and prints one of its own for the same leaf.
    const SCITT_COSE: &str = "
import sys
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import *
from scitt_cose.receipt import build_receipt, verify_receipt
key = Ed25519PrivateKey.from_private_bytes(bytes([1] * 32))
public = key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
entries = [n.to_bytes(8, 'big').hex() for n in range(300)]
result = verify_receipt(bytes.fromhex(sys.argv[1]), leaf_entry_hex=entries[260], log_public_key_pem=public)
assert (result.ok, result.tree_size, result.leaf_index, result.issuer) == (True, 300, 260, 'example.com/log'), result
print(build_receipt(leaf_entry_hex=entries[260], leaf_index=260, tree_entries_hex=entries, alg='EdDSA', log_private_key_pem=private).hex())
";

    #[test]
    #[ignore = "needs scitt-cose"]
    fn scitt_cose_verifies_our_receipt_and_we_verify_its() {
        let (ours, leaf, root) = receipt(260, 300);
        let arguments = ["-c", SCITT_COSE, &hex::encode(ours)];
        let output = Command::new("python3").args(arguments).output().unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        let theirs = hex::decode(output.stdout.trim_ascii()).unwrap();
        assert_eq!(
            log(1).verifier().verify_cose_receipt(leaf, &theirs),
            Ok(root)
        );
    }
}
