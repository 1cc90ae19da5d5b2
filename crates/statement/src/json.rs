//! JSON that means the same to every reader (I-JSON, RFC 7493), and its RFC 8785 form.
//!
//! Two parties sign the same bytes. A duplicate key, or a number that a double cannot hold, would
//! let each read something else in them, so both are refused.

use std::{borrow::Cow, cell::Cell, collections::BTreeMap, fmt, sync::Arc};

use serde::{
    Deserialize, Serialize,
    de::{self, DeserializeSeed},
};

use serde_json::{Map, Value, map};

use crate::{jcs, limits, limits::excerpt, number::quote_unsafe};

pub use crate::number::{MAX_INTEGER, unsafe_number};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Syntax(String),
    #[error("duplicate key {0:?}")]
    DuplicateKey(String),
    #[error("it is nested deeper than the limit of {} levels", limits::JSON_DEPTH)]
    TooDeep,
    #[error(
        "the number {0} is past 2^53 - 1 or has more digits than a double holds, so a signature would not fix it; write it as a string"
    )]
    UnsafeInteger(String),
}

/// What a typed view may take for one value of a list or an object, beside that value's text.
const VALUE_BYTES: usize = 100;

thread_local! {
    static PARSED: Cell<u64> = const { Cell::new(0) };
}

fn count_parsed(bytes: usize) {
    PARSED.set(PARSED.get() + bytes as u64);
}

/// How many bytes this thread has parsed since it last asked.
pub fn take_parsed() -> u64 {
    PARSED.take()
}

/// An estimate of the memory that a typed view of the JSON in `bytes` takes beside those bytes.
pub fn typed_memory(bytes: &[u8]) -> usize {
    bytes.iter().filter(|byte| **byte == b',').count() * VALUE_BYTES
}

pub fn parse(bytes: &[u8]) -> Result<Value, Error> {
    let value = parse_rounding(bytes)?;
    check_numbers(bytes).map(|()| value)
}

/// Refuses well-formed JSON that has an unsafe number.
pub fn check_numbers(bytes: &[u8]) -> Result<(), Error> {
    unsafe_number(bytes).map_or(Ok(()), |it| Err(Error::UnsafeInteger(excerpt(it))))
}

/// As [`parse`], but a number that fits no 64-bit integer is read as the nearest double.
pub fn parse_rounding(bytes: &[u8]) -> Result<Value, Error> {
    count_parsed(bytes.len());
    let breach = Cell::new(None);
    let strict = Strict {
        depth: 0,
        breach: &breach,
    };
    let mut input = serde_json::Deserializer::from_slice(bytes);
    strict
        .deserialize(&mut input)
        .and_then(|value| input.end().map(|()| value))
        .map_err(|error| breach.take().unwrap_or(Error::Syntax(error.to_string())))
}

/// As [`parse`], but an unsafe number is read as a string of its digits, so that it shows as it was signed.
pub fn parse_exact(bytes: &[u8]) -> Result<Value, Error> {
    let rounded = parse_rounding(bytes)?;
    match quote_unsafe(bytes) {
        Cow::Borrowed(_) => Ok(rounded),
        Cow::Owned(quoted) => parse_rounding(&quoted),
    }
}

/// Makes `value` what [`parse_rounding`] would make of its text, inside `depth` lists or objects.
pub(crate) fn conform(value: &mut Value, depth: usize) -> Result<(), Error> {
    match value {
        Value::Array(_) | Value::Object(_) if depth == limits::JSON_DEPTH => Err(Error::TooDeep),
        Value::Array(items) => items.iter_mut().try_for_each(|it| conform(it, depth + 1)),
        Value::Object(members) => members
            .values_mut()
            .try_for_each(|it| conform(it, depth + 1)),
        _ => {
            if let Some(whole) = integer(value) {
                *value = whole.into();
            }
            Ok(())
        }
    }
}

/// Reads a typed view of `value`. The error names the member at fault.
pub fn view<'a, T: Deserialize<'a>>(value: &'a Value) -> Result<T, String> {
    view_with(|| value)
}

/// As [`view`], but blind to the member `tag`, which has already chosen `T`.
pub fn view_untagged<'a, T: Deserialize<'a>>(value: &'a Value, tag: &str) -> Result<T, String> {
    view_with(|| {
        let members = value.as_object().into_iter().flatten();
        let rest = members.filter(|(name, _)| *name != tag);
        de::value::MapDeserializer::<_, serde_json::Error>::new(
            rest.map(|(name, member)| (name.as_str(), member)),
        )
    })
}

fn view_with<'a, T: Deserialize<'a>, D: de::Deserializer<'a>>(
    input: impl Fn() -> D,
) -> Result<T, String> {
    // Tracking the path allocates for each key, so only a failure pays for it.
    T::deserialize(input()).or_else(|_| {
        serde_path_to_error::deserialize(input()).map_err(|error| {
            let text = error.to_string();
            text[..text.floor_char_boundary(400)].to_owned()
        })
    })
}

