//! The verifier's own DID documents, against the keys that are known only by the ledger's word.

use std::collections::BTreeSet;

use counterfoil_statement::{Did, DidDocument, KeyId, PublicKey};
use serde_json::Value;

use super::Verification;
use crate::{Doubt, Failure, Refusal, signatures::Signatures};

pub(super) struct Documents(pub Vec<(Did, DidDocument)>);

impl Documents {
    pub fn read(given: &[Value]) -> Result<Self, Doubt> {
        let read = |document: &Value| {
            let did: Did = document["id"].as_str().unwrap_or_default().parse()?;
            DidDocument::read(&did, document).map(|keys| (did, keys))
        };
        let documents = given.iter().map(read).collect::<Result<_, _>>();
        documents
            .map(Self)
            .map_err(|cause| Doubt::Document(cause.to_string()))
    }

    /// Each key that a given document has under this id.
    pub fn keys<'a>(&'a self, kid: &'a KeyId) -> impl Iterator<Item = PublicKey> + 'a {
        self.0.iter().filter_map(|(_, document)| document.key(kid))
    }

    pub fn compare(&self, used: &Signatures, said: &mut Verification) -> Result<(), Failure> {
        let (mut confirmed, mut unconfirmed) = (BTreeSet::new(), BTreeSet::new());
        let mut unlisted = None;
        for (kid, key) in used.keys() {
            if !self.0.iter().any(|(did, _)| did == kid.did()) {
                unconfirmed.insert(kid.did());
            } else if self.keys(kid).any(|given| given == *key) {
                confirmed.insert(kid.did());
            } else if self.keys(kid).next().is_some() {
                return Err(Refusal::OtherKey(kid.clone().into()).into());
            } else {
                unlisted = Some(kid);
            }
        }
        if let Some(kid) = unlisted {
            return Err(Doubt::KeyNotListed(kid.clone().into()).into());
        }
        for did in confirmed {
            said.check(format!(
                "Each key used for {did} is in your own copy of its document."
            ));
        }
        for did in unconfirmed {
            said.trust(format!(
                "The keys of {did} are known only by the ledger's word. Give your own copy of its document (--document)."
            ));
        }
        Ok(())
    }
}
