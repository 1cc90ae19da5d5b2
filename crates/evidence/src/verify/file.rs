//! A file of any kind that can be verified.

use std::io::{Cursor, Read, Seek};

use counterfoil_statement::json;
use itertools::Itertools;
use serde_json::value::RawValue;

use super::{
    Trust, Verification, answer, bundle, envelope::UNCHECKED_BYTES, export, receipt, record,
};
use crate::{
    Failure, Refusal,
    archive::Archive,
    manifest::{EXPORT, MANIFEST, format_of},
};

/// Tells the kinds of file by their content.
pub fn verify(file: &[u8], trust: &Trust) -> Result<Verification, Failure> {
    verify_file(Cursor::new(file), trust, &|_, _| {})
}

/// As [`verify`], for a file that may be larger than memory. `progress` hears how many parts of an
/// export are done, of how many.
pub fn verify_file(
    mut file: impl Read + Seek + Send,
    trust: &Trust,
    progress: &dyn Fn(u64, u64),
) -> Result<Verification, Failure> {
    let mut start = |length| {
        let mut bytes = Vec::new();
        let read = file
            .rewind()
            .and_then(|()| file.by_ref().take(length).read_to_end(&mut bytes));
        read.map(|_| bytes).map_err(Refusal::from)
    };
    if start(2)? != b"PK" {
        return verify_json(&start(UNCHECKED_BYTES + 1)?, trust);
    }
    let archive = Archive::open(file)?;
    match format_of(&archive.read(MANIFEST, UNCHECKED_BYTES)?).as_deref() {
        Some(EXPORT) => export::verify(archive, trust, progress),
        _ => Ok(bundle::open(archive, trust)?.verification),
    }
}

/// Mostly the wrong file was chosen, of which a parser's message says nothing.
fn why_no_json(text: &str, cause: json::Error) -> String {
    match (text.trim_start().chars().next(), cause) {
        (None, _) => "it is empty".into(),
        (Some('<'), _) => {
            "it is a web page; if it is a report, give the zip that it came in".into()
        }
        (Some('{' | '['), json::Error::Syntax(_)) => "its JSON is damaged or cut short".into(),
        (Some('{' | '['), cause) => format!("it is no zip, and as JSON: {cause}"),
        _ => "it is neither a zip nor JSON".into(),
    }
}

fn verify_json(file: &[u8], trust: &Trust) -> Result<Verification, Failure> {
    if file.len() as u64 > UNCHECKED_BYTES {
        let cause = format!("it is no zip, and is over {} MiB", UNCHECKED_BYTES >> 20);
        return Err(Refusal::Unrecognised(cause).into());
    }
    let (text, ..) = encoding_rs::UTF_8.decode(file);
    // Several values, as in JSON lines, are read as their list.
    let values = serde_json::Deserializer::from_str(&text).into_iter::<&RawValue>();
    let value = match values.collect::<Result<Vec<_>, _>>() {
        Ok(values) if values.len() > 1 => {
            json::parse(format!("[{}]", values.iter().join(",")).as_bytes())
        }
        _ => json::parse(text.as_bytes()),
    };
    let value = value.map_err(|cause| Refusal::Unrecognised(why_no_json(&text, cause)))?;
    if value.get("leaf").or(value.get("proof")).is_some() {
        let receipt =
            json::view(&value).map_err(|cause| Refusal::malformed("the receipt", cause))?;
        receipt::verify(&receipt, trust)
    } else if value["seal"].get("genesis").is_some() {
        answer::verify(&value, trust)
    } else {
        record::verify(&value, trust)
    }
}