/// An integer judged by value, as RFC 8785 does: `2.0` is `2`.
pub fn integer(value: &Value) -> Option<i64> {
    let number = value.as_f64()?;
    (number.fract() == 0.0 && number.abs() <= MAX_INTEGER as f64).then_some(number as i64)
}

/// The RFC 8785 bytes of a value.
pub fn canonical(value: &impl Serialize) -> Vec<u8> {
    jcs::bytes(&serde_json::to_value(value).expect("JSON values have string keys"))
}

/// The same, as text.
pub fn canonical_text(value: &impl Serialize) -> String {
    String::from_utf8(canonical(value)).expect("JSON is UTF-8")
}

/// An object of members that are JSON text already, under plain ASCII names. If their texts are in
/// RFC 8785's form, so is this, and nothing has to be parsed to hash it.
pub fn object_of<'a>(members: impl IntoIterator<Item = (&'a str, impl AsRef<str>)>) -> String {
    let sorted = BTreeMap::from_iter(members).into_iter();
    let members = sorted.map(|(name, text)| format!("\"{name}\":{}", text.as_ref()));
    format!("{{{}}}", Vec::from_iter(members).join(","))
}

/// A free-form value, kept as its compact text. In JSON it stands for that value, and in CBOR it is the text.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, schemars::JsonSchema)]
#[schemars(with = "Value", inline, description = "")]
pub struct Raw(Arc<str>);

impl Raw {
    pub fn new(value: &Value) -> Self {
        Self(value.to_string().into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Parses it anew.
    pub fn to_value(&self) -> Value {
        self.read().unwrap_or_default()
    }

    /// Parses it anew, as a `T`.
    pub fn read<T: de::DeserializeOwned>(&self) -> serde_json::Result<T> {
        count_parsed(self.0.len());
        serde_json::from_str(&self.0)
    }
}

impl From<Value> for Raw {
    fn from(value: Value) -> Self {
        Self::new(&value)
    }
}

/// A [`Raw`] that can be hashed inside something larger without being parsed.
#[derive(Debug, Clone, derive_more::Deref, Serialize, Deserialize)]
pub struct Hashable(#[deref] Raw, Option<Raw>);

impl Hashable {
    pub fn new(value: &Value) -> Self {
        let (raw, canonical) = (Raw::new(value), jcs::bytes(value));
        let differs = canonical != raw.as_str().as_bytes();
        Self(
            raw,
            differs.then(|| Raw(String::from_utf8_lossy(&canonical).into())),
        )
    }

    /// Its RFC 8785 form.
    pub fn canonical(&self) -> &str {
        self.1.as_ref().unwrap_or(&self.0).as_str()
    }
}

impl Serialize for Raw {
    fn serialize<S: serde::Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        match output.is_human_readable() {
            true => self.to_value().serialize(output),
            false => output.serialize_str(&self.0),
        }
    }
}

impl<'de> Deserialize<'de> for Raw {
    fn deserialize<D: de::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        match input.is_human_readable() {
            true => Value::deserialize(input).map(|value| Self::new(&value)),
            false => Arc::deserialize(input).map(Self),
        }
    }
}

#[derive(Clone, Copy)]
struct Strict<'a> {
    depth: usize,
    /// serde flattens errors to text, so the typed cause travels beside it.
    breach: &'a Cell<Option<Error>>,
}

impl Strict<'_> {
    fn refuse<T, E: de::Error>(self, error: Error) -> Result<T, E> {
        self.breach.set(Some(error));
        Err(E::custom(""))
    }

    fn deeper<E: de::Error>(self) -> Result<Self, E> {
        if self.depth == limits::JSON_DEPTH {
            return self.refuse(Error::TooDeep);
        }
        let depth = self.depth + 1;
        Ok(Self { depth, ..self })
    }
}

impl<'de> DeserializeSeed<'de> for Strict<'_> {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, input: D) -> Result<Value, D::Error> {
        input.deserialize_any(self)
    }
}

impl<'de> de::Visitor<'de> for Strict<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    /// `2.0` and `2` have one digest, so they must also be one value to every typed view.
    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        let value = Value::from(value);
        Ok(integer(&value).map_or(value, Value::from))
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut input: A) -> Result<Value, A::Error> {
        let inner = self.deeper()?;
        let mut items = Vec::new();
        while let Some(item) = input.next_element_seed(inner)? {
            items.push(item);
        }
        Ok(Value::Array(items))
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut input: A) -> Result<Value, A::Error> {
        let inner = self.deeper()?;
        let mut members = Map::new();
        while let Some(key) = input.next_key::<String>()? {
            match members.entry(key) {
                map::Entry::Vacant(slot) => slot.insert(input.next_value_seed(inner)?),
                map::Entry::Occupied(taken) => {
                    return self.refuse(Error::DuplicateKey(excerpt(taken.key())));
                }
            };
        }
        Ok(Value::Object(members))
    }
}
