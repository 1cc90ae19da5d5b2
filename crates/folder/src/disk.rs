//! Whether a disk that refused a write would now take those of a start.

use std::{fs, io, io::Write, path::Path};

use crate::folder::list;

/// For the small files of a start.
const SPARE_BYTES: u64 = 1 << 20;

/// A start writes again what the write-ahead logs hold, compressed to about half or less.
pub fn takes_start(db: &Path, record: Option<&Path>) -> bool {
    let files = list(db).unwrap_or_default().into_iter();
    let logs = files.filter(|file| file.extension().is_some_and(|it| it == "log"));
    let logged: u64 = logs.flat_map(fs::metadata).map(|it| it.len()).sum();
    probe(db, logged / 2 + SPARE_BYTES).is_ok() && record.is_none_or(|it| probe(it, 0).is_ok())
}

fn probe(folder: &Path, room: u64) -> io::Result<()> {
    let disk = rustix::fs::statvfs(folder)?;
    if disk.f_bavail.saturating_mul(disk.f_frsize) < room {
        return Err(io::ErrorKind::StorageFull.into());
    }
    let mut file = tempfile::tempfile_in(folder)?;
    file.write_all(&[1])?;
    file.sync_data()
}
