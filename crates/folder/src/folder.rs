//! The data folder.
//!
//! ```text
//! FORMAT        the format's version; written last, so a folder that has it is whole
//! log.vkey      the public key of the checkpoints
//! operator.jwk  the operator's private key, which the server never reads
//! log.seed      the private key of the checkpoints
//! log.seed.next its successor, while it is being rotated
//! ledger.jwk    the private key of the ledger's own statements, from which its secret is drawn
//! outside       where the outside record is, unless it is beside the folder
//! restored      a random name for a folder that came from a backup, or has lost writes
//! damaged/      the write-ahead log from which `succeed` dropped writes, until the next erasure
//! backed-up     when the last backup was made, and under which log key
//! snapshot/     hard links to the store, while a backup holds backup.lock
//! db/           RocksDB
//! exhibits/     the files of disputes, in a folder for each session
//! webhooks/     and witnessing/: see the engine's `side_files.rs`
//! ```

use std::{
    fs::{self, File, Permissions},
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use counterfoil_files::{if_present, write_atomic};
use counterfoil_wal::Damage;
use tempfile::TempDir;

use crate::Error;

pub const FORMAT: u32 = 2;
pub const LEDGER_KEY: &str = "ledger.jwk";
pub const RESTORED: &str = "restored";
pub const DAMAGED: &str = "damaged";
pub const SNAPSHOT: &str = "snapshot";
/// The store into which fsck replays the log.
pub const SCRATCH: &str = "fsck.tmp";

pub fn check_format(found: Option<u32>) -> Result<(), Error> {
    match found {
        Some(1..=FORMAT) => Ok(()),
        Some(found) if found > FORMAT => Err(Error::NewerFormat {
            found,
            known: FORMAT,
        }),
        _ => Err(Error::UnknownFormat),
    }
}

fn read_format(path: &Path) -> Result<Option<u32>, Error> {
    Ok(read_if_present(&path.join("FORMAT"))?.and_then(|it| it.trim().parse().ok()))
}

pub fn check_is_ledger(path: &Path) -> Result<(), Error> {
    let marker = path.join("FORMAT");
    match at(&marker, marker.try_exists())? {
        true => Ok(()),
        false => Err(Error::NotALedger(path.into())),
    }
}

pub struct Folder {
    path: PathBuf,
    /// Held for as long as the folder is open: two writers would make two histories.
    _lock: Lock,
}

pub fn at<T>(path: &Path, result: io::Result<T>) -> Result<T, Error> {
    let path = path.to_owned();
    result.map_err(|cause| Error::File { path, cause })
}

/// `None` if there is no such file.
pub fn read_if_present(path: &Path) -> Result<Option<String>, Error> {
    at(path, if_present(fs::read_to_string(path)))
}

pub fn read_bytes_if_present(path: &Path) -> Result<Option<Vec<u8>>, Error> {
    at(path, if_present(fs::read(path)))
}

/// What a folder holds, which is nothing if it does not exist.
pub fn list(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    if !folder.exists() {
        return Ok(Vec::new());
    }
    let paths = fs::read_dir(folder).and_then(|items| items.map(|item| Ok(item?.path())).collect());
    at(folder, paths)
}

/// Unlocks when dropped. Closing the file would not, while a child that another thread has just
/// forked still shares it.
#[derive(Debug)]
pub struct Lock(File);

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

/// Fails at once if another process has `file` locked. The error names `owner`.
pub fn try_lock(owner: &Path, file: &File) -> Result<Lock, Error> {
    match file.try_lock() {
        Err(fs::TryLockError::WouldBlock) => Err(Error::InUse(owner.into())),
        other => at(
            owner,
            other
                .map_err(io::Error::from)
                .and_then(|()| file.try_clone()),
        )
        .map(Lock),
    }
}

pub fn write_file(path: &Path, bytes: impl AsRef<[u8]>) -> Result<(), Error> {
    at(path, write_atomic(path, bytes))
}

pub fn sync(path: &Path) -> Result<(), Error> {
    at(path, counterfoil_files::sync(path))
}

impl Folder {
    pub fn create(path: &Path) -> Result<Self, Error> {
        at(path, fs::create_dir_all(path))?;
        let folder = Self::lock(path)?;
        // A disk of its own is empty but for this.
        let mut names = at(path, fs::read_dir(path))?
            .flatten()
            .map(|file| file.file_name());
        if names.any(|name| name != "lost+found") {
            return Err(Error::NotEmpty(path.into()));
        }
        at(
            path,
            fs::set_permissions(path, Permissions::from_mode(0o700)),
        )?;
        Ok(folder)
    }

    /// Drops a last write that a power cut has torn.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let (folder, damage) = Self::inspect(path)?;
        match damage {
            Some(torn) if torn.is_torn => {
                tracing::warn!("the last write is torn, and is dropped");
                at(&torn.file, torn.cut())?;
            }
            Some(Damage { file, offset, .. }) => {
                return Err(Error::BrokenWrites { file, offset });
            }
            None => {}
        }
        Ok(folder)
    }

    /// Drops the newest writes from the first damaged one on, also if they had receipts. Their
    /// file is kept as it was, in [`DAMAGED`].
    pub fn salvage(path: &Path) -> Result<(), Error> {
        let (folder, Some(damage)) = Self::inspect(path)? else {
            return Ok(());
        };
        // First, or a crash would leave a folder that passes for the one which last ran.
        folder.mark_restored()?;
        write_file(
            &path.join(DAMAGED).join("writes.log"),
            at(&damage.file, fs::read(&damage.file))?,
        )?;
        at(&damage.file, damage.cut())
    }

    fn inspect(path: &Path) -> Result<(Self, Option<Damage>), Error> {
        check_is_ledger(path)?;
        let folder = Self::lock(path)?;
        check_format(read_format(path)?)?;
        let damage = at(&folder.db(), if_present(Damage::find(&folder.db())))?;
        Ok((folder, damage.flatten()))
    }

    /// From now on the outside record takes it for a copy.
    pub fn mark_restored(&self) -> Result<(), Error> {
        self.write(RESTORED, &hex::encode(rand::random::<[u8; 16]>()))
    }

    /// Locks any folder, also one that is no ledger, against other processes.
    pub fn lock(path: &Path) -> Result<Self, Error> {
        // RocksDB offers no other way to keep its files from other users.
        rustix::process::umask(rustix::fs::Mode::from_raw_mode(0o077));
        let lock = try_lock(path, &at(path, File::open(path))?)?;
        let path = path.into();
        Ok(Self { path, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn db(&self) -> PathBuf {
        self.path.join("db")
    }

    /// Writes a file of one line, atomically.
    pub fn write(&self, name: &str, line: &str) -> Result<(), Error> {
        write_file(&self.path.join(name), format!("{line}\n"))
    }

    /// Keeps an earlier release from opening it, before anything is written that it cannot read.
    pub fn raise_format(&self) -> Result<(), Error> {
        match read_format(&self.path)? {
            Some(FORMAT) => Ok(()),
            _ => self.finish(),
        }
    }

    pub fn finish(&self) -> Result<(), Error> {
        self.write("FORMAT", &FORMAT.to_string())?;
        sync(&self.path.join(".."))
    }
}

/// An empty folder `name` within `data`, in place of any that a crash left. Dropping it deletes it.
pub fn scratch(data: &Path, name: &str) -> Result<TempDir, Error> {
    let (path, mut builder) = (data.join(name), tempfile::Builder::new());
    at(&path, if_present(fs::remove_dir_all(&path)))?;
    at(&path, builder.prefix(name).rand_bytes(0).tempdir_in(data))
}
