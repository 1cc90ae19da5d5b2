//! Writing a bundle or an export as a stream, a member at a time, with the signed manifest last.

use std::{
    cell::Cell,
    collections::BTreeMap,
    io::{self, BufWriter, Write},
    rc::Rc,
};

use counterfoil_statement::Signer;
use zip::{
    ZipWriter,
    write::{PreparedZipFile, SimpleFileOptions, StreamWriter},
};

use crate::{
    archive::Members,
    manifest::{Hashing, Manifest, hash},
};

const BUFFER_BYTES: usize = 64 << 10;

pub(crate) type WriteMember<'a> = &'a mut dyn FnMut(&mut dyn Write) -> io::Result<()>;

/// What takes members.
pub(crate) trait Sink {
    fn member(&mut self, name: &str, write: WriteMember<'_>) -> io::Result<()>;

    fn put(&mut self, name: &str, bytes: &[u8]) -> io::Result<()> {
        self.member(name, &mut |out| out.write_all(bytes))
    }

    fn put_all(&mut self, members: Members) -> io::Result<()> {
        members
            .iter()
            .try_for_each(|(name, bytes)| self.put(name, bytes))
    }
}

fn options() -> SimpleFileOptions {
    // Entries are mostly base64, on which a higher level spends much and gains little.
    SimpleFileOptions::default().compression_level(Some(2))
}

/// Small members, hashed and compressed on any core, that wait their turn.
#[derive(Default)]
pub(crate) struct Packed(Vec<(String, String, PreparedZipFile)>);

impl Sink for Packed {
    fn member(&mut self, name: &str, write: WriteMember<'_>) -> io::Result<()> {
        let mut bytes = Vec::new();
        write(&mut bytes)?;
        let file = PreparedZipFile::from_data(name, options(), &bytes)?;
        self.0.push((name.into(), hash(&bytes), file));
        Ok(())
    }
}

/// Once it is shut, it lets no more bytes through.
struct Valve<W> {
    out: W,
    is_shut: Rc<Cell<bool>>,
}

impl<W: Write> Write for Valve<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.is_shut.get() {
            Ok(bytes.len())
        } else {
            self.out.write(bytes)
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        if self.is_shut.get() {
            Ok(())
        } else {
            self.out.flush()
        }
    }
}

struct Shutter(Rc<Cell<bool>>);

impl Drop for Shutter {
    fn drop(&mut self) {
        self.0.set(true);
    }
}

pub(crate) struct Output<W: Write> {
    /// A zip writer that is dropped adds the zip's index, with which a part would open as if it were
    /// the whole. This is dropped first, and keeps that back.
    _shutter: Shutter,
    zip: ZipWriter<StreamWriter<Valve<W>>>,
    hashes: BTreeMap<String, String>,
}

impl<W: Write> Output<W> {
    pub fn new(out: W) -> Self {
        let is_shut = Rc::new(Cell::new(false));
        Self {
            _shutter: Shutter(is_shut.clone()),
            zip: ZipWriter::new_stream(Valve { out, is_shut }),
            hashes: BTreeMap::new(),
        }
    }

    pub fn add(&mut self, packed: Packed) -> io::Result<()> {
        for (name, hash, file) in packed.0 {
            self.zip.add_prepared_file(file)?;
            self.hashes.insert(name, hash);
        }
        Ok(())
    }

    /// `is_large` if it may come to 4 GiB, which its header must say beforehand.
    pub fn sized_member(
        &mut self,
        name: &str,
        is_large: bool,
        write: WriteMember<'_>,
    ) -> io::Result<()> {
        self.zip.start_file(name, options().large_file(is_large))?;
        let mut out = BufWriter::with_capacity(BUFFER_BYTES, Hashing::new(&mut self.zip));
        write(&mut out)?;
        self.hashes.insert(
            name.into(),
            out.into_inner().map_err(|it| it.into_error())?.finish().0,
        );
        Ok(())
    }

    /// Lists in `manifest` all the members so far, signs it, and ends the zip.
    pub fn seal(mut self, mut manifest: Manifest, ledger: &Signer) -> io::Result<()> {
        let mut signed = Members::new();
        manifest.members = std::mem::take(&mut self.hashes);
        manifest.sign_into(&mut signed, ledger);
        self.put_all(signed)?;
        self.zip.finish()?.into_inner().flush()
    }
}

impl<W: Write> Sink for Output<W> {
    fn member(&mut self, name: &str, write: WriteMember<'_>) -> io::Result<()> {
        self.sized_member(name, false, write)
    }
}
