//! The file `erasures`: each erasure that the log has stated, as a sealed line of JSON.
//!
//! It only grows. A line may come twice, since to erase twice changes nothing.

use std::{
    fs::File,
    io::{BufRead, BufReader, Seek, SeekFrom},
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use counterfoil_custody::Erasure;

use super::line::{seal, unseal};
use crate::{Error, folder::at};

pub(super) const ERASURES: &str = "erasures";

pub struct Erasures {
    path: PathBuf,
    file: File,
    /// In bytes, to the end of the last whole line.
    length: u64,
}

impl Erasures {
    /// The first `known` bytes are taken to be whole lines. A torn line after them is cut off:
    /// its erasure got no receipt.
    pub fn open(folder: &Path, known: u64) -> Result<Self, Error> {
        let path = folder.join(ERASURES);
        let open = || {
            let mut options = File::options();
            let file = options.read(true).write(true).create(true).open(&path)?;
            counterfoil_files::sync(folder)?;
            let mut length = known.min(file.metadata()?.len());
            let (mut rest, mut line) = (BufReader::new(&file), Vec::new());
            rest.seek(SeekFrom::Start(length))?;
            while rest.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
                length += line.len() as u64;
                line.clear();
            }
            if !line.is_empty() {
                file.set_len(length)?;
            }
            Ok((file, length))
        };
        let (file, length) = at(&path, open())?;
        Ok(Self { path, file, length })
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    /// They are on disk when this returns.
    pub fn add<'a>(&mut self, erasures: impl Iterator<Item = &'a Erasure>) -> Result<(), Error> {
        let lines = String::from_iter(erasures.map(|it| seal(it) + "\n"));
        let written = self.file.write_all_at(lines.as_bytes(), self.length);
        if let Err(cause) = written.and_then(|()| self.file.sync_data()) {
            // Or the next start could take bytes for kept that are only in memory.
            let _ = self.file.set_len(self.length);
            return at(&self.path, Err(cause));
        }
        self.length += lines.len() as u64;
        Ok(())
    }

    /// The lines from the byte `from` to the present end. A damaged one is `None`.
    pub fn read(
        &self,
        from: u64,
    ) -> Result<impl Iterator<Item = Result<Option<Erasure>, Error>> + use<>, Error> {
        let (path, left) = (self.path.clone(), self.length.saturating_sub(from));
        let mut file = at(&path, File::open(&path))?;
        at(&path, file.seek(SeekFrom::Start(from)))?;
        let lines = BufReader::new(std::io::Read::take(file, left)).split(b'\n');
        Ok(lines.map(move |line| Ok(unseal(&at(&path, line)?))))
    }

    /// Whether it has at least `known` bytes, and each line is sound.
    pub fn is_whole(&self, known: u64) -> Result<bool, Error> {
        let mut lines = self.read(0)?;
        lines.try_fold(self.length >= known, |whole, line| {
            Ok(line?.is_some() && whole)
        })
    }

    pub fn clear(&mut self) -> Result<(), Error> {
        self.length = 0;
        at(&self.path, self.file.set_len(0))
    }
}
