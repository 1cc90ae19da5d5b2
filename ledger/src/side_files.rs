//! The small files that the service's background work keeps: webhook cursors, the outbox of notices,
//! cosignatures and time-stamps. They do not follow from the log, so a rebuild leaves them alone.

use std::path::{Path, PathBuf};

use counterfoil_folder::{list, read_bytes_if_present, write_file};

use crate::{Error, Role};

/// A time-stamp is written once, so a backup copies only the new ones.
pub(crate) const TIMESTAMPS: &str = "witnessing/timestamps";
const FOLDERS: [&str; 4] = ["notices", "webhooks", "witnessing", TIMESTAMPS];

/// Each is named by its path within the data folder.
#[derive(Clone)]
pub struct SideFiles {
    data: PathBuf,
    role: Role,
}

impl SideFiles {
    /// A checkpoint under the log's key that a client or a witness had, and this folder lacked.
    pub const CONFLICT: &str = "witnessing/conflict.checkpoint";

    /// What is written goes to the other nodes too, while `role` is a cluster's writer.
    pub fn new(data: &Path, role: Role) -> Self {
        let data = data.into();
        Self { data, role }
    }

    /// A name may come from another node, so any that is not a side file's is refused.
    pub fn path(&self, name: &str) -> Result<PathBuf, Error> {
        match name.rsplit_once('/') {
            Some((folder, file))
                if FOLDERS.contains(&folder) && !["", ".", ".."].contains(&file) =>
            {
                Ok(self.data.join(name))
            }
            _ => Err(Error::Damaged(format!("{name:?} is not a side file"))),
        }
    }

    /// Without the files that are still being written.
    pub fn names(&self) -> Result<Vec<String>, Error> {
        let mut names = Vec::new();
        for folder in FOLDERS {
            for path in list(&self.data.join(folder))? {
                // A draft has no extension, or in an older folder, `.new`.
                if path.is_file() && path.extension().is_some_and(|it| it != "new") {
                    let name = path.file_name().unwrap_or_default().display();
                    names.push(format!("{folder}/{name}"));
                }
            }
        }
        Ok(names)
    }

    pub fn read(&self, name: &str) -> Result<Option<Vec<u8>>, Error> {
        Ok(read_bytes_if_present(&self.path(name)?)?)
    }

    /// If the file is lost on its way to the other nodes, the next writer repeats some work.
    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<(), Error> {
        write_file(&self.path(name)?, bytes)?;
        self.role.share(name, bytes);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_side_file_cannot_replace_any_other_file() {
        let data = tempfile::tempdir().unwrap();
        let files = SideFiles::new(data.path(), Role::default());
        for name in [
            "log.seed",
            "webhooks/../log.seed",
            "db/CURRENT",
            "webhooks/..",
            "webhooks/",
        ] {
            assert!(matches!(files.write(name, b""), Err(Error::Damaged(_))));
        }
        files.write("webhooks/crm.json", b"{}").unwrap();
        std::fs::write(data.path().join("webhooks/.tmpAb12Cd"), "{").unwrap();
        assert_eq!(files.names().unwrap(), ["webhooks/crm.json"]);
    }
}
