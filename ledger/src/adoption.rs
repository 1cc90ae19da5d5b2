//! The operator's word that a copy is the newest, where the outside record cannot show it.

use std::path::{Path, PathBuf};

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

/// Makes the folder the one that may sign. No word outranks a record which shows that it is behind.
pub fn adopt(path: &Path, place: Option<&Path>) -> Result<Adopted, Error> {
    let log = Recovered::open(path)?;
    let (head, ledger) = (log.frontier.head(), &log.config.ledger);
    let doubt = match outside::check_current(&log, place) {
        Ok(_) => None,
        Err(Error::Unproven(doubt)) => Some(doubt),
        Err(error) => return Err(error),
    };
    let found = outside::find(&log.folder, place, ledger)?;
    let record = found.map_or_else(|| outside::create(&log.folder, place, ledger), Ok)?;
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
