//! Backing up a ledger while it runs, and restoring it.
//!
//! ```text
//! backup.json              the head, the keys and the other small files; written last
//! db/                      RocksDB's backup engine, which copies only the files that it lacks
//! exhibits/                as in the data folder
//! witnessing/timestamps/   as in the data folder
//! ```
//!
//! The outside record is never part of it: a copy of that would vouch for a stale folder.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::MetadataExt,
    path::{Component, Path, PathBuf},
};

use counterfoil_folder::{
    Error as FolderError, FORMAT, Folder, LEDGER_KEY, at, check_format, check_is_ledger,
    outside::place::POINTER, read_if_present, write_file,
};
use counterfoil_statement::EntryIndex;
use counterfoil_tlog::Head;
use rocksdb::{
    Env,
    backup::{BackupEngine, BackupEngineOptions, RestoreOptions},
};
use serde::{Deserialize, Serialize};

use crate::{
    Error, Exhibits, Ledger, Progress, Role, SideFiles, Store,
    clock::system_time_ms,
    keys::{Keys, NEXT_SEED, SEED, VKEY},
    outside,
    recovery::{Recovered, open_current},
    side_files::TIMESTAMPS,
    snapshot::Snapshot,
    store::Table,
};

const MANIFEST: &str = "backup.json";
/// In the data folder: the time of the last backup, a space, and the log key that it holds.
const LAST_BACKUP: &str = "backed-up";
const FILES: [&str; 6] = [VKEY, SEED, NEXT_SEED, LEDGER_KEY, "operator.jwk", POINTER];

#[derive(Serialize, Deserialize)]
struct Manifest {
    /// The data folder's.
    format: u32,
    head: Head,
    /// The engine's number for the store's backup.
    store: u32,
    files: BTreeMap<PathBuf, String>,
}

pub struct BackedUp {
    pub head: Head,
    /// The entries that the backup did not have before.
    pub added: u64,
    /// Exhibits that could not be read, and were left out.
    pub damage: Vec<String>,
}

pub struct Restored {
    pub head: Head,
    /// Why the folder will sign nothing as it is. `None` if it is current.
    pub obstacle: Option<String>,
    /// Exhibits that could not be read, and were left out.
    pub damage: Vec<String>,
}

/// Brings the backup in `to` up to date. Until that is done, the earlier one stays whole.
pub fn back_up(data: &Path, to: &Path, progress: Progress<'_>) -> Result<BackedUp, Error> {
    check_is_ledger(data)?;
    if at(data, fs::metadata(data))?.uid() != rustix::process::geteuid().as_raw() {
        let why = "run this as the owner of the data folder, or its server could not use the files left there";
        return Err(Error::Unfit(why.into()));
    }
    let (_lock, earlier) = open_destination(data, to)?;
    let mut files = BTreeMap::new();
    // The side files say how far the log has come. Read before the snapshot, they never lead it.
    let side_files = SideFiles::new(data, Role::default()).names()?;
    let small = side_files.iter().filter(|it| !is_stamp(it));
    read_small(data, small.map(PathBuf::from), &mut files)?;

    let (made_ms, snapshot) = (system_time_ms(), Snapshot::take(data)?);
    read_small(data, FILES.map(PathBuf::from), &mut files)?;
    let store = open_current(&snapshot.db(), Keys(data))?;
    let head = check(&store, data, progress)?;
    if let Some(earlier) = &earlier
        && store.latest().contradiction(head, earlier.head)?.is_some()
    {
        return Err(Error::Unfit(format!(
            "{} holds {} entries of a history that this folder does not have; back up to another place",
            to.display(),
            earlier.head.size
        )));
    }

    let mut engine = engine(to)?;
    store.back_up_to(&mut engine)?;
    let made = engine.get_backup_info().iter().map(|it| it.backup_id).max();
    let (exhibits, copies) = (Exhibits::of(data), Exhibits::of(to));
    let damage = exhibits.copy_to(&copies, store.latest())?;
    copy_stamps(&side_files, data, to)?;
    let manifest = Manifest {
        format: FORMAT,
        head,
        store: made.unwrap_or_default(),
        files,
    };
    let json = serde_json::to_vec_pretty(&manifest);
    write_file(&to.join(MANIFEST), at(to, json.map_err(Into::into))?)?;

    // Only now is the earlier backup given up, and with it whatever has been erased since.
    engine.purge_old_backups(1)?;
    copies.forget_erased(store.latest())?;
    let log_key = &store.latest().config()?.log_key;
    write_file(&data.join(LAST_BACKUP), format!("{made_ms} {log_key}\n"))?;
    Ok(BackedUp {
        head,
        added: head.size - earlier.map_or(0, |it| it.head.size),
        damage: damage.iter().map(Error::to_string).collect(),
    })
}

