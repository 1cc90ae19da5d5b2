//! The one place that reads users' text, JSON and TOML files. `-` is standard input.

use std::{fs::File, io::Read, path::Path};

use anyhow::{Context, Result, anyhow};
use counterfoil_client::Verbatim;
use counterfoil_verdict::given::{self, FILE_BYTES};
use serde_json::Value;

/// So that a pipe with no end cannot fill the disk.
const PIPE_BYTES: u64 = 2 << 30;

fn open(path: &Path) -> std::io::Result<Box<dyn Read>> {
    Ok(match path.to_str() {
        Some("-") => Box::new(std::io::stdin()),
        _ => Box::new(File::open(path)?),
    })
}

/// For evidence, which can be larger than memory and is read where it lies. A pipe is first copied to
/// an unnamed temporary file.
pub fn seekable(path: &Path) -> Result<File> {
    let copy = || {
        let (source, mut file) = (open(path)?, tempfile::tempfile()?);
        match std::io::copy(&mut source.take(PIPE_BYTES + 1), &mut file)? {
            ..=PIPE_BYTES => Ok(file),
            _ => Err(std::io::Error::other(format!(
                "it is over the limit of {} GiB for a pipe",
                PIPE_BYTES >> 30
            ))),
        }
    };
    let file = if path.is_file() && path != "-" {
        File::open(path)
    } else {
        copy()
    };
    file.with_context(|| format!("cannot read {}", path.display()))
}

pub fn bytes(path: &Path) -> Result<Vec<u8>> {
    let name = path.display();
    let unreadable = || format!("cannot read {name}");
    let source = open(path).with_context(unreadable)?;
    let mut bytes = Vec::new();
    let read = source.take(FILE_BYTES + 1).read_to_end(&mut bytes);
    given::check_size(&name.to_string(), read.with_context(unreadable)? as u64)?;
    Ok(bytes)
}

/// UTF-8, or the encoding that a byte order mark names.
pub fn text(path: &Path) -> Result<String> {
    given::text(&path.to_string_lossy(), &bytes(path)?)
}

/// A file that is one JSON value.
pub fn json(path: &Path) -> Result<Value> {
    given::json(&path.to_string_lossy(), &text(path)?)
}

/// The items of an array, or else the value alone.
pub fn items(value: Verbatim) -> Vec<Verbatim> {
    match value.is_array() {
        true => value
            .into_parts()
            .into_iter()
            .map(|(_, item)| item)
            .collect(),
        false => vec![value],
    }
}

/// A TOML file. An error names its line, and the key on it.
pub fn toml<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T> {
    let text = text(path)?;
    toml::from_str(&text).map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start));
        let above = before.unwrap_or_default().matches('\n').count();
        let pair = text.lines().nth(above).and_then(|it| it.split_once('='));
        let key = pair.map_or(String::new(), |(key, _)| format!("{:.80}: ", key.trim()));
        anyhow!("{}:{}: {key}{}", path.display(), above + 1, error.message())
    })
}

/// A file of any number of JSON values, each after the line on which it starts.
pub fn json_values(path: &Path) -> Result<Vec<(usize, Result<Verbatim>)>> {
    Ok(given::json_values(&text(path)?, Verbatim::parse))
}
