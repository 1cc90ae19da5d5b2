//! A human's approval of an act above its party's threshold (A2CN section 14).
//!
//! The receipt's `signature` is made directly over the RFC 8785 bytes of the rest of it. It shows
//! that the approver's key was used, not that a human used it.

use counterfoil_session::{Keyring, Messages, SignedBy, messages, parse_body, refuse};
use counterfoil_statement::{Algorithm, Did, Digest, Finding, KeyId, json};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use serde_with::{DefaultOnError, VecSkipError, serde_as};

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

/// Members that A2CN does not read may have any form.
#[serde_as]
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct ApprovalReceipt {
    #[serde(default)]
    #[serde_as(as = "DefaultOnError")]
    #[schemars(with = "Option<String>")]
    id: Option<String>,
    /// Read if there is no `id`.
    #[serde(default)]
    #[serde_as(as = "DefaultOnError")]
    #[schemars(with = "Option<String>")]
    approval_receipt_id: Option<String>,
    #[serde(default)]
    #[serde_as(as = "DefaultOnError")]
    #[schemars(with = "Option<String>")]
    pub issued_at: Option<String>,
    pub expires_at: String,
    /// A DID, or a DID URL that names the one key which may sign.
    approver_did: Option<Value>,
    /// Read if there is no `approver_did`.
    operator_did: Option<Value>,
    /// Read if there is neither.
    signed_by: Option<Value>,
    pub scope: Scope,
    #[serde_as(as = "VecSkipError<_>")]
    #[schemars(with = "Vec<Reference>")]
    pub references: Vec<Reference>,
    pub signature: Option<Signature>,
    /// The hash of all that is signed.
    #[serde(skip)]
    content: Option<Digest>,
    /// The code with which the first rules refused a receipt of this form.
    #[serde(skip)]
    pub once_refused: Option<&'static str>,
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
    /// A2CN takes any system's receipt that has the members which it reads, whatever it is called.
    pub fn knows(json: &Value) -> bool {
        let is_named = ["message_type", "record_type", "type"]
            .iter()
            .any(|it| json.get(it).is_some());
        Approval::knows(json)
            || !is_named && json["scope"]["offer_hash"].is_string() && json["references"].is_array()
    }

    pub(crate) fn parse(json: &Value) -> Result<Self, Finding> {
        let mut receipt: Self =
            parse_body(json, "artifact_type", "ApprovalReceipt").map_err(|cause| {
                match Approval::knows(json) {
                    true => cause,
                    false => Finding::new("WRONG_MESSAGE_TYPE", cause.detail),
                }
            })?;
        receipt.content = Some(Digest::of_bytes(&signing::bytes_without(
            json,
            &["signature"],
        )));
        // Any other value names nobody, and parsed it could take a hundred times its size.
        for named in [
            &mut receipt.approver_did,
            &mut receipt.operator_did,
            &mut receipt.signed_by,
        ] {
            named
                .iter_mut()
                .filter(|it| !it.is_string())
                .for_each(|it| *it = Value::Null);
        }
        let is_did = |it: &Value| json::view::<Did>(it).is_ok();
        let was_read = receipt.id.is_some()
            && receipt.issued_at.is_some() != json["issued_at"].is_null()
            && receipt.approvers().all(is_did)
            && json["references"].get(receipt.references.len()).is_none();
        receipt.once_refused = match Approval::knows(json) {
            true => (!was_read).then_some("INVALID_REQUEST"),
            false => Some("WRONG_MESSAGE_TYPE"),
        };
        Ok(receipt)
    }

    /// What tells it from other receipts: its id, or else its content.
    pub(crate) fn name(&self, rules: u32) -> Option<Digest> {
        let mut ids = self.id.iter().chain(&self.approval_receipt_id);
        let id = ids.find(|id| rules < 2 || !id.is_empty());
        id.map(|id| Digest::of_bytes(id.as_bytes()))
            .or(self.content)
    }

    fn approvers(&self) -> impl Iterator<Item = &Value> {
        [&self.approver_did, &self.operator_did, &self.signed_by]
            .into_iter()
            .flatten()
    }

    /// Its DID, with or without the fragment that names a key.
    pub(crate) fn approver(&self) -> Option<KeyId> {
        self.approvers().next()?.as_str()?.parse().ok()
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
        let keys = match approver.as_str().contains('#') {
            true => keys.key(&approver).map(|key| vec![(approver.clone(), key)]),
            false => keys.keys(approver.did()),
        };
        let keys = keys.map_err(|cause| {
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
