//! Where a ledger's outside record is: `<place>/<ledger's id>/`. The id keeps a new ledger at an old
//! path from touching the record of the old one, and lets ledgers share a place.

use std::{
    fs, mem,
    path::{Path, PathBuf},
};

use counterfoil_statement::Did;
use counterfoil_tlog::leaf_hash;

use super::{
    erasures::ERASURES,
    orders::ORDERS,
    record::{HeadMark, Record},
};
use crate::{
    Error,
    folder::{Folder, at, read_bytes_if_present, read_if_present, write_file},
};

/// The file in the data folder that names the place.
pub const POINTER: &str = "outside";

/// In the record: the origin of each successor, a line each.
pub const ORIGINS: &str = "origins";

fn record_in(place: &Path, ledger: &Did) -> PathBuf {
    place.join(hex::encode(&leaf_hash(ledger.as_str().as_bytes()).0[..8]))
}

/// The place that the folder names, or else `<folder>.outside`.
pub fn usual(folder: &Folder) -> Result<PathBuf, Error> {
    if let Some(named) = read_if_present(&folder.path().join(POINTER))? {
        return Ok(named.trim().into());
    }
    let mut beside = at(folder.path(), folder.path().canonicalize())?.into_os_string();
    beside.push(".outside");
    Ok(beside.into())
}

/// Has the folder name `place`, so that no later command needs to be told.
fn remember(folder: &Folder, place: &Path) -> Result<(), Error> {
    let place = at(place, place.canonicalize())?;
    if place == usual(folder)? {
        return Ok(());
    }
    folder.write(POINTER, &place.to_string_lossy())
}

/// The record in the `given` place, or else in the usual one.
pub fn find(folder: &Folder, given: Option<&Path>, ledger: &Did) -> Result<Option<Record>, Error> {
    let usual = record_in(&usual(folder)?, ledger);
    if let Some(place) = given
        && let Some(record) = Record::open(&record_in(place, ledger))?
        // One without a head beside another is what an interrupted move left.
        && (record.mark().is_some() || !usual.exists())
    {
        remember(folder, place)?;
        return Ok(Some(record));
    }
    Record::open(&usual)
}

pub fn create(folder: &Folder, given: Option<&Path>, ledger: &Did) -> Result<Record, Error> {
    let place = given.map_or_else(|| usual(folder), |given| Ok(given.into()))?;
    let record = Record::create(&prepare(folder, &place, ledger)?)?;
    given.iter().try_for_each(|place| remember(folder, place))?;
    Ok(record)
}

fn prepare(folder: &Folder, place: &Path, ledger: &Did) -> Result<PathBuf, Error> {
    let unfit = |why: &dyn std::fmt::Display| Error::UnfitPlace(why.to_string());
    at(place, counterfoil_files::create_folder(place)).map_err(|cause| unfit(&cause))?;
    let data = at(folder.path(), folder.path().canonicalize())?;
    if at(place, place.canonicalize())?.starts_with(data) {
        let _ = fs::remove_dir(place);
        return Err(unfit(&format!(
            "{} is inside the data folder",
            place.display()
        )));
    }
    Ok(record_in(place, ledger))
}

/// Moves `record` to `place`, unless it is there. A crash may leave both, but neither says
/// "stopped", so neither can vouch for a copy of the folder.
pub fn relocate(
    folder: &Folder,
    record: &mut Record,
    place: &Path,
    ledger: &Did,
    running: HeadMark,
) -> Result<(), Error> {
    if record.folder() == record_in(place, ledger) {
        return Ok(());
    }
    record.write_synced(running)?;
    let to = prepare(folder, place, ledger)?;
    let _ = fs::remove_dir_all(&to);
    let mut new = Record::create(&to)?;
    for name in [ERASURES, ORDERS, ORIGINS] {
        if let Some(bytes) = read_bytes_if_present(&record.folder().join(name))? {
            write_file(&to.join(name), bytes)?;
        }
    }
    new.write_synced(running)?;
    remember(folder, place)?;
    let old = mem::replace(record, new);
    at(old.folder(), fs::remove_dir_all(old.folder()))?;
    // It stays if another ledger uses it.
    let _ = old.folder().parent().map(fs::remove_dir);
    Ok(())
}
