//! The five messages, each read once, and the signatures inside them.

use counterfoil_session::{Messages, SignedBy, messages};
use counterfoil_statement::{Did, Finding, KeyId, Part, PublicKey};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::{
    checkout::Checkout,
    constraint::Kind,
    findings::fault,
    mandate::{Mandate, Proof},
    receipt::Receipt,
    token::Jwt,
};

messages! {
    enum Wire by "type" {
        "checkout" => Checkout(ByMerchant),
        "checkout_mandate" => CheckoutMandate(Presented),
        "payment_mandate" => PaymentMandate(Presented),
        "checkout_receipt" => CheckoutReceipt(ByMerchant),
        "payment_receipt" => PaymentReceipt(ByProcessor),
    }
}

/// What the merchant signed. It is checked under the responder's keys, whatever its `kid`.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
struct ByMerchant {
    /// Compact, and byte for byte.
    jwt: String,
}

/// A closed mandate, after any open ones that lead to it.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
struct Presented {
    /// The chain of SD-JWTs with their disclosures, byte for byte.
    token: String,
    /// Under whose keys its root is checked. A did:jwk names any bare key.
    issuer: Did,
}

/// What the payment's processor signed.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
struct ByProcessor {
    /// Compact, and byte for byte.
    jwt: String,
    /// Under whose keys it is checked.
    issuer: Did,
}

#[derive(Debug, Clone)]
pub(crate) enum Body {
    Checkout,
    Mandate(Part<Mandate>, Box<Proof>, Did),
    /// With its issuer, unless that is the merchant.
    Receipt(Part<Receipt>, Box<Jwt>, Option<Did>),
}

#[derive(Debug, Clone)]
pub struct Artefact {
    kind: &'static str,
    /// The one that it is, or that its mandate discloses.
    pub(crate) checkout: Option<(Jwt, Part<Checkout>)>,
    pub(crate) body: Body,
}

pub(crate) fn other_checkout(kind: Kind) -> Finding {
    let member = ["checkout_hash", "transaction_id (its checkout_hash)"][kind as usize];
    let detail = format!(
        "The {} mandate is for another checkout: its {member} is not the hash of this one.",
        kind.name()
    );
    fault("CHECKOUT_HASH_MISMATCH", detail)
}

impl Checkout {
    pub(crate) fn is_named_by(&self, mandate: &Mandate) -> bool {
        self.hashes[mandate.checkout.0] == mandate.checkout.1
    }
}

impl Artefact {
    /// Each signer, the one that finished it last. `keys` gives those of a DID.
    pub(crate) fn verify<E: From<Finding>>(
        &self,
        merchant: &Did,
        mut keys: impl FnMut(&Did) -> Result<Vec<(KeyId, PublicKey)>, E>,
    ) -> Result<Vec<SignedBy>, E> {
        let mut signers = Vec::new();
        if let Some((jwt, _)) = &self.checkout {
            signers.push(jwt.verify(
                keys(merchant)?,
                "The checkout's signature is not the merchant's.",
            )?);
        }
        match &self.body {
            Body::Checkout => {}
            Body::Receipt(_, jwt, None) => signers.push(jwt.verify(
                keys(merchant)?,
                "The receipt's signature is not the merchant's.",
            )?),
            Body::Receipt(_, jwt, Some(issuer)) => signers.push(jwt.verify(
                keys(issuer)?,
                "The receipt's signature is not its issuer's.",
            )?),
            Body::Mandate(mandate, proof, issuer) => {
                signers.push(proof.root.verify(
                    keys(issuer)?,
                    "The signature on the mandate's root is not its issuer's.",
                )?);
                for (hop, key) in &proof.hops {
                    let failure = "The signature on a hop of the mandate is not under the cnf key that it was delegated to.";
                    signers.push(hop.verify(vec![(key.key_id(), *key)], failure)?);
                }
                proof.links.clone()?;
                if self
                    .checkout
                    .as_ref()
                    .is_some_and(|(_, it)| !it.is_named_by(mandate))
                {
                    return Err(other_checkout(mandate.kind).into());
                }
            }
        }
        Ok(signers)
    }
}

impl Messages for Artefact {
    fn knows(message: &Value) -> bool {
        Wire::knows(message)
    }

    fn parse(message: &Value) -> Result<Self, Finding> {
        let mandate = |kind, it: Presented| {
            let (mandate, proof, checkout) = Mandate::read(kind, &it.token)?;
            Ok::<_, Finding>((
                checkout,
                Body::Mandate(mandate.into(), proof.into(), it.issuer),
            ))
        };
        let receipt = |kind, jwt: String, issuer| {
            let (jwt, receipt) = Receipt::read(kind, &jwt)?;
            Ok::<_, Finding>((None, Body::Receipt(receipt.into(), jwt.into(), issuer)))
        };
        let wire = Wire::parse(message)?;
        let kind = wire.kind();
        let (checkout, body) = match wire {
            Wire::Checkout(it) => (Some(it.jwt), Body::Checkout),
            Wire::CheckoutMandate(it) => mandate(Kind::Checkout, it)?,
            Wire::PaymentMandate(it) => mandate(Kind::Payment, it)?,
            Wire::CheckoutReceipt(it) => receipt(Kind::Checkout, it.jwt, None)?,
            Wire::PaymentReceipt(it) => receipt(Kind::Payment, it.jwt, Some(it.issuer))?,
        };
        let checkout = checkout.as_deref().map(Checkout::read).transpose()?;
        Ok(Self {
            kind,
            checkout: checkout.map(|(jwt, it)| (jwt, it.into())),
            body,
        })
    }

    fn kind(&self) -> &'static str {
        self.kind
    }

    fn schemas() -> Vec<(&'static str, Value)> {
        Wire::schemas()
    }
}
