//! The rules for exhibits, and the ledger's word that it holds their files.

use counterfoil_session::{Judged, Judgement, Unrecorded, World, invalid, refuse};
use counterfoil_statement::{Did, Entry, Finding, SessionKey, limits};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    message::exhibit::{Exhibit, FileHash, Tender},
    state::{
        dispute::Dispute,
        file::{SessionFile, Sessions},
    },
};

/// An upload is held in memory until its hash is checked. A larger file can still be committed to.
pub const EXHIBIT_BYTES: u64 = 16 << 20;

/// Counted per signer, so that neither party can use up the other's room.
pub const EXHIBITS_PER_SIGNER: usize = 32;

/// The ledger states that it has an exhibit's file on disk, and has checked its hash.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExhibitHeld {
    pub session: SessionKey,
    pub sha256: FileHash,
}

impl SessionFile {
    pub fn exhibits(&self) -> &[Exhibit] {
        self.dispute.as_ref().map_or(&[], |it| &it.exhibits[..])
    }

    /// The first commitment to this file.
    pub fn exhibit(&self, sha256: FileHash) -> Option<&Exhibit> {
        self.exhibits().iter().find(|it| it.sha256 == sha256)
    }
}

impl Tender {
    pub(crate) fn check(&self, dispute: &Dispute, by: &Did) -> Result<Option<Finding>, Finding> {
        let own = || dispute.exhibits.iter().filter(|it| it.by == *by);
        if !(1..=limits::NAME_BYTES).contains(&self.name.len()) {
            let detail = format!("An exhibit's name is 1 to {} bytes.", limits::NAME_BYTES);
            return invalid(detail);
        }
        if let Some(first) = own().find(|it| it.sha256 == self.sha256) {
            let entry = first.entry;
            let detail = format!("The signer has committed to this file in entry {entry}.");
            return refuse("DUPLICATE_EXHIBIT", detail);
        }
        if own().count() >= EXHIBITS_PER_SIGNER {
            let detail =
                format!("Each signer may add {EXHIBITS_PER_SIGNER} exhibits to a dispute.");
            return refuse("TOO_MANY_EXHIBITS", detail);
        }
        Ok((self.bytes > EXHIBIT_BYTES).then(|| {
            let detail = format!(
                "The ledger keeps the hash, but no file of more than {EXHIBIT_BYTES} bytes."
            );
            Finding::new("EXHIBIT_NOT_KEPT", detail)
        }))
    }

    pub(crate) fn add_to(&self, dispute: &mut Dispute, entry: &Entry) {
        let same = dispute.exhibits.iter().find(|it| it.sha256 == self.sha256);
        let held = same.and_then(|it| it.held);
        dispute.exhibits.push(Exhibit {
            entry: entry.index,
            by: entry.ruling.depositor().clone(),
            name: self.name.clone(),
            sha256: self.sha256,
            bytes: self.bytes,
            held,
        });
    }
}

impl ExhibitHeld {
    pub fn judge(&self, world: &dyn World) -> Judged {
        let session = world.session(self.session);
        let found = session.and_then(|it| Some((it.state(), it.exhibit(self.sha256)?.held)));
        match found {
            Some((_, Some(entry))) => Err(Unrecorded::Repeat(entry).into()),
            Some((state, None)) => Ok(Judgement::accept(self.session).leaving(state)),
            None => refuse("INVALID_REFERENCE", "The session has no such exhibit."),
        }
    }

    pub fn apply(&self, session: &mut SessionFile, entry: &Entry) {
        let exhibits = session
            .dispute
            .iter_mut()
            .flat_map(|it| it.exhibits.iter_mut());
        for exhibit in exhibits.filter(|it| it.sha256 == self.sha256) {
            exhibit.held = Some(entry.index);
        }
    }
}
