//! Names and versions of wire protocols. Versions compare by number: 1.10 is above 1.9, and 2 is 2.0.

use std::{cmp::Ordering, fmt, str::FromStr};

use derive_more::Display;
use serde::{Deserialize, Deserializer, de};
use serde_with::SerializeDisplay;

/// More than any protocol in use has.
const PARTS: usize = 4;

/// Each part then fits 32 bits.
const DIGITS: usize = 9;

const SHAPE: &str = "a version is up to four numbers joined by dots, such as \"2.0\", or a date, such as \"2025-06-18\"";

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is no version: {SHAPE}")]
pub struct NotAVersion(String);

/// Up to four numbers joined by dots, or a date written YYYY-MM-DD.
#[derive(Debug, Clone, Display, SerializeDisplay, schemars::JsonSchema, utoipa::ToSchema)]
#[display("{}", _0.text)]
#[schemars(with = "String")]
#[schema(value_type = String, example = "2.0")]
pub struct Version(Written);

#[derive(Debug, Clone)]
struct Written {
    numbers: [u32; PARTS],
    text: Box<str>,
}

impl Version {
    pub fn major(&self) -> u32 {
        self.0.numbers[0]
    }
}

impl FromStr for Version {
    type Err = NotAVersion;

    fn from_str(text: &str) -> Result<Self, NotAVersion> {
        let invalid = || NotAVersion(text.chars().take(40).collect());
        let is_date = text.split('-').map(str::len).eq([4, 2, 2]);
        let mut numbers = [0; PARTS];
        for (place, part) in text.split(if is_date { '-' } else { '.' }).enumerate() {
            if place == PARTS || part.len() > DIGITS || !part.bytes().all(|b| b.is_ascii_digit()) {
                return Err(invalid());
            }
            numbers[place] = part.parse().map_err(|_| invalid())?;
        }
        let text = text.into();
        Ok(Self(Written { numbers, text }))
    }
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.numbers.cmp(&other.0.numbers)
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        self.0.numbers == other.0.numbers
    }
}

impl Eq for Version {}

impl<'de> Deserialize<'de> for Version {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(Quoted)
    }
}

/// Its errors quote nothing, since they end up in rulings.
struct Quoted;

impl de::Visitor<'_> for Quoted {
    type Value = Version;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a version in quotes, such as \"2.0\"")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Version, E> {
        text.parse().map_err(|_| E::custom(SHAPE))
    }

    fn visit_f64<E: de::Error>(self, _: f64) -> Result<Version, E> {
        Err(E::custom(
            "a version typed as a number is ambiguous, since 1.10 reads as 1.1; put it in quotes",
        ))
    }
}

/// Names are kept in session states, which are written again at each entry.
pub const NAME_BYTES: usize = 64;

/// Of a wire protocol, a classification or a capability.
pub fn is_name(text: &str) -> bool {
    (1..=NAME_BYTES).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_graphic())
}

/// So that `Sensitive` cannot slip past a rule for `sensitive`.
pub fn same_name(one: &str, other: &str) -> bool {
    one.trim().eq_ignore_ascii_case(other.trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn version(text: &str) -> Version {
        text.parse().unwrap()
    }

    #[test]
    fn versions_compare_by_number() {
        assert!(version("1.10") > version("1.9"));
        assert!(version("10.0") > version("9.9.9"));
        assert!(version("2025-11-05") > version("2025-06-18"));
        assert_eq!(version("2"), version("2.0.0"));
        assert_eq!(version("1.10").to_string(), "1.10");
    }

    #[test]
    fn anything_but_numbers_is_no_version() {
        let texts = "|latest|v2|2.|.2|+2|2.0-1|2.0-rc1| 2|1.2.3.4.5|9999999999|２";
        for text in texts.split('|') {
            assert!(text.parse::<Version>().is_err(), "{text:?}");
        }
    }
}
