//! Keys as users hand them over, and the files that only their owner may read.

use std::{
    fs::{File, OpenOptions},
    io::{ErrorKind, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use counterfoil_client::{LogKey, Signer};
use counterfoil_statement::KeyId;
use counterfoil_tlog::Policy;
use serde_json::Value;

use crate::input;

/// In a data folder.
pub const LOG_KEY_FILE: &str = "log.vkey";
pub const OPERATOR_FILE: &str = "operator.jwk";

/// Naming such a "file" in an error would print a private key.
fn is_key_itself(given: &Path) -> bool {
    let text = given.to_string_lossy();
    text.trim_start().starts_with('{') || text.contains("-----BEGIN")
}

/// A vkey, or the name of a file that holds one or more.
fn log_keys(given: &Path) -> Result<Vec<LogKey>> {
    if is_key_itself(given) {
        bail!("the ledger's key is a vkey or a file, such as log.vkey, and this is a JWK or PEM");
    }
    match given.to_str() {
        Some(vkey) if vkey.contains('+') && !given.exists() => {
            let keys = counterfoil_verdict::log_keys("the text", vkey.as_bytes());
            keys.context("the ledger's key is neither a file nor a vkey")
        }
        _ => counterfoil_verdict::log_keys(&given.to_string_lossy(), &input::bytes(given)?),
    }
}

/// A vkey, or the name of a file that holds one.
pub fn log_key(given: &Path) -> Result<LogKey> {
    match <[LogKey; 1]>::try_from(log_keys(given)?) {
        Ok([key]) => Ok(key),
        Err(_) => bail!("{} holds several keys: give one", given.display()),
    }
}

/// What `--policy` and `--key` say to trust, or without either, `COUNTERFOIL_KEY`.
pub fn policy(file: Option<&Path>, keys: &[PathBuf]) -> Result<Option<Policy>> {
    let read = |path: &Path| {
        let policy = input::text(path)?.parse::<Policy>();
        policy.with_context(|| format!("{} does not hold a policy", path.display()))
    };
    let mut policy = file.map(read).transpose()?;
    // A policy must never come to trust a key because of a variable that was set for other work.
    let variable = std::env::var_os("COUNTERFOIL_KEY")
        .filter(|value| !value.is_empty() && keys.is_empty() && policy.is_none());
    for key in keys.iter().cloned().chain(variable.map(PathBuf::from)) {
        for key in log_keys(&key)? {
            policy = Some(policy.unwrap_or_default().with_log(key));
        }
    }
    Ok(policy)
}

/// The key in a file, signing as `kid` if that is given.
pub fn signer(path: &Path, kid: Option<&KeyId>) -> Result<Signer> {
    if is_key_itself(path) {
        bail!("give the name of the file that holds the private key, and not the key itself");
    }
    let signer = Signer::from_text(&input::text(path)?)
        .with_context(|| format!("{} does not hold a private key", path.display()))?;
    match kid {
        Some(kid) => signer.signing_as(kid.clone()).context("--did does not fit"),
        None => Ok(signer),
    }
}

/// Parses `--did`: a DID URL, or a DID, which stands for its first key.
pub fn key_id(text: &str) -> Result<KeyId, counterfoil_statement::Error> {
    let kid: KeyId = text.parse()?;
    Ok(match text.contains('#') {
        true => kid,
        false => kid.did().first_key(),
    })
}

/// Options under which a new file is its owner's alone from the moment that it exists.
pub fn private() -> OpenOptions {
    let mut options = File::options();
    options.write(true).mode(0o600);
    options
}

/// Writes JSON to a file that must not exist yet, and syncs it.
pub fn write_new(mut options: OpenOptions, path: &Path, value: &Value) -> Result<()> {
    let opened = options.write(true).create_new(true).open(path);
    let written = opened.and_then(|mut file| {
        file.write_all(format!("{value:#}\n").as_bytes())?;
        file.sync_all()
    });
    match written {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            bail!("{} exists, and is never overwritten", path.display())
        }
        written => written.with_context(|| format!("cannot write {}", path.display())),
    }
}
