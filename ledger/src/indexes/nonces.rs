//! The replay guard: which entry used each signer's `jti`, and for what.

use counterfoil_statement::{Did, EntryIndex, IndexKey, Statement};
use serde::{Deserialize, Serialize};

use super::keys::prefix;
use crate::{Error, View, store::Table};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Nonce {
    pub key: [u8; 16],
    /// Of the signing input, not of the JWS: anyone can flip an ES256 signature. Only the signer
    /// could search for a collision, and would win nothing but a receipt that its client refuses.
    pub input: [u8; 8],
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Used(pub EntryIndex, #[serde(with = "serde_bytes")] pub [u8; 8]);

fn key(blinding: IndexKey<'_>, signer: &Did, jti: &str) -> [u8; 16] {
    prefix(blinding.blind(&("jti", signer, jti)).0)
}

impl Nonce {
    pub fn of(blinding: IndexKey<'_>, statement: &Statement) -> Self {
        Self {
            key: key(blinding, statement.signer(), statement.jti()),
            input: prefix(statement.signed_digest().0),
        }
    }
}

impl View {
    /// Whether an entry has used this statement's `jti`, so that it can add none.
    pub fn has_spent(&self, statement: &Statement) -> Result<bool, Error> {
        self.has_used(statement.signer(), statement.jti())
    }

    pub fn has_used(&self, signer: &Did, jti: &str) -> Result<bool, Error> {
        let key = key(self.index_key(), signer, jti);
        Ok(self.rows().bytes(Table::Nonces, &key)?.is_some())
    }
}
