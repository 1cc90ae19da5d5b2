//! The folder in which the command line keeps every receipt, unless it is told not to.
//!
//! ```text
//! <folder>/<the ledger's origin>/<the signer>/<time>-<random>.jsonl
//! ```
//!
//! Each run writes files of its own, so runs need no lock, and a crash can tear only a last line.

use std::{
    collections::{BTreeSet, HashMap, HashSet, hash_map::Entry},
    fs::{DirBuilder, File},
    io::Write,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use counterfoil_client::{CheckedReceipt, Did, Receipt};
use serde_json::json;

use crate::{
    home::{self, file_name},
    keys, saved_receipts,
};

#[derive(clap::Args)]
pub struct ReceiptFolder {
    /// Where a copy of every receipt is kept [default: ~/.local/share/counterfoil/receipts]
    #[arg(long, env = "COUNTERFOIL_RECEIPTS_DIR", value_name = "DIR")]
    receipts_dir: Option<PathBuf>,
    /// Keep no such copy
    #[arg(long, env = "COUNTERFOIL_NO_KEEP", value_parser = clap::builder::BoolishValueParser::new())]
    no_keep: bool,
}

/// What one run adds to the folder.
pub struct Keeper<'a> {
    folder: &'a ReceiptFolder,
    /// This run's file in each signer's folder.
    files: HashMap<PathBuf, PathBuf>,
    /// The leaves that each signer's folder already has. It is read only for a repeat.
    known: HashMap<PathBuf, HashSet<String>>,
    written: Result<()>,
}

impl ReceiptFolder {
    pub fn keeper(&self) -> Option<Keeper<'_>> {
        (!self.no_keep).then(|| Keeper {
            folder: self,
            files: HashMap::new(),
            known: HashMap::new(),
            written: Ok(()),
        })
    }

    /// The folder of one signer's receipts from one log.
    fn of(&self, origin: &str, signer: &Did) -> Result<PathBuf> {
        let root = self
            .receipts_dir
            .clone()
            .or_else(|| home::folder("receipts"));
        Ok(root
            .context("there is no home folder")?
            .join(file_name(origin))
            .join(file_name(signer.as_str())))
    }

    /// The same, if it exists.
    pub fn find(&self, origin: &str, signer: &Did) -> Option<PathBuf> {
        self.of(origin, signer).ok().filter(|it| it.exists())
    }
}

impl Keeper<'_> {
    pub fn keep(&mut self, receipt: &CheckedReceipt) {
        if self.written.is_ok() {
            self.written = self.write(receipt);
        }
    }

    fn write(&mut self, receipt: &CheckedReceipt) -> Result<()> {
        let folder = self
            .folder
            .of(receipt.origin(), &receipt.entry().ruling.signer)?;
        if receipt.is_repeat()
            && self
                .known
                .entry(folder.clone())
                .or_insert_with(|| leaves(&folder))
                .contains(&receipt.leaf)
        {
            return Ok(());
        }
        let unwritable = || format!("cannot write in {}", folder.display());
        let path = match self.files.entry(folder.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(slot) => slot.insert(create_in(&folder).with_context(unwritable)?),
        };
        // Opened for each receipt, since signed statements may be by more signers than a process may have files.
        let mut file = keys::private()
            .append(true)
            .open(path)
            .with_context(unwritable)?;
        file.write_all(format!("{}\n", json!(receipt)).as_bytes())
            .with_context(unwritable)
    }

    /// Says where the receipts are. The deposits stand either way, so a failure is only a warning.
    pub fn close(self) {
        let sync = |path: &Path| File::open(path)?.sync_all();
        let synced = self.written.and_then(|()| {
            // Each new name too: the file's, the signer's and the origin's.
            let mut paths = self
                .files
                .values()
                .flat_map(|file| file.ancestors().take(4));
            paths.try_for_each(|path| {
                sync(path).with_context(|| format!("cannot sync {}", path.display()))
            })
        });
        let folders = BTreeSet::from_iter(self.files.keys().chain(self.known.keys()));
        match synced {
            Ok(()) => folders
                .iter()
                .for_each(|it| note!("Receipts are kept in {}", it.display())),
            Err(error) => note!(
                "warning: the ledger has recorded this, but no copy of your receipts is kept: {error:#}. \
                 Give --receipts-dir DIR, or --no-keep to do without."
            ),
        }
    }
}

fn create_in(folder: &Path) -> Result<PathBuf> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)?;
    let now = jiff::Timestamp::now()
        .strftime("%Y%m%dT%H%M%SZ-")
        .to_string();
    let file = tempfile::Builder::new()
        .prefix(&now)
        .suffix(".jsonl")
        .tempfile_in(folder)?;
    Ok(file.keep()?.1)
}

fn leaves(folder: &Path) -> HashSet<String> {
    saved_receipts::each(folder)
        .flatten()
        .map(|it: Receipt| it.leaf)
        .collect()
}
