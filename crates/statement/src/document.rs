//! The signing keys of a DID document (<https://www.w3.org/TR/did-core/#verification-methods>).
//!
//! Only a method listed under `assertionMethod` or `authentication` may sign. Methods of other
//! kinds are passed over, since real documents list them beside ours. `controller` is not followed.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Did, Error, KeyId, LATEST_RULES, PublicKey, json, limits, method};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, derive_more::From)]
pub struct DidDocument {
    methods: Vec<(KeyId, PublicKey)>,
}

fn list<'a>(document: &'a Value, name: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    document[name].as_array().into_iter().flatten()
}

impl DidDocument {
    pub fn read(did: &Did, document: &Value) -> Result<Self, Error> {
        Self::read_under(did, document, LATEST_RULES)
    }

    pub fn read_under(did: &Did, document: &Value, rules: u32) -> Result<Self, Error> {
        let refuse = |cause: String| Err(Error::Document(cause));
        if did.method() == "key" {
            return refuse("a did:key proves itself, and takes no document".into());
        }
        if document["id"] != did.as_str() {
            return refuse(format!("its id must be exactly {did}"));
        }
        if json::canonical(document).len() > limits::DOCUMENT_BYTES {
            return refuse(format!(
                "it is over the limit of {} KiB",
                limits::DOCUMENT_BYTES / 1024
            ));
        }
        let absolute = |id: &Value| -> Option<KeyId> {
            let id = id.as_str()?;
            let base = if id.starts_with('#') {
                did.as_str()
            } else {
                ""
            };
            let id: KeyId = format!("{base}{id}").parse().ok()?;
            (id.did() == did).then_some(id)
        };
        let listed = || list(document, "assertionMethod").chain(list(document, "authentication"));
        let referred: Vec<KeyId> = listed().filter_map(absolute).collect();
        let signing = list(document, "verificationMethod")
            .filter(|method| absolute(&method["id"]).is_some_and(|id| referred.contains(&id)))
            .chain(listed().filter(|method| method.is_object()));

        let mut methods: Vec<(KeyId, PublicKey)> = Vec::new();
        for method in signing {
            if method["publicKeyJwk"].get("d").is_some() {
                return refuse("it holds a private key (\"d\")".into());
            }
            if rules >= 2 && method::holds_secret(method) {
                return refuse("it holds a private key beside a public one".into());
            }
            let (Some(id), Some(key)) = (absolute(&method["id"]), method::key(method, rules))
            else {
                continue;
            };
            match methods.iter().find(|(known, _)| *known == id) {
                Some((_, known)) if *known != key => {
                    return refuse(format!("it gives two keys for {id}"));
                }
                Some(_) => {}
                None => methods.push((id, key)),
            }
        }
        // Resolvers give a did:jwk a document, which can only repeat it.
        if let Some(own) = PublicKey::from_did_under(did, rules).transpose()?
            && methods.iter().any(|(_, key)| *key != own)
        {
            return refuse("a did:jwk has no other key than the one that it spells".into());
        }
        if methods.is_empty() {
            return refuse(
                "it lists no Ed25519 or P-256 key under assertionMethod or authentication".into(),
            );
        }
        Ok(Self { methods })
    }

    /// A document that lists these keys of `did`, in the form that the most tools read.
    pub fn write(did: &Did, methods: &[(KeyId, PublicKey)]) -> Value {
        let method = |(id, key): &(KeyId, PublicKey)| json!({"id": id, "type": "JsonWebKey2020", "controller": did, "publicKeyJwk": key.to_jwk()});
        let ids = Vec::from_iter(methods.iter().map(|(id, _)| id));
        json!({
            "@context": ["https://www.w3.org/ns/did/v1", "https://w3id.org/security/suites/jws-2020/v1"],
            "id": did,
            "verificationMethod": Vec::from_iter(methods.iter().map(method)),
            "authentication": ids,
            "assertionMethod": ids,
        })
    }

    pub fn key(&self, id: &KeyId) -> Option<PublicKey> {
        self.methods()
            .find(|(known, _)| *known == id)
            .map(|(_, key)| key)
    }

    pub fn methods(&self) -> impl Iterator<Item = (&KeyId, PublicKey)> {
        self.methods.iter().map(|(id, key)| (id, *key))
    }
}
