//! A typed view of terms, with the bytes behind it, so that a record shows them as they were signed.

use std::collections::BTreeMap;

use counterfoil_statement::{
    Digest,
    json::{self, Raw},
};
use derive_more::Deref;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::{Map, Value};

/// The members of an object, each kept as bytes.
pub type Members = BTreeMap<String, Raw>;

#[derive(Debug, Clone, Deref, JsonSchema)]
#[schemars(with = "T")]
pub struct Exact<T> {
    pub json: Raw,
    /// Made while the message is parsed, so that the writer only compares.
    pub digest: Digest,
    #[deref]
    view: T,
}

impl<T> Serialize for Exact<T> {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        match output.is_human_readable() {
            true => self.json.serialize(output),
            false => (&self.json, self.digest).serialize(output),
        }
    }
}

impl<'de, T: de::DeserializeOwned> Deserialize<'de> for Exact<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let (json, digest, view) = if input.is_human_readable() {
            let value = Value::Object(Map::deserialize(input)?);
            let view = json::view(&value);
            (Raw::new(&value), Digest::of_json(&value), view)
        } else {
            let (json, digest) = <(Raw, Digest)>::deserialize(input)?;
            let view = serde_json::from_str(json.as_str()).map_err(|cause| cause.to_string());
            (json, digest, view)
        };
        let view = view.map_err(de::Error::custom)?;
        Ok(Self { json, digest, view })
    }
}
