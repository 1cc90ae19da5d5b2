//! A typed view of terms, with the bytes behind it, so that a record shows them as they were signed.

use std::{collections::BTreeMap, ops::Deref, sync::OnceLock};

use counterfoil_statement::{
    Digest, Memo,
    json::{self, Hashable, Raw},
};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::{Map, Value};

/// The members of an object, each kept as bytes.
pub type Members = BTreeMap<String, Raw>;

#[derive(Debug, Clone, JsonSchema)]
#[schemars(with = "T")]
pub struct Exact<T> {
    pub json: Hashable,
    /// Made while the message is parsed, so that the writer only compares.
    pub digest: Digest,
    /// Most entries read none of what a stored session holds, so that is parsed only on demand.
    view: Memo<T>,
}

impl<T: de::DeserializeOwned> Deref for Exact<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.view
            .get_or_init(|| self.json.read().expect("it was read before it was stored"))
    }
}

impl<T> Serialize for Exact<T> {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        match output.is_human_readable() {
            true => Raw::serialize(&self.json, output),
            false => (&self.json, self.digest).serialize(output),
        }
    }
}

impl<'de, T: de::DeserializeOwned> Deserialize<'de> for Exact<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        if !input.is_human_readable() {
            let ((json, digest), view) = (Deserialize::deserialize(input)?, Memo::default());
            return Ok(Self { json, digest, view });
        }
        let value = Value::Object(Map::deserialize(input)?);
        let view: T = json::view(&value).map_err(de::Error::custom)?;
        let json = Hashable::new(&value);
        let digest = Digest::of_bytes(json.canonical().as_bytes());
        Ok(Self {
            json,
            digest,
            view: OnceLock::from(view).into(),
        })
    }
}
