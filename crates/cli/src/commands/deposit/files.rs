//! From the paths that a user names to the messages in them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use counterfoil_client::transcript::Transcript;
use walkdir::{DirEntry, WalkDir};

use super::report::{Fate, Report};
use crate::{input, progress};

/// What is read inside a folder. A file that is named outright is read whatever it is called.
const EXTENSIONS: [&str; 3] = ["json", "jsonl", "ndjson"];

/// A path that does not exist fails before anything is sent. Any other fault goes in the report.
pub fn read(paths: &[PathBuf], report: &mut Report) -> Result<Transcript> {
    let mut files = Vec::new();
    for path in paths {
        if path != Path::new("-") && is_folder(path)? {
            let found = list(path, report).into_iter();
            files.extend(found.map(|file| (file, Fate::PassedOver)));
        } else {
            files.push((path.clone(), Fate::NotPlaced));
        }
    }
    let mut transcript = Transcript::default();
    let bar = progress::bar("Reading", files.len());
    for (file, if_empty) in bar.wrap_iter(files.into_iter()) {
        match input::json_values(&file) {
            Err(error) => report.remark(file.display(), Fate::NotRead, format!("{error:#}")),
            Ok(values) => {
                let (count, mut idle) = (values.len(), Vec::new());
                for (line, value) in values {
                    let place = || format!("{}:{line}", file.display());
                    match value.map(|value| transcript.add_verbatim(&file, line, value)) {
                        Ok(0) => idle.push(place()),
                        Ok(_) => {}
                        Err(error) => report.remark(place(), Fate::NotRead, format!("{error:#}")),
                    }
                }
                let why = "it holds no A2CN message or record, no act and no AP2 artefact";
                if idle.len() == count {
                    report.remark(file.display(), if_empty, why);
                } else {
                    idle.iter()
                        .for_each(|place| report.remark(place, Fate::PassedOver, why));
                }
            }
        }
    }
    Ok(transcript)
}

fn is_folder(path: &Path) -> Result<bool> {
    let found = path.metadata().map(|metadata| metadata.is_dir());
    found.with_context(|| format!("cannot read {}", path.display()))
}

fn list(folder: &Path, report: &mut Report) -> Vec<PathBuf> {
    // Hidden files are what editors, macOS and git leave behind.
    let shown = |entry: &DirEntry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    };
    let is_json = |path: &Path| {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        EXTENSIONS.iter().any(|known| extension == *known)
    };
    let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name();
    let mut files = Vec::new();
    for entry in walk.into_iter().filter_entry(shown) {
        match entry {
            Ok(entry) if entry.file_type().is_dir() => {}
            Ok(entry) if entry.file_type().is_file() && is_json(entry.path()) => {
                files.push(entry.into_path())
            }
            Ok(entry) => {
                let why = "it is not a .json, .jsonl or .ndjson file; name it to have it read";
                report.remark(entry.path().display(), Fate::PassedOver, why);
            }
            Err(error) => {
                let path = error.path().unwrap_or(folder);
                report.remark(path.display(), Fate::NotRead, &error)
            }
        }
    }
    files
}
