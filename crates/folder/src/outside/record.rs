//! The file `head`: two slots of one disk sector each, written in turn.
//!
//! ```text
//! {"turn":7,"head":{"size":41,"root":"…"},"folder":"…","erased":0,"stopped":false,"token":"…"} <hash>
//! ```
//!
//! The system may write the page back while a slot is being changed. The other slot is then whole.

use std::{
    fs::File,
    io::Read,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use counterfoil_files::{create_folder, if_present};
use counterfoil_tlog::{Hash, Head};
use serde::{Deserialize, Serialize};

use super::{
    line::{seal, unseal},
    token,
};
use crate::{
    Error,
    folder::{Lock, at, sync, try_lock},
};

const HEAD: &str = "head";

const SLOT_BYTES: usize = 512;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct HeadMark {
    pub head: Head,
    /// The very folder that was writing, as no copy of it can be.
    pub folder: Hash,
    /// The bytes at the start of `erasures` that the tree is known to have carried out.
    pub erased: u64,
    /// Its writer has ended, so no larger tree was signed.
    pub stopped: bool,
}

#[derive(Serialize, Deserialize)]
struct Slot {
    turn: u64,
    #[serde(flatten)]
    mark: HeadMark,
    /// Absent in format 1.
    token: Option<Hash>,
}

/// One ledger's outside record. It is locked while open, so two copies of a folder cannot both run.
pub struct Record {
    folder: PathBuf,
    file: File,
    _lock: Lock,
    turn: u64,
    mark: Option<HeadMark>,
    token: Option<Hash>,
}

impl Record {
    /// `None` if `folder` holds none.
    pub fn open(folder: &Path) -> Result<Option<Self>, Error> {
        let path = folder.join(HEAD);
        let file = File::options().read(true).write(true).open(&path);
        let file = at(&path, if_present(file))?;
        file.map(|file| Self::load(folder, file)).transpose()
    }

    /// It vouches for nothing until a mark is written.
    pub fn create(folder: &Path) -> Result<Self, Error> {
        at(folder, create_folder(folder))?;
        let path = folder.join(HEAD);
        let file = at(&path, File::create_new(&path))?;
        sync(folder)?;
        Self::load(folder, file)
    }

    fn load(folder: &Path, mut file: File) -> Result<Self, Error> {
        let lock = try_lock(folder, &file)?;
        let mut bytes = Vec::new();
        at(folder, file.read_to_end(&mut bytes))?;
        let slots: Vec<Slot> = bytes.chunks(SLOT_BYTES).filter_map(unseal).collect();
        let newest = slots.iter().max_by_key(|slot| slot.turn);
        Ok(Self {
            folder: folder.into(),
            file,
            _lock: lock,
            turn: newest.map_or(0, |slot| slot.turn),
            token: newest.and_then(|slot| slot.token),
            mark: newest.map(|slot| HeadMark {
                // A slot that cannot be read may have been the later one.
                stopped: slot.mark.stopped && slots.len() == 2,
                ..slot.mark
            }),
        })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// `None` if neither slot can be read.
    pub fn mark(&self) -> Option<HeadMark> {
        self.mark
    }

    /// Whether these are the very files that its last writer left. `None` for one of format 1.
    pub fn is_original(&self) -> Result<Option<bool>, Error> {
        let is_there = |token| token::is_there(&self.folder, token);
        self.token.map(is_there).transpose()
    }

    /// One write into blocks that the file already has. It is not synced.
    pub fn write(&mut self, mark: HeadMark) -> Result<(), Error> {
        let (turn, token) = (self.turn + 1, self.token);
        let (slot, offset) = (
            seal(&Slot { turn, mark, token }),
            turn % 2 * SLOT_BYTES as u64,
        );
        let line = format!("{slot:width$}\n", width = SLOT_BYTES - 1);
        let written = self.file.write_all_at(line.as_bytes(), offset);
        at(&self.folder, written)?;
        (self.turn, self.mark) = (turn, Some(mark));
        Ok(())
    }

    /// Both slots, one after the other, each on disk before the other is touched.
    pub fn write_synced(&mut self, mark: HeadMark) -> Result<(), Error> {
        // A stop on a full disk is worth recording under the old token.
        let kept = |cause| self.token.filter(|_| mark.stopped).ok_or(cause);
        let token = token::create(&self.folder).or_else(kept)?;
        self.token = Some(token);
        for _ in 0..2 {
            self.write(mark)?;
            at(&self.folder, self.file.sync_data())?;
        }
        token::remove_others(&self.folder, token)
    }

    /// The open file, for another thread to sync.
    pub fn handle(&self) -> Result<File, Error> {
        at(&self.folder, self.file.try_clone())
    }
}
