//! A JSON document with lists that may be larger than memory, such as all the messages of a session.

use std::{
    collections::BTreeMap,
    io::{self, Write},
};

use serde_json::Value;
use sha2::{Digest as _, Sha256};

use crate::{Digest, jcs};

/// A list's items are made anew each time that it is written, and freed one by one.
pub struct Streamed<'a>(Part<'a>);

enum Part<'a> {
    Value(Value),
    Object(BTreeMap<String, Part<'a>>),
    /// The number of places, and the item that a place has, if it has one.
    List(usize, Box<dyn Fn(usize) -> Option<Value> + 'a>),
}

impl From<Value> for Streamed<'_> {
    fn from(value: Value) -> Self {
        Self(Part::Value(value))
    }
}

impl<'a> Streamed<'a> {
    /// The list of what `item` makes of each of `keys`.
    pub fn list<K: 'a>(
        keys: impl IntoIterator<Item = K>,
        item: impl Fn(&K) -> Option<Value> + 'a,
    ) -> Self {
        let keys = Vec::from_iter(keys);
        Self(Part::List(keys.len(), Box::new(move |at| item(&keys[at]))))
    }

    /// Sets a member of an object, all of whose names must be ASCII.
    pub fn with(self, name: &str, member: impl Into<Self>) -> Self {
        let mut members = match self.0 {
            Part::Object(members) => members,
            Part::Value(Value::Object(members)) => members
                .into_iter()
                .map(|(name, it)| (name, Part::Value(it)))
                .collect(),
            _ => unreachable!("only an object has members"),
        };
        members.insert(name.into(), member.into().0);
        Self(Part::Object(members))
    }

    /// Compact, with the members of each object in the order of their names.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let sorted = |mut value: Value| {
            value.sort_all_objects();
            value.to_string().into_bytes()
        };
        self.0.write(sorted, &mut |bytes| out.write_all(bytes))
    }

    /// As [`Digest::of_json`].
    pub fn digest(&self) -> Digest {
        let mut hash = Sha256::new();
        let hashed = self.0.write(|value| jcs::bytes(&value), &mut |bytes| {
            hash.update(bytes);
            Ok(())
        });
        hashed.expect("hashing cannot fail");
        Digest(hash.finalize().into())
    }
}

impl Part<'_> {
    fn write(
        &self,
        text: fn(Value) -> Vec<u8>,
        out: &mut dyn FnMut(&[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        let comma = |at: usize| &b","[..at.min(1)];
        match self {
            Self::Value(value) => out(&text(value.clone())),
            Self::Object(members) => {
                out(b"{")?;
                for (at, (name, member)) in members.iter().enumerate() {
                    out(&[comma(at), &text(name.as_str().into()), b":"].concat())?;
                    member.write(text, out)?;
                }
                out(b"}")
            }
            Self::List(places, item) => {
                out(b"[")?;
                for (at, item) in (0..*places).filter_map(item).map(text).enumerate() {
                    out(comma(at))?;
                    out(&item)?;
                }
                out(b"]")
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn it_has_the_bytes_and_the_digest_of_the_whole_value() {
        let item = |number: &u8| {
            (*number != 0).then(|| json!({"n": number, "big": 1e21, "\u{fb33}": 0, "\u{1f600}": 0}))
        };
        let inner = Streamed::from(json!({})).with("none", Streamed::list([0], item));
        let streamed = Streamed::from(json!({"z": "\"", "a": null}))
            .with("list", Streamed::list([0, 1, 0, 2], item))
            .with("inner", inner);
        let whole =
            json!({"a": null, "inner": {"none": []}, "list": [item(&1), item(&2)], "z": "\""});
        let mut bytes = Vec::new();
        streamed.write(&mut bytes).unwrap();
        assert_eq!(String::from_utf8(bytes).unwrap(), whole.to_string());
        assert_eq!(streamed.digest(), Digest::of_json(&whole));
    }
}
