//! Exhibits: files that a statement commits to by their hash. The files are kept beside the log.

use std::str::FromStr;

use counterfoil_statement::{Did, Digest, EntryIndex};
use derive_more::Display;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};
use utoipa::ToSchema;

/// A file's SHA-256 in hex, as `sha256sum` prints it.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Display,
    SerializeDisplay,
    DeserializeFromStr,
    JsonSchema,
    ToSchema,
)]
#[display("{}", hex::encode(_0))]
#[schemars(with = "String")]
#[schema(value_type = String, pattern = "^[0-9a-f]{64}$")]
pub struct FileHash([u8; 32]);

impl FileHash {
    pub fn of(file: &[u8]) -> Self {
        Self(Digest::of_bytes(file).0)
    }
}

impl FromStr for FileHash {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let bytes = hex::FromHex::from_hex(text);
        bytes
            .map(Self)
            .map_err(|_| "a SHA-256 is 64 hexadecimal digits")
    }
}

/// A party or the arbiter commits to a file.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tender {
    pub name: String,
    pub sha256: FileHash,
    pub bytes: u64,
    /// What the file is meant to show.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub text: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Exhibit {
    pub entry: EntryIndex,
    pub by: Did,
    /// Its signer's text. Use [`Exhibit::file_name`] for a file.
    pub name: String,
    pub sha256: FileHash,
    pub bytes: u64,
    /// The entry in which the ledger stated that it has the file, or null if it has not.
    pub held: Option<EntryIndex>,
}

impl Exhibit {
    /// A name that is safe in a header and on any file system: no path, no leading dot, no device.
    pub fn file_name(&self) -> String {
        let plain = |letter: char| match letter {
            '.' | '-' => letter,
            _ if letter.is_alphanumeric() => letter,
            _ => '_',
        };
        let name: String = self.name.chars().map(plain).collect();
        // The end has the extension.
        let tail = name.char_indices().find(|(at, _)| name.len() - at <= 160);
        let name = &name[tail.map_or(0, |(at, _)| at)..];
        format!("exhibit-{}-{}", self.entry, name.trim_end_matches('.'))
    }
}
