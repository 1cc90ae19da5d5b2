//! The zip around a bundle or an export: <https://pkware.cachefly.net/webdocs/casestudies/APPNOTE.TXT>.
//!
//! Nothing is ever unpacked to disk. The members' order, dates and compression carry no meaning.

use std::{
    collections::BTreeMap,
    io::{self, Cursor, Read, Seek, SeekFrom, Write},
    sync::{Arc, Mutex, PoisonError},
};

use zip::{CompressionMethod, ZipArchive, ZipWriter, result::ZipError, write::SimpleFileOptions};

use crate::Refusal;

/// A bundle, unpacked. It holds a session in which both parties used all their room.
pub(crate) const MAX_BYTES: u64 = 1 << 30;
/// The largest sound file: that much stored, with the headers of its members.
pub const MAX_ZIP_BYTES: u64 = MAX_BYTES + (8 << 20);
/// Far more than the documents and exhibits of any session.
const MAX_MEMBERS: usize = 10_000;
/// Entries pack to about a third. A zip that grows more than this is refused unread.
const MAX_GROWTH: u64 = 50;

pub(crate) type Members = BTreeMap<String, Vec<u8>>;

fn check_size(members: usize, unpacked: u128, packed: usize) -> Result<(), Refusal> {
    let limit = if members > MAX_MEMBERS {
        format!("{MAX_MEMBERS} members")
    } else if unpacked > MAX_BYTES.into() {
        format!("{} MiB unpacked", MAX_BYTES >> 20)
    } else if unpacked > packed as u128 * u128::from(MAX_GROWTH) {
        format!("{MAX_GROWTH} times its own size unpacked")
    } else {
        return Ok(());
    };
    Err(Refusal::Limit(limit))
}

impl From<ZipError> for Refusal {
    fn from(error: ZipError) -> Self {
        Self::Archive(error.to_string())
    }
}

pub(crate) fn pack(members: &Members) -> Result<Vec<u8>, Refusal> {
    let unpacked = members.values().map(|bytes| bytes.len() as u128).sum();
    let within_limits = |method| {
        let zip = pack_by(members, method)?;
        check_size(members.len(), unpacked, zip.len()).map(|()| zip)
    };
    // Otherwise a party could make its session's bundle look like a bomb, with repetitive terms.
    within_limits(CompressionMethod::Deflated).or_else(|_| within_limits(CompressionMethod::Stored))
}

pub(crate) fn pack_by(members: &Members, method: CompressionMethod) -> Result<Vec<u8>, ZipError> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default().compression_method(method);
    for (name, bytes) in members {
        zip.start_file(name, options)?;
        zip.write_all(bytes)?;
    }
    Ok(zip.finish()?.into_inner())
}

fn is_plain(name: &str) -> bool {
    let allowed = |byte: u8| byte.is_ascii_graphic() && !b"\\:".contains(&byte) || byte == b' ';
    name.split('/')
        .all(|part| !["", ".", ".."].contains(&part) && part.bytes().all(allowed))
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
pub(crate) struct Archive<R>(ZipArchive<Shared<R>>);

impl<R: Read + Seek> Archive<R> {
    pub fn open(file: R) -> Result<Self, Refusal> {
        let file = Arc::new(Mutex::new(file));
        Ok(Self(ZipArchive::new(Shared { file, at: 0 })?))
    }

    /// For a bundle, which is held in memory whole. `packed` is the size of the zip.
    pub fn check_bundle_size(&self, packed: usize) -> Result<(), Refusal> {
        let mut unpacked = 0;
        for index in 0..self.0.len() {
            unpacked += u128::from(self.0.by_index_data(index)?.size());
        }
        check_size(self.0.len(), unpacked, packed)
    }

    /// The names of its files, once they are known to be plain and each there once.
    pub fn names(&mut self) -> Result<Vec<String>, Refusal> {
        let mut names = Vec::new();
        for index in 0..self.0.len() {
            let member = self.0.by_index_data(index)?;
            let name = member.name()?;
            if member.is_symlink() || !is_plain(name.strip_suffix('/').unwrap_or(&name)) {
                return Err(Refusal::Path(name.into()));
            }
            // Zip programs add an empty member for each folder.
            if member.size() == 0 && name.ends_with('/') {
                self.copy(&name, 0, &mut io::sink())?;
            } else {
                names.push(name.into_owned());
            }
        }
        // With a name twice, or a member that only one index lists, another program could show a
        // reader something other than what is verified here.
        self.0.validate_header_consistency()?;
        Ok(names)
    }

    pub fn copy(&self, name: &str, limit: u64, to: &mut impl Write) -> Result<(), Refusal> {
        let mut zip = self.0.clone();
        let member = zip.by_name(name).map_err(|error| match error {
            ZipError::FileNotFound => Refusal::Missing(name.into()),
            other => other.into(),
        })?;
        let size = member.size();
        if size > limit {
            return Err(Refusal::Limit(format!("{} MiB for {name}", limit >> 20)));
        }
        match io::copy(&mut member.take(size.saturating_add(1)), to) {
            Ok(read) if read == size => Ok(()),
            Ok(_) => Err(Refusal::malformed(name, "it is not of its stated size")),
            Err(cause) => Err(Refusal::malformed(name, cause)),
        }
    }

    pub fn read(&self, name: &str, limit: u64) -> Result<Vec<u8>, Refusal> {
        let mut bytes = Vec::new();
        self.copy(name, limit, &mut bytes).map(|()| bytes)
    }
}
