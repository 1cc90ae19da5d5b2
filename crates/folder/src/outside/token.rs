//! An empty file with a random name, which the record's head names by its identity. Each start and
//! each stop makes a new one, so an older record is told from the original even if it is copied
//! over that, file by file.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use counterfoil_tlog::Hash;

use super::identity;
use crate::{
    Error,
    folder::{at, list, sync},
};

const EXTENSION: &str = "token";

fn identity_of(file: &Path) -> Result<Hash, Error> {
    identity::of_file(
        file,
        &file.file_name().unwrap_or_default().to_string_lossy(),
    )
}

/// Each token in a record's folder. A crash or a copy may leave several.
fn all(record: &Path) -> Result<Vec<(Hash, PathBuf)>, Error> {
    let files = list(record)?.into_iter();
    let tokens = files.filter(|file| file.extension().is_some_and(|it| it == EXTENSION));
    tokens.map(|file| Ok((identity_of(&file)?, file))).collect()
}

pub(super) fn create(record: &Path) -> Result<Hash, Error> {
    let name = hex::encode(rand::random::<[u8; 8]>());
    let file = record.join(name).with_extension(EXTENSION);
    at(&file, File::create_new(&file).and_then(|it| it.sync_all()))?;
    sync(record)?;
    identity_of(&file)
}

pub(super) fn is_there(record: &Path, token: Hash) -> Result<bool, Error> {
    Ok(all(record)?.iter().any(|(found, _)| *found == token))
}

pub(super) fn remove_others(record: &Path, token: Hash) -> Result<(), Error> {
    let mut others = all(record)?.into_iter().filter(|it| it.0 != token);
    others.try_for_each(|(_, file)| at(&file, fs::remove_file(&file)))
}
