//! Founding a ledger: its keys and its entry 0.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use counterfoil_folder::{Folder, LEDGER_KEY, outside::place};
use counterfoil_governance::{Genesis, Policy};
use counterfoil_rules::{Decision, LATEST_RULES, Observation, Parsed, decide_genesis};
use counterfoil_statement::{
    Algorithm, Entry, EntryIndex, LedgerSecret, Protocol, Ruling, Signer, Statement, StreamSalt,
    codec,
};
use counterfoil_tlog::{Frontier, LogKey, LogSigner};

use crate::{
    Error, Store, StoredEntry,
    clock::system_time_ms,
    keys::{Keys, SEED, VKEY},
    outside, replay,
    store::{CHECKPOINT, HEAD, Table, Writes},
};

pub struct Founded {
    pub log_key: LogKey,
    pub operator: Signer,
    /// The folder of the outside record.
    pub record: PathBuf,
}

/// Makes a ledger in a new or empty folder, with its outside record beside it.
pub fn init(path: &Path, origin: &str) -> Result<Founded, Error> {
    init_with(path, origin, None)
}

/// The same, with the outside record in the folder `outside`.
pub fn init_with(path: &Path, origin: &str, outside: Option<&Path>) -> Result<Founded, Error> {
    make(path, origin, outside, system_time_ms(), LATEST_RULES)
}

/// As [`init`], for a ledger that is to be opened with a [`crate::Clock`] of its own.
pub fn init_at(path: &Path, origin: &str, now_ms: i64) -> Result<Founded, Error> {
    make(path, origin, None, now_ms, LATEST_RULES)
}

/// As [`init_at`], under an earlier version of the rules.
pub fn init_under(path: &Path, origin: &str, now_ms: i64, rules: u32) -> Result<Founded, Error> {
    make(path, origin, None, now_ms, rules)
}

fn make(
    path: &Path,
    origin: &str,
    outside: Option<&Path>,
    now_ms: i64,
    rules: u32,
) -> Result<Founded, Error> {
    let seed: [u8; 32] = rand::random();
    let log_signer = LogSigner::new(origin, seed)?;
    let operator = Signer::generate(Algorithm::EdDsa);
    let ledger = Signer::generate(Algorithm::EdDsa);
    let (log_key, secret) = (log_signer.verifier(), LedgerSecret::of(&ledger));

    let folder = Folder::create(path)?;
    // First, so that a place that cannot be written leaves the folder empty for another try.
    let record = place::create(&folder, outside, ledger.did())?;
    folder.write(SEED, &hex::encode(seed))?;
    folder.write(LEDGER_KEY, &ledger.private_jwk().to_string())?;
    folder.write("operator.jwk", &operator.private_jwk().to_string())?;
    folder.write(VKEY, &log_key.to_string())?;

    let genesis = Observation::Genesis(Box::new(Genesis {
        origin: origin.into(),
        operator: operator.did().clone(),
        ledger: ledger.did().clone(),
        log_key: log_key.to_string(),
        policy: Policy::default(),
        stream_key: (rules >= 2).then(|| secret.stream_key()),
        stream_salt: (rules < 2).then(|| StreamSalt(rand::random())),
    }));
    let jws = Statement::sign(
        &ledger,
        origin,
        now_ms / 1000,
        Protocol::Ledger,
        None,
        &genesis.to_value(),
    );
    let parsed = Parsed::new(Statement::parse(&jws)?);
    let Decision { stream, ruling } =
        decide_genesis(&parsed, rules, now_ms, Ruling::fresh_salt()).expect("it is a genesis");

    let store = Arc::new(Store::open(&folder.db(), true)?);
    let entry = Entry::new(EntryIndex(0), stream, 0, None, ruling);
    let head = Frontier::default().extend(&[entry.hash]).head();
    let mut meta = Writes::default();
    meta.set(Table::Meta, HEAD, Some(codec::encode(&head)));
    // Nobody can see this checkpoint, or sign another with its key, until the folder is finished.
    meta.set(Table::Meta, CHECKPOINT, Some(log_signer.sign(head).into()));
    store.write_synced(&[StoredEntry::new(&entry, None, &parsed.statement)], &meta)?;
    replay::whole(store.latest(), Keys(folder.path()), &store, &|_, _| {})?;
    // Without its record the folder would sign nothing, so that comes before the folder is whole.
    let place = record.folder().to_owned();
    outside::Outside::initialise(record, &folder, head)?;
    folder.finish()?;
    Ok(Founded {
        log_key,
        operator,
        record: place,
    })
}
