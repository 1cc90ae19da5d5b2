//! Files as people save them. Each function takes a file's `name` for its errors.

use anyhow::{Context, Result, anyhow, ensure};
use counterfoil_statement::{Receipt, json};
use serde_json::{Value, value::RawValue};

/// A file is held in memory, parsed, at several times its size.
pub const FILE_BYTES: u64 = 256 * 1024 * 1024;

pub fn check_size(name: &str, bytes: u64) -> Result<()> {
    ensure!(
        bytes <= FILE_BYTES,
        "{name} is over the limit of {} MiB for one file",
        FILE_BYTES >> 20
    );
    Ok(())
}

/// UTF-8, or the encoding that a byte order mark names.
pub fn text(name: &str, bytes: &[u8]) -> Result<String> {
    let (text, _, damaged) = encoding_rs::UTF_8.decode(bytes);
    ensure!(
        !damaged && !text.contains('\0'),
        "{name} is not UTF-8 text: save it as UTF-8"
    );
    Ok(text.into_owned())
}

/// A file that is one JSON value.
pub fn json(name: &str, text: &str) -> Result<Value> {
    json::parse(text.as_bytes()).with_context(|| format!("{name} is not usable JSON"))
}

/// Any number of JSON values, such as JSON lines, each after the line on which it starts.
/// Broken syntax is the last item, since nothing after it can be told apart safely.
pub fn json_values<T>(
    text: &str,
    parse: impl Fn(&RawValue) -> Result<T, json::Error>,
) -> Vec<(usize, Result<T>)> {
    let mut stream = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
    let (mut values, mut line, mut counted) = (Vec::new(), 1, 0);
    loop {
        let start = text.len() - text[stream.byte_offset()..].trim_ascii_start().len();
        line += text[counted..start].matches('\n').count();
        counted = start;
        let value = match stream.next() {
            None => return values,
            Some(Ok(raw)) => parse(raw).context("it is not usable JSON"),
            Some(Err(cause)) => {
                let broken = anyhow!("from here on it is not JSON: {cause}");
                values.push((line, Err(broken)));
                return values;
            }
        };
        values.push((line, value));
    }
}

/// Receipts as JSON, JSON lines or an array. None is checked.
pub fn receipts(name: &str, text: &str) -> Vec<Result<Receipt>> {
    let mut receipts = Vec::new();
    for (line, value) in json_values(text, |raw| json::parse_rounding(raw.get().as_bytes())) {
        let place = || format!("line {line} of {name} is not a receipt");
        let read = |one: &Value| {
            json::view(one)
                .map_err(anyhow::Error::msg)
                .with_context(place)
        };
        match value {
            Ok(Value::Array(items)) => receipts.extend(items.iter().map(read)),
            Ok(value) => receipts.push(read(&value)),
            Err(error) => receipts.push(Err(error.context(place()))),
        }
    }
    receipts
}
