//! The files of exhibits, beside the log: `exhibits/<session key>/<SHA-256>`.
//!
//! A session's files are all in its own folder, unfinished uploads too, so deleting that erases them.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use counterfoil_custody::FileHash;
use counterfoil_folder::{at, list, sync, write_file};
use counterfoil_rules::State;
use counterfoil_statement::SessionKey;

use crate::{
    Error,
    erasure::is_pending,
    store::{Rows, Table, streams::stream_of},
};

/// Start the names of what a crash in mid-upload leaves behind, now and in older folders.
const UNFINISHED: [&str; 2] = [counterfoil_files::DRAFT_PREFIX, "upload-"];

#[derive(Debug, Clone)]
pub struct Exhibits {
    root: PathBuf,
}

impl Exhibits {
    pub fn of(data: &Path) -> Self {
        let root = data.join("exhibits");
        Self { root }
    }

    /// It exists only once the session has a file.
    pub fn folder(&self, session: SessionKey) -> PathBuf {
        self.root.join(session.to_string())
    }

    fn path(&self, session: SessionKey, hash: FileHash) -> PathBuf {
        self.folder(session).join(hash.to_string())
    }

    /// Returns once the file and its name are on disk. It replaces a damaged copy.
    pub fn keep(&self, session: SessionKey, file: &[u8]) -> Result<(), Error> {
        write_file(&self.path(session, FileHash::of(file)), file)?;
        // Another upload may have made the folders, and not yet have synced them.
        sync(&self.root)?;
        Ok(sync(&self.root.join(".."))?)
    }

    /// Fails unless the file is there and has this hash.
    pub fn read(&self, session: SessionKey, hash: FileHash) -> Result<Vec<u8>, Error> {
        let path = self.path(session, hash);
        let fault = match fs::read(&path) {
            Ok(file) if FileHash::of(&file) == hash => return Ok(file),
            Ok(_) => "does not have its hash",
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => "is missing",
            failed => return Ok(at(&path, failed)?),
        };
        Err(Error::Damaged(format!(
            "the exhibit {} {fault}; uploading it again repairs it",
            path.display()
        )))
    }

    /// Gives `other` the files that it lacks and that `log` names. Returns those that are damaged.
    pub(crate) fn copy_to(&self, other: &Self, log: Rows<'_>) -> Result<Vec<Error>, Error> {
        let mut faults = Vec::new();
        for folder in list(&self.root)? {
            let Ok(key) = name(&folder).parse::<SessionKey>() else {
                continue;
            };
            let State::Session(session) = log.state(key)? else {
                continue;
            };
            for hash in session.exhibits().iter().map(|it| it.sha256) {
                if self.path(key, hash).exists() && !other.path(key, hash).exists() {
                    match self.read(key, hash) {
                        Ok(file) => other.keep(key, &file)?,
                        Err(fault) => faults.push(fault),
                    }
                }
            }
        }
        Ok(faults)
    }

    /// Deletes the files of each session that `log` has erased.
    pub(crate) fn forget_erased(&self, log: Rows<'_>) -> Result<(), Error> {
        for folder in list(&self.root)? {
            if let Ok(key) = name(&folder).parse::<SessionKey>()
                && let State::Erased(_) = log.state(key)?
            {
                at(&folder, fs::remove_dir_all(&folder))?;
            }
        }
        Ok(())
    }

    /// Each file that the log says is held and is not, and each that no statement commits to.
    pub(crate) fn check(&self, replayed: Rows<'_>, stored: Rows<'_>) -> Result<Vec<Error>, Error> {
        let mut faults = Vec::new();
        replayed.read_through(Table::Streams, |key, _| {
            if let Some(key) = stream_of(key)
                && let State::Session(session) = replayed.state(key)?
            {
                let held = session.exhibits().iter().filter(|it| it.held.is_some());
                faults.extend(held.filter_map(|it| self.read(key, it.sha256).err()));
            }
            Ok(())
        })?;
        for folder in list(&self.root)? {
            let state = name(&folder).parse().ok().map(|key| replayed.state(key));
            let session = match state.transpose()? {
                Some(State::Session(session)) => session,
                Some(State::Erased(gone)) if is_pending(stored, gone.erased.entry)? => continue,
                _ => {
                    faults.push(stray(&folder));
                    continue;
                }
            };
            let is_known = |name: &str| {
                let exhibit = name.parse().ok().and_then(|hash| session.exhibit(hash));
                exhibit.is_some() || UNFINISHED.iter().any(|it| name.starts_with(it))
            };
            let strays = list(&folder)?.into_iter().filter(|it| !is_known(name(it)));
            faults.extend(strays.map(|file| stray(&file)));
        }
        Ok(faults)
    }
}

fn name(path: &Path) -> &str {
    path.file_name()
        .and_then(|name| name.to_str())
        .unwrap_or_default()
}

fn stray(path: &Path) -> Error {
    Error::Damaged(format!(
        "{} is no exhibit that the log names",
        path.display()
    ))
}
