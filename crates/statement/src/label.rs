//! A short ASCII name that is `Copy` and can be a constant, for sets that each protocol adds to.

use std::{fmt, str::FromStr};

use derive_more::Display;
use serde_with::{DeserializeFromStr, SerializeDisplay};

const BYTES: usize = 32;

/// Padded with zeros.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Display, SerializeDisplay, DeserializeFromStr)]
#[display("{}", self.as_str())]
pub struct Label([u8; BYTES]);

impl Label {
    /// For constants: it panics on a text that [`FromStr`] would refuse for its length.
    pub const fn new(text: &str) -> Self {
        let mut bytes = [0; BYTES];
        bytes
            .split_at_mut(text.len())
            .0
            .copy_from_slice(text.as_bytes());
        Self(bytes)
    }

    pub fn as_str(&self) -> &str {
        let text = str::from_utf8(&self.0).expect("it was made from text");
        text.trim_end_matches('\0')
    }
}

impl FromStr for Label {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
        let fits = (1..=BYTES).contains(&text.len()) && text.bytes().all(is_plain);
        fits.then(|| Self::new(text))
            .ok_or("expected a name of 1 to 32 letters, digits, _ or -")
    }
}

impl fmt::Debug for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
