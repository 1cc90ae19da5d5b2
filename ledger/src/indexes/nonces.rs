//! The replay guard: which entry used each signer's `jti`, and for what.

use counterfoil_statement::{EntryIndex, IndexKey, Statement};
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

impl Nonce {
    pub fn of(blinding: IndexKey<'_>, statement: &Statement) -> Self {
        Self {
            key: prefix(
                blinding
                    .blind(&("jti", statement.signer(), statement.jti()))
                    .0,
            ),
            input: prefix(statement.signed_digest().0),
        }
    }
}

impl View {
    /// Whether an entry has used this statement's `jti`, so that it can add none.
    pub fn has_spent(&self, statement: &Statement) -> Result<bool, Error> {
        let nonce = Nonce::of(self.index_key(), statement);
        Ok(self.rows().bytes(Table::Nonces, &nonce.key)?.is_some())
    }
}
