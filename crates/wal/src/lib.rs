//! Tells a torn last write from other damage in RocksDB's write-ahead log, which RocksDB does not.
//!
//! <https://github.com/facebook/rocksdb/wiki/Write-Ahead-Log-File-Format>: blocks of 32 KiB hold
//! records, and a write that does not fit its block goes on in further records.
//!
//! ```text
//! masked CRC-32C of type and payload (4) | length (2) | type (1) | payload
//! ```
//!
//! Only the newest file is read, since no other is being written. Payloads are not looked into.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

const BLOCK: usize = 32 << 10;
const HEADER: usize = 7;
/// The types of a record that holds a whole write, and of one that holds its start.
const STARTS: [u8; 2] = [1, 2];
const CRC_MASK: u32 = 0xa282_ead8;
/// The least that a disk writes whole or not at all.
const SECTOR: usize = 512;

/// The first record that fails its checksum. One that the file's end cuts short is no damage.
pub struct Damage {
    pub file: PathBuf,
    pub offset: usize,
    /// Its write was never synced, so it got no receipt: a sector of it is still blank, and no
    /// later write began.
    pub is_torn: bool,
}

impl Damage {
    pub fn find(db: &Path) -> io::Result<Option<Self>> {
        let mut newest = None;
        for item in fs::read_dir(db)? {
            let file = item?.path();
            let name = file.file_name().and_then(|it| it.to_str());
            let number = name.and_then(|it| it.strip_suffix(".log")?.parse::<u64>().ok());
            newest = newest.max(number.map(|number| (number, file)));
        }
        let Some((_, file)) = newest else {
            return Ok(None);
        };
        let found = first_damage(&fs::read(&file)?);
        Ok(found.map(|(offset, is_torn)| Self {
            file,
            offset,
            is_torn,
        }))
    }

    /// Drops the record, and all that follows it.
    pub fn cut(&self) -> io::Result<()> {
        let file = File::options().write(true).open(&self.file)?;
        file.set_len(self.offset as u64)?;
        file.sync_all()
    }
}

/// Where the record at `at` ends, unless its length leads out of its block.
fn end_of(log: &[u8], at: usize) -> Option<usize> {
    let length = u16::from_le_bytes(*log.get(at + 4..)?.first_chunk()?);
    let end = at + HEADER + usize::from(length);
    (end <= (at / BLOCK + 1) * BLOCK).then_some(end)
}

fn is_sound(log: &[u8], at: usize) -> bool {
    let record = end_of(log, at).and_then(|end| log.get(at..end));
    record.is_some_and(|record| {
        let crc = crc32c::crc32c(&record[HEADER - 1..]);
        record[..4] == crc.rotate_right(15).wrapping_add(CRC_MASK).to_le_bytes()
    })
}

fn first_damage(log: &[u8]) -> Option<(usize, bool)> {
    let mut at = 0;
    while is_sound(log, at) {
        at = end_of(log, at)?;
        if BLOCK - at % BLOCK < HEADER {
            at = at.next_multiple_of(BLOCK);
        }
    }
    // The search starts after the record, whose bytes a party chose and could make look like a write.
    let end = end_of(log, at).unwrap_or(at + HEADER);
    if end > log.len() {
        return None;
    }
    let is_blank = |sector: usize| {
        let written = &log[at.max(sector * SECTOR)..log.len().min((sector + 1) * SECTOR)];
        written.iter().all(|byte| *byte == 0)
    };
    let starts_write = |at: usize| {
        log.get(at + HEADER - 1)
            .is_some_and(|kind| STARTS.contains(kind) && is_sound(log, at))
    };
    let is_torn =
        (at / SECTOR..end.div_ceil(SECTOR)).any(is_blank) && !(end..log.len()).any(starts_write);
    Some((at, is_torn))
}
