//! CBOR, for entries and stored values. No other module names `serde_cbor`.
//!
//! Struct members are written in the order of their declaration. A type whose bytes are hashed
//! declares them in RFC 8949's deterministic order, and a golden test pins the result.

use serde::{Deserialize, Serialize};

use crate::Error;

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(512);
    encode_into(value, &mut bytes);
    bytes
}

pub(crate) fn encode_into(value: &impl Serialize, memory: &mut impl std::io::Write) {
    serde_cbor::to_writer(memory, value).expect("writing to memory cannot fail");
}

/// `part` names the thing in the error.
pub fn decode<'a, T: Deserialize<'a>>(part: &'static str, bytes: &'a [u8]) -> Result<T, Error> {
    serde_cbor::from_slice(bytes).map_err(|error| Error::Encoding(part, error.to_string()))
}

/// Gives a newtype of bytes its `Display` form in JSON and `Debug`, and a byte string in CBOR.
macro_rules! text_or_bytes {
    ($name:ident) => {
        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
                if output.is_human_readable() {
                    output.collect_str(self)
                } else {
                    output.serialize_bytes(&self.0)
                }
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                if input.is_human_readable() {
                    let text = <String as serde::Deserialize>::deserialize(input)?;
                    text.parse().map_err(serde::de::Error::custom)
                } else {
                    serde_bytes::deserialize(input).map(Self)
                }
            }
        }
    };
}
pub(crate) use text_or_bytes;

/// The same, with hex as its text.
macro_rules! in_hex {
    ($name:ident, $expected:literal) => {
        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(&hex::encode(self.0))
            }
        }

        impl std::str::FromStr for $name {
            type Err = &'static str;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                hex::FromHex::from_hex(text)
                    .map(Self)
                    .map_err(|_| $expected)
            }
        }

        $crate::codec::text_or_bytes!($name);
    };
}
pub(crate) use in_hex;

/// Re-encodes any CBOR item in deterministic form, for tests to compare with.
#[cfg(test)]
pub(crate) fn deterministic(bytes: &[u8]) -> Vec<u8> {
    encode(&decode::<serde_cbor::Value>("item", bytes).unwrap())
}
