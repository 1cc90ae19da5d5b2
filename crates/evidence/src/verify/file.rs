//! A file of any kind that can be verified.

use std::io::Cursor;

use counterfoil_statement::json;

use super::{Trust, Verification, answer, bundle, is_export, receipt, record, verify_export};
use crate::{Failure, Refusal};

/// Tells the kinds of file by their content.
pub fn verify(file: &[u8], trust: &Trust) -> Result<Verification, Failure> {
    if is_export(Cursor::new(file)) {
        return verify_export(Cursor::new(file), trust, &|_, _| {});
    }
    if file.starts_with(b"PK") {
        return bundle::verify(file, trust);
    }
    let (text, ..) = encoding_rs::UTF_8.decode(file);
    let value = json::parse(text.as_bytes());
    let value = value
        .map_err(|cause| Refusal::Unrecognised(format!("it is no zip, and as JSON: {cause}")))?;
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
