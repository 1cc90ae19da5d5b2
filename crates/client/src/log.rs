//! Reading the public log, and finding what it has lost. All is checked against the log key.

use std::collections::BTreeMap;

use counterfoil_statement::{Entry, Receipt, Statement};
use counterfoil_tlog::{Hash, Head, LogKey, Proof, verify_consistency, verify_inclusion};
use reqwest::Method;
use serde::Deserialize;

use crate::{Answer, Client, Deposit, Error};

impl Client {
    /// The tree that the ledger has signed last.
    pub async fn checkpoint(&self) -> Result<Head, Error> {
        let answer = self.public("/checkpoint").await?;
        self.open(answer.text()?, Error::Log).await
    }

    /// A proof that the latest tree holds `entry`.
    pub async fn prove(&self, entry: &Entry) -> Result<Proof, Error> {
        let path = format!("/v1/proofs/inclusion?index={}", entry.index);
        let answer = self.public(&path).await?;
        let proof: Proof = answer.text()?.parse().map_err(Error::Log)?;
        let head = self.open(&proof.checkpoint, Error::Log).await?;
        verify_inclusion(entry.hash, proof.index, head, &proof.path).map_err(Error::Log)?;
        Ok(proof)
    }

    /// A COSE receipt (RFC 9942) for `entry`, and the key that it verifies under.
    pub async fn cose_receipt(&self, entry: &Entry) -> Result<(Vec<u8>, LogKey), Error> {
        let path = format!("/v1/proofs/cose?index={}", entry.index);
        let receipt = self.public(&path).await?.body;
        let key = self.log_keys().await?.current().clone();
        let verified = key.verify_cose_receipt(entry.hash, &receipt);
        verified.map_err(Error::Log)?;
        Ok((receipt, key))
    }

    /// Checks that `new` is `old` with entries added, and none changed.
    pub async fn check_consistency(&self, old: Head, new: Head) -> Result<(), Error> {
        #[derive(Deserialize)]
        struct Consistency {
            path: Vec<Hash>,
        }
        let mut path = Vec::new();
        if (1..new.size).contains(&old.size) {
            let route = format!("/v1/proofs/consistency?from={}&to={}", old.size, new.size);
            path = self.public(&route).await?.json::<Consistency>()?.path;
        }
        verify_consistency(old, new, &path).map_err(Error::Log)
    }

    /// The signer's own accepted deposits among `receipts` that the log has lost, in their first
    /// order. A receipt counts only in the form to keep, with its statement.
    pub async fn lost(&self, receipts: &[Receipt]) -> Result<Vec<Deposit>, Error> {
        let (keys, mut lost) = (self.log_keys().await?, BTreeMap::new());
        for receipt in receipts {
            let (_, proof) = receipt.unpack().map_err(Error::Receipt)?;
            let ended = keys.abandoned(&proof.checkpoint);
            let ended = ended.filter(|ended| proof.index >= ended.head.size);
            let (Some(ended), Some(sent)) = (ended, &receipt.statement) else {
                continue;
            };
            // Unless the receipt is verified, a doctored file could make the signer sign anything.
            let (entry, _) = receipt.verify(&ended.old, sent).map_err(Error::Receipt)?;
            let statement = Statement::parse(sent).map_err(|it| Error::Receipt(it.into()))?;
            if entry.ruling.accepted() && statement.signer() == self.signer().did() {
                let deposit = Deposit {
                    protocol: statement.protocol(),
                    session: statement.session().cloned(),
                    message: statement.message().clone(),
                    handshake: statement.handshake(),
                };
                lost.insert((ended.head.size, proof.index), deposit);
            }
        }
        Ok(lost.into_values().collect())
    }

    pub(crate) async fn public(&self, path: &str) -> Result<Answer, Error> {
        self.send(self.anonymous(Method::GET, path)).await
    }
}
