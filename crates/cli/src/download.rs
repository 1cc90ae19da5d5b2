//! Saving a bundle or an export as it comes. The file gets its name only once it is whole.

use std::{
    fs::File,
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use counterfoil_client::Download;
use counterfoil_evidence::{Failure, Trust, Verification, verify_file};
use tempfile::NamedTempFile;

use crate::progress;

/// A file that is removed unless it is finished.
pub struct Unfinished(NamedTempFile);

impl Unfinished {
    /// In the folder of `path`, or else in this one. A request is logged, so a path that cannot take
    /// the answer is found out before it is made.
    pub fn new(path: Option<&Path>) -> Result<Self> {
        if let Some(path) = path {
            ensure!(
                !path.exists(),
                "{} exists, and is never overwritten",
                path.display()
            );
        }
        let folder = path
            .and_then(Path::parent)
            .filter(|it| *it != Path::new(""));
        let folder = folder.unwrap_or(Path::new("."));
        let file = tempfile::Builder::new()
            .prefix("counterfoil-")
            .suffix(".part")
            .tempfile_in(folder);
        Ok(Self(file.with_context(|| {
            format!("cannot write in {}", folder.display())
        })?))
    }

    pub async fn finish(mut self, mut download: Download, path: &Path) -> Result<File> {
        let unwritten = || format!("cannot write {}", path.display());
        let bar = progress::bar("Saving", download.parts as usize);
        loop {
            let chunk = tokio::select! {
                chunk = download.chunk() => chunk.context("the download broke off, and nothing was saved")?,
                _ = tokio::signal::ctrl_c() => bail!(refusal!("interrupted; nothing was saved")),
            };
            let Some(chunk) = chunk else { break };
            self.0.write_all(&chunk).with_context(unwritten)?;
            bar.set_position(download.part);
        }
        self.0.as_file().sync_all().with_context(unwritten)?;
        self.0.persist_noclobber(path).with_context(unwritten)
    }
}

/// The ledger's name for it, or else `kind`. One that the next download may have too is `dated`.
pub fn default_path(download: &Download, kind: &str, dated: bool) -> PathBuf {
    let stem = download.stem.as_deref();
    let now = jiff::Timestamp::now().strftime("-%Y%m%dT%H%M%SZ");
    let time = (dated || stem.is_none()).then(|| now.to_string());
    let (stem, mark) = (stem.unwrap_or(kind), "-no-fresh-cut-off");
    let (stem, mark) = stem.strip_suffix(mark).map_or((stem, ""), |it| (it, mark));
    format!("{stem}{}{mark}.zip", time.unwrap_or_default()).into()
}

pub async fn verify(file: File, trust: Trust) -> Result<Result<Verification, Failure>> {
    let verify =
        move || progress::watch("Verifying", |progress| verify_file(file, &trust, progress));
    tokio::select! {
        verified = tokio::task::spawn_blocking(verify) => Ok(verified?),
        // The work cannot be called off, and the runtime would wait for it.
        _ = tokio::signal::ctrl_c() => std::process::exit(crate::exit::Exit::Undecided as i32),
    }
}
