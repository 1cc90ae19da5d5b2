//! A signed tree, with what its batch knows without a read.

use std::sync::Arc;

use counterfoil_session::LedgerConfig;
use counterfoil_tlog::{Growth, Hash, Head, LogKey, LogSigner, Proof};

pub struct Checkpoint {
    pub(crate) note: String,
    /// The key that signed it.
    pub(crate) log_signer: LogSigner,
    pub(crate) config: Arc<LedgerConfig>,
    /// The batch that ended here.
    pub(crate) growth: Growth,
}

impl Checkpoint {
    pub fn head(&self) -> Head {
        self.growth.head()
    }

    /// The signed note, as C2SP's tlog-checkpoint has it.
    pub fn note(&self) -> &str {
        &self.note
    }

    /// The key that signed it, which is the one that the configuration names.
    pub fn log_key(&self) -> LogKey {
        self.log_signer.verifier()
    }

    pub fn config(&self) -> &LedgerConfig {
        &self.config
    }

    pub(crate) fn proof(&self, index: u64, path: Vec<Hash>) -> Proof {
        let checkpoint = self.note.clone();
        Proof {
            index,
            path,
            checkpoint,
        }
    }

    /// `None` unless the entry is of its batch.
    pub(crate) fn prove(&self, index: u64) -> Option<Proof> {
        Some(self.proof(index, self.growth.inclusion(index)?))
    }
}
