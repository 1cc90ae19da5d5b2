//! All that the instance can do to the world outside it. `page/worker.js` is the other side.
//!
//! A size or a position crosses as an `f64`, which is what JavaScript counts in.
#![allow(unsafe_code)]

use std::io::{self, Read, Seek, SeekFrom, Write};

use anyhow::{Context, Result};
use counterfoil_verdict::given;

#[link(wasm_import_module = "page")]
unsafe extern "C" {
    safe fn size(file: u32) -> f64;
    safe fn progress(done: f64, total: f64);
    /// Fills up to `length` bytes, and says how many, or -1 if the file cannot be read.
    fn read(file: u32, at: f64, into: *mut u8, length: usize) -> isize;
    fn write(output: u32, from: *const u8, length: usize);
    fn random(into: *mut u8, length: usize);
}

/// A file that the person chose. It is read where it lies, so it may be larger than memory.
pub struct File {
    number: u32,
    at: u64,
}

impl File {
    pub fn numbered(number: u32) -> Self {
        Self { number, at: 0 }
    }

    pub fn bytes(mut self, name: &str) -> Result<Vec<u8>> {
        given::check_size(name, size(self.number) as u64)?;
        let mut bytes = Vec::new();
        let read = self.read_to_end(&mut bytes);
        read.with_context(|| format!("{name} cannot be read: choose it again"))?;
        Ok(bytes)
    }
}

impl Read for File {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        // SAFETY: the page writes no more than the given length.
        let filled = unsafe { read(self.number, self.at as f64, into.as_mut_ptr(), into.len()) };
        let filled = usize::try_from(filled).map_err(|_| io::Error::other("it is unreadable"))?;
        self.at += filled as u64;
        Ok(filled)
    }
}

impl Seek for File {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let at = match to {
            SeekFrom::Start(at) => Some(at),
            SeekFrom::Current(by) => self.at.checked_add_signed(by),
            SeekFrom::End(by) => (size(self.number) as u64).checked_add_signed(by),
        };
        self.at = at.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.at)
    }
}

#[derive(Clone, Copy)]
pub enum Output {
    Answer = 0,
    Report = 1,
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // SAFETY: the page only copies these bytes.
        unsafe { write(*self as u32, bytes.as_ptr(), bytes.len()) };
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn show_progress(done: u64, total: u64) {
    progress(done as f64, total as f64);
}

/// The source that `getrandom` links to under `--cfg getrandom_backend="custom"`.
#[unsafe(no_mangle)]
unsafe fn __getrandom_v03_custom(into: *mut u8, length: usize) -> Result<(), getrandom::Error> {
    // SAFETY: `getrandom` gives a buffer of this length, and the page fills all of it.
    unsafe { random(into, length) };
    Ok(())
}