impl Ledger {
    /// When the last backup that holds the present log key was made, or else the log's first entry.
    pub fn backed_up_ms(&self) -> Result<i64, Error> {
        let (view, noted) = (
            self.recent_view(),
            read_if_present(&self.path().join(LAST_BACKUP))?,
        );
        let made_ms = noted.and_then(|text| {
            let (made_ms, log_key) = text.trim().split_once(' ')?;
            made_ms
                .parse()
                .ok()
                .filter(|_| log_key == view.config().log_key)
        });
        made_ms.map_or_else(|| Ok(view.ruling(EntryIndex(0))?.time_ms), Ok)
    }
}

/// Makes a data folder at `data`, which must be new or empty. `outside` is where its record is.
pub fn restore(from: &Path, data: &Path, outside: Option<&Path>) -> Result<Restored, Error> {
    let _lock = Folder::lock(from)?;
    let manifest = read_manifest(from)?;
    let absent = || Error::Unfit(format!("{} holds no finished backup", from.display()));
    let manifest = manifest.ok_or_else(absent)?;
    let folder = Folder::create(data)?;
    let db = folder.db();
    engine(from)?.restore_from_backup(&db, &db, &RestoreOptions::default(), manifest.store)?;
    for (name, text) in &manifest.files {
        let is_plain = |step| matches!(step, Component::Normal(_));
        if !name.components().all(is_plain) {
            return Err(Error::Damaged(format!(
                "{MANIFEST} names the file {name:?}"
            )));
        }
        write_file(&data.join(name), text)?;
    }
    copy_stamps(&SideFiles::new(from, Role::default()).names()?, from, data)?;
    let store = open_current(&db, Keys(data))?;
    let damage = Exhibits::of(from).copy_to(&Exhibits::of(data), store.latest())?;
    drop(store);
    folder.mark_restored()?;
    folder.finish()?;
    drop(folder);

    let log = Recovered::open(data)?;
    let obstacle = match outside::check_current(&log, outside) {
        Ok(_) => None,
        Err(
            why @ (Error::NotCurrent(_)
            | Error::Unproven(_)
            | Error::Folder(FolderError::InUse(_))
            | Error::Node),
        ) => Some(why.to_string()),
        Err(error) => return Err(error),
    };
    Ok(Restored {
        head: log.frontier.head(),
        obstacle,
        damage: damage.iter().map(Error::to_string).collect(),
    })
}

fn open_destination(data: &Path, to: &Path) -> Result<(Folder, Option<Manifest>), Error> {
    at(to, counterfoil_files::create_folder(to))?;
    if at(to, to.canonicalize())?.starts_with(at(data, data.canonicalize())?) {
        let _ = fs::remove_dir(to);
        return Err(Error::Unfit(
            "a backup cannot be inside its data folder".into(),
        ));
    }
    // The engine's folder marks a first backup that did not finish.
    let lock = match to.join("db/meta").exists() {
        true => Folder::lock(to)?,
        false => Folder::create(to)?,
    };
    Ok((lock, read_manifest(to)?))
}

fn read_manifest(backup: &Path) -> Result<Option<Manifest>, Error> {
    let Some(text) = read_if_present(&backup.join(MANIFEST))? else {
        return Ok(None);
    };
    let damaged = |cause| Error::Damaged(format!("{MANIFEST}: {cause}"));
    let value: serde_json::Value = serde_json::from_str(&text).map_err(damaged)?;
    check_format(value["format"].as_u64().and_then(|it| it.try_into().ok()))?;
    serde_json::from_value(value).map(Some).map_err(damaged)
}

fn engine(backup: &Path) -> Result<BackupEngine, Error> {
    let mut options = BackupEngineOptions::new(backup.join("db"))?;
    options.set_sync(true);
    Ok(BackupEngine::open(&options, &Env::new()?)?)
}

/// The engine would copy a damaged file as it is, and the sound backup would then be given up.
fn check(store: &Store, data: &Path, progress: Progress<'_>) -> Result<Head, Error> {
    let rows = store.latest();
    let (head, mut done) = (rows.frontier(rows.head()?)?.head(), 0);
    Keys(data).check(&*rows.config()?)?;
    rows.check_nodes()?;
    rows.read_through(Table::Bodies, |_, _| {
        done += 1;
        progress(done, head.size);
        Ok(())
    })?;
    Ok(head)
}

fn read_small(
    data: &Path,
    names: impl IntoIterator<Item = PathBuf>,
    files: &mut BTreeMap<PathBuf, String>,
) -> Result<(), Error> {
    for name in names {
        files.extend(read_if_present(&data.join(&name))?.map(|text| (name, text)));
    }
    Ok(())
}

fn is_stamp(name: &str) -> bool {
    Path::new(name).starts_with(TIMESTAMPS)
}

fn copy_stamps(side_files: &[String], from: &Path, to: &Path) -> Result<(), Error> {
    for name in side_files.iter().filter(|it| is_stamp(it)) {
        let (original, copy) = (from.join(name), to.join(name));
        if !copy.exists() {
            write_file(&copy, at(&original, fs::read(&original))?)?;
        }
    }
    Ok(())
}
