//! The monitor's state. It is laid out as the log is, so `verify --tiles` can read it too.
//!
//! ```text
//! checkpoint        the newest that passed every check
//! tile/entries/…    its leaves
//! rotations.json    the announcements of new log keys, oldest first
//! abandoned/        checkpoints of an ended log that its successor does not extend
//! proof/            what shows misconduct, with reason.txt written last
//! ```

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use counterfoil_files::{if_present, write_atomic};
use counterfoil_tlog::Tile;

use crate::stop::Misconduct;

pub const CHECKPOINT: &str = "checkpoint";
pub const ROTATIONS: &str = "rotations.json";
const REASON: &str = "proof/reason.txt";

pub struct Folder {
    path: PathBuf,
    /// Two monitors in one folder would each overwrite what the other remembers.
    _lock: File,
}

impl Folder {
    pub fn open(path: &Path) -> Result<Self> {
        let name = path.display();
        let lock = fs::create_dir_all(path).and_then(|()| File::open(path));
        let lock = lock.with_context(|| format!("cannot keep the state in {name}"))?;
        match lock.try_lock() {
            Err(fs::TryLockError::WouldBlock) => bail!("{name} is in use by another monitor"),
            locked => locked.with_context(|| format!("cannot lock {name}"))?,
        }
        let path = path.into();
        Ok(Self { path, _lock: lock })
    }

    pub fn at(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    pub fn read(&self, name: &str) -> Result<Option<String>> {
        let path = self.at(name);
        if_present(fs::read_to_string(&path))
            .with_context(|| format!("cannot read {}", path.display()))
    }

    /// A crash leaves the old file or the new one.
    pub fn write(&self, name: &str, text: &str) -> Result<()> {
        self.put(name, |path| write_atomic(path, text))
    }

    /// `None` if it cannot be read: tiles are checked at each start, and fetched again if they fail.
    pub fn tile(&self, tile: Tile) -> Option<Vec<u8>> {
        fs::read(self.at(&format!("tile/{tile}"))).ok()
    }

    /// For the same reason, it is not synced.
    pub fn keep_tile(&self, tile: Tile, bytes: &[u8]) -> Result<()> {
        self.put(&format!("tile/{tile}"), |path| fs::write(path, bytes))
    }

    /// A partial tile that stays behind wastes a few KiB and no more.
    pub fn drop_partial(&self, tile: Tile) {
        let path = self.at(&format!("tile/{tile}"));
        let _ = fs::remove_file(&path);
        let _ = path.parent().map(fs::remove_dir);
    }

    pub fn keep_proof(&self, misconduct: &Misconduct) -> Result<()> {
        for (name, text) in &misconduct.files {
            self.write(&format!("proof/{name}"), text)?;
        }
        self.write(REASON, &format!("{}\n", misconduct.reason))
    }

    /// What an earlier run proved.
    pub fn proven(&self) -> Result<Option<String>> {
        Ok(self.read(REASON)?.map(|text| text.trim_end().to_owned()))
    }

    fn put(&self, name: &str, write: impl FnOnce(&Path) -> std::io::Result<()>) -> Result<()> {
        let path = self.at(name);
        let folder = path.parent().unwrap_or(&self.path);
        let written = fs::create_dir_all(folder).and_then(|()| write(&path));
        written.with_context(|| format!("cannot write {}", path.display()))
    }
}
