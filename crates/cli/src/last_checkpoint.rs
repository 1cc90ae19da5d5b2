//! The newest checkpoint that any run has seen of a ledger, for the next run to show it.

use std::{fs, path::PathBuf};

use counterfoil_client::{Client, shown::Newest};

use crate::home;

/// Dropping it keeps what the client has seen. A home that cannot be written fails no command.
pub struct LastCheckpoint {
    client: Client,
    file: PathBuf,
}

impl LastCheckpoint {
    pub fn give_to(client: &Client) -> Option<Self> {
        let file = home::folder("checkpoints")?.join(home::file_name(&client.key().to_string()));
        let client = client.clone();
        client.remember(&fs::read_to_string(&file).unwrap_or_default());
        Some(Self { client, file })
    }
}

impl Drop for LastCheckpoint {
    fn drop(&mut self) {
        let Some(seen) = self.client.newest_checkpoint() else {
            return;
        };
        // Another run may have seen more meanwhile.
        let kept = fs::read_to_string(&self.file).unwrap_or_default();
        let mut newest = Newest::default();
        newest.see(&kept);
        newest.see(&seen);
        if let Some(note) = newest.note().filter(|it| *it != kept) {
            let _ = counterfoil_files::write_atomic(&self.file, note);
        }
    }
}
