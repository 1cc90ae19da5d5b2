//! The ids and hashes of records.

use std::collections::BTreeMap;

use counterfoil_statement::Digest;
use serde_json::Value;
use uuid::Uuid;

const NAMESPACE: Uuid = uuid::uuid!("f4a2c1e0-8b3d-4f7a-9c2e-1d5b6a8f3e7c");

pub(crate) fn id_of(name: &str) -> String {
    Uuid::new_v5(&NAMESPACE, name.as_bytes()).to_string()
}

/// The hash of a record with these members blank.
pub(crate) fn hash_without(record: &Value, blank: &[&str]) -> Digest {
    let empty = Value::from("");
    let members = record.as_object().into_iter().flatten();
    let mut members = BTreeMap::from_iter(members.map(|(name, value)| (name.as_str(), value)));
    for name in blank {
        members.entry(name).and_modify(|value| *value = &empty);
    }
    Digest::of_json(&members)
}
