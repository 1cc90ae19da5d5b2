//! Telling a file from any copy of it.

use std::{fs, os::unix::fs::MetadataExt, path::Path, time::UNIX_EPOCH};

use counterfoil_tlog::{Hash, leaf_hash};

use crate::{
    Error,
    folder::{Folder, LEDGER_KEY, RESTORED, at, read_if_present},
};

/// A hash of `name` with the file's inode and birth time. A restart or a rename leaves it the same.
pub(super) fn of_file(file: &Path, name: &str) -> Result<Hash, Error> {
    let file = at(file, fs::metadata(file))?;
    let born = file.created().ok();
    let born = born.and_then(|it| it.duration_since(UNIX_EPOCH).ok());
    let (inode, born) = (file.ino(), born.unwrap_or_default().as_nanos());
    Ok(leaf_hash(format!("{inode} {born} {name}").as_bytes()))
}

pub fn of_folder(folder: &Folder) -> Result<Hash, Error> {
    let restored = read_if_present(&folder.path().join(RESTORED))?;
    of_file(
        &folder.path().join(LEDGER_KEY),
        &restored.unwrap_or_default(),
    )
}
