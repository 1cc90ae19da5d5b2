//! Agents' standing, and following the log's key through its rotations.

use std::sync::{PoisonError, RwLockReadGuard};

use counterfoil_governance::{AgentView, KeyView, LogKeyChain, ShareExperience};
use counterfoil_rules::Command;
use counterfoil_session::Confidant;
use counterfoil_statement::Did;
use counterfoil_tlog::{
    Error::{Unsigned, WrongOrigin},
    Head, LogKeys,
};

use serde_json::{Value, json};

use crate::{CheckedReceipt, Client, Error};

pub(crate) fn did_path(collection: &str, did: &Did) -> String {
    format!("/v1/{collection}/{}", did.as_str().replace('%', "%25"))
}

impl Client {
    /// An agent's standing and keys, on the ledger's word.
    pub async fn agent(&self, did: &Did) -> Result<AgentView, Error> {
        self.get(&did_path("agents", did), &()).await
    }

    /// Lets these callers have a score rest on the signer's deals, from which they can work out whom
    /// it dealt with and how it went. It replaces the earlier list, and an empty one ends it.
    pub async fn share_experience(&self, with: Vec<Confidant>) -> Result<CheckedReceipt, Error> {
        let command = Command::ShareExperience(ShareExperience { with });
        self.deposit(&command.into()).await
    }

    /// A DID document with the signer's key, and its other keys that the ledger has in force.
    pub async fn own_document(&self) -> Result<Value, Error> {
        let (signer, mut document) = (self.signer(), self.signer().document());
        if signer.did().is_key() {
            return Ok(document);
        }
        let is_other =
            |it: &KeyView| it.retired.or(it.revoked).is_none() && it.id != signer.kid().as_str();
        let method = |it: KeyView| json!({"id": it.id, "type": "Multikey", "publicKeyMultibase": it.key.as_str().strip_prefix("did:key:")});
        document["assertionMethod"] = self
            .agent(signer.did())
            .await?
            .keys
            .into_iter()
            .filter(is_other)
            .map(method)
            .collect();
        Ok(document)
    }

    /// Every key that the log has announced, followed from the one that this client was given.
    pub async fn log_keys(&self) -> Result<LogKeys, Error> {
        let chain: LogKeyChain = self.public("/v1/log/keys").await?.json()?;
        let known = self.followed.write();
        let mut known = known.unwrap_or_else(PoisonError::into_inner);
        // From the newest key known, so that whoever finds a retired one cannot lead elsewhere.
        let keys = LogKeys::follow(known.current(), &chain.rotations).map_err(Error::Log)?;
        if keys.rotations().starts_with(known.rotations()) {
            *known = keys;
        }
        Ok(known.clone())
    }

    pub(crate) fn known_keys(&self) -> RwLockReadGuard<'_, LogKeys> {
        self.followed.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// The head of a checkpoint, signed by the key of its time. If that is a key which the client
    /// has not met, it asks for the announcements. `unsound` words the checkpoint's own fault.
    pub(crate) async fn open(
        &self,
        checkpoint: &str,
        unsound: fn(counterfoil_tlog::Error) -> Error,
    ) -> Result<Head, Error> {
        let mut opened = self.known_keys().open(checkpoint);
        if matches!(opened, Err(Unsigned { .. } | WrongOrigin { .. })) {
            match self.log_keys().await {
                Ok(keys) => opened = keys.open(checkpoint),
                Err(error) if error.is_transient() => return Err(error),
                Err(_) => {}
            }
        }
        opened
            .map_err(unsound)
            .inspect(|_| self.remember(checkpoint))
    }
}
