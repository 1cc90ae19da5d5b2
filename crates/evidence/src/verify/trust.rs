//! What a verifier brings to a file.

use counterfoil_statement::{Did, Receipt};
use counterfoil_tlog::{Policy, TimestampRoots};
use serde_json::Value;

use super::Tiles;
use crate::Failure;

/// What the verifier has from elsewhere than the file.
#[derive(Default)]
pub struct Trust {
    /// The ledger's key, and any witnesses. Only a bare record needs none.
    pub policy: Option<Policy>,
    /// The verifier's own copies of DID documents.
    pub documents: Vec<Value>,
    /// Whose keys to check the responder's messages under, where they do not name it.
    pub responder: Option<Did>,
    /// A party's receipts, to compare with a bundle.
    pub receipts: Vec<Receipt>,
    pub tiles: Option<Box<dyn Tiles + Send>>,
    pub timestamp_roots: Option<TimestampRoots>,
}

impl Trust {
    /// Nothing but the ledger's key, or a policy.
    pub fn under(policy: impl Into<Policy>) -> Self {
        Self {
            policy: Some(policy.into()),
            ..Self::default()
        }
    }

    pub(super) fn policy(&self, file: &'static str) -> Result<&Policy, Failure> {
        let usable = self.policy.as_ref().filter(|it| !it.logs().is_empty());
        usable.ok_or(Failure::NoKey(file))
    }

    /// So that nobody believes in a check that was not made.
    pub(super) fn refuse_unused(
        &self,
        file: &'static str,
        tiles_apply: bool,
    ) -> Result<(), Failure> {
        let given = [
            ("receipts", !self.receipts.is_empty()),
            ("time-stamp roots", self.timestamp_roots.is_some()),
            ("tiles", self.tiles.is_some() && !tiles_apply),
        ];
        match given.into_iter().find(|(_, unused)| *unused) {
            Some((given, _)) => Err(Failure::NotApplicable { given, file }),
            None => Ok(()),
        }
    }
}
