//! Writing files so that a crash or a power cut leaves them whole.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::Path,
};

/// Starts the name of a file that is being written. A crash may leave one behind.
pub const DRAFT_PREFIX: &str = ".tmp";

/// Writes a file that only its owner can read, and any folders above it. A crash leaves the old
/// file or the whole new one, and the new one is on disk when this returns.
pub fn write_atomic(path: &Path, bytes: impl AsRef<[u8]>) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    let folder = path.parent().unwrap_or(&path);
    create_folder(folder)?;
    let mut draft = tempfile::NamedTempFile::with_prefix_in(DRAFT_PREFIX, folder)?;
    draft.write_all(bytes.as_ref())?;
    draft.as_file().sync_all()?;
    draft.persist(&path)?;
    sync(folder)
}

/// Makes a folder and those above it, so that a power cut leaves them.
pub fn create_folder(folder: &Path) -> io::Result<()> {
    let whole = std::path::absolute(folder)?;
    let new = whole.ancestors().take_while(|it| !it.exists()).count();
    fs::create_dir_all(folder)?;
    whole.ancestors().skip(1).take(new).try_for_each(sync)
}

/// Puts a file's bytes, or the names in a folder, on disk.
pub fn sync(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

/// Turns the error "no such file" into `None`.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

#[cfg(test)]
mod tests {
    use std::{io::Read, os::unix::fs::PermissionsExt};

    use super::*;

    #[test]
    fn a_file_is_replaced_whole_and_no_draft_stays_even_after_a_failure() {
        let scratch = tempfile::tempdir().unwrap();
        let path = scratch.path().join("a/b/file");
        write_atomic(&path, "old").unwrap();
        let (mut opened_before, mut seen) = (File::open(&path).unwrap(), String::new());
        write_atomic(&path, "new").unwrap();
        opened_before.read_to_string(&mut seen).unwrap();
        assert_eq!([seen, fs::read_to_string(&path).unwrap()], ["old", "new"]);
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);

        assert!(write_atomic(&scratch.path().join("a/b"), "over a folder").is_err());
        for folder in ["a", "a/b"] {
            assert_eq!(
                fs::read_dir(scratch.path().join(folder)).unwrap().count(),
                1
            );
        }
    }
}
