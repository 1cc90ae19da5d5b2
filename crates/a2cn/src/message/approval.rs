//! A human's approval of an act above its party's threshold (A2CN section 14).
//!
//! The receipt's `signature` is made directly over the RFC 8785 bytes of the rest of it. It shows
//! that the approver's key was used, not that a human used it.

use counterfoil_session::{Keyring, SignedBy, messages, refuse};
use counterfoil_statement::{Algorithm, Did, Finding};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::{refusal::invalid_receipt, signing};

messages! {
    pub enum Approval by "artifact_type" {
        "ApprovalReceipt" => Receipt(ApprovalReceipt),
    }
}

/// Half the order of P-256. An `s` above it is the flipped twin of a receipt's signature.
const HALF_ORDER: [u8; 32] = [
    0x7f, 0xff, 0xff, 0xff, 0x80, 0x00, 0x00, 0x00, 0x7f, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff,
    0xde, 0x73, 0x7d, 0x56, 0xd3, 0x8b, 0xcf, 0x42, 0x79, 0xdc, 0xe5, 0x61, 0x7e, 0x31, 0x92, 0xa8,
];

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct ApprovalReceipt {
    pub id: String,
    pub issued_at: Option<String>,
    pub expires_at: String,
    pub approver_did: Option<Did>,
    /// Read if there is no `approver_did`.
    pub operator_did: Option<Did>,
    /// Read if there is neither.
    pub signed_by: Option<Did>,
    pub scope: Scope,
    pub references: Vec<Reference>,
    pub signature: Option<Signature>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Scope {
    pub decision: String,
    pub offer_hash: String,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Reference {
    #[serde(rename = "type")]
    pub kind: String,
    pub id: String,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Signature {
    /// `Ed25519`, or `ES256` in DER with a low s.
    pub alg: String,
    pub value: String,
}

/// `der` is `30 length 02 length r 02 length s`, and has already verified.
fn has_low_s(der: &[u8]) -> bool {
    let s = der.get(3).and_then(|&r| der.get(usize::from(r) + 6..));
    s.is_some_and(|s| (s.len(), s) <= (HALF_ORDER.len(), &HALF_ORDER[..]))
}

impl ApprovalReceipt {
    pub(crate) fn approver(&self) -> Option<&Did> {
        let named = [&self.approver_did, &self.operator_did, &self.signed_by];
        named.into_iter().find_map(Option::as_ref)
    }

    pub(crate) fn cites(&self, kind: &str, prefix: &str, id: &str) -> bool {
        let names = |cited: &str| cited == id || cited.strip_prefix(prefix) == Some(id);
        self.references
            .iter()
            .any(|reference| reference.kind == kind && names(&reference.id))
    }

    pub(crate) fn check_signature(
        &self,
        receipt: &Value,
        keys: &mut Keyring<'_>,
    ) -> Result<SignedBy, Finding> {
        let Some(signature) = &self.signature else {
            return refuse(
                "APPROVAL_RECEIPT_UNSIGNED",
                "The approval receipt has no signature.",
            );
        };
        let Some(approver) = self.approver() else {
            return invalid_receipt("The approval receipt names no approver_did.");
        };
        let keys = keys.keys(approver).map_err(|cause| {
            Finding::new(
                "APPROVAL_RECEIPT_KEY_UNRESOLVED",
                format!("The approver's signature cannot be checked: {cause}."),
            )
        })?;
        let bytes = signing::bytes_without(receipt, &["signature"]);
        let value = signing::decode(&signature.value).unwrap_or_default();
        let mut signers = keys.into_iter().filter(|(_, key)| match key.algorithm() {
            Algorithm::EdDsa => signature.alg == "Ed25519",
            Algorithm::Es256 => signature.alg == "ES256" && has_low_s(&value),
        });
        match signers.find(|(_, key)| signing::covers_bytes(&value, &bytes, key)) {
            Some((kid, key)) => Ok(SignedBy { kid, key }),
            None => refuse(
                "APPROVAL_RECEIPT_SIGNATURE_INVALID",
                "No key of the approver made the receipt's signature.",
            ),
        }
    }
}
