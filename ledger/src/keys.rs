//! The ledger's two private keys. The log says which key of the checkpoints is in force; during a
//! rotation the folder holds it under either of two names.

use std::{fs, path::Path, sync::Arc};

use counterfoil_folder::{LEDGER_KEY, at, sync, write_file};
use counterfoil_session::LedgerConfig;
use counterfoil_statement::{Did, EntryIndex, LedgerSecret, Signer, json};
use counterfoil_tlog::LogSigner;

use crate::{Error, store::Rows};

pub(crate) const SEED: &str = "log.seed";
pub(crate) const NEXT_SEED: &str = "log.seed.next";
pub(crate) const VKEY: &str = "log.vkey";

/// The private keys in a data folder. They can be read while a server holds it.
#[derive(Clone, Copy)]
pub(crate) struct Keys<'a>(pub &'a Path);

impl Keys<'_> {
    pub fn read(self, name: &str) -> Result<String, Error> {
        let path = self.0.join(name);
        Ok(at(&path, fs::read_to_string(&path))?)
    }

    /// Fails unless they are the keys that `config` names.
    pub fn check(self, config: &LedgerConfig) -> Result<(), Error> {
        self.log_signer(config)?;
        self.ledger_signer(&config.ledger).map(drop)
    }

    /// That of the ledger which signed the first entry of `log`. Projections cannot be made without it.
    pub fn secret(self, log: Rows<'_>) -> Result<Arc<LedgerSecret>, Error> {
        Ok(LedgerSecret::of(
            &self.ledger_signer(&log.ruling(EntryIndex(0))?.signer)?,
        ))
    }

    pub fn ledger_signer(self, ledger: &Did) -> Result<Signer, Error> {
        let jwk = json::parse(self.read(LEDGER_KEY)?.as_bytes());
        let jwk = jwk.map_err(|cause| Error::Damaged(format!("ledger.jwk: {cause}")))?;
        let signer = Signer::from_jwk(&jwk)?;
        if *signer.did() != *ledger {
            return Err(Error::Damaged(
                "ledger.jwk is not the key that the log names".into(),
            ));
        }
        Ok(signer)
    }

    /// Makes the key that a rotation is to announce. A crash after this leaves a key that the log
    /// does not name, and the old one in force.
    pub fn generate_next(self, origin: &str) -> Result<LogSigner, Error> {
        let seed = rand::random();
        let next = LogSigner::new(origin, seed)?;
        write_file(&self.0.join(NEXT_SEED), hex::encode(seed) + "\n")?;
        Ok(next)
    }

    pub fn seed(self, name: &str, origin: &str) -> Result<LogSigner, Error> {
        let seed = hex::FromHex::from_hex(self.read(name)?.trim());
        let seed = seed.map_err(|_| Error::Damaged(format!("{name} is not 32 bytes in hex")))?;
        Ok(LogSigner::new(origin, seed)?)
    }

    /// The key that `config` names, if a rotation has yet to move it into place.
    fn next_in_force(self, config: &LedgerConfig) -> Option<LogSigner> {
        let next = self.seed(NEXT_SEED, &config.origin).ok();
        next.filter(|next| next.verifier().to_string() == config.log_key)
    }

    /// The key that `config` names. No file is changed.
    pub fn log_signer(self, config: &LedgerConfig) -> Result<LogSigner, Error> {
        let signer = self
            .next_in_force(config)
            .map_or_else(|| self.seed(SEED, &config.origin), Ok)?;
        if signer.verifier().to_string() != config.log_key {
            return Err(Error::Damaged(format!(
                "{SEED} is not the key that the log names"
            )));
        }
        Ok(signer)
    }

    /// The same, after finishing a rotation that the log has committed.
    pub fn take_up_log_signer(self, config: &LedgerConfig) -> Result<LogSigner, Error> {
        if self.next_in_force(config).is_some() {
            // The seed moves last, so a crash in between leaves both steps to be done again.
            write_file(&self.0.join(VKEY), format!("{}\n", config.log_key))?;
            let seed = self.0.join(SEED);
            at(&seed, fs::rename(self.0.join(NEXT_SEED), &seed))?;
            sync(self.0)?;
        }
        self.log_signer(config)
    }
}
