//! Putting a file in evidence, and getting one back. Its bytes are never read as text.

use std::{
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use counterfoil_custody::{Aside, EXHIBIT_BYTES, FileHash, Tender};

use super::args::{AsideArgs, SessionArgs};
use crate::{commands::speaking::Speaking, exit::Exit, input, keys};

pub(super) async fn add(at: &AsideArgs, path: &Path, hash_only: bool) -> Result<Exit> {
    let file = input::bytes(path)?;
    let (sha256, bytes) = (FileHash::of(&file), file.len() as u64);
    ensure!(
        hash_only || bytes <= EXHIBIT_BYTES,
        "{} is over the {} MiB that the ledger keeps; --hash-only commits to it without uploading it",
        path.display(),
        EXHIBIT_BYTES >> 20
    );
    let (client, Speaking { session, name, .. }) = at.session.find().await?;
    let mut exhibits = session.dispute.iter().flat_map(|it| &it.exhibits);
    if let Some(own) = exhibits.find(|it| it.sha256 == sha256 && it.by == name) {
        note!("You committed to this file in entry {}.", own.entry);
    } else {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let tender = |text| Tender {
            name: name.into(),
            sha256,
            bytes,
            text,
        };
        let exit = at.say(|text| Aside::Exhibit(tender(text))).await?;
        if exit != Exit::Done {
            return Ok(exit);
        }
    }
    if !hash_only {
        let upload = client.upload_exhibit(session.key, file).await;
        upload.context("the hash is in the log, but the upload failed; run the command again")?;
        note!("The ledger holds the file, whose SHA-256 is {sha256}");
    }
    Ok(Exit::Done)
}

pub(super) async fn fetch(at: &SessionArgs, name: &str, out: Option<PathBuf>) -> Result<Exit> {
    let (client, session) = at.find().await?;
    let (entry, hash) = (name.trim().parse().ok(), name.trim().parse().ok());
    let mut exhibits = session.dispute.iter().flat_map(|it| &it.exhibits);
    let exhibit = exhibits.find(|it| Some(it.entry.0) == entry || Some(it.sha256) == hash);
    let exhibit = exhibit.ok_or_else(|| {
        refusal!("{name} is neither the entry nor the hash of an exhibit in this session")
    })?;
    let file = client.download_exhibit(session.key, exhibit.sha256).await?;
    let path = out.unwrap_or_else(|| exhibit.file_name().into());
    let created = keys::private().create_new(true).open(&path);
    let written = created.and_then(|mut new| new.write_all(&file));
    written.with_context(|| format!("cannot write a new file {}", path.display()))?;
    say!("{}", path.display());
    Ok(Exit::Done)
}
