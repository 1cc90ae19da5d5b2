//! The operator's word that a copy is the newest, where the outside record cannot show it.

use std::path::{Path, PathBuf};

use counterfoil_folder::{RESTORED, outside::place};
use counterfoil_tlog::Head;

use crate::{
    Error,
    outside::{self, Outside},
    recovery::Recovered,
};

pub struct Adopted {
    pub head: Head,
    /// The folder of the outside record.
    pub record: PathBuf,
    /// The doubt that the operator's word has settled. `None` if the folder was current anyway.
    pub doubt: Option<String>,
}

/// Makes the folder the one that may sign. No word outranks a proof that it is behind.
pub fn adopt(path: &Path, place: Option<&Path>, record_is_lost: bool) -> Result<Adopted, Error> {
    let log = Recovered::open(path)?;
    let (head, ledger) = (log.frontier.head(), &log.config.ledger);
    log.shown()?.map_or(Ok(()), |it| log.check_has(it))?;
    let doubt = match outside::check_current(&log, place) {
        Ok(_) => None,
        Err(Error::Unproven(doubt)) => Some(doubt),
        Err(error) => return Err(error),
    };
    let record = match place::find(&log.folder, place, ledger)? {
        Some(record) => record,
        None if record_is_lost || !path.join(RESTORED).exists() => {
            place::create(&log.folder, place, ledger)?
        }
        None => {
            return Err(Error::Unfit(
                "this folder comes from a backup, and only its outside record could show whether that \
                 is behind. Give its place (--outside DIR), or say that it is gone (--outside-is-lost)"
                    .into(),
            ));
        }
    };
    let folder = record.folder().to_owned();
    if doubt.is_some() {
        Outside::inherit(record, &log, true)?.note(head)?;
    }
    Ok(Adopted {
        head,
        record: folder,
        doubt,
    })
}
