//! How far a webhook has come: `webhooks/<name>.json` in the data folder.

use counterfoil_ledger::{Error, Ledger, SideFiles};
use serde::{Deserialize, Serialize};

use crate::error::{StartError, unusable};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    /// The first entry that has not been dealt with.
    next: u64,
}

#[derive(Clone)]
pub(super) struct Cursor {
    files: SideFiles,
    name: String,
    /// What the file says.
    pub saved: u64,
}

impl Cursor {
    /// A webhook that has none yet starts at the end of the log.
    pub fn open(ledger: &Ledger, name: &str) -> Result<Self, StartError> {
        let (files, name) = (ledger.side_files(), format!("webhooks/{name}.json"));
        let saved = ledger.checkpoint().head().size;
        let mut cursor = Self { files, name, saved };
        match cursor.read(saved)? {
            Some(next) => cursor.saved = next,
            None => cursor.files.write(&cursor.name, &encode(saved))?,
        }
        Ok(cursor)
    }

    /// A guess would lose events, so a cursor that cannot be right stops the start.
    fn read(&self, size: u64) -> Result<Option<u64>, StartError> {
        let Some(bytes) = self.files.read(&self.name)? else {
            return Ok(None);
        };
        let cause = match serde_json::from_slice(&bytes) {
            Ok(Stored { version, .. }) if version != VERSION => {
                format!("it is of version {version}, and this release reads {VERSION}")
            }
            Ok(Stored { next, .. }) if next <= size => return Ok(Some(next)),
            Ok(Stored { next, .. }) => format!("it is at entry {next}, and the log has {size}"),
            Err(cause) => cause.to_string(),
        };
        let why = format!(
            "the webhook's cursor is unusable ({cause}); correct it, or delete it to start at the log's end"
        );
        let path = self.files.path(&self.name)?;
        Err(unusable(&path.to_string_lossy(), why))
    }

    /// Where to go on from. On a node, the last writer has moved the file on since it was opened.
    pub fn take_over(&mut self, ledger: &Ledger) -> u64 {
        if let Ok(Some(next)) = self.read(ledger.checkpoint().head().size) {
            self.saved = next;
        }
        ledger.role().share(&self.name, &encode(self.saved));
        self.saved
    }

    pub async fn save(&mut self, next: u64) -> Result<(), Error> {
        let Self { files, name, .. } = self.clone();
        let written = tokio::task::spawn_blocking(move || files.write(&name, &encode(next))).await;
        written.map_err(|panic| Error::Unfit(panic.to_string()))??;
        self.saved = next;
        Ok(())
    }
}

fn encode(next: u64) -> Vec<u8> {
    let version = VERSION;
    serde_json::to_vec(&Stored { version, next }).expect("it is plain data")
}
