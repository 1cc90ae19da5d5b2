//! The zip around a bundle or an export: <https://pkware.cachefly.net/webdocs/casestudies/APPNOTE.TXT>.
//!
//! A member is read as a stream, and never unpacked under its name. The members' order, dates and compression carry no meaning.

use std::{
    collections::BTreeMap,
    io::{self, Read, Seek, SeekFrom, Write},
    sync::{Arc, Mutex, PoisonError},
};

use zip::{CompressionMethod, ZipArchive, result::ZipError};

use crate::{Doubt, Failure, Refusal, layout};

pub(crate) type Members = BTreeMap<String, Vec<u8>>;

impl From<ZipError> for Refusal {
    fn from(error: ZipError) -> Self {
        Self::Archive(match error {
            // The library's name for the record that ends every zip.
            ZipError::InvalidArchive(why) if why.contains("EOCD") => {
                "its end is missing or damaged, as after a download that broke off".into()
            }
            ZipError::InvalidArchive(why) => why.into(),
            error => error.to_string(),
        })
    }
}

impl From<ZipError> for Failure {
    fn from(error: ZipError) -> Self {
        Refusal::from(error).into()
    }
}

/// One file, with a position of its own for each clone.
struct Shared<R> {
    file: Arc<Mutex<R>>,
    at: u64,
}

impl<R> Clone for Shared<R> {
    fn clone(&self) -> Self {
        Self {
            file: self.file.clone(),
            at: self.at,
        }
    }
}

impl<R: Seek> Shared<R> {
    fn moving<T>(&mut self, act: impl FnOnce(&mut R) -> io::Result<T>) -> io::Result<T> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.at))?;
        let done = act(&mut file)?;
        self.at = file.stream_position()?;
        Ok(done)
    }
}

impl<R: Read + Seek> Read for Shared<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.moving(|file| file.read(buffer))
    }
}

impl<R: Seek> Seek for Shared<R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.moving(|file| file.seek(to))
    }
}

/// A zip that all cores can read at once, where it lies.
pub(crate) struct Archive<R> {
    zip: ZipArchive<Shared<R>>,
    /// Each member of the evidence by its name there, with its place in the zip.
    members: BTreeMap<String, usize>,
    /// The paths of what a file manager has added.
    pub passed_over: Vec<String>,
}

impl<R: Read + Seek> Archive<R> {
    /// Its files are then known to be plain, and each there once.
    pub fn open(file: R) -> Result<Self, Failure> {
        let file = Arc::new(Mutex::new(file));
        let mut zip = ZipArchive::new(Shared { file, at: 0 })?;
        // With a name twice, or a member that only one index lists, another program could show a
        // reader something other than what is verified here.
        zip.validate_header_consistency()?;
        let (mut files, mut passed_over) = (BTreeMap::new(), Vec::new());
        for index in 0..zip.len() {
            let path = readable_path(&zip, index)?;
            let mut start = |length| -> Result<Vec<u8>, ZipError> {
                let mut bytes = Vec::new();
                zip.by_index(index)?.take(length).read_to_end(&mut bytes)?;
                Ok(bytes)
            };
            // Zip programs add an empty member for each folder.
            if (path.is_empty() || path.ends_with('/')) && start(1)?.is_empty() {
                continue;
            }
            if layout::is_folder_setting(&path)
                || (layout::is_named_as_apple_double(&path) && start(4)? == layout::APPLE_DOUBLE)
            {
                passed_over.push(path);
            } else if files.insert(path.clone(), index).is_some() {
                return Err(Refusal::Archive(format!("it holds {path:?} twice")).into());
            }
        }
        let members = layout::within_evidence(files)?;
        Ok(Self {
            zip,
            members,
            passed_over,
        })
    }

    /// As the zip states it. Zero for a member that it lacks.
    pub fn size(&self, name: &str) -> u64 {
        let member = self
            .members
            .get(name)
            .and_then(|index| self.zip.by_index_data(*index).ok());
        member.map_or(0, |it| it.size())
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.members.keys()
    }

    pub fn copy(&self, name: &str, limit: u64, to: &mut impl Write) -> Result<(), Refusal> {
        use io::ErrorKind::{InvalidData, InvalidInput, UnexpectedEof};
        let index = self.members.get(name);
        let index = index.ok_or_else(|| Refusal::Missing(name.into()))?;
        let mut zip = self.zip.clone();
        let member = zip.by_index(*index)?;
        let size = member.size();
        if size > limit {
            return Err(Refusal::Limit(format!("{} MiB for {name}", limit >> 20)));
        }
        match io::copy(&mut member.take(size.saturating_add(1)), to) {
            Ok(read) if read == size => Ok(()),
            Ok(_) => Err(Refusal::malformed(name, "it is not of its stated size")),
            Err(cause) if matches!(cause.kind(), InvalidData | InvalidInput | UnexpectedEof) => {
                Err(Refusal::malformed(name, "the zip is damaged there"))
            }
            Err(cause) => Err(Refusal::malformed(name, cause)),
        }
    }

    pub fn read(&self, name: &str, limit: u64) -> Result<Vec<u8>, Refusal> {
        let mut bytes = Vec::new();
        self.copy(name, limit, &mut bytes).map(|()| bytes)
    }
}

fn readable_path(zip: &ZipArchive<impl Read + Seek>, index: usize) -> Result<String, Failure> {
    use CompressionMethod::{Deflate64, Deflated, Stored};
    let member = zip.by_index_data(index)?;
    let name = member.name()?;
    let path = layout::path(&name).filter(|_| !member.is_symlink());
    let path = path.ok_or_else(|| Refusal::Path(name.into()))?;
    match member.compression() {
        _ if member.encrypted() => Err(Doubt::Unreadable(path, "encrypted").into()),
        Stored | Deflated | Deflate64 => Ok(path),
        _ => Err(Doubt::Unreadable(path, "not compressed by Deflate").into()),
    }
}
