//! A rotation among several nodes. The new key is *staged* in each folder as `log.seed.next` before
//! any of them announces it, and each moves it into place when it commits the announcement.

use std::path::Path;

use counterfoil_folder::check_is_ledger;
use counterfoil_governance::RotateLogKey;
use counterfoil_rules::Observation;
use counterfoil_tlog::{LogKey, LogSigner, Rotation};

use crate::{
    Declined, Error, Ledger, StoredEntry,
    keys::{Keys, NEXT_SEED, VKEY},
    queue::{Observer, Work},
    recovery::Recovered,
};

/// As `log.vkey` has it, which can be read while a server holds the folder.
fn key_in_force(path: &Path) -> Result<LogKey, Error> {
    check_is_ledger(path)?;
    Ok(Keys(path).read(VKEY)?.trim().parse()?)
}

/// Makes a key and stages it. One that is staged already may have been announced, and is kept.
pub fn stage_key(path: &Path) -> Result<LogKey, Error> {
    let (current, file) = (key_in_force(path)?, path.join(NEXT_SEED));
    if file.exists() {
        return Err(Error::Unfit(format!(
            "{} already holds a key. Copy it to the other nodes, and finish that rotation with \
             `counterfoil cluster rotate-key`",
            file.display()
        )));
    }
    Ok(Keys(path).generate_next(current.origin())?.verifier())
}

pub fn staged_key(path: &Path, origin: &str) -> Result<LogKey, Error> {
    Ok(Keys(path).seed(NEXT_SEED, origin)?.verifier())
}

/// The key that a rotation on this folder is to announce.
pub fn next_key(path: &Path) -> Result<LogKey, Error> {
    let current = key_in_force(path)?;
    if !path.join(NEXT_SEED).exists() {
        return Err(Error::Unfit(format!(
            "{} has no {NEXT_SEED}, and its key is {current}. For another key, start with \
             `counterfoil cluster new-key`",
            path.display()
        )));
    }
    staged_key(path, current.origin())
}

impl Recovered {
    /// The key that the log names, unless this folder can sign with it.
    pub fn lacking_key(&self) -> Option<&str> {
        let signer = Keys(self.folder.path()).log_signer(&self.config);
        signer.err().map(|_| self.config.log_key.as_str())
    }
}

impl Ledger {
    pub fn staged_key(&self) -> Result<LogSigner, Error> {
        Keys(self.path()).seed(NEXT_SEED, &self.view().config().origin)
    }

    /// Hands the log over to `next`, if this node is the writer. It must have no other work.
    pub async fn announce(&self, next: LogSigner) -> Result<(), Declined> {
        let push =
            async |it: Observer| self.queue.push(vec![Work::Observation(it)]).await.remove(0);
        // What the ledger owes before any entry must not come between the tree and its announcement.
        if let Err(Declined::Stopped) = push(Box::new(|_, _| None)).await {
            return Err(Declined::Stopped);
        }
        // The tree is named on the writer's thread, since another node may extend it until then.
        let checkpoints = self.watch();
        let announced = push(Box::new(move |_, _| {
            let newest = checkpoints.borrow();
            let announcement = newest.log_signer.hand_over(&next, newest.head());
            Some(Observation::RotateLogKey(RotateLogKey { announcement }))
        }));
        announced.await.map(drop)
    }
}

impl StoredEntry {
    /// The key that signs every tree with this entry, if it is a rotation.
    pub fn announced_key(&self) -> Result<Option<LogKey>, Error> {
        Ok(match self.observation("rotate_log_key")? {
            Some(Observation::RotateLogKey(it)) => Some(it.announcement.parse::<Rotation>()?.new),
            _ => None,
        })
    }
}
