//! The manifest, by which the ledger signs every byte of every member.
//!
//! Entries prove themselves. The manifest is for the rest: a time-stamp response and a checkpoint's
//! unknown signature lines hold bytes that nothing else covers.

use std::{
    collections::BTreeMap,
    io::{self, Write},
};

use counterfoil_rules::Observation;
use counterfoil_session::{Messages, Seat};
use counterfoil_statement::{Did, Digest, Jws, PublicKey, SessionKey, Signer, json};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest as _, Sha256};

pub(crate) use crate::layout::MANIFEST;
use crate::{Ending, NO_FRESH_CUT_OFF, Refusal, archive::Members, names::Names};

pub(crate) const SIGNATURE: &str = "manifest.jws";
pub(crate) const ENTRIES: &str = "entries.jsonl";
pub(crate) const PROOF: &str = "inclusion.proof";
pub(crate) const CHECKPOINT: &str = "checkpoint";
pub(crate) const ROTATIONS: &str = "rotations.json";
pub(crate) const TIMESTAMP: &str = "checkpoint.tsr";

pub(crate) const BUNDLE: &str = "counterfoil-bundle";
pub(crate) const EXPORT: &str = "counterfoil-export";
/// Version 1 has no `streams.json`.
const VERSION: u64 = 2;
/// The version of the wording: the reports, and an export's tables and summary. Raise it with any
/// change to their bytes, since a verifier compares those of its own version.
pub(crate) const RENDERER: u32 = 2;
pub(crate) const REPORT: &str = "report.html";
/// Keeps this signature apart from the ledger's statements.
const TYP: &str = "counterfoil-manifest+jwt";

/// All that every version of every format has.
#[derive(Deserialize)]
struct Label {
    format: String,
    version: u64,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Manifest {
    format: String,
    version: u64,
    pub origin: String,
    /// Only a bundle has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<SessionKey>,
    /// The version of the renderer that wrote the wording.
    pub report: u32,
    /// SHA-256 in hex, as `sha256sum` prints it.
    pub members: BTreeMap<String, String>,
    /// The enrolments that the wording uses, on the ledger's word.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub names: BTreeMap<Did, Seat>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub no_fresh_cut_off: Option<Unlogged>,
}

/// Stands in for the entry that the ledger could not log.
#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Unlogged {
    /// For whoever opens the manifest.
    pub notice: String,
    pub time_ms: i64,
    /// The message that the entry would have had.
    pub request: Value,
}

pub(crate) fn hash(bytes: &[u8]) -> String {
    hex::encode(Digest::of_bytes(bytes).0)
}

/// Hashes a member on its way to `W`.
pub(crate) struct Hashing<W>(Sha256, W);

impl<W> Hashing<W> {
    pub fn new(to: W) -> Self {
        Self(Sha256::new(), to)
    }

    pub fn finish(self) -> (String, W) {
        (hex::encode(self.0.finalize()), self.1)
    }
}

impl<W: Write> Write for Hashing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.1.write(bytes)?;
        self.0.update(&bytes[..written]);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.1.flush()
    }
}

/// The hash of what `write` writes.
pub(crate) fn hash_of(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<String> {
    let mut hashing = Hashing::new(io::sink());
    write(&mut hashing).map(|()| hashing.finish().0)
}

pub(crate) fn format_of(manifest: &[u8]) -> Option<String> {
    Some(serde_json::from_slice::<Label>(manifest).ok()?.format)
}

pub(crate) fn member<'a>(members: &'a Members, name: &str) -> Result<&'a [u8], Refusal> {
    let found = members.get(name).map(Vec::as_slice);
    found.ok_or_else(|| Refusal::Missing(name.into()))
}

pub(crate) fn text<'a>(members: &'a Members, name: &str) -> Result<&'a str, Refusal> {
    str::from_utf8(member(members, name)?).map_err(|cause| Refusal::malformed(name, cause))
}

impl Manifest {
    /// A bundle's, or with no session an export's. It has no members yet.
    pub fn new(origin: &str, session: Option<SessionKey>, ending: &Ending, names: &Names) -> Self {
        Self {
            format: if session.is_some() { BUNDLE } else { EXPORT }.into(),
            version: VERSION,
            origin: origin.into(),
            session,
            report: RENDERER,
            members: BTreeMap::new(),
            names: names.used(),
            no_fresh_cut_off: (!ending.is_logged()).then(|| Unlogged {
                notice: NO_FRESH_CUT_OFF.into(),
                time_ms: ending.time_ms,
                request: ending.request.to_value(),
            }),
        }
    }

    pub fn names(&self) -> Names {
        Names::Stated(self.names.clone())
    }

    /// How the evidence ends if it has no fresh cut-off. `size` is that of its checkpoint.
    pub fn unlogged_ending(&self, size: u64) -> Result<Option<Ending>, Refusal> {
        let Some(stated) = &self.no_fresh_cut_off else {
            return Ok(None);
        };
        // The first renderer knows no such warning, and its wording would go unchecked.
        if self.report < 2 || self.report == RENDERER && stated.notice != NO_FRESH_CUT_OFF {
            return Err(Refusal::malformed(
                MANIFEST,
                "it has no fresh cut-off, and hides what that means",
            ));
        }
        let request = Observation::parse(&stated.request)
            .map_err(|it| Refusal::malformed(MANIFEST, it.detail))?;
        Ok(Some(Ending::unlogged(size, stated.time_ms, request)))
    }

    /// Adds this manifest and its signature to `members`.
    pub fn sign_into(&self, members: &mut Members, ledger: &Signer) {
        let text = format!("{:#}\n", json!(self));
        let claims = json!({"sha256": hash(text.as_bytes())});
        let signature = ledger.jws(Some(TYP), claims.to_string().as_bytes());
        members.insert(MANIFEST.into(), text.into());
        members.insert(SIGNATURE.into(), signature.into());
    }

    pub fn parse(bytes: &[u8], wanted: &'static str) -> Result<Self, Refusal> {
        let malformed = |cause| Refusal::malformed(MANIFEST, cause);
        let value = json::parse(bytes).map_err(|cause| malformed(cause.to_string()))?;
        let Label { format, version } = json::view(&value).map_err(malformed)?;
        if format != wanted || !(1..=VERSION).contains(&version) {
            return Err(Refusal::Format {
                format,
                found: version,
                wanted,
                known: VERSION,
            });
        }
        json::view(&value).map_err(malformed)
    }
}

/// `ledger` is the did:key that the log's own entries give.
pub(crate) fn check_signature(members: &Members, ledger: &Did) -> Result<(), Refusal> {
    let unsigned = |cause: counterfoil_statement::Error| Refusal::Unsigned(cause.to_string());
    let key = PublicKey::from_did(ledger).ok_or(Refusal::NoGenesis)?;
    let jws = Jws::parse(text(members, SIGNATURE)?).map_err(unsigned)?;
    jws.verify(&key.map_err(unsigned)?).map_err(unsigned)?;
    let (_, claims) = jws.claims(TYP).map_err(unsigned)?;
    if claims["sha256"] != hash(member(members, MANIFEST)?) {
        return Err(Refusal::Unsigned("it signs another manifest".into()));
    }
    Ok(())
}
