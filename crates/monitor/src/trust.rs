//! Whose signatures count: the keys that the user gave, and those that they have handed over to.

use anyhow::Context;
use counterfoil_client::{Remote, RemoteError};
use counterfoil_tlog::{Error, LogKeys, Policy, Witnessed};

use crate::{
    folder::{Folder, ROTATIONS},
    stop::{Signed, Stop},
};

pub struct Trust {
    policy: Policy,
    keys: LogKeys,
    announcements: Vec<String>,
}

impl Trust {
    /// For the log that signed `newest`. An announcement is never forgotten, or the ledger could
    /// bring a retired key back.
    pub async fn learn(
        policy: &Policy,
        ledger: &Remote,
        folder: &Folder,
        newest: &str,
    ) -> Result<Self, Stop> {
        let kept = folder.read(ROTATIONS)?;
        let kept = kept.as_deref().map(serde_json::from_str).transpose();
        let kept: Vec<String> = kept
            .with_context(|| format!("{} is damaged", folder.at(ROTATIONS).display()))?
            .unwrap_or_default();
        let served = match ledger.rotations().await {
            // A plain copy of the tiles has no such file, for which an object store may say 403.
            Err(RemoteError::Status {
                status: 403 | 404, ..
            }) => Vec::new(),
            served => served?,
        };
        let announcements = if kept.starts_with(&served) {
            kept.clone()
        } else if served.starts_with(&kept) {
            served
        } else {
            let why = "the ledger now announces other changes of key than it did before";
            return Err(Stop::Unsound(why.into()));
        };
        let mut tried = policy.logs().iter().map(|key| {
            let keys = LogKeys::follow(key, &announcements)?;
            keys.open(newest).map(|_| keys)
        });
        let first = tried.next().context("no ledger key was given")?;
        let keys = tried.fold(first, Result::or);
        let keys = keys.map_err(|cause| unsound("the newest checkpoint", cause))?;
        if announcements != kept {
            folder.write(ROTATIONS, &serde_json::json!(announcements).to_string())?;
        }
        Ok(Self {
            policy: policy.clone(),
            keys,
            announcements,
        })
    }

    pub fn origin(&self) -> &str {
        self.keys.current().origin()
    }

    /// A checkpoint that the key of its time has signed.
    pub fn open(&self, source: &str, note: String) -> Result<Signed, Stop> {
        let head = self.keys.open(&note);
        let head = head.map_err(|cause| unsound(source, cause))?;
        Ok(Signed::new(head, note, source))
    }

    /// A checkpoint that an earlier run accepted. A hand-over that is dated before it does not
    /// unsign it.
    pub fn reopen(&self, source: &str, note: String) -> Option<Signed> {
        let head = self.keys.iter().find_map(|key| key.open(&note).ok())?;
        Some(Signed::new(head, note, source))
    }

    /// The trees at which the key changed hands, which both keys have signed.
    pub fn hand_overs(&self) -> Vec<Signed> {
        let rotations = self.keys.rotations().iter().zip(&self.announcements);
        let source = "an announced change of key";
        let signed = rotations.map(|(it, note)| Signed::new(it.head, note.clone(), source));
        signed.collect()
    }

    /// The tree that a successor goes on from, if it has left `signed` behind.
    pub fn kept_of(&self, signed: &Signed) -> Option<Signed> {
        let ended = self.keys.abandoned(&signed.note)?;
        self.hand_overs()
            .into_iter()
            .find(|it| it.head == ended.head)
    }

    /// Applies the policy's quorum.
    pub fn witnessed(&self, signed: &Signed) -> Result<Witnessed, Error> {
        let key = self.keys.key_for(&signed.note)?.clone();
        self.policy.clone().with_log(key).open(&signed.note)
    }
}

pub fn unsound(source: &str, cause: Error) -> Stop {
    Stop::Unsound(format!("{source} does not verify: {cause}"))
}
