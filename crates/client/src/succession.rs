//! Finding what a log lost when it ended, so that it can be deposited with the successor.

use std::collections::BTreeMap;

use counterfoil_statement::{Receipt, Statement};

use crate::{Client, Deposit, Error};

impl Client {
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
}
