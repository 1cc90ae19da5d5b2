//! A line of the outside record: JSON, a space, and the hash of that JSON.

use counterfoil_tlog::leaf_hash;
use serde::{Serialize, de::DeserializeOwned};

pub(super) fn seal(value: &impl Serialize) -> String {
    let json = serde_json::to_string(value).expect("it is plain data");
    format!("{json} {}", leaf_hash(json.as_bytes()))
}

/// `None` if the line is damaged.
pub(super) fn unseal<T: DeserializeOwned>(line: &[u8]) -> Option<T> {
    let (json, sum) = str::from_utf8(line).ok()?.trim_end().rsplit_once(' ')?;
    let sound = sum == leaf_hash(json.as_bytes()).to_string();
    serde_json::from_str(json).ok().filter(|_| sound)
}
