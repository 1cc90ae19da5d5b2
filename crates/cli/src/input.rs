//! The one place that reads users' text, JSON and TOML files. `-` is standard input.

use std::{fs::File, io::Read, path::Path};

use anyhow::{Context, Result, anyhow, ensure};
use counterfoil_client::Verbatim;
use counterfoil_statement::json;
use serde_json::{Value, value::RawValue};

/// A file is held in memory, parsed, at several times its size.
const FILE_BYTES: u64 = 256 * 1024 * 1024;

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
    ensure!(
        read.with_context(unreadable)? as u64 <= FILE_BYTES,
        "{name} is over the limit of {} MiB for one file",
        FILE_BYTES >> 20
    );
    Ok(bytes)
}

/// UTF-8, or the encoding that a byte order mark names.
pub fn text(path: &Path) -> Result<String> {
    let bytes = bytes(path)?;
    let (text, _, damaged) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(
        !damaged && !text.contains('\0'),
        "{} is not UTF-8 text: save it as UTF-8",
        path.display()
    );
    Ok(text.into_owned())
}

/// A file that is one JSON value.
pub fn json(path: &Path) -> Result<Value> {
    json::parse(text(path)?.as_bytes())
        .with_context(|| format!("{} is not usable JSON", path.display()))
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

/// A file of any number of JSON values, such as JSON lines, each after the line on which it starts.
/// Broken syntax is the last item, since nothing after it can be told apart safely.
pub fn json_values(path: &Path) -> Result<Vec<(usize, Result<Verbatim>)>> {
    let text = text(path)?;
    let mut stream = serde_json::Deserializer::from_str(&text).into_iter::<&RawValue>();
    let (mut values, mut line, mut counted) = (Vec::new(), 1, 0);
    loop {
        let start = text.len() - text[stream.byte_offset()..].trim_ascii_start().len();
        line += text[counted..start].matches('\n').count();
        counted = start;
        let value = match stream.next() {
            None => return Ok(values),
            Some(Ok(raw)) => Verbatim::parse(raw).context("it is not usable JSON"),
            Some(Err(cause)) => {
                let broken = anyhow!("from here on it is not JSON: {cause}");
                values.push((line, Err(broken)));
                return Ok(values);
            }
        };
        values.push((line, value));
    }
}
